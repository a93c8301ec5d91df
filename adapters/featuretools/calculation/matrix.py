"""`calculate_feature_matrix`, without a pass over the data for each cutoff."""

from __future__ import annotations

from datetime import datetime
from inspect import signature
from typing import Any

import featuretools as ft
import numpy as np
import pandas as pd
from featuretools.computational_backends.calculate_feature_matrix import init_ww_and_concat_fm
from featuretools.computational_backends.utils import (
    _check_cutoff_time_type,
    _validate_cutoff_time,
    get_ww_types_from_features,
)

from lfe_plugins.adapters.featuretools.calculation.rows import Rows

ARGUMENTS = signature(ft.calculate_feature_matrix)
# These change what Featuretools computes, or ask for its passes themselves.
ITS_OWN = ("approximate", "save_progress", "progress_callback", "dask_kwargs")
# At one cutoff Featuretools computes so many rows sooner than the compiled loops are loaded.
FEW_ROWS = 2_000


def calculate_feature_matrix(features: list[ft.FeatureBase], *args: Any, **kwargs: Any) -> Any:
    """Like `featuretools.calculate_feature_matrix`, but quick at any number of cutoff times.

    Features of the standard primitives are computed for all the cutoffs at once. Their values are
    Featuretools' own, to rounding. Featuretools computes the others.

    Parameters
    ----------
    features : list of feature definitions
    *args, **kwargs
        The other arguments of `featuretools.calculate_feature_matrix`.

    Returns
    -------
    pandas.DataFrame

    Examples
    --------
    >>> import featuretools as ft
    >>> from lfe_plugins.adapters.featuretools import calculate_feature_matrix
    >>> es = ft.demo.load_mock_customer(return_entityset=True)
    >>> features = ft.dfs(entityset=es, target_dataframe_name="customers", features_only=True)
    >>> cutoffs = es["sessions"][["customer_id", "session_start"]]
    >>> cutoffs = cutoffs.rename(columns={"session_start": "time"})
    >>> len(calculate_feature_matrix(features, es, cutoffs))
    35
    """
    call = ARGUMENTS.bind(features, *args, **kwargs)
    call.apply_defaults()
    given = dict(call.arguments)
    if given["entityset"] is None and given["dataframes"] is not None:
        given["entityset"] = ft.EntitySet("entityset", given["dataframes"], given["relationships"])
    matrix = _by_engine(features, given) if _is_ordinary(features, given) else None
    return ft.calculate_feature_matrix(**given) if matrix is None else matrix


def _is_ordinary(features: Any, given: dict[str, Any]) -> bool:
    """Featuretools has its own messages for the wrong calls."""
    return (
        isinstance(given["entityset"], ft.EntitySet)
        and isinstance(features, list)
        and all(isinstance(feature, ft.FeatureBase) for feature in features)
        and len({feature.dataframe_name for feature in features}) == 1
        and not (isinstance(given["cutoff_time"], datetime) and given["cutoff_time"].tzinfo)
        and all(given[name] is None for name in ITS_OWN)
    )


def _by_engine(features: list[ft.FeatureBase], given: dict[str, Any]) -> pd.DataFrame | None:
    entityset, name = given["entityset"], features[0].dataframe_name
    keys = _keys(entityset, name, given)
    if len(keys) <= FEW_ROWS and keys["time"].nunique() <= 1:
        return None
    timing = given["training_window"], given["include_cutoff_time"]
    rows = Rows(entityset, name, keys["instance_id"], keys["time"], *timing)
    quick = [feature for feature in features if rows.can_compute(feature)]
    if not quick:
        return None
    columns = {quick[position].get_name(): cells for position, cells in rows.compute(quick)}
    if others := [feature for feature in features if feature.get_name() not in columns]:
        theirs = ft.calculate_feature_matrix(**{**given, "features": others})
        columns.update((column, cells.array) for column, cells in theirs.items())
    names = [column for feature in features for column in feature.get_feature_names()]
    passed = [column for column in keys if column not in ("instance_id", "time")]
    columns.update((column, keys[column].array) for column in passed)

    index = pd.Index(keys["instance_id"], name=entityset[name].ww.index)
    if given["cutoff_time_in_index"]:
        index = pd.MultiIndex.from_arrays([index, keys["time"]])
    matrix = pd.DataFrame({column: columns[column] for column in [*names, *passed]}, index)
    return typed(matrix, features, passed, keys)


def typed(matrix: pd.DataFrame, features: list[ft.FeatureBase], *passed_on: Any) -> pd.DataFrame:
    """With the dtypes and the schema that Featuretools gives these features."""
    return init_ww_and_concat_fm([matrix], get_ww_types_from_features(features, None, *passed_on))


def _keys(entityset: ft.EntitySet, name: str, given: dict[str, Any]) -> pd.DataFrame:
    """The matrix's rows: `instance_id`, `time` and any columns to pass on."""
    table = entityset[name]
    index, keys = table.ww.index, _validate_cutoff_time(given["cutoff_time"], table)
    if not isinstance(keys, pd.DataFrame):
        time, ids = latest(entityset) if keys is None else keys, given["instance_ids"]
        if ids is None:
            timing = given["training_window"], given["include_cutoff_time"]
            ids = entityset._handle_time(name, table.copy(), time, *timing)[index]
        keys = pd.DataFrame({"instance_id": pd.Series(ids).array, "time": time})
    keys.ww.init(logical_types={"instance_id": table.ww.logical_types[index]})
    _check_cutoff_time_type(keys, entityset.time_type)
    return keys


def latest(entityset: ft.EntitySet) -> Any:
    """The cutoff that Featuretools takes if none is given."""
    return np.inf if entityset.time_type == "numeric" else pd.Timestamp.now()
