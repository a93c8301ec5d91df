"""Tables in, at fit and at transform; tables out."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.table.frames import Frame, RowFrame, listed, open_frame
from lfe_plugins.table.kinds import describe
from lfe_plugins.table.model import Column, Table
from lfe_plugins.table.reader import Reader, Values

MAX_COLUMNS = 50_000


def to_table(X: Any) -> Table:
    """Decide each column's kind, and read it. Values may be views of X: never write to them."""
    frame = open_frame(X, fitting=True)
    rows, width = frame.shape
    if not rows or not width:
        what = "no rows: 0 sample(s)" if width else "no columns: 0 feature(s)"
        raise InputError(f"X has {what} (shape={frame.shape}) while a minimum of 1 is required.")
    check_width(width)
    names = frame.names or [f"x{i}" for i in range(width)]
    columns, values = zip(*(describe(name, frame.cells(i)) for i, name in enumerate(names)))
    return Table(columns, values, named=frame.names is not None)


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(
            f"The table has {width:,} columns and the limit is {MAX_COLUMNS:,}. Select some first."
        )


def read_columns(
    X: Any, columns: Sequence[Column], named: bool, wanted: Collection[int]
) -> tuple[dict[int, np.ndarray], int]:
    """Read the wanted columns as they were read at fit. Also return the number of rows."""
    gate = Gate(columns, named, wanted)
    frame, order = gate.open(X)
    return {i: values[:] for i, values in gate.read(frame, order).items()}, frame.shape[0]


class Gate:
    """Reads later tables as the table at fit was read. It keeps its lookups between calls."""

    def __init__(self, columns: Sequence[Column], named: bool, wanted: Collection[int]) -> None:
        self._names = [column.name for column in columns]
        self._named = named
        self._wanted = {i: Reader(columns[i]) for i in wanted}
        self._checked = {
            i: Reader(column)
            for i, column in enumerate(columns)
            if column.kind == "number" and i not in self._wanted
        }

    def open(self, X: Any) -> tuple[Frame, Sequence[int]]:
        """X, and the position in it of each column that fit saw."""
        frame, count = open_frame(X), len(self._names)
        if frame.names is None or not (self._named or isinstance(frame, RowFrame)):
            if frame.shape[1] != count:
                raise InputError(
                    f"X has {frame.shape[1]} features, but LFETransformer is expecting {count} "
                    "features as input. Without names, columns are matched by position."
                )
        elif frame.names != self._names:
            positions = {name: i for i, name in enumerate(frame.names)}
            missing = [name for name in self._names if name not in positions]
            if missing:
                raise InputError(f"X is missing columns that fit saw: {listed(missing)}. Add them.")
            return frame, [positions[name] for name in self._names]
        return frame, range(count)

    def read(self, frame: Frame, order: Sequence[int]) -> dict[int, Values | np.ndarray]:
        # Text among numbers would pass through an unused column, only to break the user's model.
        for i, reader in self._checked.items():
            if not frame.holds_numbers(order[i]):
                reader.read(frame.cells(order[i]))
        return {i: reader.read(frame.cells(order[i])) for i, reader in self._wanted.items()}

    def append(
        self, frame: Frame, order: Sequence[int], names: Sequence[str], new: np.ndarray
    ) -> Any:
        if frame.names and not self._named:
            refuse_clashes([frame.names[i] for i in order], names, "X")
        return frame.appended(order, names, new)


def refuse_clashes(present: Collection[str], new: Sequence[str], owner: str) -> None:
    clashes = sorted(set(present).intersection(new))
    if clashes:
        raise InputError(
            f"{owner} already has columns named like new features: {listed(clashes)}. "
            "Rename or drop them."
        )
