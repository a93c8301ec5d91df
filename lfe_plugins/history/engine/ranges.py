"""The events that each query may see, and what they sum up to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lfe_plugins.history.engine.loops import Loop
from lfe_plugins.history.engine.summaries import WIDTH, numbered, summarise_ranges
from lfe_plugins.history.engine.timeline import NO_TIME, Position, Timeline


@dataclass(frozen=True, eq=False)
class Ranges:
    """For each query, the sorted events from `first` up to `end`: a stretch of its key's past.

    Results are in the order in which the queries were given, and NaN for one that lacks a key or
    a time.

    Examples
    --------
    >>> rows = Timeline.of(keys=np.array([7, 7, 7, 3]), times=np.array([1, 2, 9, 5]))
    >>> Ranges.before(rows, rows).within(5).aggregate("sum", np.array([10.0, 20, 30, 40])).tolist()
    [0.0, 10.0, 0.0, 0.0]
    """

    events: Timeline
    queries: Timeline
    origins: np.ndarray  # For each key of the queries, where its events start.
    first: np.ndarray
    end: np.ndarray
    inclusive: bool
    delay: float

    @classmethod
    def before(
        cls, events: Timeline, queries: Timeline, *, inclusive: bool = False, delay: float = 0
    ) -> Ranges:
        """All the events earlier than the query's time less `delay`; if `inclusive`, or at it."""
        if events is queries:
            origins, ends = events.starts[:-1], events.starts[1:]
        else:
            origins, ends = events.bounds(queries.keys)
        first, end = (np.repeat(bound, np.diff(queries.starts)) for bound in (origins, ends))
        whole = cls(events, queries, origins, first, end, inclusive, delay)
        return replace(whole, end=whole._split(delay))

    def within(self, window: float) -> Ranges:
        """The last `window` of time. Its far edge is included if the near one is not."""
        return replace(self, first=self._split(self.delay + window))

    def last_rows(self, count: int) -> Ranges:
        """The last `count` events, and any that are tied with the earliest of them."""
        return self._from_tie(self._ties[np.maximum(self.end - count, 0)])

    def last_times(self, count: int) -> Ranges:
        """The events at the last `count` distinct times."""
        return self._from_tie(np.maximum(self._ties[self.end] - count, 0))

    def first_time(self) -> Ranges:
        """The events at the earliest time."""
        end = self._tie_starts.take(self._ties[self.first] + 1, mode="clip")
        return replace(self, end=np.minimum(end, self.end))

    def count(self) -> np.ndarray:
        """How many events there are, with a value or not."""
        return self.queries.restored(self.end - self.first)

    def since_first(self) -> np.ndarray:
        """From the earliest event to the query's own time, whatever the delay."""
        return self._since(self.first)

    def since_last(self) -> np.ndarray:
        return self._since(self.end - 1)

    def aggregate(self, statistic: str, values: np.ndarray) -> np.ndarray:
        return self.aggregates([statistic], values)[0]

    def aggregates(self, statistics: Sequence[str], values: np.ndarray) -> np.ndarray:
        """Several of `STATISTICS` in one pass, a row each. `values` are in the events' given order.

        NaN is skipped. The count and the sum of nothing are 0. Spread and skew are a sample's.
        """
        queries = self.queries
        out = np.empty((len(statistics), queries.size))
        if len(queries.rows) < queries.size:
            out.fill(np.nan)
        low, high = int(self.first.min(initial=self.events.size)), int(self.end.max(initial=0))
        seen = values[self.events.rows[low:high]].astype(np.float64, copy=False)
        scratch = np.empty((int((self.end - self.first).max(initial=0)) + 1, WIDTH))
        summarise_ranges(
            len(seen) + len(queries.rows), seen, low, self.origins, queries.starts,
            self.first, self.end, queries.rows, numbered(statistics), out, scratch,
        )  # fmt: skip
        return out

    def _split(self, lag: float) -> np.ndarray:
        """Where in each range the events begin that are too late for its time less `lag`."""
        times, cutoffs = self.events.times, self.queries.times
        if times.dtype == cutoffs.dtype == np.int64 and lag % 1 == 0:
            lag = min(int(lag), -(NO_TIME + 1))
            cutoffs = np.maximum(cutoffs, NO_TIME + lag) - lag if lag else cutoffs
        else:
            times, cutoffs = times.astype(np.float64, copy=False), cutoffs - float(lag)
        splits = np.empty_like(self.end)
        _search(len(splits), times, cutoffs, self.inclusive, self.first, self.end, splits)
        return splits

    def _since(self, positions: np.ndarray) -> np.ndarray:
        if not len(self.events.times):
            return np.full(self.queries.size, np.nan)
        elapsed = (self.queries.times - self.events.times[positions % len(self.events.times)]) * 1.0
        elapsed[self.first == self.end] = np.nan
        return self.queries.restored(elapsed)

    def _from_tie(self, ties: np.ndarray) -> Ranges:
        return replace(self, first=np.maximum(self._tie_starts[ties], self.first))

    @cached_property
    def _tie_starts(self) -> np.ndarray:
        """Where each run of events with one key and time starts, and where the last one ends."""
        times = self.events.times
        is_start = np.ones(len(times) + 1, bool)
        is_start[1:-1] = times[1:] != times[:-1]
        is_start[self.events.starts] = True
        return np.flatnonzero(is_start).astype(Position)

    @cached_property
    def _ties(self) -> np.ndarray:
        """The run that each event is in, and one more for the end."""
        lengths = np.diff(self._tie_starts, append=len(self.events.times) + 1)
        return np.repeat(np.arange(len(lengths), dtype=Position), lengths)


@Loop
def _search(
    times: np.ndarray,
    cutoffs: np.ndarray,
    inclusive: bool,
    first: np.ndarray,
    end: np.ndarray,
    splits: np.ndarray,
) -> None:
    """Splits only move forwards, so each search gallops on from the last."""
    low = 0
    for query in range(len(cutoffs)):
        cutoff, low, high, step = cutoffs[query], max(low, int(first[query])), int(end[query]), 1
        while low < high:
            probe = min(low + step - 1, (low + high) // 2)
            if times[probe] < cutoff or (inclusive and times[probe] == cutoff):
                low, step = probe + 1, 2 * step
            else:
                high = probe
        splits[query] = low
