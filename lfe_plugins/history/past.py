"""A past wherever it is: in memory, in a Dask DataFrame or in files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.history.in_memory import fill_aggregates
from lfe_plugins.history.model import History
from lfe_plugins.history.on_disk import aggregates_by_part
from lfe_plugins.history.partitioned import computed_events
from lfe_plugins.history.rows import RowReader, Rows
from lfe_plugins.table.partitioned import is_partitioned


class Past:
    """One that is no table, and reads itself."""

    fits_in_memory = False

    def parts(self, reader: RowReader) -> Iterator[Rows]:
        """There is always at least one."""
        raise NotImplementedError


def require_past(history: History, past: Any) -> None:
    if past is None:
        labels = " and their labels as history_labels=" * history.reads_labels
        raise InputError(
            f"Features such as {history.derived[0].name} sum up earlier rows, which a recipe does "
            f"not hold. Pass the whole past as history={labels}. It may include X's own rows: "
            "each row reads only what was known before its time."
        )


def past_parts(reader: RowReader, past: Any, labels: Any) -> Iterator[Rows]:
    if isinstance(past, Past):
        return past.parts(reader)
    if is_partitioned(past):
        return computed_events(reader, past, labels)
    return iter([reader.events(past, labels.compute() if is_partitioned(labels) else labels)])


def fill_from_past(
    reader: RowReader,
    X: Any,
    past: Any,
    labels: Any,
    out: Sequence[np.ndarray] | np.ndarray,
    threads: int = 1,
    is_late: Callable[[], bool] | None = None,
) -> None:
    """Write each aggregate's values for X's rows into its array in `out`.

    With `is_late` they are only candidates, and those that cost too much time or memory are left.
    """
    history = reader.history
    require_past(history, past)
    parts = past_parts(reader, past, labels)
    if is_partitioned(past) or (isinstance(past, Past) and not past.fits_in_memory):
        (found,) = aggregates_by_part(history, [reader.queries(X)], parts, is_late is not None)
        for column, values in zip(out, found):
            column[:] = values
    else:
        (events,) = parts
        rows = events if X is past else reader.queries(X)
        fill_aggregates(history, rows, events, out, threads, is_late or bool)
