"""Random forests."""

from __future__ import annotations

import numpy as np

from lfe_plugins.models.base import Fit, Job, ModelKind

TREE_WORK = 500_000  # Trees, times their rows, times the root of the columns that a split tries.
TREES = (16, 64)  # The fewest and the most.
PRIOR_VOTES = 1  # For the overall mean. So few trees are too often unanimous.


class Forest(ModelKind):
    name = "random_forest"
    title = "a random forest"
    resembles = "forest|tree|ensemble"
    trust = 0.15

    def fit(self, job: Job) -> Fit:
        from lfe_plugins.models.trees import grow_tree

        target, bins = job.target, job.design.bins
        goals, amounts, tries = target.forest_task(len(bins))
        trees = int(np.clip(TREE_WORK / len(job.train) / np.sqrt(tries), *TREES))
        votes, importances = np.zeros_like(target.blind()), np.zeros(len(bins))
        random, test = np.random.default_rng(job.seed), job.test.astype(np.uint32)
        for _ in range(trees):
            job.check_time()
            drawn = job.train[random.integers(len(job.train), size=len(job.train))]
            masses = np.bincount(drawn, minlength=len(target)) * target.weights
            train, seed = np.flatnonzero(masses).astype(np.uint32), random.integers(2**62)
            grow_tree(
                bins, goals, amounts * masses, masses, train, test, tries, seed, votes, importances
            )
        found = target.from_aims(votes[job.test] / trees)
        return (trees * found + PRIOR_VOTES * target.means()) / (trees + PRIOR_VOTES), importances
