"""What one cell means. Whole columns give the same answers, only faster."""

from __future__ import annotations

import datetime as dt
import re
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

NUMBERS = (Real, Decimal, np.bool_)
DURATIONS = (dt.timedelta, np.timedelta64)
MOMENTS = (dt.date, np.datetime64)
EXACT = 2**53  # Whole numbers from here on do not all have a float of their own.

# The ways in which files, and so text columns, spell a missing value.
MISSING_WORDS = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", r"\N"}
)
TRUTH_WORDS = {"true": 1.0, "false": 0.0}
ISO_MOMENT = re.compile(
    r"(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?)(?:(?<=\.\d{6})\d+)?"
    r"(?: ?(?:Z|UTC)|(?<=.{16}) ?([-+])(\d\d):?(\d\d)?)?",
    re.ASCII,
)


def is_missing(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return cell.is_nan()
    missing = pd.isna(cell)
    return isinstance(missing, (bool, np.bool_)) and bool(missing)


def number_of(cell: Any) -> float:
    """A bool is 0 or 1 and a duration is its seconds. Anything else raises ValueError."""
    if type(cell) is float:
        return cell
    if isinstance(cell, str):
        word = cell.strip()
        if word.lower() in TRUTH_WORDS:
            return TRUTH_WORDS[word.lower()]
        if "_" in word:  # Python alone reads 2024_01 as a number.
            raise ValueError(cell)
        return np.nan if word in MISSING_WORDS else float(word)
    if is_missing(cell):
        return np.nan
    if isinstance(cell, DURATIONS):
        return _seconds(cell.to_numpy() if isinstance(cell, pd.Timedelta) else np.timedelta64(cell))
    if not isinstance(cell, NUMBERS):
        raise ValueError(cell)
    try:
        return float(cell)
    except OverflowError:
        return np.inf


def seconds_of(cell: Any) -> float:
    """Seconds since 1970 in UTC, of a date, a datetime or ISO 8601 text; else ValueError."""
    if isinstance(cell, str):
        word = cell.strip()
        return np.nan if word in MISSING_WORDS else _iso_seconds(word)
    if is_missing(cell):
        return np.nan
    if isinstance(cell, pd.Timestamp):
        return _seconds(cell.to_datetime64())
    if isinstance(cell, dt.datetime):
        offset = np.timedelta64(cell.utcoffset() or dt.timedelta())
        return _seconds(np.datetime64(cell.replace(tzinfo=None)) - offset)
    if not isinstance(cell, MOMENTS):
        raise ValueError(cell)
    return _seconds(np.datetime64(cell))


def text_of(cell: Any) -> str:
    """A level's text. Equal numbers share one, whatever their types."""
    if isinstance(cell, str):
        return str.__str__(cell)  # The value, not the name, of a member of an Enum of strings.
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, NUMBERS) and not isinstance(cell, (bool, np.bool_, *DURATIONS)):
        number = number_of(cell)
        return str(int(cell)) if number.is_integer() else repr(number)  # type: ignore[arg-type]
    return str(cell)


def to_seconds(times: np.ndarray) -> np.ndarray:
    """Of datetime64 or timedelta64 values, cut to whole microseconds as databases hold them."""
    micro = times.astype(f"{times.dtype.kind}8[us]", copy=False)
    return np.where(np.isnat(micro), np.nan, micro.view(np.int64) / 1e6)


def _seconds(time: np.datetime64 | np.timedelta64) -> float:
    return float(time.astype(f"{time.dtype.kind}8[us]").view(np.int64)) / 1e6


def _iso_seconds(word: str) -> float:
    match = ISO_MOMENT.fullmatch(word)
    if not match:
        raise ValueError(word)
    local, sign, hours, minutes = match.groups()
    moment = np.datetime64(local, "us")
    if sign:
        moment -= np.timedelta64(int(sign + hours) * 60 + int(sign + (minutes or "0")), "m")
    return _seconds(moment)
