"""What LightGBM's parameters, under any of their aliases, mean for the search and its features."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from lightgbm.basic import _ConfigAliases
from sklearn.utils.class_weight import compute_sample_weight

from lfe_plugins.adapters.limits import limits_for
from lfe_plugins.errors import InputError
from lfe_plugins.target.gate import factorize_labels, per_row, require_labels, row_weights

# The restrictions that have an entry for each column, and the entry that means "none".
UNRESTRICTED = {
    "monotone_constraints": 0,
    "feature_contri": 1,
    "cegb_penalty_feature_lazy": 0,
    "cegb_penalty_feature_coupled": 0,
}
DEFAULT_MAX_BIN = 255

Parameters = Mapping[str, Any]


def setting(params: Parameters, name: str, default: Any = None) -> Any:
    """The value under the alias that LightGBM prefers."""
    given = (params.get(alias) for alias in _ConfigAliases.get_sorted(name))
    return next((value for value in given if value is not None), default)


def seed(params: Parameters) -> Any:
    given = setting(params, "seed", 0)
    if isinstance(given, np.random.Generator):
        return int(given.integers(2**31 - 1))
    return int(given) % 2**32 if isinstance(given, (Integral, str)) else given


def threads(params: Parameters) -> int | None:
    return int(setting(params, "num_threads", 0)) or None


def search_weights(params: Parameters, y: Any, rows: int, sample_weight: Any) -> Any:
    """`sample_weight`, times the classes' weights in the boosting."""
    require_labels(y)
    labels, classes = factorize_labels(per_row(y, rows, "y"))
    by_class = [params["class_weight"]]
    if isinstance(by_class[0], Mapping):
        if unknown := [label for label in by_class[0] if label not in classes]:
            raise InputError(
                f"class_weight names {unknown[0]!r}, but y's classes are "
                f"{np.array(classes).tolist()[:10]}. Use those as its keys."
            )
        by_class = [{i: by_class[0].get(label, 1) for i, label in enumerate(classes)}]
    if len(classes) == 2 and str(setting(params, "is_unbalance")).lower() in ("true", "+"):
        by_class.append("balanced")
    if len(classes) == 2 and (positive := float(setting(params, "scale_pos_weight", 1))) != 1:
        by_class.append({0: 1, 1: positive})
    factors = [compute_sample_weight(each, labels) for each in by_class if each is not None]
    return row_weights(sample_weight, rows) * np.prod(factors, axis=0) if factors else sample_weight


def positions(columns: Any, names: Sequence[str], parameter: str) -> list[int]:
    """Columns are given by name or by position."""
    known: dict[Any, int] = {key: i for i, name in enumerate(names) for key in (i, name)}
    if unknown := [column for column in columns if column not in known]:
        raise InputError(f"{parameter} holds {unknown[0]!r}, which is not a column of X.")
    return [known[column] for column in columns]


def categorical(params: Parameters, frame: pd.DataFrame, declared: Any) -> list[int]:
    """The columns that the booster treats as categories. `declared` is `fit`'s argument."""
    if isinstance(declared, str):
        kinds = enumerate(frame.dtypes)
        declared = [i for i, kind in kinds if getattr(kind, "ordered", None) is False]
    if declared is None or not len(declared):
        declared = _entries(setting(params, "categorical_feature"))
        declared = [int(each) if str(each).isdigit() else each for each in declared]
    return positions(declared, list(frame), "categorical_feature")


def column_limits(params: Parameters, names: Sequence[str]) -> dict[str, Any]:
    """The user's `exclude` and `combine`, narrowed to what LightGBM's constraints allow."""
    own = limits_for(names, exclude=params["exclude"], combine=params["combine"])
    excluded = own.excluded.union(restricted(params, len(names)))
    lists: Any = own.lists
    if groups := interaction_groups(params, names):
        lists = groups if lists is None else [some & set(g) for some in lists for g in groups]
    return {
        "exclude": [names[i] for i in sorted(excluded)] or None,
        "combine": lists and [[names[i] for i in sorted(some)] for some in lists],
    }


def restricted(params: Parameters, width: int) -> list[int]:
    """The columns that no feature may read, as it would get round their restriction."""
    free = np.ones(width, bool)
    for name, unrestricted in UNRESTRICTED.items():
        if entries := _entries(setting(params, name)):
            if len(entries) != width:
                raise InputError(
                    f"{name} has {len(entries)} entries, but X has {width} columns. "
                    "Give one for each of X's own columns."
                )
            free &= np.array(entries, float) == unrestricted
    return np.flatnonzero(~free).tolist()


def interaction_groups(params: Parameters, names: Sequence[str]) -> list[list[int]]:
    groups = setting(params, "interaction_constraints", ())
    if isinstance(groups, str):
        groups = [list(map(int, re.findall(r"\d+", group))) for group in groups.split("]")]
    return [positions(group, names, "interaction_constraints") for group in groups if len(group)]


def widened(
    params: Parameters, names: Sequence[str], reads: Mapping[str, Collection[int]]
) -> dict[str, Any]:
    """`params` with a place for each new column. `reads` gives the columns that each is made of."""
    passed_to_fit = _ConfigAliases.get("categorical_feature")
    wide = {name: value for name, value in params.items() if name not in passed_to_fit}
    bins = setting(params, "max_bin", DEFAULT_MAX_BIN)
    for name, entry in {**UNRESTRICTED, "max_bin_by_feature": bins}.items():
        for alias in _ConfigAliases.get(name):
            if entries := _entries(params.get(alias)):
                wide[alias] = entries + [entry] * len(reads)
    barred, groups = set(restricted(params, len(names))), interaction_groups(params, names)
    for position, (feature, columns) in enumerate(reads.items(), len(names)):
        homes = [group for group in groups if set(columns) <= set(group)]
        if barred.intersection(columns) or (groups and not homes):
            raise InputError(
                f"The feature {feature!r} would get round this model's constraints. If it comes "
                "from init_model, give both models the same ones."
            )
        for group in homes:
            group.append(position)
    if groups:
        wide["interaction_constraints"] = groups
    return wide


def _entries(value: Any) -> list[Any]:
    """A list, which LightGBM also takes as text."""
    if isinstance(value, str):
        return value.split(",") if value else []
    return [] if value is None else np.atleast_1d(np.array(value, object)).tolist()
