"""What every kind of column does: it is recognised at fit, and read in one way ever after."""

from __future__ import annotations

import reprlib
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.table.cells import Cells, Distinct, distinct, typed_values
from lfe_plugins.table.model import LARGEST, Column, Kind, in_range
from lfe_plugins.table.texts import Corpus, with_texts

FEW = 8  # Up to this many cells are quicker to read one by one.
UNSEEN_CODE = -LARGEST  # Text where fit saw codes is a new level, and UNSEEN might be a real code.


class CellError(InputError):
    """One cell is at fault. A file can say on which line it is."""

    def __init__(self, message: str, cell: Any = None) -> None:
        super().__init__(message)
        self.cell = cell


class Doubt(InputError):
    """A column's text can be read in several ways. Another column may show which."""


@dataclass(frozen=True)
class Values:
    """A column that becomes float64 a slice at a time, so a long table is never copied whole."""

    source: np.ndarray
    codes: np.ndarray | None = None  # Each row's position in `source`, if not its own.
    corpus: Corpus | None = None  # The cells that `source` stands for, if they can be read as text.

    def __getitem__(self, rows: slice) -> np.ndarray:
        if self.codes is not None:
            codes = self.codes[rows]
            values = self.source.take(codes)
            return values if self.corpus is None else with_texts(values, self.corpus, codes)
        with np.errstate(over="ignore"):
            floats = np.ascontiguousarray(self.source[rows], float)
        return in_range(floats) if self.source.dtype.kind == "f" else floats


@dataclass(frozen=True)
class Sighting:
    """A column as fit sees it."""

    name: str
    cells: Cells
    date_formats: Collection[str] = ()  # Those that the table's other columns are in.

    @cached_property
    def found(self) -> Distinct:
        return distinct(self.cells)

    @cached_property
    def types(self) -> set[type]:
        return set(map(type, self.found.values))

    @cached_property
    def filled_rows(self) -> int:
        return int(np.count_nonzero(self.found.codes >= 0))

    def holds(self, types: Any) -> bool:
        return any(issubclass(held, types) for held in self.types)


class Reader:
    """A kind of column. `kinds.py` has a subclass for each."""

    kind: ClassVar[Kind]
    dtypes: ClassVar[str] = ""  # NumPy's letters for the dtypes that need no conversion.
    held: ClassVar[str] = ""  # For messages: the column "held numbers".
    has_text = False  # Whether features may read its cells as text.

    def __init__(self, column: Column) -> None:
        self.column = column

    @classmethod
    def recognise(cls, seen: Sighting) -> Column | None:
        """The column's description, if it is of this kind."""
        raise NotImplementedError

    def convert(self, cell: Any) -> float:
        """One cell's value, or ValueError."""
        raise NotImplementedError

    def read(self, cells: Cells, seen: Sighting | None = None) -> Values | np.ndarray:
        if len(cells) <= FEW and cells.dtype.kind == "O":
            values = np.array([self.read_cell(cell) for cell in cells], float)
            if not self.has_text:
                return values
            return Values(values, np.arange(len(cells)), Corpus(np.asarray(cells)))
        if cells.dtype.kind in self.dtypes:
            return self.read_typed(cells)
        found = seen.found if seen else distinct(cells)
        corpus = Corpus(found.cells) if self.has_text else None
        return Values(self.read_distinct(found), found.codes, corpus)

    def read_distinct(self, found: Distinct) -> np.ndarray:
        """Their values, and then a missing cell's."""
        return np.array([*map(self.read_cell, found.values), np.nan])

    def read_typed(self, cells: Cells) -> Values:
        return Values(typed_values(cells))

    def read_cell(self, cell: Any) -> float:
        try:
            value = self.convert(cell)
        except ValueError as error:
            raise CellError(self.complaint(reprlib.repr(cell), error), cell) from error
        return value if abs(value) <= LARGEST else np.nan

    def complaint(self, cell: str, error: ValueError) -> str:
        return (
            f"Column {self.column.name!r} held {self.held} at fit, but now holds {cell}. "
            "Correct that value or make it missing."
        )
