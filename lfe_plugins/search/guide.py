"""Cheap out-of-fold fits of the kind of model that the features are for."""

from __future__ import annotations

import time
import warnings
from dataclasses import dataclass
from typing import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.models.base import Fit, Job, ModelKind
from lfe_plugins.models.design import Design
from lfe_plugins.search.splits import Pair
from lfe_plugins.target import Target


@dataclass(frozen=True)
class Guidance:
    out_of_fold: np.ndarray  # (search rows, classes) predictions; NaN for rows that no fold tests.
    held_out: np.ndarray  # The mean of the folds' models.
    importances: np.ndarray  # By column; they sum to 1.


@dataclass(frozen=True)
class Guide:
    model: ModelKind
    target: Target
    folds: list[Pair]
    seed: int
    runtime: Runtime

    def fit(self, design_of: Callable[[int], Design]) -> Guidance:
        """One model for each fold, on the design that `design_of` gives for that fold."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # A rough fit is all we want.
            fits = self.runtime.map(
                lambda i: self._fit_fold(design_of(i), i), range(len(self.folds))
            )
        out_of_fold, later = np.full((len(self.target), len(self.target.classes)), np.nan), []
        for (_, test), (predictions, _) in zip(self.folds, fits):
            out_of_fold[test] = predictions[: len(test)]
            later.append(predictions[len(test) :])
        importances = np.sum([importance for _, importance in fits], axis=0) + 1e-12
        return Guidance(out_of_fold, np.mean(later, axis=0), importances / importances.sum())

    def _fit_fold(self, design: Design, index: int) -> Fit:
        deadline = time.monotonic() + self.runtime.fold_seconds(len(self.folds))
        job = Job(design, self.target, *self.folds[index], self.seed, deadline)
        columns = design.matrix.shape[1]
        if not columns or np.ptp(self.target.labels[job.train]) == 0:
            return np.tile(self.target.means(), (len(job.rows()), 1)), np.zeros(columns)
        return self.model.fit(job)
