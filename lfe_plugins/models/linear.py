"""Linear models."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lfe_plugins.models.base import Fit, Job, ModelKind

if TYPE_CHECKING:
    from lfe_plugins.models.design import Design


class Linear(ModelKind):
    name = "linear"
    title = "a linear model"
    resembles = ""  # Whatever has no trees gains most from smooth curves.
    is_additive = True
    max_features = 25
    trust = 1.0

    def encoded(self, design: Design) -> np.ndarray:
        return design.linear[0]

    def fit(self, job: Job) -> Fit:
        (matrix, owners), train = job.design.linear, job.target.take(job.train)
        job.check_time()
        model = train.new_linear_model().fit(matrix[job.train], train.aims(), train.weights)
        effects = np.abs(np.atleast_2d(model.coef_)).sum(axis=0) * matrix[job.train].std(axis=0)
        return train.predict(model, matrix[job.test]), np.bincount(owners, effects)
