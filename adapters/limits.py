"""`exclude` and `combine`, checked before there is a table to search."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from lfe_plugins import options
from lfe_plugins.limits import Limits
from lfe_plugins.table import Column, Table


def limits_for(names: Iterable[Any], **given: Any) -> Limits:
    """`given` are LFETransformer's parameters, for columns of these names."""
    columns = tuple(Column(str(name), "other") for name in names)
    return options.limits_of(Table(columns, ()), **given)
