"""Reading the column that `time=` names."""

from __future__ import annotations

from typing import Any

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.search.splits.given import TimeOrder
from lfe_plugins.table import Column, Table, read_columns
from lfe_plugins.transformations.limits import positions_of


def time_order(X: Any, table: Table, time: Any, cv: Any) -> TimeOrder:
    if cv is not None:
        raise InputError("time and cv both say how to split the rows. Pass only one of them.")
    positions = positions_of(table, time, "time")
    if len(positions) != 1:
        raise InputError(f"time must be one column of dates or numbers, not {time!r}.")
    (i,) = positions
    name, times = table.columns[i].name, table.values[i]
    if table.columns[i].kind not in ("number", "datetime"):  # A row counter looks like an ID.
        columns = [*table.columns[:i], Column(name, "number"), *table.columns[i + 1 :]]
        try:
            times = read_columns(X, columns, table.named, [i])[0][i]
        except InputError as error:
            raise InputError(f"The time, {name!r}, must hold only dates or numbers.") from error
    if missing := np.count_nonzero(np.isnan(times)):
        raise InputError(
            f"The time, {name!r}, is missing in {missing:,} rows. Fill it in, or remove those rows."
        )
    return TimeOrder(times)
