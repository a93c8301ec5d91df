"""The events that each query may see, and what they sum up to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lfe_plugins.history.engine.loops import Loop
from lfe_plugins.history.engine.summaries import WIDTH, numbered, summarise_ranges
from lfe_plugins.history.engine.timeline import NO_TIME, Timeline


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
    delay: int

    @classmethod
    def before(cls, events: Timeline, queries: Timeline, delay: int = 0) -> Ranges:
        """All the events earlier than the query's time less `delay`."""
        if events is queries:
            origins, ends = events.starts[:-1], events.starts[1:]
        else:
            origins, ends = events.bounds(queries.keys)
        first, end = (np.repeat(bound, np.diff(queries.starts)) for bound in (origins, ends))
        past = cls(events, queries, origins, first, end, delay)
        past._split(delay, out=end)
        return past

    def within(self, window: int) -> Ranges:
        """The last `window` of time. Its far edge is included."""
        return replace(self, first=self._split(self.delay + window, np.empty_like(self.first)))

    def last_rows(self, count: int) -> Ranges:
        """The last `count` events, and any that are tied with the earliest of them."""
        first, steps = np.empty_like(self.first), len(self.first) + len(self.events.times)
        _last_rows(steps, self.events.times, count, self.first, self.end, first)
        return replace(self, first=first)

    def count(self) -> np.ndarray:
        """How many events there are, with a value or not."""
        (out,) = self._blank(1)
        for _, some in self.queries.blocks():
            out[self.queries.rows[some]] = self.end[some] - self.first[some]
        return out

    def since_first(self) -> np.ndarray:
        """From the earliest event to the query's own time, whatever the delay."""
        return self._since(self.first, 0)

    def since_last(self) -> np.ndarray:
        return self._since(self.end, -1)

    def aggregate(self, statistic: str, values: np.ndarray) -> np.ndarray:
        return self.aggregates([statistic], values)[0]

    def aggregates(self, statistics: Sequence[str], values: np.ndarray) -> np.ndarray:
        """Several of `STATISTICS` in one pass, a row each. `values` are in the events' given order.

        NaN is skipped. The count and the sum of nothing are 0. Spread and skew are a sample's.
        """
        queries, wanted, out = self.queries, numbered(statistics), self._blank(len(statistics))
        for keys, some in queries.blocks():
            low, high = int(self.first[some.start]), int(self.end[some.stop - 1])
            seen = values[self.events.rows[low:high]].astype(np.float64, copy=False)
            scratch = np.empty((int((self.end[some] - self.first[some]).max()) + 1, WIDTH))
            summarise_ranges(
                len(seen) + int(some.stop - some.start), seen, low, self.origins[keys],
                queries.starts[keys.start :], self.first, self.end, queries.rows,
                wanted, out, scratch,
            )  # fmt: skip
        return out

    def _blank(self, count: int) -> np.ndarray:
        out = np.empty((count, self.queries.size))
        if len(self.queries.rows) < self.queries.size:
            out.fill(np.nan)
        return out

    def _split(self, lag: int, out: np.ndarray) -> np.ndarray:
        """Where in each range the events begin that are too late for its time less `lag`."""
        times, cutoffs = self.events.times, self.queries.times
        lag = min(lag, -(NO_TIME + 1))
        least = NO_TIME + lag  # Any earlier, and the subtraction would wrap round.
        _search(len(out), times, cutoffs, least, lag, self.first, self.end, out)
        return out

    def _since(self, edges: np.ndarray, shift: int) -> np.ndarray:
        if not len(self.events.times):
            return np.full(self.queries.size, np.nan)
        (out,) = self._blank(1)
        for _, some in self.queries.blocks():
            times = self.events.times.take(edges[some] + shift, mode="clip")
            elapsed, is_empty = self.queries.times[some] - times, self.first[some] == self.end[some]
            out[self.queries.rows[some]] = np.where(is_empty, np.nan, elapsed)
        return out


@Loop
def _search(
    times: np.ndarray,
    cutoffs: np.ndarray,
    least: int,
    lag: int,
    first: np.ndarray,
    end: np.ndarray,
    splits: np.ndarray,
) -> None:
    """Splits only move forwards, so each search gallops on from the last."""
    low = 0
    for query in range(len(cutoffs)):
        cutoff = max(cutoffs[query], least) - lag
        low, high, step = max(low, int(first[query])), int(end[query]), 1
        while low < high:
            probe = min(low + step - 1, (low + high) // 2)
            if times[probe] < cutoff:
                low, step = probe + 1, 2 * step
            else:
                high = probe
        splits[query] = low


@Loop
def _last_rows(
    times: np.ndarray, count: int, first: np.ndarray, end: np.ndarray, out: np.ndarray
) -> None:
    low = 0
    for query in range(len(out)):
        low, edge = max(low, int(first[query])), end[query] - count
        while low < edge and times[low] < times[edge]:
            low += 1
        out[query] = low
