"""The kinds of model that features can be for, each with the small model that guides a search."""

from __future__ import annotations

import re
from typing import Any

from lfe_plugins._utils.checks import one_of
from lfe_plugins.errors import InputError
from lfe_plugins.models.base import ModelKind
from lfe_plugins.models.booster import Booster
from lfe_plugins.models.forest import Forest
from lfe_plugins.models.linear import Linear

KINDS: dict[str, ModelKind] = {kind.name: kind for kind in (Booster(), Forest(), Linear())}
MODELS = tuple(KINDS)
_ESTIMATORS_METHODS = ("fit", "predict", "get_params")
_TASKS = {"regressor": "regression", "classifier": "classification"}
_WITH_GAPS = "lightgbm|xgboost|catboost|histgradient"

__all__ = ["KINDS", "MODELS", "ModelKind", "accepts_missing", "kind_of", "task_for", "title_of"]


def kind_of(model: Any) -> ModelKind:
    """The kind that a name stands for, or the nearest to a scikit-learn estimator."""
    if isinstance(model, str):
        return KINDS[one_of("model", model, MODELS)]
    if isinstance(model, type) or not all(hasattr(model, each) for each in _ESTIMATORS_METHODS):
        raise InputError(
            f"model must be one of {', '.join(MODELS)} or an unfitted scikit-learn estimator, such "
            f"as LogisticRegression(), not {model!r}."
        )
    return next(kind for kind in KINDS.values() if re.search(kind.resembles, _ancestry(model)))


def task_for(model: Any, task: str) -> str:
    """`task`, unless the user's own estimator settles it."""
    ancestry = "" if isinstance(model, str) else _ancestry(model)
    own = next((its for word, its in _TASKS.items() if word in ancestry), task)
    if task not in ("auto", own):
        raise InputError(f"The task is {task}, but the model, {title_of(model)}, is for {own}.")
    return own


def accepts_missing(model: Any) -> bool:
    if isinstance(model, str):
        return kind_of(model).accepts_missing
    return not hasattr(model, "steps") and bool(re.search(_WITH_GAPS, _ancestry(model)))


def title_of(model: Any) -> str:
    return kind_of(model).title if isinstance(model, str) else type(_innermost(model)).__name__


def _innermost(model: Any) -> Any:
    """A pipeline's last step, or the estimator that a search or the like wraps."""
    if hasattr(model, "steps"):
        return _innermost(model.steps[-1][1])
    is_wrapper = (
        "ensemble" not in type(model).__module__ and getattr(model, "estimator", None) is not None
    )
    return _innermost(model.estimator) if is_wrapper else model


def _ancestry(model: Any) -> str:
    classes = type(_innermost(model)).__mro__
    return " ".join(f"{each.__module__}.{each.__name__}" for each in classes).lower()
