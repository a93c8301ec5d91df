"""The training rows that a transformer with `keep_rows=True` goes on from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.history.in_memory import fill_aggregates
from lfe_plugins.history.keys import read_keys, scrambled
from lfe_plugins.history.past import Past, past_parts
from lfe_plugins.history.rows import RowReader, Rows
from lfe_plugins.table import Column
from lfe_plugins.table.frames import open_frame
from lfe_plugins.table.partitioned import is_partitioned


@dataclass(frozen=True)
class Memory:
    rows: Rows
    columns: tuple[Column, ...]  # Those that tell rows apart.
    prints: np.ndarray  # A hash of each training row, so that it is not counted again in X.

    @classmethod
    def of(cls, reader: RowReader, columns: Sequence[Column], past: Any, labels: Any) -> Memory:
        rows = Rows.join(list(past_parts(reader, past, labels)))  # A copy, and no view of X.
        tables = (p.compute() for p in past.to_delayed()) if is_partitioned(past) else [past]
        frame = open_frame(past._meta if is_partitioned(past) else past)
        names = reader.names_in(frame, "history")
        own = tuple(column.without_levels() for column in columns if column.name in names)
        return cls(rows, own, np.concatenate([_prints(reader, own, table) for table in tables]))

    def before(self, X: Any) -> Past:
        return _Continued(self, X)


@dataclass(frozen=True)
class _Continued(Past):
    """The training rows, and those of X that are not among them."""

    memory: Memory
    X: Any
    fits_in_memory = True

    def parts(self, reader: RowReader) -> Iterator[Rows]:
        memory, rows = self.memory, reader.unlabelled(self.X)
        prints = pd.Series(_prints(reader, memory.columns, self.X))
        new = rows.take(~prints.isin(memory.prints).to_numpy())
        _refuse_due_labels(reader, rows, new)
        yield Rows.join([memory.rows, new])


def _prints(reader: RowReader, columns: Sequence[Column], table: Any) -> np.ndarray:
    frame = open_frame(table)
    positions = {name: i for i, name in enumerate(reader.names_in(frame, "X"))}
    prints = np.zeros(frame.shape[0], np.int64)
    for column in columns:
        prints = scrambled(prints) ^ read_keys(frame.cells(positions[column.name]), column)
    return prints


def _refuse_due_labels(reader: RowReader, rows: Rows, new: Rows) -> None:
    """The features of a row that should have read another's label would be stale."""
    history = reader.history
    delayed = [a for a in history.aggregates if history.is_delayed(a.of)]
    if not delayed or not len(new):
        return
    label = history.label.name
    plain = {"statistic": "sum", "of": label, "level": None, "rival": None, "signed": False}
    counting = replace(history, aggregates=tuple(replace(a, **plain) for a in delayed))  # type: ignore[arg-type]
    counts = np.empty((len(delayed), len(rows)))
    fill_aggregates(counting, rows, replace(new, values={label: np.ones(len(new))}), counts)
    if stale := np.count_nonzero((counts > 0).any(axis=0)):
        raise InputError(
            f"For {stale:,} rows of X, labels or outcomes of earlier rows in X would have been "
            "known by then, and the features need them. Pass the whole past as history= and "
            "history_labels=, transform a shorter period, or fit with a longer label_delay."
        )
