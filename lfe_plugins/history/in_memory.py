"""Aggregates of a past that is in memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from lfe_plugins.history.aggregates import Grouping
from lfe_plugins.history.model import History
from lfe_plugins.history.rows import Rows
from lfe_plugins.history.streams import Stream, events_of, queries_of, summarise

# Long tables are taken some keys at a time, which bounds memory and keeps the work in cache.
BUCKET_ROWS = 500_000
MOST_BUCKETS = 32  # Each costs a pass over a byte a row.


def fill_aggregates(
    history: History,
    rows: Rows,
    past: Rows,
    out: Sequence[np.ndarray] | np.ndarray,
    threads: int = 1,
    is_late: Callable[[], bool] = bool,
) -> None:
    """Write each aggregate's values for `rows` into its array in `out`, until it `is_late`."""
    for grouping in history.groupings:
        _fill_grouping(history, grouping, rows, past, out, threads)
        if is_late():
            break


def _fill_grouping(
    history: History,
    grouping: Grouping,
    rows: Rows,
    past: Rows,
    out: Sequence[np.ndarray] | np.ndarray,
    threads: int,
) -> None:
    events = events_of(history, grouping, past)
    is_own_past = rows is past and not grouping.sides
    queries = events if is_own_past else queries_of(history, grouping, rows)

    def fill(places: np.ndarray | slice, asked: Stream, seen: Stream) -> None:
        for i, values in zip(
            history.groupings[grouping], summarise(history, grouping, asked, seen)
        ):
            out[i][places] = values

    count = min(len(queries) // BUCKET_ROWS, MOST_BUCKETS)
    if count < 2 or not (grouping.by or grouping.same):
        fill(slice(None), queries, events)
        return
    buckets = queries.buckets(count)
    past_buckets = buckets if is_own_past else events.buckets(count)

    def fill_bucket(bucket: int) -> None:
        places = np.flatnonzero(buckets == bucket)
        asked = queries.take(places)
        fill(places, asked, asked if is_own_past else events.take(past_buckets == bucket))

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill_bucket, range(count)))
