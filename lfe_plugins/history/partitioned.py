"""Aggregates of Dask DataFrames: rows are dealt out by key, summed up, and sent back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.history.aggregates import Grouping
from lfe_plugins.history.model import History
from lfe_plugins.history.rows import RowReader, Rows
from lfe_plugins.history.streams import Stream, events_of, queries_of, summarise
from lfe_plugins.table.partitioned import is_partitioned
from lfe_plugins.target.gate import one_column

MOST_BUCKETS = 64  # The graph has a task for each of them in each partition.


def transform_lazily(
    reader: RowReader, X: Any, past: Any, labels: Any, finish: Callable[[Any, np.ndarray], Any]
) -> Any:
    """`finish` gives a partition's result, from the partition and its aggregates."""
    import dask.dataframe as dd
    from dask import delayed

    history, parts = reader.history, X.to_delayed()
    meta = finish(X._meta, np.empty((len(history.aggregates), 0)))
    rows, events = list(map(delayed(reader.queries), parts)), delayed_events(reader, past, labels)
    shared, found = delayed(history, traverse=False), []
    for grouping in history.groupings:
        is_keyed = grouping.by or grouping.same
        count = min(max(len(rows), len(events)), MOST_BUCKETS) if is_keyed else 1
        deal = delayed(partial(_deal, grouping, count), nout=count)
        asked = zip(*(deal(shared, queries_of, part) for part in rows))
        seen = zip(*(deal(shared, events_of, part) for part in events))
        solve = delayed(partial(_solve, grouping), nout=len(rows))
        found.append(zip(*(solve(shared, *bucket) for bucket in zip(asked, seen))))
    finishing = delayed(finish, traverse=False)
    done = [delayed(_gather)(shared, finishing, *each) for each in zip(parts, *found)]
    return dd.from_delayed(done, meta=meta, divisions=X.divisions, verify_meta=False)


def delayed_events(reader: RowReader, past: Any, labels: Any) -> list[Any]:
    """The past's rows, a task for each partition. Its labels may be partitioned otherwise."""
    import dask

    if not is_partitioned(past):
        return [dask.delayed(reader.events(past, _in_memory(labels)), traverse=False)]
    read, parts = dask.delayed(reader.events), past.to_delayed()
    if labels is None or isinstance(labels, str) or not reader.history.reads_labels:
        name = labels if isinstance(labels, str) else None
        reader.events(past._meta, name)  # A missing column shows now, not when it is computed.
        return [read(part, name) for part in parts]
    if is_partitioned(labels):
        pieces = labels.to_delayed()
    else:
        pieces = [dask.delayed(one_column(labels, "history_labels"), traverse=False)]
    sizes = dask.compute(*([dask.delayed(len)(p) for p in some] for some in (parts, pieces)))
    edges, starts = ([0, *accumulate(some)] for some in sizes)
    if edges[-1] != starts[-1]:
        raise InputError(f"history has {edges[-1]:,} rows, but history_labels has {starts[-1]:,}.")
    return [
        read(part, dask.delayed(_joined)([
            dask.delayed(_between)(piece, max(low - start, 0), high - start)
            for piece, start, end in zip(pieces, starts, starts[1:])
            if start < high and end > low
        ]))
        for part, low, high in zip(parts, edges, edges[1:])
    ]  # fmt: skip


def computed_events(reader: RowReader, past: Any, labels: Any) -> Iterator[Rows]:
    return (part.compute() for part in delayed_events(reader, past, labels))


def _in_memory(labels: Any) -> Any:
    return labels.compute() if is_partitioned(labels) else labels


def _between(labels: Any, start: int, end: int) -> np.ndarray:
    return one_column(labels, "history_labels")[start:end]


def _joined(labels: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(labels) if labels else np.zeros(0)


def _deal(
    grouping: Grouping, count: int, history: History, stream_of: Callable[..., Stream], rows: Rows
) -> list[tuple[np.ndarray, Stream]]:
    """For each bucket, its rows' places in the partition, and those rows."""
    stream = stream_of(history, grouping, rows)
    order, edges = stream.by_bucket(count)
    return [(places, stream.take(places)) for places in np.split(order, edges[1:-1])]


def _solve(
    grouping: Grouping, history: History, asked: Any, seen: Any
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each partition, the places of its rows in this bucket, and their aggregates."""
    queries, events = (Stream.join([stream for _, stream in some]) for some in (asked, seen))
    found = np.array(list(summarise(history, grouping, queries, events)))
    places = [some for some, _ in asked]
    return list(zip(places, np.split(found, np.cumsum(list(map(len, places)))[:-1], axis=1)))


def _gather(history: History, finish: Callable[..., Any], part: pd.DataFrame, *found: Any) -> Any:
    aggregates = np.empty((len(history.aggregates), len(part)))
    for positions, buckets in zip(history.groupings.values(), found):
        for places, values in buckets:
            aggregates[np.ix_(positions, places)] = values
    return finish(part, aggregates)
