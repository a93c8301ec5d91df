"""What CSV and Parquet files have in common: they are read a bounded part at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from lfe_plugins.errors import InputError
from lfe_plugins.table import Column
from lfe_plugins.table.cells import from_arrow
from lfe_plugins.table.frames import listed
from lfe_plugins.table.scalars import EXACT, tidy

PART_CELLS = 250_000
PART_BYTES = 2**23


@dataclass(frozen=True)
class Part:
    """Some rows, as the file holds them: from a CSV file, every column is text."""

    table: pa.Table
    places: np.ndarray  # Each row's line or row number in the file, from 1.
    records: list[str] = field(default_factory=list)  # A CSV file's rows, character for character.

    def take(self, rows: np.ndarray) -> Part:
        return Part(self.table.take(rows), self.places[rows])

    @classmethod
    def join(cls, parts: Sequence[Part]) -> Part:
        table = pa.concat_tables(part.table for part in parts).combine_chunks()
        return cls(table, np.concatenate([part.places for part in parts]))


class Source:
    unit = "row"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.names: list[str] = []
        self.index_names: list[str] = []  # Columns that only hold a pandas frame's index.
        self.n_rows: int | None = None  # If it is known without reading the file.
        self.row_bytes = 0  # Roughly what a row takes in memory.
        self.notes: list[str] = []  # Choices made in reading, which the user should hear of.
        self.expected: dict[str, Column] = {}  # What each column was at fit.

    def parts(self, names: Sequence[str]) -> Iterator[Part]:
        """These columns, in this order. There is always at least one part."""
        raise NotImplementedError

    def labels(self, part: Part, name: str) -> pa.ChunkedArray:
        """A column with nulls where it is missing, but not otherwise interpreted."""
        return part.table[name]

    def classes(self, part: Part, name: str) -> pa.ChunkedArray:
        """A column as the target: its labels, with the type that they suggest."""
        return part.table[name]

    def expect(self, columns: Sequence[Column]) -> None:
        """Take note of a recipe's columns. One that is not read can still show the notation."""
        fitted = {_loosely(column.name): column for column in columns}
        self.expected = {n: fitted[_loosely(n)] for n in self.names if _loosely(n) in fitted}

    def typed(self, part: Part) -> pa.Table:
        """Each column as the type that its cells suggest."""
        return part.table

    def as_fitted(self, part: Part, columns: Mapping[str, Column]) -> pa.Table:
        """The named columns, as the kinds that they had at fit."""
        return part.table.select(list(columns))

    def to_pandas(self) -> pd.DataFrame:
        parts = [Part(part.table, part.places) for part in self.parts(self.names)]
        table = self.typed(Part.join(parts))
        frame = table.to_pandas(date_as_object=False)
        for name in set(frame.select_dtypes("float64")).intersection(self.names):
            # A gap makes floats of integers, which would merge long keys.
            if pa.types.is_integer(table[name].type) and frame[name].abs().max() >= EXACT:
                frame[name] = pd.Series(from_arrow(table[name])).array
        return frame

    def find(self, wanted: Sequence[str]) -> list[str]:
        """The file's names for these columns. Case and padding count only where they must."""
        exact = set(self.names)
        loose: dict[str, list[str]] = {}
        for name in sorted(exact.difference(wanted)):
            loose.setdefault(_loosely(name), []).append(name)
        found = {
            w: [w] if w in exact else loose.pop(_loosely(w), []) for w in dict.fromkeys(wanted)
        }
        missing = [name for name in found if len(found[name]) != 1]
        if missing:
            raise InputError(
                f"{self.path} has no column named {listed(missing)}. "
                f"Its columns are {listed(self.names, 30)}."
            )
        return [found[name][0] for name in wanted]

    def where(self, part: Part, row: int) -> str:
        return f"{self.path}, {self.unit} {part.places[row]}"

    @property
    def part_rows(self) -> int:
        return max(min(PART_CELLS // len(self.names), PART_BYTES // (self.row_bytes + 1)), 1)


def _loosely(name: str) -> str:
    return tidy(name).casefold()
