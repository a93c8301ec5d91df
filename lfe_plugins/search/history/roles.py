"""Reading `time=`, `entities=`, `label_delay=` and `outcomes=`."""

from __future__ import annotations

import datetime as dt
import math
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.table import Column, Table
from lfe_plugins.transformations.limits import positions_of

# Months and years have no one length, and some releases of pandas read M as a minute.
_VAGUE = re.compile(r"[\d\s](M|[yY])\b")


@dataclass(frozen=True)
class Roles:
    time: Column
    entities: tuple[Column, ...]
    outcomes: tuple[str, ...]
    delay: float | None
    label: str  # What formulas call it, and its column in a past that has one.


def read_roles(
    table: Table, time: Any, entities: Any, delay: Any, outcomes: Any, label: Any
) -> Roles:
    def columns(given: Any, parameter: str) -> list[Column]:
        positions = positions_of(table, () if given is None else given, parameter)
        return [table.columns[i] for i in sorted(positions)]

    (clock,), keys = columns(time, "time"), columns(entities, "entities")
    late = columns(outcomes, "outcomes")
    names = [column.name for column in (clock, *keys, *late)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{twice!r} can be only one of the time, an entity and an outcome.")
    if late and delay is None:
        raise InputError('outcomes need label_delay, such as "6h", to say when they are known.')
    if late and not table.named:
        raise InputError("outcomes need columns with names. Pass X as a data frame.")
    if clock.kind not in ("number", "datetime"):  # A row counter looks like an ID.
        clock = Column(clock.name, "number")
    label = "label" if label is None or label == "" else str(label)
    while any(column.name == label for column in table.columns):
        label += "_"
    seconds = None if delay is None else _length(delay, clock)
    return Roles(clock, tuple(keys), tuple(column.name for column in late), seconds, label)


def _length(delay: Any, clock: Column) -> float:
    """In seconds, or the units of a numeric time. Zero needs no unit."""
    length, has_unit, is_dated = math.nan, False, clock.kind == "datetime"
    if isinstance(delay, (Real, str)) and not isinstance(delay, (bool, np.timedelta64)):
        with suppress(ValueError):
            length = float(delay)
    is_duration = isinstance(delay, (str, dt.timedelta, np.timedelta64))
    if math.isnan(length) and is_duration and not _VAGUE.search(str(delay)):
        with suppress(ValueError, OverflowError), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of units in another case, such as 6H and 1d.
            length, has_unit = pd.Timedelta(delay).total_seconds(), True
    if not 0 <= length < math.inf or (length and has_unit != is_dated):
        wanted = 'a duration such as "0s", "6h" or "30 days"' if is_dated else "a number, from 0"
        raise InputError(
            f"The time, {clock.name!r}, holds {'dates' if is_dated else 'numbers'}, so label_delay "
            f"must be {wanted}, not {delay!r}."
        )
    return length
