"""Rows sorted by key, and within a key by time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.history.engine.loops import Loop

NO_TIME = int(np.iinfo(np.int64).min)  # NaT, seen as an integer.
Position = np.int32
BLOCK = 65_536  # Rows.
SHORT = 64  # A key with up to this many rows is sorted by insertion.
SPARSE = 4  # With more possible keys than this for each row, counting them does not pay.


@dataclass(frozen=True, eq=False)
class Timeline:
    """Events, or the cutoffs at which they are summed up. Tied rows keep their order."""

    size: int  # Counts the rows without a key or a time too, which `rows` leaves out.
    rows: np.ndarray  # Where each sorted row was given.
    times: np.ndarray  # Of the sorted rows.
    keys: np.ndarray  # Those that occur, ascending.
    starts: np.ndarray  # Where each key's rows start, and where the last key's end.

    @classmethod
    def of(cls, keys: np.ndarray, times: np.ndarray) -> Timeline:
        """`keys` are integers, negative for none. `times` are too, with `NO_TIME` for none."""
        if len(keys) > np.iinfo(Position).max:
            raise InputError(f"{len(keys):,} rows are too many at once. Split them by entity.")
        keys, times = keys.astype(np.int64, copy=False), times.astype(np.int64, copy=False)
        timeless = times == NO_TIME
        rows, distinct, starts = _by_key(np.where(timeless, -1, keys) if timeless.any() else keys)
        times = times[rows]
        for key in np.flatnonzero(_sort_short_keys(len(rows), starts, rows, times)):
            own = slice(starts[key], starts[key + 1])
            order = np.argsort(times[own], kind="stable")
            rows[own], times[own] = rows[own][order], times[own][order]
        return cls(len(keys), rows, times, distinct, starts)

    def bounds(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where these keys' rows start and end. A key that does not occur has none."""
        first, end = (np.searchsorted(self.keys, keys, side) for side in ("left", "right"))
        return self.starts[first], self.starts[end]

    def blocks(self) -> Iterator[tuple[slice, slice]]:
        """Slices of the keys and of their sorted rows, small enough for the processor's cache."""
        edges = np.searchsorted(self.starts, np.arange(0, len(self.rows), BLOCK)).tolist()
        for first, end in zip(edges, [*edges[1:], len(self.keys)]):
            if first < end:
                yield slice(first, end), slice(self.starts[first], self.starts[end])


def _by_key(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that have a key, in its order; the distinct keys; where each starts."""
    span = int(keys.max(initial=-1)) + 1
    if span <= SPARSE * len(keys):
        rows, ends = np.empty(np.count_nonzero(keys >= 0), Position), np.zeros(span, Position)
        keys = np.ascontiguousarray(keys).view()
        keys.flags.writeable = False  # As some callers' are: one form is compiled.
        _counting_sort(len(keys), keys, ends, rows)
        distinct = np.flatnonzero(np.diff(ends, prepend=0))
        return rows, distinct, np.append(0, ends[distinct]).astype(Position)
    rows = np.flatnonzero(keys >= 0).astype(Position)
    rows = rows[np.argsort(keys[rows], kind="stable")]
    distinct, starts = np.unique(keys[rows], return_index=True)
    return rows, distinct, np.append(starts, len(rows)).astype(Position)


@Loop
def _counting_sort(keys: np.ndarray, ends: np.ndarray, rows: np.ndarray) -> None:
    for key in keys:
        if key >= 0:
            ends[key] += 1
    total = 0
    for key in range(len(ends)):
        count = int(ends[key])
        ends[key] = total
        total += count
    for row in range(len(keys)):
        key = keys[row]
        if key >= 0:
            rows[ends[key]] = row
            ends[key] += 1


@Loop
def _sort_short_keys(starts: np.ndarray, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Sort by time in place. Returns which keys are out of order still, being too long."""
    unsorted = np.zeros(len(starts) - 1, np.bool_)
    for key in range(len(starts) - 1):
        start, end = starts[key], starts[key + 1]
        for at in range(start + 1, end):
            if times[at - 1] <= times[at]:
                continue
            if end - start > SHORT:
                unsorted[key] = True
                break
            row, time, gap = rows[at], times[at], at
            while gap > start and times[gap - 1] > time:
                rows[gap], times[gap] = rows[gap - 1], times[gap - 1]
                gap -= 1
            rows[gap], times[gap] = row, time
    return unsorted
