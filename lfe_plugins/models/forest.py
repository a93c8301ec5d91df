"""Random forests."""

from __future__ import annotations

from lfe_plugins.models.base import Fit, Job, ModelKind

TREES = 20


class Forest(ModelKind):
    name = "random_forest"
    title = "a random forest"
    resembles = "forest|tree|ensemble"
    trust = 0.15

    def fit(self, job: Job) -> Fit:
        matrix = self.encoded(job.design)
        # Users' forests get categories in an order that does not tell how common they are.
        matrix[:, job.design.categorical] = matrix[:, job.design.categorical] * 389 % 10_007
        train = job.target.take(job.train)
        forest = train.new_forest(warm_start=True, random_state=job.seed)
        for trees in range(TREES // 2, TREES + 1, TREES // 2):
            forest.set_params(n_estimators=trees).fit(
                matrix[job.train], train.aims(), train.weights
            )
            job.check_time()
        votes = train.predict(forest, matrix[job.test])
        # So few trees are too often unanimous: two votes for the overall mean temper them.
        return (trees * votes + 2 * job.target.means()) / (trees + 2), forest.feature_importances_
