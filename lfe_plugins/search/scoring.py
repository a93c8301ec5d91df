"""The user's own measure, applied to predictions that were already made."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from lfe_plugins.errors import InputError
from lfe_plugins.models.base import Outcome
from lfe_plugins.target import Target

JACKKNIFE = 20  # Parts of the rows that are left out in turn, to estimate a change's error.


@dataclass(frozen=True)
class Scores:
    before: float
    after: float
    error: float  # Of their difference.


class Scoring:
    def __init__(self, scoring: Any) -> None:
        if not (isinstance(scoring, str) or callable(scoring)):
            raise InputError(f"scoring must be a scikit-learn scorer or its name, not {scoring!r}.")
        try:
            self._scorer = get_scorer(scoring)
        except ValueError as error:
            raise InputError(f"scoring cannot be used: {error}") from error
        function = getattr(scoring, "_score_func", scoring)
        self.name = scoring if isinstance(scoring, str) else getattr(function, "__name__", "score")

    def check(self, target: Target) -> None:
        """Fail before the search, if the scorer does not suit these labels."""
        sample = target.sample(1_000)[1]
        self._score(Outcome.of(sample.blind(), sample), sample, np.arange(len(sample)))

    def compare(self, before: Outcome, after: Outcome, target: Target, parts: np.ndarray) -> Scores:
        """Rows with one number in `parts` are not independent."""
        parts = np.unique(parts, return_inverse=True)[1] % JACKKNIFE
        subsets = [np.flatnonzero(parts != part) for part in range(-1, parts.max() + 1)]
        whole, *rest = np.array([
            [self._score(outcome, target, rows) for outcome in (before, after)]
            for rows in subsets
            if np.ptp(target.strata()[rows]) == np.ptp(target.strata())
        ])  # fmt: skip
        changes = [after - before for before, after in rest]
        error = np.sqrt((len(changes) - 1) * np.var(changes)) if len(changes) > 1 else np.inf
        return Scores(float(whole[0]), float(whole[1]), float(error))

    def _score(self, outcome: Outcome, target: Target, rows: np.ndarray) -> float:
        weights, names = target.weights[rows], target.given()
        weighing = {"sample_weight": weights} if np.ptp(weights) else {}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                y = target.as_given(names)[rows]
                model = _Replay(outcome, names) if target.classes else _NumberReplay(outcome)
                return float(self._scorer(model, rows[:, None], y, **weighing))
        except Exception as error:
            raise InputError(
                f"scoring={self.name!r} failed on these labels: {type(error).__name__}: {error}"
            ) from error


class _Replay(ClassifierMixin, BaseEstimator):
    """A fitted model, as far as a scorer can tell. Its X is the rows' positions."""

    def __init__(self, outcome: Outcome, names: np.ndarray) -> None:
        self.outcome, self.names = outcome, names
        self._order = np.argsort(names, kind="stable")
        self.classes_ = names[self._order]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.names[self.outcome.answers[X[:, 0]]]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.outcome.predictions[X[:, 0]][:, self._order]


class _NumberReplay(RegressorMixin, BaseEstimator):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.outcome.answers[X[:, 0]]
