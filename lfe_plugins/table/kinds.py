"""Deciding, at fit, what each column holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.table.cells import Cells, Distinct, distinct
from lfe_plugins.table.model import Column
from lfe_plugins.table.reader import Reader
from lfe_plugins.table.scalars import (
    DURATIONS,
    EXACT,
    NUMBERS,
    number_of,
    seconds_of,
    text_of,
)

MAX_LEVELS = 1_000_000
MOSTLY_DISTINCT = 0.9  # Levels per row, above which text is an ID and nothing can be learnt.
PROSE_DISTINCT, PROSE_WORDS = 0.5, 5  # Sentences are free text even if some are repeated.
UNLIKELY_TIES = 12  # With this many ties expected, chance gives none once in 160,000 columns.
EPOCH_SECONDS = (3e8, 4.2e9)  # 1979 to 2103.
GLANCE = 1_000

_ID_NAME = re.compile(r"\b(id|uid|uuid|guid|pk|key|idx|rowid|rownames?)\b|^(index|unnamed \d+)$")


def describe(name: str, cells: Cells) -> tuple[Column, np.ndarray]:
    """A column's description, and its values as the rest of the package sees them."""
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if cells.dtype.kind in "biufmM":
        column = Column(name, "datetime" if cells.dtype.kind == "M" else "number")
        values = Reader(column).read(cells)[:]
    else:
        found = distinct(cells)
        column = _describe_objects(name, found, isinstance(cells.dtype, pd.CategoricalDtype))
        if column.kind == "other":
            return column, np.full(len(cells), np.nan)
        values = Reader(column).read_distinct(found)[:]
    if column.kind == "number" and _is_id(name, values):
        return Column(name, "other"), np.full(len(cells), np.nan)
    return column, values


def _describe_objects(name: str, found: Distinct, categorical: bool) -> Column:
    cells, types = found.values, set(map(type, found.values))
    if not cells or not all(issubclass(t, Hashable) for t in types):
        return Column(name, "other")
    # Text counts as numbers only in the company of real ones: on its own it may be codes.
    numeric = any(issubclass(t, NUMBERS + DURATIONS) for t in types) and _all(number_of, cells)
    if numeric and not categorical:
        return Column(name, "number")
    if not numeric and _all(seconds_of, cells):
        return Column(name, "datetime")
    share = len(cells) / np.count_nonzero(found.codes >= 0)
    if share > MOSTLY_DISTINCT or (share > PROSE_DISTINCT and _is_prose(cells[:GLANCE])):
        measured = _all(number_of, cells) and any(number_of(cell) % 1 > 0 for cell in cells)
        return Column(name, "number" if measured else "other")
    if numeric and not any(abs(number_of(cell)) >= EXACT for cell in cells):
        return Column(name, "code")
    if len(cells) > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {len(cells):,} levels and the limit is {MAX_LEVELS:,}. "
            "Leave it out, or merge its rare levels."
        )
    return Column(name, "category", tuple(sorted(set(map(text_of, cells)))))


def _all(convert: Callable[[Any], float], cells: list[Any]) -> bool:
    """Whether every cell converts, and not just to a missing value."""
    try:
        return not np.isnan([convert(cell) for cell in cells]).all()
    except ValueError:
        return False


def _is_prose(cells: list[Any]) -> bool:
    return bool(np.median([len(str(cell).split()) for cell in cells]) >= PROSE_WORDS)


def _is_id(name: str, values: np.ndarray) -> bool:
    """Distinct whole numbers that are named like an ID, or too dense to be distinct by chance."""
    if not (_whole_and_distinct(values[:GLANCE]) and _whole_and_distinct(values)):
        return False
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return False
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()
    if _ID_NAME.search(words):
        return True
    low, high = known.min(), known.max()
    if any(EPOCH_SECONDS[0] <= low / unit <= high / unit <= EPOCH_SECONDS[1] for unit in (1, 1e3)):
        return False
    return bool(len(known) * (len(known) - 1) / 2 / (high - low + 1) > UNLIKELY_TIES)


def _whole_and_distinct(values: np.ndarray) -> bool:
    if (values > np.floor(values)).any():
        return False
    ordered = np.sort(values)
    return not (ordered[1:] == ordered[:-1]).any()
