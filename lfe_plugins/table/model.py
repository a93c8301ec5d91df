"""A table as the rest of the package sees it: described columns of float64 values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["number", "code", "category", "datetime", "other"]

UNSEEN = -1.0
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Column:
    """What a column holds, and so how its cells become floats. A missing cell is always NaN.

    number: its value. code: its value, but it is a label, so it is only compared for equality.
    category: the position of its text in `levels`, or UNSEEN. datetime: seconds since 1970.
    other: an ID, free text or the like; never read.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("code", "category")


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    values: tuple[np.ndarray, ...]
    named: bool = True  # Arrays have no names of their own, so they are matched by position.

    def __len__(self) -> int:
        return len(self.values[0])

    def take(self, rows: np.ndarray | slice) -> Table:
        return Table(self.columns, tuple(column[rows] for column in self.values), self.named)

    def positions(self, *kinds: Kind) -> list[int]:
        return [i for i, column in enumerate(self.columns) if column.kind in kinds]

    def readable(self) -> list[int]:
        """The positions of the columns that a feature may be built on."""
        return self.positions("number", "code", "category", "datetime")


def in_range(values: np.ndarray) -> np.ndarray:
    """Treat whatever float32 cannot hold, infinities included, as missing."""
    outside = np.abs(values) > LARGEST
    return np.where(outside, np.nan, values) if np.count_nonzero(outside) else values
