"""How features are judged for each of LightGBM's regression objectives."""

from __future__ import annotations

from typing import Any

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.metrics import make_scorer, mean_tweedie_deviance

from lfe_plugins.adapters.lightgbm.parameters import Parameters, setting
from lfe_plugins.errors import InputError
from lfe_plugins.target import to_target

SQUARED = "regression regression_l2 l2 mean_squared_error mse l2_root root_mean_squared_error rmse"
ABSOLUTE = "regression_l1 l1 mean_absolute_error mae"
SHAPES = {"alpha": 0.9, "fair_c": 1.0, "tweedie_variance_power": 1.5}  # With LightGBM's defaults.


def judged_by_objective(params: Parameters, y: Any, rows: int) -> dict[str, Any]:
    """The search's `model` and `scoring`. Squared error is its own measure, and needs neither."""
    # Unlike with other parameters, an alias overrules the estimator's own argument.
    objective = setting({**params, "objective": None}, "objective", params["objective"])
    name = objective.lower() if isinstance(objective, str) else ""
    if objective is None or name in SQUARED.split() or params["strategy"] != "verified":
        return {}
    shape = {key: float(setting(params, key, default)) for key, default in SHAPES.items()}
    power = {"poisson": 1, "tweedie": shape["tweedie_variance_power"], "gamma": 2}.get(name)
    if power:
        least = to_target(y, rows, task="regression").labels.min()
        if least < 0 or (least == 0 and power == 2):
            wanted = "above 0" if power == 2 else "of 0 or more"
            raise InputError(f"The objective {name!r} needs labels {wanted}, but y has {least:g}.")
    scoring = params["scoring"] or _scorer(name, shape, power)
    judge = LGBMRegressor(objective=objective, n_jobs=1, verbose=-1).set_params(**shape)
    return {"model": judge, "scoring": scoring}


def _scorer(name: str, shape: dict[str, float], power: float | None) -> Any:
    """None, which is squared error, for an objective whose loss is not known."""
    if power:
        return make_scorer(neg_mean_tweedie_deviance, power=power)
    if name in ABSOLUTE.split():
        return "neg_mean_absolute_error"
    if name in ("mape", "mean_absolute_percentage_error"):
        return make_scorer(neg_mean_relative_error)
    if name == "fair":
        return make_scorer(neg_mean_fair_loss, c=shape["fair_c"])
    loss = {"quantile": neg_mean_pinball_loss, "huber": neg_mean_huber_loss}.get(name)
    return loss and make_scorer(loss, alpha=shape["alpha"])


# The verdict shows these functions' names, and pickles record them.


def neg_mean_tweedie_deviance(y: Any, guesses: Any, power: float, sample_weight: Any = None) -> Any:
    positive = np.maximum(guesses, np.finfo(np.float32).tiny)
    return -mean_tweedie_deviance(y, positive, sample_weight=sample_weight, power=power)


def neg_mean_relative_error(y: Any, guesses: Any, sample_weight: Any = None) -> Any:
    return -np.average(np.abs(y - guesses) / np.maximum(np.abs(y), 1), weights=sample_weight)


def neg_mean_fair_loss(y: Any, guesses: Any, c: float, sample_weight: Any = None) -> Any:
    errors = np.abs(y - guesses) / c
    return -np.average(c * c * (errors - np.log1p(errors)), weights=sample_weight)


def neg_mean_pinball_loss(y: Any, guesses: Any, alpha: float, sample_weight: Any = None) -> Any:
    return -np.average((y - guesses) * (alpha - (y < guesses)), weights=sample_weight)


def neg_mean_huber_loss(y: Any, guesses: Any, alpha: float, sample_weight: Any = None) -> Any:
    errors = np.abs(y - guesses)
    within = np.minimum(errors, alpha)
    return -np.average(within * (errors - within / 2), weights=sample_weight)
