"""Checks of single parameters."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

from lfe_plugins.errors import InputError


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def feature_limit(max_features: Any) -> int | None:
    """None stands for "auto"."""
    if isinstance(max_features, str) and max_features == "auto":
        return None
    if not isinstance(max_features, Integral) or int(max_features) < 0:
        raise InputError(f'max_features must be "auto" or a count, not {max_features!r}.')
    return int(max_features)


def seconds_allowed(time_budget: Any) -> float:
    if time_budget is None:
        return float("inf")
    if not isinstance(time_budget, Real) or not float(time_budget) > 0:
        raise InputError(f"time_budget must be None or seconds above 0, not {time_budget!r}.")
    return float(time_budget)


def thread_count(n_jobs: Any) -> int:
    from joblib import effective_n_jobs

    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return 1 if n_jobs is None else int(effective_n_jobs(n_jobs))


def seed_of(random_state: Any) -> int:
    from sklearn.utils import check_random_state

    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except (TypeError, ValueError) as error:
        raise InputError(f"random_state cannot be used: {error}.") from error
