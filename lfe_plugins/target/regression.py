"""The task of predicting a number."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from lfe_plugins.target.base import Target

STRATA = 5
SUMMARISED_ROWS = 200_000
TAIL, TAIL_ROWS = 0.005, 5  # The share of rows at each end, and the fewest, that do not set a cap.
ZEROS = 0.9  # If so many rows share one value, the cap comes from the others.


@dataclass(frozen=True)
class Regression(Target):
    """Labels far beyond the others count as if they were at a cap, so that no few rows decide what
    is learnt or found. The cap, the scale and the strata are those of the whole training table."""

    caps: tuple[float, float] = (-np.inf, np.inf)
    centre: float = 0.0
    scale: float = 1.0
    edges: tuple[float, ...] = ()

    task = "regression"
    loss_name = "squared error"

    @classmethod
    def of(cls, labels: np.ndarray, weights: np.ndarray) -> Regression:
        counted = labels[weights > 0]
        ordered = np.sort(counted[:: 1 + len(counted) // SUMMARISED_ROWS])
        middle = ordered[len(ordered) // 2]
        others = np.sort(counted[counted != middle]) if np.mean(ordered == middle) > ZEROS else None
        low, high = _ends(ordered if others is None else others)
        low, high = min(low, middle), max(high, middle)
        reach = (high - low) / 2 or np.inf
        caps = float(low - reach), float(high + reach)
        capped = counted.clip(*caps)
        edges = np.unique(ordered[np.arange(1, STRATA) * len(ordered) // STRATA])
        edges = edges[edges < counted.max()]
        if not len(edges):  # Nearly every label is the greatest.
            edges = counted[counted < counted.max()].max(keepdims=True)
        return cls(
            labels, (), weights, (), caps, float(capped.mean()), float(capped.std()), tuple(edges)
        )

    def as_given(self, names: np.ndarray | None) -> np.ndarray:
        return self.labels

    def strata(self) -> np.ndarray:
        return np.searchsorted(self.edges, self.labels)

    def simplified(self) -> Regression:
        return self

    def goals(self) -> np.ndarray:
        return np.zeros(1, int)

    def truth(self, goal: int) -> np.ndarray:
        return self.labels.clip(*self.caps)

    def side(self, goal: int) -> np.ndarray:
        return self.labels > self.edges[len(self.edges) // 2]

    def means(self) -> np.ndarray:
        return np.array([self.weights @ self.truth(0) / self.weights.sum()])

    def row_losses(self, predictions: np.ndarray) -> np.ndarray:
        """Guesses are capped too: one wild row of X must not decide for a linear model."""
        return (predictions[:, 0].clip(*self.caps) - self.truth(0)) ** 2

    def to_scores(self, predictions: np.ndarray) -> np.ndarray:
        return (predictions - self.centre) / self.scale

    def fit_scores(self, design: np.ndarray, goal: int, penalty: float | np.ndarray) -> np.ndarray:
        """In the label's units. The less noise a first fit leaves, the less the penalty counts."""
        weights, aims = self.weights, self.aims()
        aims = aims - np.average(aims, weights=weights)
        roots = np.sqrt(weights)
        centred = (design - weights @ design / weights.sum()) * roots[:, None]
        gram, moments = centred.T @ centred, (aims * roots) @ centred
        ridge, noise = penalty if np.ndim(penalty) else penalty * np.eye(len(gram)), 1.0
        for _ in range(2):
            coefficients = np.linalg.solve(gram + 4 * noise * ridge, moments)
            noise = max(np.mean((aims * roots - centred @ coefficients) ** 2), 1e-6)
        return coefficients * self.scale

    def aims(self) -> np.ndarray:
        return self.to_scores(self.truth(0))

    def booster_objective(self) -> dict[str, Any]:
        return {"objective": "regression"}

    def from_aims(self, found: np.ndarray) -> np.ndarray:
        return (found.reshape(-1, 1).astype(float) * self.scale + self.centre).clip(*self.caps)

    def forest_task(self, columns: int) -> tuple[np.ndarray, np.ndarray, int]:
        return np.zeros(len(self), np.uint8), self.aims(), max(columns // 3, 1)

    def new_linear_model(self) -> Any:
        from sklearn.linear_model import Ridge

        return Ridge(0.5, solver="cholesky")

    def predict(self, estimator: Any, X: Any) -> np.ndarray:
        return self.from_aims(estimator.predict(X))

    def answers(self, predictions: np.ndarray) -> np.ndarray:
        return predictions[:, 0]

    def answers_of(
        self, estimator: Any, X: Any, names: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        answers = np.ravel(estimator.predict(X)).astype(float)
        return answers[:, None], answers

    def capped_share(self) -> float:
        variance = self.labels.var()
        return max(float(1 - self.truth(0).var() / variance), 0.0) if variance else 0.0

    def remarks(self) -> tuple[str, ...]:
        if self.capped_share() < 0.1:
            return ()
        far = np.sum(self.truth(0) != self.labels)
        return (
            "The label has outliers or a long tail. In these figures, "
            f"far values are capped so that they do not decide ({far:,} of {len(self):,}). "
            "If it is an amount, its logarithm may be a better label.",
        )


def _ends(ordered: np.ndarray) -> tuple[float, float]:
    skipped = min(max(round(TAIL * len(ordered)), TAIL_ROWS), (len(ordered) - 1) // 10)
    return ordered[skipped], ordered[-1 - skipped]
