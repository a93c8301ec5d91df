"""Dates and times, as objects or as text."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from numbers import Real
from typing import Any, Optional

import numpy as np
import pandas as pd

from lfe_plugins.table.scalars import NO_VALUE, is_missing, seconds_in, text_of
from lfe_plugins.table.zones import DAY

ISO = ""  # The form that is always understood.
# Forms that can be mistaken for each other are all tried, so that doubt is noticed.
FORMS = (
    ISO,
    *(mark.join(order) for mark in "/-" for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"])),
    *(mark.join(order) for mark in "/-" for order in (["%d", "%m", "%y"], ["%m", "%d", "%y"])),
    *("%d.%m.%Y", "%d.%m.%y"),
    *(mark.join([year, "%m", "%d"]) for mark in "/-." for year in ("%Y", "%y")),
    *(mark.join(["%d", "%b", year]) for mark in ("-", " ", "/", "") for year in ("%Y", "%y")),
    *("%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
EITHER_CENTURY = range(2040, 2069)  # Written with two digits, these may as well be births.

Moment = tuple[float, Optional[int]]  # Seconds since 1970, and the offset if they are an instant.

ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_PERIOD = re.compile(r"(\d{4})(?:-(\d\d)|Q([1-4]))", re.ASCII)
_LOOKS_DATED = re.compile(  # With points, 1.2.10 is a version.
    r"\d{1,4}([-/ ])\w{1,9}\1\d{1,4}|\d\d?\.\d\d?\.\d{4}|\d{4}\.\d\d?\.\d\d?|\d\d\.\d\d\.\d\d"
    r"|[A-Za-z]{3,9} \d\d?,? \d{4}|\d\d?[A-Za-z]{3}\d{2,4}"
)
TIME = re.compile(
    r"(?:(?:T|,? )(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?(?: ?([AaPp])[Mm])?"
    r"(?: ?(Z|UTC|[-+][012]\d(?::?[0-5]\d)?))?| ?(Z|UTC))$",
    re.ASCII,
)
_EPOCH = dt.datetime(1970, 1, 1)
_DIGIT = re.compile(r"\d")


class CenturyInDoubt(ValueError):
    pass


def check_form(form: str) -> None:
    with suppress(ValueError, re.error):
        sample = dt.datetime(2024, 1, 31, tzinfo=dt.timezone.utc).strftime(form)
        if "%" in form and dt.datetime.strptime(sample, form):
            return
    raise ValueError(f"{form!r} is not a strptime format, such as %d/%m/%Y")


def is_word(cell: Any) -> bool:
    return isinstance(cell, str) and not _DIGIT.search(cell)


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in NO_VALUE


def moment_of(cell: Any, form: str = ISO) -> Moment:
    """Of a date, a datetime, the start of a period, or text. Anything else raises ValueError."""
    if isinstance(cell, str):
        return (np.nan, None) if is_blank(cell) else _parse(" ".join(cell.split()), form)
    if is_missing(cell):
        return np.nan, None
    if isinstance(cell, pd.Period):
        cell = cell.start_time
    if isinstance(cell, dt.datetime):
        offset = cell.utcoffset()
        if isinstance(cell, pd.Timestamp):
            instant = cell.to_datetime64()
        else:
            instant = np.datetime64(cell.replace(tzinfo=None)) - np.timedelta64(offset or 0)
        return seconds_in(instant), None if offset is None else int(offset.total_seconds())
    if isinstance(cell, (dt.date, np.datetime64)):
        return seconds_in(np.datetime64(cell)), None
    if form and isinstance(cell, Real):  # 20240131 in a file is a number in a frame.
        return _parse(text_of(cell), form)
    raise ValueError(cell)


def days_in(cells: Iterable[Any], given: str = ISO) -> dict[str, str]:
    """The different days that text cells name, each with its first cell."""
    days: dict[str, str] = {}
    for cell in cells:
        if isinstance(cell, str) and not (is_word(cell) or is_blank(cell)):
            text = " ".join(cell.split())
            days.setdefault(text if _has_time(given) else _split(text)[0], cell)
    return days


def look_dated(days: Collection[str], given: str = ISO) -> bool:
    """Whether most do. It spares other text the trial of every form."""
    dated = sum(bool(_LOOKS_DATED.fullmatch(day) or (given and reads(day, given))) for day in days)
    return 2 * dated > len(days)


def best_forms(days: Collection[str], forms: Sequence[str] = FORMS) -> tuple[list[str], list[str]]:
    """The forms that read the most days, and the days that the first of them does not read."""
    days = [day for day in days if not reads(day, ISO)]  # Every form reads those.
    if not days:
        return list(forms), []
    unread: dict[str, list[str]] = {}
    for some in (days[:: len(days) // 50 + 1], days):
        unread = {form: [day for day in some if not reads(day, form)] for form in forms}
        # Only forms that read something are worth trying on every day.
        forms = [form for form in forms if len(unread[form]) < len(some)] or forms[:1]
    fewest = min(map(len, unread.values()))
    best = [form for form in unread if len(unread[form]) == fewest]
    return best, unread[best[0]]


def disputed(days: Iterable[str], forms: Sequence[str]) -> str | None:
    """The first day that the forms read differently."""
    if len(forms) < 2:
        return None
    local = (day for day in days if not reads(day, ISO))
    return next((day for day in local if len({_day(day, form) for form in forms}) > 1), None)


def reads(day: str, form: str) -> bool:
    return _day(day, form) is not None


def is_written_in(day: str, form: str) -> bool:
    return _strptime(day, form) is not None


def _has_time(form: str) -> bool:
    return "%H" in form or "%I" in form


def _split(text: str) -> tuple[str, re.Match | None]:
    time = TIME.search(text, 6)
    return text[: time.start()] if time else text, time


@lru_cache(maxsize=2**16)
def _day(text: str, form: str) -> dt.datetime | None:
    day = _strptime(text, form) if form else None
    if day is None and ISO_DAY.fullmatch(_split(text)[0]):
        with suppress(ValueError):
            return dt.datetime.fromisoformat(text[:10])
    return day


def _strptime(text: str, form: str) -> dt.datetime | None:
    try:
        return dt.datetime.strptime(text, form)
    except ValueError:
        return None


def _parse(text: str, form: str) -> Moment:
    whole = _has_time(form) and _strptime(text, form)
    day, time = (text, None) if whole else _split(text)
    start = _day(day, form) or _period_start(text)
    if "%y" in form and start.year in EITHER_CENTURY and str(start.year) not in day:
        raise CenturyInDoubt(text)
    micro, offset = _time_of_day(time) if time else (0, None)
    if (ahead := start.utcoffset()) is not None:
        start, offset = start.replace(tzinfo=None), int(ahead.total_seconds())
    since = start - _EPOCH
    micro += (since.days * DAY + since.seconds - (offset or 0)) * 10**6 + since.microseconds
    return float(micro) / 1e6, offset


def _period_start(text: str) -> dt.datetime:
    """A month or a quarter, as pandas saves a Period."""
    match = _PERIOD.fullmatch(text)
    if not match:
        raise ValueError(text)
    return dt.datetime(int(match[1]), int(match[2] or 3 * int(match[3]) - 2), 1)


def _time_of_day(time: re.Match) -> tuple[int, int | None]:
    """In microseconds, and the offset in seconds if there is one."""
    hours, minutes, seconds, fraction, half, zone, zone_alone = time.groups("")
    hour = int(hours or 0)
    if hour > (12 if half else 23):
        raise ValueError(time.string)
    if half:
        hour = hour % 12 + 12 * (half in "Pp")
    whole = (hour * 60 + int(minutes or 0)) * 60 + int(seconds or 0)
    micro = whole * 10**6 + int(fraction[:6].ljust(6, "0"))
    if zone[:1] not in ("+", "-"):
        return micro, 0 if zone or zone_alone else None
    ahead = int(zone[1:3]) * 60 + int(zone[3:].lstrip(":") or 0)
    return micro, int(f"{zone[0]}60") * ahead
