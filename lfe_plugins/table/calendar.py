"""Numbers that are parts of dates."""

from __future__ import annotations

import re
from functools import lru_cache

import numpy as np

from lfe_plugins.table.scalars import words_in

YEAR = 365.25  # In days.
YEARS = (1800, 2100)
GLANCE = 1_000
# By the words of a column's name. Plurals are left out: hours and months are amounts.
PERIODS = {
    "day ?of ?year|doy|yday": YEAR,
    "week ?day|day ?of ?week|dow|wday": 7.0,
    "day ?of ?month|mday|day": 31.0,
    "week ?of ?year|week": 53.0,
    "month|mnth|mo": 12.0,
    "hour|hr": 24.0,
    "minute": 60.0,
    "quarter|qtr": 4.0,
}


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


@lru_cache(maxsize=1_024)
def _period_named(name: str) -> float | None:
    words = words_in(name)
    if re.search(r"\b(per|last|past|next|count|num|n|total|sum|mean|avg)\b|\d", words):
        return None
    return next((p for names, p in PERIODS.items() if re.search(rf"\b({names})\b", words)), None)
