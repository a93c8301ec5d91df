"""Gradient-boosted trees."""

from __future__ import annotations

import numpy as np

from lfe_plugins.models.base import Fit, Job, ModelKind

MAX_ROUNDS = 300
RATE = 0.15  # High, for speed. With several trees a round it is half as high again.
PATIENCE = 6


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
            "bin_construct_sample_cnt": 2_000, "force_col_wise": True, "enable_bundle": False,
            "num_threads": 1, "deterministic": True, "seed": job.seed, "verbose": -1,
        }  # fmt: skip

        def data(rows: np.ndarray, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
            return lightgbm.Dataset(
                matrix[rows], target.labels[rows], reference, target.weights[rows], params=params,
                categorical_feature=np.flatnonzero(job.design.categorical).tolist(),
            )  # fmt: skip

        train = data(job.train)
        booster = lightgbm.Booster(params, train).add_valid(data(job.test, train), "test")
        best, least = 0, np.inf
        for done in range(1, MAX_ROUNDS + 1):
            booster.update()
            loss = booster.eval_valid()[0][2]
            if loss < least:
                best, least = done, loss
            if done - best >= PATIENCE or job.is_late():
                break
        found = np.asarray(booster.predict(matrix[job.rows()], num_iteration=best, num_threads=1))
        predictions = np.column_stack([1 - found, found]) if found.ndim == 1 else found
        return predictions, booster.feature_importance("gain", best)
