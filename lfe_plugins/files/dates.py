"""Dates in other forms than ISO 8601, which the table gate reads by itself."""

from __future__ import annotations

import re
from collections.abc import Collection
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa

from lfe_plugins.errors import InputError

# Forms that can be mistaken for each other are all tried, so that doubt is noticed.
FORMS = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y"),
    *("%b %d, %Y", "%B %d, %Y"),
)
TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DATE_LIKE = re.compile(r"(\d{1,4}([-/. ])\w{1,9}\2|[A-Za-z]{3,9} \d\d?, )\d{1,4}\b")


def fitting_forms(cell: str, given: str | None) -> list[str]:
    forms = (given,) if given else FORMS if _DATE_LIKE.match(cell) else ()
    return [form for form in forms if _fits(cell, form)]


def date_readings(text: pa.Array, forms: Collection[str]) -> dict[str, pa.Array]:
    """The column in each form that reads the most of it, with nulls for the other cells."""
    readings = {form: _parse(text, form) for form in forms}
    fewest = min(dates.null_count for dates in readings.values())
    return {each: dates for each, dates in readings.items() if dates.null_count == fewest}


def choose_reading(
    readings: dict[str, pa.Array], proven: Collection[str], text: pa.Array, name: str
) -> pa.Array:
    """`proven` holds the forms that other cells of the file can only be in."""
    first, *others = [
        dates for form, dates in readings.items() if form in proven
    ] or readings.values()
    if not all(first.equals(other) for other in others):
        options = " or ".join(f"--date-format {form}" for form in readings)
        raise InputError(
            f"dates such as {text.drop_null()[0].as_py()!r} in column {name!r} may have the day "
            f"or the month first. Pass {options}"
        )
    return first


def _fits(cell: str, form: str) -> bool:
    for time in TIMES:
        try:
            datetime.strptime(cell, form + time)
        except (ValueError, re.error):
            continue
        return True
    return False


def _parse(text: pa.Array, form: str) -> pa.Array:
    encoded = text.dictionary_encode()
    cells = encoded.dictionary.to_numpy(zero_copy_only=False)
    moments = np.full(len(cells), "NaT", "datetime64[us]")
    for time in ("",) if "%M" in form else TIMES:
        left = np.isnat(moments)
        parsed = pd.to_datetime(cells[left], format=form + time, errors="coerce", utc=True)
        moments[left] = parsed.tz_convert(None).to_numpy()
    return pa.array(moments, from_pandas=True).take(encoded.indices)
