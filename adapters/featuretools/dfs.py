"""`dfs` in one call, with the choosing done first."""

from __future__ import annotations

from collections.abc import Mapping
from inspect import signature
from typing import Any

import featuretools as ft
import numpy as np
import pandas as pd

from lfe_plugins.adapters.featuretools.calculation.matrix import calculate_feature_matrix
from lfe_plugins.adapters.featuretools.request import Request, named_arguments
from lfe_plugins.adapters.featuretools.selector import LFEPrimitiveSelector
from lfe_plugins.errors import InputError

CALCULATION = set(signature(ft.calculate_feature_matrix).parameters) - {"features"}


def pruned_dfs(
    *args: Any, y: pd.Series | str, groups: pd.Series | str | None = None, **kwargs: Any
) -> Any:
    """Like `featuretools.dfs`, but it returns only the features that help to predict `y`.

    Parameters
    ----------
    y, groups : pandas.Series or str
        As for `LFEPrimitiveSelector.fit`.
    *args, **kwargs
        The arguments of `dfs` and those of `LFEPrimitiveSelector`.

    Returns
    -------
    matrix, features
        As `dfs` does. With `features_only=True`, only the definitions.

    Examples
    --------
    >>> import featuretools as ft
    >>> from lfe_plugins.adapters.featuretools import pruned_dfs
    >>> es = ft.demo.load_mock_customer(n_sessions=600, n_transactions=3_000, return_entityset=True)
    >>> spent = es["transactions"].groupby("session_id")["amount"].sum()
    >>> y = (spent > spent.median()).rename("big_spender")
    >>> matrix, features = pruned_dfs(entityset=es, target_dataframe_name="sessions", y=y)
    >>> "SUM(transactions.amount)" in matrix
    True
    """
    selector = LFEPrimitiveSelector()
    own = set(selector.get_params()) - {"max_features"}  # `dfs` has that one too.
    selector.set_params(**{name: kwargs.pop(name) for name in own.intersection(kwargs)})
    given = named_arguments(args, kwargs)
    dataframes, relationships = given.pop("dataframes", None), given.pop("relationships", None)
    if given.get("entityset") is None:
        if not dataframes:
            raise InputError("There is no data. Pass entityset= or dataframes=.")
        given["entityset"] = ft.EntitySet("dfs", _copies(dataframes), relationships)
        request = Request.of(**given)
        y, groups = (_by_id(v, dataframes[request.target_name][0], request) for v in (y, groups))
    request = Request.of(**given)
    features = selector.fit(y=y, groups=groups, **request.arguments).features_
    if request["features_only"]:
        return features
    if not features:
        return request.empty_matrix(**request.some("cutoff_time_in_index")), features
    calculation = request.some(*CALCULATION.intersection(request.arguments))
    return calculate_feature_matrix(features, **calculation), features


def _copies(dataframes: Mapping[str, tuple[Any, ...]]) -> dict[str, tuple[Any, ...]]:
    """An entity set retypes, reindexes and sorts its tables in place."""
    return {
        name: (table.copy() if table.ww.schema is None else table.ww.copy(), *settings)
        for name, (table, *settings) in dataframes.items()
    }


def _by_id(values: Any, table: pd.DataFrame, request: Request) -> Any:
    """Follow the entity set's reindexing, if `values` is indexed like the caller's table.

    Small integers can be both the table's index and its ids, so the index's name counts too.
    """
    index = request.table.ww.index
    if not isinstance(values, pd.Series) or values.index.name == index:
        return values
    ids = table[index].to_numpy() if index in table else pd.RangeIndex(len(table))
    named_otherwise = values.index.name not in (None, table.index.name)
    if (named_otherwise and values.index.isin(ids).all()) or np.array_equal(values.index, ids):
        return values
    if values.index.equals(table.index):
        return values.set_axis(ids)
    if table.index.is_unique and values.index.isin(table.index).all():
        return values.set_axis(ids[table.index.get_indexer(values.index)])
    return values
