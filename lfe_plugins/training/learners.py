"""The models that label: each predicts held-out rows from one or two columns."""

from __future__ import annotations

import warnings
from functools import lru_cache, partial
from typing import Any, Callable

import numpy as np

from lfe_plugins._utils.compiled import kernel
from lfe_plugins.errors import InputError
from lfe_plugins.training import trees

FOREST_TREES = 50

# (values (columns, rows), y, held_out (folds, rows), seed) -> whether each held-out row is class 1
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]


def learner_for(model: Any) -> Learner:
    """A compiled learner for a kind of model's name; otherwise `model` is a classifier."""
    if all(hasattr(model, method) for method in ("fit", "predict", "get_params")):
        return partial(_predict_with, model)
    if not isinstance(model, str) or model not in _COMPILED:
        raise InputError(
            f"The model must be {', '.join(_COMPILED)} or a scikit-learn classifier, not {model!r}."
        )
    return _COMPILED[model]


def stock_classifier(model: str) -> Any:
    """The library's own model, at its defaults, that a compiled learner stands in for."""
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return {
        "lightgbm": LGBMClassifier(n_jobs=1, verbose=-1),
        "random_forest": RandomForestClassifier(),
        "linear": make_pipeline(StandardScaler(), LogisticRegression()),
    }[model]


def seeded(classifier: Any, seed: int) -> Any:
    """An unfitted copy, so that both sides of a comparison make the same random choices."""
    from sklearn.base import clone

    unseeded = [k for k, v in classifier.get_params().items() if "random_state" in k and v is None]
    return clone(classifier).set_params(**dict.fromkeys(unseeded, seed))


def _predict_with(
    classifier: Any, values: np.ndarray, y: np.ndarray, held_out: np.ndarray, seed: int
) -> np.ndarray:
    predicted = np.zeros(len(y), bool)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Constructed columns are often constant or ill-scaled.
        for is_test in held_out:
            model = seeded(classifier, seed)
            model.fit(values.T[~is_test], y[~is_test])
            predicted[is_test] = model.predict(values.T[is_test])
    return predicted


def _vote(
    learn: Any, values: np.ndarray, y: np.ndarray, held_out: np.ndarray, *draws: np.ndarray
) -> np.ndarray:
    votes = np.zeros(len(y))
    learn(values, np.argsort(values, axis=1), y.astype(float), held_out, votes, *draws)
    return votes > 0


def _random_forest(
    values: np.ndarray, y: np.ndarray, held_out: np.ndarray, seed: int
) -> np.ndarray:
    values = values.astype(np.float32).astype(float)  # As scikit-learn's trees see them.
    if len(values) == 1:
        return _vote(trees.endless_forest, values, y, held_out)
    return _vote(trees.forest, values, y, held_out, *_forest_draws(len(y), seed))


@lru_cache(maxsize=16)  # A problem's repeats take turns, each with its own seed.
def _forest_draws(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """How often each tree draws each row, and the coins that pick its splits' columns."""
    random, shape = np.random.default_rng(seed), (FOREST_TREES, rows)
    return random.poisson(1, shape).astype(float), random.integers(2, size=shape)


def _lightgbm(values: np.ndarray, y: np.ndarray, held_out: np.ndarray, seed: int) -> np.ndarray:
    return _vote(trees.booster, values, y, held_out)


def _linear(values: np.ndarray, y: np.ndarray, held_out: np.ndarray, seed: int) -> np.ndarray:
    return _logistic_logits(values, y.astype(float), held_out) > 0


@kernel
def _logistic_logits(values: np.ndarray, y: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Held-out logits of scikit-learn's logistic regression (C = 1) on standardised columns."""
    logits, design = np.zeros(len(y)), np.zeros((2, len(y)))
    coefficients = np.zeros(3)  # Each fold starts from the last one's, which are close.
    for is_test in held_out:
        train = np.flatnonzero(~is_test)
        for column in range(len(values)):
            seen = values[column][train]
            spread = seen.std()  # Rounding can make it 0 if they vary, or above 0 if they do not.
            varies = spread > 0 and seen.min() < seen.max()
            design[column] = (values[column] - seen.mean()) * (1 / spread if varies else 0.0)
        a, b, labels = design[0][train], design[1][train], y[train]
        for _ in range(50):
            step = _newton_step(a, b, labels, coefficients)
            longest = np.abs(step).max()
            coefficients += step / max(longest, 1.0)
            if longest < 1e-2:  # The error left is about the square of this.
                break
        for row in np.flatnonzero(is_test):
            slopes = coefficients[1] * design[0, row] + coefficients[2] * design[1, row]
            logits[row] = coefficients[0] + slopes
    return logits


@kernel
def _newton_step(a: np.ndarray, b: np.ndarray, y: np.ndarray, now: np.ndarray) -> np.ndarray:
    gradient, hessian = -now * np.array([0.0, 1.0, 1.0]), np.diag(np.array([1e-9, 1.0, 1.0]))
    for row in range(len(y)):
        chance = 1 / (1 + np.exp(-(now[0] + now[1] * a[row] + now[2] * b[row])))
        terms = (1.0, a[row], b[row])
        for i in range(3):
            gradient[i] += (y[row] - chance) * terms[i]
            for j in range(3):
                hessian[i, j] += chance * (1 - chance) * terms[i] * terms[j]
    return np.linalg.solve(hessian, gradient)


_COMPILED: dict[str, Learner] = {
    "lightgbm": _lightgbm,
    "random_forest": _random_forest,
    "linear": _linear,
}
