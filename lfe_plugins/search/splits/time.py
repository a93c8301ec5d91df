"""Reading the column that `time=` names."""

from __future__ import annotations

from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from lfe_plugins.errors import InputError
from lfe_plugins.search.splits.given import TimeOrder
from lfe_plugins.table import Column, Table, read_columns
from lfe_plugins.transformations.limits import positions_of


def time_order(X: Any, table: Table, time: Any, cv: Any) -> TimeOrder:
    if cv is not None:
        raise InputError("time and cv both say how to split the rows. Pass only one of them.")
    if is_list_like(time) and len(time) != 1:
        raise InputError(
            f"time must be the name of one column of X, not {len(time):,} values. If they are the "
            "times, add them to X as a column."
        )
    (i,) = positions_of(table, time, "time")
    name, times = table.columns[i].name, table.values[i]
    if table.columns[i].kind not in ("number", "datetime"):  # A row counter looks like an ID.
        columns = [*table.columns[:i], Column(name, "number"), *table.columns[i + 1 :]]
        try:
            times = read_columns(X, columns, table.named, [i])[0][i]
        except InputError as error:
            raise InputError(
                f"The time, {name!r}, must hold only dates or numbers. Write a month or a quarter "
                "as its first day, such as 2024-01-01."
            ) from error
    if missing := np.count_nonzero(np.isnan(times)):
        raise InputError(
            f"The time, {name!r}, is missing in {missing:,} rows. Fill it in, or remove those rows."
        )
    return TimeOrder(times)
