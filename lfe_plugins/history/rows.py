"""Reading tables for history: each row's time, its keys and what is summed up."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError, InputTypeError
from lfe_plugins.history.engine import NO_TIME
from lfe_plugins.history.keys import read_keys
from lfe_plugins.history.model import MOST_TICKS, History
from lfe_plugins.table import UNSEEN, Column
from lfe_plugins.table.cells import Cells
from lfe_plugins.table.frames import Frame, listed, open_frame
from lfe_plugins.table.kinds import reader_of
from lfe_plugins.target.gate import one_column

CHUNK = 2**18
FEW_LABELS = 10  # So few may all be new classes, where fit saw several.


def chunks(count: int) -> Iterator[slice]:
    """So that temporary arrays stay small."""
    return (slice(start, start + CHUNK) for start in range(0, count, CHUNK))


@dataclass(frozen=True)
class Rows:
    times: np.ndarray  # In ticks.
    keys: dict[str, np.ndarray]
    values: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: np.ndarray | slice) -> Rows:
        keys, values = ({n: a[rows] for n, a in d.items()} for d in (self.keys, self.values))
        return Rows(self.times[rows], keys, values)

    @classmethod
    def join(cls, parts: Sequence[Rows]) -> Rows:
        keys = {name: np.concatenate([p.keys[name] for p in parts]) for name in parts[0].keys}
        values = {name: np.concatenate([p.values[name] for p in parts]) for name in parts[0].values}
        return cls(np.concatenate([part.times for part in parts]), keys, values)


class RowReader:
    """`columns` are those that fit saw. Tables without names have them in that order."""

    def __init__(self, history: History, columns: Sequence[Column], named: bool) -> None:
        self.history, self._named = history, named
        self._names = [column.name for column in columns]
        self._readers = {name: reader_of(history.by_name[name]) for name in history.values}
        self._clock = reader_of(history.time)

    def queries(self, X: Any) -> Rows:
        """What says which past belongs to each row."""
        return self._rows(self._cells(X, "X", []), [])

    def events(self, past: Any, labels: Any = None) -> Rows:
        """`labels` has one for each row, or names the column that does."""
        history, label = self.history, self.history.label.name
        _require_table(past)
        cells = self._cells(past, "history", [name for name in history.values if name != label])
        if history.reads_labels:
            cells[label] = self._labels(open_frame(past), labels)
            _require_same_order(past, labels)
        rows = self._rows(cells, history.values)
        if history.reads_labels:
            self._check_classes(rows.values[label])
        return rows

    def unlabelled(self, X: Any) -> Rows:
        """As events whose labels and outcomes are not known yet."""
        history = self.history
        known = [name for name in history.values if not history.is_delayed(name)]
        rows = self._rows(self._cells(X, "X", known), known)
        unknown = dict.fromkeys(history.values, np.full(len(rows), np.nan))
        return replace(rows, values={**unknown, **rows.values})

    def names_in(self, frame: Frame, owner: str) -> list[str]:
        """What fit called each of the frame's columns."""
        if frame.names is not None and (self._named or set(self._names) & set(frame.names)):
            return frame.names
        if frame.shape[1] == len(self._names):
            return self._names
        raise InputError(
            f"{owner} has {frame.shape[1]} columns, but fit saw {len(self._names)}. Without names, "
            "columns are matched by position."
        )

    def _cells(self, table: Any, owner: str, values: list[str]) -> dict[str, Cells]:
        frame = open_frame(table)
        positions = {name: i for i, name in enumerate(self.names_in(frame, owner))}
        wanted = list(dict.fromkeys([self.history.time.name, *self.history.keys, *values]))
        if missing := [name for name in wanted if name not in positions]:
            raise InputError(
                f"{owner} is missing columns that fit saw: {listed(missing)}. Add them."
            )
        return {name: frame.cells(positions[name]) for name in wanted}

    def _rows(self, cells: dict[str, Cells], values: list[str]) -> Rows:
        history = self.history
        return Rows(
            self._ticks(cells[history.time.name]),
            {name: read_keys(cells[name], history.by_name[name]) for name in history.keys},
            {name: self._values(name, cells[name]) for name in values},
        )

    def _values(self, name: str, cells: Cells) -> np.ndarray:
        reader = self._readers[name]
        values = reader.read(cells)[:]
        return values.astype(np.float32) if reader.kind == "category" else values

    def _ticks(self, cells: Cells) -> np.ndarray:
        ticks, times = np.empty(len(cells), np.int64), self._clock.read(cells)
        for rows in chunks(len(ticks)):
            some = np.floor(times[rows] * self.history.ticks + 0.5)
            ticks[rows] = np.where(np.abs(some) <= MOST_TICKS, some, NO_TIME)
        return ticks

    def _labels(self, past: Frame, labels: Any) -> Cells:
        if labels is None or isinstance(labels, str):
            name = self.history.label.name if labels is None else labels
            if name not in (past.names or ()):
                raise InputError(
                    f"The features read past labels, and history has no column {name!r}. Pass "
                    "history_labels=: one for each row of history, missing where not yet known."
                )
            return past.cells((past.names or []).index(name))
        cells = labels if isinstance(labels, pd.Series) else one_column(labels, "history_labels")
        if len(cells) != past.shape[0]:
            raise InputError(
                f"history has {past.shape[0]:,} rows, but history_labels has {len(cells):,}. Pass "
                "a label for each row, missing where it is not yet known."
            )
        return cells

    def _check_classes(self, labels: np.ndarray) -> None:
        label = self.history.label
        if not label.levels or label.mostly_rare:
            return
        unseen, seen = int((labels == UNSEEN).sum()), int((labels >= 0).sum())
        # Beside yes and no, a third value is a misspelling or stands for "not known yet".
        if unseen >= (1 if len(label.levels) == 2 else max(FEW_LABELS, seen)):
            raise InputError(
                f"Of the past labels, {unseen:,} are none of the classes at fit, "
                f"{listed(label.levels)}. Write them as they were in y, and leave those that "
                "are not yet known missing."
            )


def _require_table(past: Any) -> None:
    is_records = isinstance(past, (list, tuple)) and (not past or isinstance(past[0], Mapping))
    if is_records or isinstance(past, (str, os.PathLike)):
        raise InputTypeError(
            f"history must be a table, not a {type(past).__name__}. Make a data frame of it, with "
            "its columns even if it has no rows."
        )


def _require_same_order(past: Any, labels: Any) -> None:
    """If only one of them was sorted, a row could read a later label, or its own."""
    if not (isinstance(past, pd.DataFrame) and isinstance(labels, pd.Series)):
        return
    own, theirs = past.index, labels.index
    if own.equals(theirs) or own.nlevels != theirs.nlevels:
        return
    if own.isin(theirs).all() and theirs.isin(own).all():
        raise InputError(
            "history and history_labels have the same index in different orders. Pass "
            "history_labels.loc[history.index] to match them by index, or "
            "history_labels.to_numpy() to match them by position."
        )
