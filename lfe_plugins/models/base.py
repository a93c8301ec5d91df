"""What the search needs to know of a kind of model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:  # `lfe --help` lists the kinds, and should not wait for pandas.
    from lfe_plugins.models.design import Design
    from lfe_plugins.target import Target


@dataclass(frozen=True)
class Job:
    """One fit on the `train` rows, which may stop by the `test` rows and predicts them."""

    design: Design
    target: Target
    train: np.ndarray
    test: np.ndarray
    seed: int
    check_time: Callable[[], None]  # Raises if the fit must be given up.


Fit = tuple[np.ndarray, np.ndarray]  # Predictions for the test rows, and the columns' importances.


@dataclass(frozen=True)
class Outcome:
    """What a model said of some rows."""

    predictions: np.ndarray
    answers: np.ndarray  # Its `predict`, as labels.

    @classmethod
    def of(cls, predictions: np.ndarray, target: Target) -> Outcome:
        return cls(predictions, target.answers(predictions))


class ModelKind(ABC):
    name: str  # What `model=` and the weights' files call it.
    title: str  # What a sentence calls it.
    resembles: str  # A pattern for the modules and names of estimators that are of this kind.
    accepts_missing = False
    is_additive = False  # It only adds its inputs up, so each pick needs a fitted curve.
    max_features = 30
    # How much of the guide's scores the residual takes out. What is left in rewards a feature that
    # says more simply what the model already knows.
    trust: float

    def encoded(self, design: Design) -> np.ndarray:
        """The columns as plain, finite numbers, for any estimator of this kind."""
        # Below every value, missing ones can still be split off.
        return np.nan_to_num(np.clip(design.matrix, -1e30, 1e30), nan=-2e30)

    @abstractmethod
    def fit(self, job: Job) -> Fit:
        """Fit the guide: quick, yet no more regularised than users' models, or it would flatter
        every feature."""
