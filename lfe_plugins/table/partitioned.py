"""Dask DataFrames, which are transformed lazily."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def is_partitioned(X: Any) -> bool:
    return hasattr(type(X), "map_partitions") and hasattr(type(X), "to_delayed")


def map_lazily(transform: Callable[[Any], Any], X: Any) -> Any:
    from dask import delayed

    # The empty frame also shows a missing column now, not when the result is computed.
    return X.map_partitions(_call, delayed(transform, traverse=False), meta=transform(X._meta))


def _call(part: Any, transform: Callable[[Any], Any]) -> Any:
    return transform(part)
