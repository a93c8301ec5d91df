"""Tables in, at fit and at transform; tables out."""

from __future__ import annotations

import json
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lfe_plugins.errors import InputError, InputWarning
from lfe_plugins.table.frames import Frame, RowFrame, listed, open_frame
from lfe_plugins.table.kinds import describe, reader_of
from lfe_plugins.table.model import UNSEEN, Column, Table
from lfe_plugins.table.reader import Doubt, Sighting, Values

MAX_COLUMNS = 50_000
ABSENT = -1
# Of at least this many rows, this share must hold new levels before that is worth a warning.
MANY_ROWS, NEARLY_ALL = 100, 0.95
NOTATION = b"lfe_plugins.notation"  # In an Arrow field's metadata: how its file wrote the cells.


def to_table(X: Any) -> Table:
    """Decide each column's kind, and read it. Values may be views of X: never write to them."""
    frame = open_frame(X, fitting=True)
    rows, width = frame.shape
    if not rows or not width:
        what = "no rows: 0 sample(s)" if width else "no columns: 0 feature(s)"
        raise InputError(f"X has {what} (shape={frame.shape}) while a minimum of 1 is required.")
    check_width(width)
    names = frame.names or [f"x{i}" for i in range(width)]
    described, doubtful = {}, []
    for i, name in enumerate(names):
        try:
            described[i] = describe(Sighting(name, frame.cells(i)))
        except Doubt:
            doubtful.append(i)
    forms = {column.date_format for column, _ in described.values()}
    described.update({i: describe(Sighting(names[i], frame.cells(i), forms)) for i in doubtful})
    columns, values = zip(*(described[i] for i in range(width)))
    return Table(_with_notation(columns, X), values, named=frame.names is not None)


def _with_notation(columns: tuple[Column, ...], X: Any) -> tuple[Column, ...]:
    if not hasattr(type(X), "replace_schema_metadata"):
        return columns
    notations = (json.loads((field.metadata or {}).get(NOTATION, "{}")) for field in X.schema)
    return tuple(replace(column, **notation) for column, notation in zip(columns, notations))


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
    """Reads later tables as the table at fit was read. It keeps its lookups between calls.

    Only the `wanted` columns are read. `keys` lists the known values of those numbers and codes
    that serve as keys, so that a batch of new ones is noticed, as it is for a category. If
    `worded` is given, only those columns come with their text, which saves time on a single row.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        named: bool,
        wanted: Collection[int],
        keys: Mapping[int, np.ndarray] | None = None,
        worded: Collection[int] | None = None,
    ) -> None:
        self._names = [column.name for column in columns]
        self._named = named
        self._readers = {i: reader_of(columns[i]) for i in wanted}
        self._keys = keys or {}
        for i in () if worded is None else self._readers.keys() - worded:
            self._readers[i].has_text = False

    def open(self, X: Any, complete: bool = False) -> tuple[Frame, Sequence[int]]:
        """X, and the position in it of each column that fit saw.

        One that is not wanted may be ABSENT, unless X must be `complete`.
        """
        frame, count = open_frame(X), len(self._names)
        if frame.names is None or not (self._named or isinstance(frame, RowFrame)):
            if frame.shape[1] != count:
                raise InputError(
                    f"X has {frame.shape[1]} features, but LFETransformer is expecting {count} "
                    "features as input. Without names, columns are matched by position."
                )
        elif frame.names != self._names:
            positions = {name: i for i, name in enumerate(frame.names)}
            order = [positions.get(name, ABSENT) for name in self._names]
            needed = range(count) if complete else self._readers
            missing = [self._names[i] for i in needed if order[i] == ABSENT]
            if missing:
                raise InputError(f"X is missing columns that fit saw: {listed(missing)}. Add them.")
            return frame, order
        return frame, range(count)

    def read(self, frame: Frame, order: Sequence[int]) -> dict[int, Values | np.ndarray]:
        values = {i: reader.read(frame.cells(order[i])) for i, reader in self._readers.items()}
        if frame.shape[0] >= MANY_ROWS:
            spread = slice(None, None, max(frame.shape[0] // (10 * MANY_ROWS), 1))
            for i in values:
                if self._is_new(i, values[i], spread):
                    warnings.warn(_new_levels(self._names[i]), stacklevel=3)
        return values

    def _is_new(self, i: int, values: Values | np.ndarray, rows: slice) -> bool:
        column = self._readers[i].column
        if column.mostly_rare or not (column.levels or i in self._keys):
            return False
        some = values[rows]
        some = some[~np.isnan(some)]
        if column.levels:
            new = some == UNSEEN
        else:
            new = ~np.isin(some.astype(np.float32), self._keys[i].astype(np.float32))
        return len(new) >= MANY_ROWS and new.mean() >= NEARLY_ALL

    def append(
        self, frame: Frame, order: Sequence[int], names: Sequence[str], new: np.ndarray
    ) -> Any:
        order = [position for position in order if position != ABSENT]
        if frame.names and not self._named:
            refuse_clashes([frame.names[i] for i in order], names, "X")
        return frame.appended(order, names, new)


def _new_levels(name: str) -> InputWarning:
    return InputWarning(
        f"Nearly every value of the key {name!r} is new since fit, so the features that look it up "
        "say nothing about these rows. Check that it is written as it was at fit, or fit again."
    )


def refuse_clashes(present: Collection[str], new: Sequence[str], owner: str) -> None:
    clashes = sorted(set(present).intersection(new))
    if clashes:
        raise InputError(
            f"{owner} already has columns named like new features: {listed(clashes)}. "
            "Rename or drop them."
        )
