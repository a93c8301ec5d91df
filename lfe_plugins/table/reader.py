"""Turning a described column's cells into floats, in the same way at fit and ever after."""

from __future__ import annotations

import reprlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.table.cells import Cells, Distinct, distinct, typed_values
from lfe_plugins.table.model import LARGEST, UNSEEN, Column, in_range
from lfe_plugins.table.scalars import EXACT, NUMBERS, is_missing, number_of, seconds_of, text_of

FEW = 8  # Up to this many cells are quicker to read one by one.
DTYPE_KINDS = {"number": "biufm", "code": "biufm", "datetime": "M"}  # These need no conversion.
UNSEEN_CODE = -LARGEST  # Text where fit saw codes is a new level, and UNSEEN might be a real code.


@dataclass(frozen=True)
class Values:
    """A column that becomes float64 a slice at a time, so a long table is never copied whole."""

    source: np.ndarray
    codes: np.ndarray | None = None  # Each row's position in `source`, if not its own.

    def __getitem__(self, rows: slice) -> np.ndarray:
        if self.codes is not None:
            return self.source.take(self.codes[rows])
        with np.errstate(over="ignore"):
            floats = np.ascontiguousarray(self.source[rows], float)
        return in_range(floats) if self.source.dtype.kind == "f" else floats


class Reader:
    def __init__(self, column: Column) -> None:
        self.column = column
        self._convert = {
            "number": number_of,
            "datetime": seconds_of,
            "code": _code_of,
            "category": self._position_of,
            "other": lambda cell: np.nan,
        }[column.kind]

    def read(self, cells: Cells) -> Values | np.ndarray:
        if len(cells) <= FEW and cells.dtype.kind == "O":
            return np.array([self.read_cell(cell) for cell in cells], float)
        if cells.dtype.kind in DTYPE_KINDS.get(self.column.kind, ""):
            return Values(typed_values(cells))
        return self.read_distinct(distinct(cells))

    def read_distinct(self, found: Distinct) -> Values:
        return Values(np.array([*map(self.read_cell, found.values), np.nan]), found.codes)

    def read_cell(self, cell: Any) -> float:
        try:
            value = self._convert(cell)
        except ValueError:
            held = "dates" if self.column.kind == "datetime" else "numbers"
            form = " Pass datetimes, or text such as 2024-01-31 09:30:00." * (held == "dates")
            raise InputError(
                f"Column {self.column.name!r} held {held} at fit, but now holds "
                f"{reprlib.repr(cell)}. Correct that value or make it missing.{form}"
            ) from None
        return value if abs(value) <= LARGEST else np.nan

    def _position_of(self, cell: Any) -> float:
        if type(cell) is str:
            return self._by_text.get(cell, UNSEEN)
        if is_missing(cell):
            return np.nan
        if not isinstance(cell, NUMBERS):
            return self._by_text.get(text_of(cell), UNSEEN)
        # A batch that lacks the column's words is read as numbers: 7 is then the level "07".
        text = text_of(int(cell) if isinstance(cell, (bool, np.bool_)) else cell)
        if text in self._by_text:
            return self._by_text[text]
        return self._by_number.get(number_of(cell), UNSEEN)

    @cached_property
    def _by_text(self) -> dict[str, float]:
        return {level: float(i) for i, level in enumerate(self.column.levels)}

    @cached_property
    def _by_number(self) -> dict[float, float]:
        positions: dict[float, float] = {}
        for level, position in self._by_text.items():
            with suppress(ValueError):
                positions.setdefault(number_of(level), position)
        return {number: at for number, at in positions.items() if abs(number) < EXACT}


def _code_of(cell: Any) -> float:
    try:
        return number_of(cell)
    except ValueError:
        return UNSEEN_CODE
