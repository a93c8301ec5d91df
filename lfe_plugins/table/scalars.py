"""What one cell means. Whole columns give the same answers, only faster."""

from __future__ import annotations

import datetime as dt
import re
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.table.numerals import parse_number

NUMBERS = (Real, Decimal, np.bool_)
DURATIONS = (dt.timedelta, np.timedelta64)
EXACT = 2**53  # Whole numbers from here on do not all have a float of their own.

# The ways in which files, and so text columns, spell a missing value.
MISSING_WORDS = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", r"\N"}
)
# Among numbers and dates, where they cannot be answers, these count too, and in any case.
NO_VALUE = frozenset(map(str.lower, MISSING_WORDS)).union(
    ["?", "-", "--", ".", "—", "–", "#div/0!", "#value!", "#num!", "#ref!", "0000-00-00"]
)
TRUTH_WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


def is_missing(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return cell.is_nan()
    missing = pd.isna(cell)
    return isinstance(missing, (bool, np.bool_)) and bool(missing)


def number_of(cell: Any, mark: str = "") -> float:
    """A bool is 0 or 1 and a duration is its seconds. Anything else raises ValueError."""
    if type(cell) is float:
        return cell
    if isinstance(cell, str):
        word = cell.strip().lower()
        if word in TRUTH_WORDS:
            return TRUTH_WORDS[word]
        return np.nan if word in NO_VALUE else parse_number(word, mark)
    if is_missing(cell):
        return np.nan
    if isinstance(cell, DURATIONS):
        return seconds_in(
            cell.to_numpy() if isinstance(cell, pd.Timedelta) else np.timedelta64(cell)
        )
    if not isinstance(cell, NUMBERS):
        raise ValueError(cell)
    try:
        return float(cell)
    except OverflowError:
        return np.inf


def tidy(text: str) -> str:
    """Without what a reader cannot see: padding, the kind of space, how an accent is encoded."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def words_in(name: str) -> str:
    """A column's name as words in lower case, however they were joined."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()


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


def seconds_in(time: np.datetime64 | np.timedelta64) -> float:
    return float(time.astype(f"{time.dtype.kind}8[us]").view(np.int64)) / 1e6
