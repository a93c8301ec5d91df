"""LFETransformer's parameters, checked once."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from lfe_plugins.errors import InputError
from lfe_plugins.limits import Limits, transformation_names
from lfe_plugins.table import Table
from lfe_plugins.table.frames import listed
from lfe_plugins.transformations import PAPER_BINARY, PAPER_UNARY, NeighbourRate

LISTS = (list, tuple, set, frozenset)
MODELS = ("lightgbm", "random_forest", "linear")
STRATEGIES = ("verified", "paper")


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def allowed_transformations(transformations: Any) -> frozenset[str]:
    """The names that None, a list of names or classes, or the name of a set stands for."""
    known = transformation_names()
    if transformations is None:
        return known
    sets = {
        "formulas": known - {NeighbourRate.name},
        "unary": frozenset(each.name for each in PAPER_UNARY),
        "binary": frozenset(each.name for each in PAPER_BINARY),
    }
    if isinstance(transformations, str) and transformations in sets:
        return sets[transformations]
    if not isinstance(transformations, LISTS):
        raise InputError(
            f"transformations must be None, a list of names or one of {', '.join(sets)}, "
            f"not {transformations!r}."
        )
    names = (getattr(each, "name", each) for each in transformations)
    return frozenset(one_of("Each transformation", name, tuple(sorted(known))) for name in names)


def limits_of(
    table: Table,
    transformations: Any = None,
    keep_rows: Any = False,
    exclude: Any = None,
    combine: Any = None,
) -> Limits:
    allowed = allowed_transformations(transformations)
    if not isinstance(keep_rows, (bool, np.bool_)):
        raise InputError(f"keep_rows must be True or False, not {keep_rows!r}.")
    asks_for_rows = isinstance(transformations, LISTS) and NeighbourRate.name in allowed
    lists = None
    if combine is not None:
        if not is_list_like(combine) or not all(map(is_list_like, combine)):
            raise InputError(
                f"combine must be a list of lists of columns, such as [['debt', 'income']], "
                f"not {combine!r}."
            )
        lists = tuple(positions_of(table, some, "combine") for some in combine)
    excluded = positions_of(table, () if exclude is None else exclude, "exclude")
    return Limits(allowed, bool(keep_rows) or asks_for_rows, excluded, lists)


def positions_of(table: Table, columns: Any, parameter: str) -> frozenset[int]:
    """A whole number is a position, unless it is a column's name."""
    by_name = {column.name: i for i, column in enumerate(table.columns)}

    def position(column: Any) -> int:
        if str(column) in by_name:
            return by_name[str(column)]
        is_number = isinstance(column, Integral) and not isinstance(column, bool)
        if is_number and 0 <= int(column) < len(by_name):
            return int(column)
        raise InputError(
            f"{parameter} names {column!r}, which is not a column. "
            f"The columns are {listed(list(by_name), 30)}."
        )

    return frozenset(map(position, columns if is_list_like(columns) else [columns]))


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
