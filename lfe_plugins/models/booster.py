"""Gradient-boosted trees."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lfe_plugins.models.base import Fit, Job, ModelKind

if TYPE_CHECKING:
    from lfe_plugins.target import Target

MAX_ROUNDS = 300
RATE = 0.15  # High, for speed. With several trees a round it is half as high again.
PATIENCE = 6
BINNED_ROWS = 2_000
FEW_LEVELS = 30


class Booster(ModelKind):
    name = "lightgbm"
    title = "LightGBM"
    resembles = "lightgbm|boost"
    accepts_missing = True
    trust = 0.4

    def fit(self, job: Job) -> Fit:
        import lightgbm

        target, matrix, objective = job.target, job.design.matrix, job.target.booster_objective()
        params = {
            **objective, "learning_rate": RATE * (1.5 if "num_class" in objective else 1),
            "max_bin": 127, "feature_fraction": 0.7, "lambda_l2": 0.1,
            "num_leaves": int(np.clip(len(target) // 200, 6, 31)),
            "min_data_in_leaf": int(np.clip(len(target) // 30, 3, 20)), "feature_pre_filter": False,
            "metric": "None", "force_col_wise": True, "enable_bundle": False,
            "num_threads": 1, "deterministic": True, "seed": job.seed, "verbose": -1,
        }  # fmt: skip

        # Each level needs a bin, so a category of many is binned on all the rows.
        is_levelled = (matrix[:, job.design.categorical] > FEW_LEVELS).any()
        params["bin_construct_sample_cnt"] = len(matrix) if is_levelled else BINNED_ROWS

        aims = target.aims()

        def data(rows: np.ndarray, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
            return lightgbm.Dataset(
                matrix[rows], aims[rows], reference, target.weights[rows], params=params,
                categorical_feature=np.flatnonzero(job.design.categorical).tolist(),
            )  # fmt: skip

        train, best = data(job.train), _Best(target.take(job.test))
        booster = lightgbm.Booster(params, train).add_valid(data(job.test, train), "test")
        while best.rounds < MAX_ROUNDS and best.rounds - best.round < PATIENCE:
            job.check_time()
            booster.update()
            booster.eval_valid(best.see)
        return best.predictions, booster.feature_importance("gain", best.round)


class _Best:
    """Keeps the best round's predictions, which saves predicting the test rows again."""

    def __init__(self, target: Target) -> None:
        self.target, self.rounds, self.round, self.loss = target, 0, 0, np.inf
        self.predictions = target.blind()

    def see(self, found: np.ndarray, _: object) -> tuple[str, float, bool]:
        predictions = self.target.from_aims(found)
        loss = float(self.target.weights @ self.target.row_losses(predictions))
        self.rounds += 1
        if loss < self.loss:
            self.round, self.loss, self.predictions = self.rounds, loss, predictions.copy()
        return "loss", loss, False
