"""Cheap fits of the kind of model that the features are for."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.models.base import Fit, Job, ModelKind
from lfe_plugins.models.design import Design
from lfe_plugins.search.splits.pairs import Pair
from lfe_plugins.target import Target


@contextmanager
def rough_fits() -> Iterator[None]:
    """A guide stops early on purpose. Filters are shared by threads, so set this around them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


@dataclass(frozen=True)
class Guide:
    model: ModelKind
    target: Target
    seed: int
    runtime: Runtime

    def fit(self, design: Design, pair: Pair) -> Fit:
        """Predictions for the pair's test rows, and the columns' importances."""
        columns, (train, test) = design.matrix.shape[1], pair
        if not columns or np.ptp(self.target.labels[train]) == 0:
            return self.target.blind()[test], np.zeros(columns)
        return self.model.fit(Job(design, self.target, train, test, self.seed, self.runtime.check))

    def out_of_fold(self, design: Design, pairs: list[Pair]) -> Fit:
        """Predictions for every row, NaN if no pair tests it, and importances that sum to 1."""
        with rough_fits():
            fits = self.runtime.map(lambda pair: self.fit(design, pair), pairs)
        predictions = np.full_like(self.target.blind(), np.nan)
        for (_, test), (some, _) in zip(pairs, fits):
            predictions[test] = some
        importances = np.sum([importance for _, importance in fits], axis=0) + 1e-12
        return predictions, importances / importances.sum()
