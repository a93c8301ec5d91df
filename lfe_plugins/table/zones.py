"""Between instants and the clock on the wall. Both are seconds since 1970, NaN where missing."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import numpy as np
import pandas as pd

DAY = 86_400
ERA = 512 * DAY  # Clock changes are found, and remembered, for this long a period at a time.
YEARS_1_TO_9999 = (-719_160 * DAY, 2_932_895 * DAY)  # All that Python's datetimes can hold.
FEW = 8  # Up to this many instants are quicker to convert one by one.
# Of the zones that change their clocks alike, these are the ones to name.
FAMILIAR = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "Australia/Sydney"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
)
MOST_OFFSETS = 3  # More than these come from several places.

_OFFSET = re.compile(r"([-+])([01]\d|2[0-3]):([0-5]\d)", re.ASCII)
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)


@lru_cache(maxsize=64)
def zone_named(name: str) -> dt.tzinfo:
    """Of an IANA name, or an offset such as +02:00. Anything else raises ValueError."""
    if name == "UTC":
        return dt.timezone.utc
    if offset := _OFFSET.fullmatch(name):
        sign, hours, minutes = offset.groups()
        return dt.timezone(dt.timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            f"{name!r} is not a time zone such as 'Europe/Berlin' or '+02:00'"
        ) from None


def name_of(zone: Any) -> str | None:
    """Of a name, or of a tzinfo from zoneinfo, pytz or dateutil. None if it has no usable one."""
    name = str(getattr(zone, "_filename", zone)).rpartition("zoneinfo/")[2]
    name = re.sub(r"^UTC(?=[-+])", "", name)
    try:
        return "UTC" if fixed_offset(name) == 0 else name
    except ValueError:
        return None


def zone_showing(moments: Sequence[tuple[float, int]]) -> str:
    """A zone that has each of these offsets at its instant, or else UTC."""
    offsets = {offset for _, offset in moments}
    if len(offsets) == 1:
        return name_of(dt.timezone(dt.timedelta(seconds=offsets.pop()))) or "UTC"
    if 1 < len(offsets) <= MOST_OFFSETS:
        for zone in _places():
            if all(_offset(int(instant // 1), zone) == offset for instant, offset in moments):
                return zone
    return "UTC"


def _places() -> Iterator[str]:
    yield from FAMILIAR
    yield from sorted(zone for zone in available_timezones() if "/" in zone)


def fixed_offset(zone: str) -> float | None:
    """Seconds ahead of UTC, or None if the zone's clocks have ever changed."""
    offset = zone_named(zone).utcoffset(None)
    return None if offset is None else offset.total_seconds()


def to_wall(instants: np.ndarray, zone: str) -> np.ndarray:
    """What the zone's clocks show at these instants."""
    return instants if zone == "UTC" else instants + _offsets(instants, zone)


def from_wall(shown: np.ndarray, zone: str) -> np.ndarray:
    """When the zone's clocks show these times.

    As in databases, a time that is shown twice, or is skipped, is the later of its two readings.
    """
    if zone == "UTC":
        return shown
    before, after = _offsets(shown - DAY, zone), _offsets(shown + DAY, zone)
    return shown - np.where(_offsets(shown - after, zone) == after, after, before)


def _offsets(instants: np.ndarray, zone: str) -> np.ndarray:
    first, last = YEARS_1_TO_9999
    whole = np.fmin(np.fmax(np.floor(instants), first), last).astype(np.int64)
    if len(whole) <= FEW:
        return np.array([_offset(instant, zone) for instant in whole.tolist()])
    eras = sorted(pd.unique(whole // ERA).tolist())
    starts, offsets = np.array([pair for era in eras for pair in _changes(era, zone)]).T
    return offsets[np.searchsorted(starts, whole, "right") - 1]


def _offset(instant: int, zone: str) -> float:
    first, last = YEARS_1_TO_9999
    moment = _EPOCH + dt.timedelta(0, min(max(instant, first), last))
    return moment.astimezone(zone_named(zone)).utcoffset().total_seconds()  # type: ignore[union-attr]


@lru_cache(maxsize=8_192)
def _changes(era: int, zone: str) -> list[tuple[int, float]]:
    """Each offset in the era, after the instant at which it starts. None lasts under a day."""
    changes = [(era * ERA, _offset(era * ERA, zone))]
    for late in range(era * ERA + DAY, (era + 1) * ERA + 1, DAY):
        early, old = late - DAY, changes[-1][1]
        if _offset(late, zone) != old:
            while late - early > 1:
                middle = (early + late) // 2
                early, late = (middle, late) if _offset(middle, zone) == old else (early, middle)
            changes.append((late, _offset(late, zone)))
    return changes
