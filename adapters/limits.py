"""`exclude` and `combine`, checked before there is a table to search."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lfe_plugins.table import Column, Table
from lfe_plugins.transformations.limits import Limits, limits_of


def limits_for(names: Iterable[Any], **given: Any) -> Limits:
    """`given` are LFETransformer's parameters, for columns of these names."""
    columns = tuple(Column(str(name), "other") for name in names)
    return limits_of(Table(columns, ()), **given)
