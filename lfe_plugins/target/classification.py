"""The task of telling classes apart."""

from __future__ import annotations

from typing import Any

import numpy as np

from lfe_plugins._utils.logistic import fit_logistic
from lfe_plugins.target.base import Target

SEARCHED_CLASSES = 10  # A booster grows a tree for each, so more would only slow the search.
LEAST_CLASS_ROWS = 8
LEAST_CHANCE = 1e-4  # One confident mistake must not decide a comparison.
MAX_STEP = 2  # At a high learning rate, a leaf of a few confident rows would otherwise explode.


class Classification(Target):
    task = "classification"
    loss_name = "log loss"

    def as_given(self, names: np.ndarray) -> np.ndarray:
        return names[self.labels]

    def strata(self) -> np.ndarray:
        return self.labels

    def simplified(self) -> Classification:
        """The commonest classes, with the others as one, unless they are too few to learn from."""
        counts = np.bincount(self.labels[self.weights > 0], minlength=len(self.classes))
        size = max(int((counts >= LEAST_CLASS_ROWS).sum()), 2)
        if size == len(counts) <= SEARCHED_CLASSES:
            return self
        kept = np.sort(np.argsort(-counts, kind="stable")[: min(size, SEARCHED_CLASSES - 1)])
        classes = tuple(self.classes[label] for label in kept)
        renumbered = np.full(len(counts), len(kept))
        renumbered[kept] = np.arange(len(kept))
        labels = renumbered[self.labels]
        # The commonest of the others stands for them all in front of the user's model and scorer.
        originals = tuple(
            self.given()[[*kept, np.argmax(np.where(renumbered < len(kept), -1, counts))]]
        )
        if counts.sum() - counts[kept].sum() >= LEAST_CLASS_ROWS:
            return Classification(labels, (*classes, "any other class"), self.weights, originals)
        weights = self.weights * (labels < len(kept))
        return Classification(labels % len(kept), classes, weights, originals[:-1])

    def goals(self) -> np.ndarray:
        """Of two classes, only the rarer."""
        shares = self.means()
        return (
            np.array([int(shares[1] <= shares[0])]) if len(shares) == 2 else np.arange(len(shares))
        )

    def truth(self, goal: int) -> np.ndarray:
        return self.labels == goal

    def side(self, goal: int) -> np.ndarray:
        return self.truth(goal)

    def means(self) -> np.ndarray:
        return np.bincount(self.labels, self.weights, len(self.classes)) / self.weights.sum()

    def row_losses(self, predictions: np.ndarray) -> np.ndarray:
        return -np.log(np.maximum(predictions[np.arange(len(self)), self.labels], LEAST_CHANCE))

    def to_scores(self, predictions: np.ndarray) -> np.ndarray:
        chances = np.clip(predictions, 1e-5, 1 - 1e-5)
        return np.log(chances / (1 - chances))

    def fit_scores(self, design: np.ndarray, goal: int, penalty: float | np.ndarray) -> np.ndarray:
        return fit_logistic(design, self.truth(goal), self.weights, penalty)[1:]

    def aims(self) -> np.ndarray:
        return self.labels

    def booster_objective(self) -> dict[str, Any]:
        count = len(self.classes)
        several = {"objective": "multiclass", "num_class": count} if count > 2 else {}
        return {"objective": "binary", "max_delta_step": MAX_STEP, **several}

    def from_aims(self, found: np.ndarray) -> np.ndarray:
        return np.column_stack([1 - found, found]) if found.ndim == 1 else found

    def forest_task(self, columns: int) -> tuple[np.ndarray, np.ndarray, int]:
        return self.labels.astype(np.uint8), np.ones(len(self)), int(np.sqrt(columns))

    def new_linear_model(self) -> Any:
        from sklearn.linear_model import LogisticRegression

        return LogisticRegression(max_iter=60)

    def predict(self, estimator: Any, X: Any) -> np.ndarray:
        chances = np.zeros((len(X), len(self.classes)))
        chances[:, estimator.classes_] = estimator.predict_proba(X)
        return chances

    def answers(self, predictions: np.ndarray) -> np.ndarray:
        return predictions.argmax(axis=1)

    def answers_of(
        self, estimator: Any, X: Any, names: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        numbers = {str(name): label for label, name in enumerate(names)}

        def labels_of(values: Any) -> np.ndarray:
            distinct, inverse = np.unique(np.ravel(values), return_inverse=True)
            return np.array([numbers[str(value)] for value in distinct.astype(names.dtype)])[
                inverse
            ]

        answers = labels_of(estimator.predict(X))
        if hasattr(estimator, "predict_proba"):
            chances = np.zeros((len(self), len(names)))
            chances[:, labels_of(estimator.classes_)] = estimator.predict_proba(X)
            return chances, answers
        # A model with no chances gets them from a fit of a few numbers to its margins.
        has_margins = hasattr(estimator, "decision_function")
        margins = estimator.decision_function(X) if has_margins else np.eye(len(names))[answers]
        margins = np.reshape(margins, (len(self), -1)) / (np.std(margins) or 1)
        fitted = self.new_linear_model().fit(margins, self.labels, self.weights)
        return self.predict(fitted, margins), answers
