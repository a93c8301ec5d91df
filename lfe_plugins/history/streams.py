"""Rows as one grouping sees them, and their aggregates from the engine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfe_plugins.history.aggregates import SAME, Aggregate, Grouping, Measure
from lfe_plugins.history.engine import NO_TIME, Ranges, Timeline
from lfe_plugins.history.keys import NO_KEY, combined, of_numbers, scrambled
from lfe_plugins.history.model import History
from lfe_plugins.history.rows import Rows, chunks


@dataclass(frozen=True, eq=False)
class Stream:
    keys: np.ndarray
    times: np.ndarray
    values: tuple[np.ndarray, ...] = ()  # One for each of the grouping's measures.

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return (self.keys, self.times, *self.values)

    def take(self, rows: np.ndarray | slice) -> Stream:
        return Stream(self.keys[rows], self.times[rows], tuple(v[rows] for v in self.values))

    @classmethod
    def join(cls, parts: Sequence[Stream]) -> Stream:
        keys, times, *values = map(np.concatenate, zip(*(part.arrays for part in parts)))
        return cls(keys, times, tuple(values))

    def buckets(self, count: int) -> np.ndarray:
        """Each row's, such that all the rows of a key share one."""
        buckets = np.empty(len(self), np.min_scalar_type(count))
        for rows in chunks(len(self)):
            buckets[rows] = scrambled(self.keys[rows]).view(np.uint64) % np.uint64(count)
        return buckets

    def by_bucket(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The order that sorts the rows by bucket, and where each starts and the last one ends."""
        buckets = self.buckets(count)
        sizes = np.bincount(buckets, minlength=count)
        return np.argsort(buckets, kind="stable"), np.append(0, np.cumsum(sizes))


def queries_of(history: History, grouping: Grouping, rows: Rows) -> Stream:
    return Stream(_keys(history, grouping.by, grouping.same, rows), rows.times)


def events_of(history: History, grouping: Grouping, rows: Rows) -> Stream:
    measures = history.measures(grouping)
    values = tuple(_measured(history, measure, rows) for measure in measures)
    own = Stream(queries_of(history, grouping, rows).keys, rows.times, values)
    if not grouping.sides:
        return own
    opposite = tuple(-some if measure.signed else some for measure, some in zip(measures, values))
    keys = _keys(history, grouping.mirrored, grouping.same, rows)
    return Stream.join([own, Stream(keys, rows.times, opposite)])


def summarise(
    history: History, grouping: Grouping, queries: Stream, events: Stream
) -> Iterator[np.ndarray]:
    """The queries' values of each of the grouping's aggregates."""
    asked, past, events = _timelines(queries, events)
    values = dict(zip(history.measures(grouping), events.values))
    before: dict[int, Ranges] = {}
    for i in history.groupings[grouping]:
        aggregate = history.aggregates[i]
        if (gap := history.gap(aggregate)) not in before:
            before[gap] = Ranges.before(past, asked, delay=gap - 1)
        window = before[gap]
        if aggregate.span:
            window = window.within(history.length(aggregate.span))
        elif aggregate.rows:
            window = window.last_rows(aggregate.rows)
        if aggregate.measure is None:
            yield _of_rows(history, aggregate, window)
        else:
            yield window.aggregate(aggregate.statistic, values[aggregate.measure])


def _of_rows(history: History, aggregate: Aggregate, window: Ranges) -> np.ndarray:
    if aggregate.statistic == "count":
        return window.count()
    elapsed = window.since_last() if aggregate.statistic == "since_last" else window.since_first()
    return elapsed / history.elapsed_ticks


def _timelines(queries: Stream, events: Stream) -> tuple[Timeline, Timeline, Stream]:
    """Both with their keys numbered alike, and the events that the second is of."""
    if queries.keys is events.keys and queries.times is events.times:
        both = Timeline.of(_numbered(queries.keys)[0], queries.times)
        return both, both, events
    codes, distinct = _numbered(queries.keys)
    wanted = pd.Index(distinct).get_indexer(events.keys)
    if len(rows := np.flatnonzero(wanted >= 0)) < len(wanted):
        events, wanted = events.take(rows), wanted[rows]
    return Timeline.of(codes, queries.times), Timeline.of(wanted, events.times), events


def _numbered(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    codes, distinct = pd.factorize(keys)
    codes[keys == NO_KEY] = -1
    return codes, distinct


def _keys(history: History, by: Sequence[str], same: str, rows: Rows) -> np.ndarray:
    if len(by) < 2 and not same:
        return rows.keys[by[0]] if by else np.broadcast_to(np.int64(0), len(rows))
    keys = np.empty(len(rows), np.int64)
    for some in chunks(len(rows)):
        parts, times = [rows.keys[name][some] for name in by], rows.times[some]
        if same:
            seconds = np.where(times == NO_TIME, np.nan, times / history.ticks)
            parts.append(of_numbers(SAME[same](history.time.zone).apply(seconds)))
        keys[some] = combined(parts)
    return keys


def _measured(history: History, measure: Measure, rows: Rows) -> np.ndarray:
    values, levels = rows.values[measure.of], history.by_name[measure.of].levels
    if measure.level is None:
        return values
    measured = (values == levels.index(measure.level)).astype(np.float32)
    if measure.rival is not None:
        measured -= values == levels.index(measure.rival)
    measured[np.isnan(values)] = np.nan
    return measured
