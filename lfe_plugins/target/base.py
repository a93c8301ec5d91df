"""What the rest of the package may ask of a task."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from lfe_plugins.target.strata import Ranks

Self = TypeVar("Self", bound="Target")


@dataclass(frozen=True)
class Target(ABC):
    """The training rows' labels and weights, and the task that they pose.

    A prediction has one number for each of `means()`. A *goal* is the position of one of those
    numbers that features are sought for: for classification, a class against the rest.

    Attributes
    ----------
    labels : array
        For classification, each row's position in `classes`. For regression, its number.
    classes : tuple of str
        Empty for regression, whose one goal is 0.
    weights : array
        One for each row, with a mean of 1.
    """

    labels: np.ndarray
    classes: tuple[str, ...]
    weights: np.ndarray
    originals: tuple[Any, ...] = ()  # The classes as the user's own values, where they are known.

    task: ClassVar[str]
    loss_name: ClassVar[str]

    def __len__(self) -> int:
        return len(self.labels)

    def take(self: Self, rows: np.ndarray | slice) -> Self:
        return replace(self, labels=self.labels[rows], weights=self.weights[rows])

    def reweighed(self: Self, rows: np.ndarray, weights: np.ndarray) -> Self:
        """These rows with these weights, scaled to a mean of 1."""
        return replace(self.take(rows), weights=weights / weights.mean())

    def sample(self: Self, size: int, seed: int = 0) -> tuple[np.ndarray, Self]:
        """At most `size` rows, in order, with their target.

        Rare strata keep more than their share, and the weights make up for it.
        """
        if len(self) <= size:
            return np.arange(len(self)), self
        strata = self.strata()
        counts = np.bincount(strata, minlength=len(self.classes))
        rows, boosts = Ranks(counts, size, seed).pick(strata, np.zeros_like(counts))
        weights = self.weights[rows] * boosts
        return rows, self.reweighed(rows, weights)

    def blind(self) -> np.ndarray:
        """For each row, the prediction that ignores every column."""
        return np.tile(self.means(), (len(self), 1))

    def given(self) -> np.ndarray:
        """For each class, the value that the user's y had."""
        return np.array(self.originals or self.classes)

    def capped_share(self) -> float:
        """Of the labels' variance, what `truth` leaves out."""
        return 0.0

    def remarks(self) -> tuple[str, ...]:
        """What a verdict should say of these labels."""
        return ()

    @abstractmethod
    def as_given(self, names: np.ndarray) -> np.ndarray:
        """The labels, with these values for the classes."""

    @abstractmethod
    def strata(self) -> np.ndarray:
        """For each row, the number of a stratum that samples and folds keep in proportion."""

    @abstractmethod
    def simplified(self: Self) -> Self:
        """The part of the task that a search can learn. Rows outside it get no weight."""

    @abstractmethod
    def goals(self) -> np.ndarray: ...

    @abstractmethod
    def truth(self, goal: int) -> np.ndarray:
        """What a perfect prediction would say for each row."""

    @abstractmethod
    def side(self, goal: int) -> np.ndarray:
        """Whether each row's `truth` is high."""

    @abstractmethod
    def means(self) -> np.ndarray:
        """The weighted mean of each `truth`."""

    @abstractmethod
    def row_losses(self, predictions: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def to_scores(self, predictions: np.ndarray) -> np.ndarray:
        """Predictions on the scale on which effects add up."""

    @abstractmethod
    def fit_scores(self, design: np.ndarray, goal: int, penalty: float | np.ndarray) -> np.ndarray:
        """The coefficients of a penalised linear model of a goal's score."""

    @abstractmethod
    def aims(self) -> np.ndarray:
        """The labels as a guide is fitted on them."""

    @abstractmethod
    def booster_objective(self) -> dict[str, Any]:
        """LightGBM's parameters for this task."""

    @abstractmethod
    def from_aims(self, found: np.ndarray) -> np.ndarray:
        """Predictions, from what trees that were fitted on `aims` give."""

    @abstractmethod
    def forest_task(self, columns: int) -> tuple[np.ndarray, np.ndarray, int]:
        """The goal that each row adds to in a leaf, how much, and how many columns splits try."""

    @abstractmethod
    def new_linear_model(self) -> Any: ...

    @abstractmethod
    def predict(self, estimator: Any, X: Any) -> np.ndarray:
        """The predictions of a scikit-learn estimator that was fitted on `aims`."""

    @abstractmethod
    def answers(self, predictions: np.ndarray) -> np.ndarray:
        """The labels that these predictions stand for."""

    @abstractmethod
    def answers_of(
        self, estimator: Any, X: Any, names: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For these rows, from any estimator that was fitted on `as_given(names)`: its
        predictions, and its own `predict` as labels."""
