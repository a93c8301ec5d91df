"""Numbers that are parts of dates."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lfe_plugins.table.model import Table
from lfe_plugins.table.scalars import words_in

YEAR = 365.25  # In days.
YEARS = (1800, 2100)
GLANCE = 1_000
MARKS = 50  # Rows, from all over a file, that show its order.
NEARLY_ALL = 0.9
# By the words of a column's name. Plurals are left out: hours and months are amounts.
PERIODS = {
    "day ?of ?year|doy|yday": YEAR,
    "week ?day|day ?of ?week|dow|wday": 7.0,
    "day ?of ?month|mday|day": 31.0,
    "week ?of ?year|week": 53.0,
    "month|mnth|mo": 12.0,
    "hour|hr": 24.0,
    "quarter|qtr": 4.0,
}
QUICK = (7.0, 24.0)


@dataclass(frozen=True)
class Calendar:
    """A table's numbers that are parts of dates, and that later rows could prove wrong.

    Attributes
    ----------
    keys
        Months, days and the like, which enter no sum. One such as day + 4.25 * month counts time
        in the training rows, and then starts again. Hours and weekdays are too quick for that.
    passing
        Those of which the file goes once through only some values. No feature is built on them.
    """

    keys: frozenset[int]
    passing: frozenset[int]

    @classmethod
    def of(cls, table: Table, places: np.ndarray) -> Calendar:
        """`places` is where each row lies in the file."""
        numbers = table.positions("number")
        found = ((i, period_of(table.columns[i].name, table.values[i])) for i in numbers)
        slow = {i: period for i, period in found if period and period not in QUICK}
        passing = (i for i in slow if _is_passing(table.values[i][np.argsort(places)], slow[i]))
        return cls(frozenset(slow), frozenset(passing))


def is_in_order(values: np.ndarray, places: np.ndarray) -> bool:
    """Whether the file runs forwards, or backwards, through these values."""
    ordered = values[np.argsort(places)][:: 1 + len(values) // MARKS]
    steps = np.diff(ordered[~np.isnan(ordered)])
    return bool(abs(np.sign(steps).sum()) > NEARLY_ALL * np.count_nonzero(steps))


def period_of(name: str, values: np.ndarray) -> float | None:
    """After how many units it comes round, if it is a month, a day, an hour or the like."""
    period = _period_named(name)
    if period is None:
        return None
    known = values[~np.isnan(values)]
    fits = (known == np.floor(known)) & (known >= 0) & (known <= np.ceil(period))
    return period if fits.all() else None


def holds_years(values: np.ndarray) -> bool:
    some = values[:: 1 + len(values) // GLANCE]
    some = some[~np.isnan(some) & (some != 0)]
    are_years = (some == np.floor(some)) & (some >= YEARS[0]) & (some <= YEARS[1])
    return bool(len(some) and are_years.mean() > 0.98)


def _is_passing(values: np.ndarray, period: float) -> bool:
    known = values[~np.isnan(values)]
    levels = len(np.unique(known))
    return levels < NEARLY_ALL * period and int(np.count_nonzero(np.diff(known))) < 1.5 * levels


@lru_cache(maxsize=1_024)
def _period_named(name: str) -> float | None:
    words = words_in(name)
    if re.search(r"\b(per|last|past|next|count|num|n|total|sum|mean|avg)\b|\d", words):
        return None
    return next((p for names, p in PERIODS.items() if re.search(rf"\b({names})\b", words)), None)
