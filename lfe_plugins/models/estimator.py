"""The user's own estimator, fitted as they would fit it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from lfe_plugins.errors import InputError
from lfe_plugins.models.base import ModelKind, Outcome
from lfe_plugins.models.design import Design
from lfe_plugins.target import Target


class UsersModel:
    """It gets the user's own columns and labels. If it cannot take those, as a bare model cannot
    take text, it gets them encoded as its kind of model usually would."""

    def __init__(self, estimator: Any, kind: ModelKind, seed: int) -> None:
        self._estimator, self._kind, self._needs_encoding = _copy(estimator), kind, False
        # Both sides of a comparison must make the same random choices.
        unseeded = [
            name
            for name, value in self._estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        self._estimator.set_params(**dict.fromkeys(unseeded, seed))

    def outcome(
        self,
        own: Any,
        design: Design,
        new: Mapping[str, np.ndarray],
        target: Target,
        train: np.ndarray,
        test: np.ndarray,
    ) -> Outcome:
        """`own` is the user's table, of the same rows as the others."""
        if not self._needs_encoding:
            try:
                return self._fit(_widened(own, new), target.given(), target, train, test)
            except Exception as error:
                self._needs_encoding, self._first_error = True, error
        try:
            encoded = self._kind.encoded(design.extended(list(new.values())))
            return self._fit(encoded, np.arange(len(target.classes)), target, train, test)
        except Exception as error:
            first = self._first_error
            raise InputError(
                f"model could not be fitted on this table ({type(first).__name__}: {first}), nor "
                f"on its columns as numbers ({type(error).__name__}: {error})."
            ) from error

    def _fit(
        self, X: Any, names: np.ndarray, target: Target, train: np.ndarray, test: np.ndarray
    ) -> Outcome:
        model, rows = _copy(self._estimator), getattr(X, "iloc", X)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The user will see them when they fit it themselves.
            weighing = _weighing(model, target.weights[train])
            model.fit(rows[train], target.as_given(names)[train], **weighing)
            return Outcome(*target.take(test).answers_of(model, rows[test], names))


def _copy(estimator: Any) -> Any:
    try:
        return clone(estimator)
    except RuntimeError:  # CatBoost copies its list of categories, which `clone` takes amiss.
        return deepcopy(estimator)


def _widened(own: Any, new: Mapping[str, np.ndarray]) -> Any:
    if isinstance(own, pd.DataFrame):
        return pd.concat([own, pd.DataFrame(new, index=own.index)], axis=1)
    return np.column_stack([own, *new.values()])


def _weighing(model: Any, weights: np.ndarray) -> dict[str, np.ndarray]:
    prefix = ""
    while hasattr(model, "steps"):
        prefix, model = f"{prefix}{model.steps[-1][0]}__", model.steps[-1][1]
    is_weighed = np.ptp(weights) > 0 and has_fit_parameter(model, "sample_weight")
    return {f"{prefix}sample_weight": weights} if is_weighed else {}
