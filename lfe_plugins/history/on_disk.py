"""Aggregates of rows and a past that come in parts, and need not fit in memory.

Each part is written to a temporary file in order of bucket, so that some keys' rows can be read
back from every part.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from lfe_plugins.history.aggregates import Grouping
from lfe_plugins.history.model import History
from lfe_plugins.history.rows import Rows
from lfe_plugins.history.streams import Stream, events_of, queries_of, summarise

BUCKETS = 1_024
HELD_CELLS = 4_000_000  # Neighbouring buckets are taken together up to this size.
KEY_ROWS = 2_000_000  # Of one key. They take about 200 MB to sum up.
CELL = 8  # Bytes.


def aggregates_by_part(
    history: History, rows: Iterable[Rows], past: Iterable[Rows], may_skip: bool = False
) -> Iterator[np.ndarray]:
    """An (aggregates, rows) array for each part of `rows`.

    One key's rows must fit in memory. If it `may_skip`, a key with very many gets no aggregates.
    """
    with ExitStack() as stack:
        spills = {
            grouping: [_Spill(stack.enter_context(TemporaryFile())) for _ in range(3)]
            for grouping in history.groupings
        }
        for part in past:
            for grouping, (_, events, _) in spills.items():
                events.append(events_of(history, grouping, part))
        sizes = []
        for part in rows:
            sizes.append(len(part))
            places = (np.arange(len(part), dtype=float),)
            for grouping, (queries, _, _) in spills.items():
                asked = queries_of(history, grouping, part)
                queries.append(Stream(asked.keys, asked.times, places))
        spills = {g: s for g, s in spills.items() if not (may_skip and s[1].is_lopsided())}
        for grouping, (queries, events, results) in spills.items():
            _solve(history, grouping, queries, events, results)
        start = 0
        for size in sizes:
            found = np.full((len(history.aggregates), size), np.nan)
            for grouping, (_, _, results) in spills.items():
                places, *values = results.read(start, start + size).T
                for i, some in zip(history.groupings[grouping], values):
                    found[i, places.astype(int)] = some
            start += size
            yield found


class _Spill:
    """A file of rows of 8-byte cells. They are only moved, so integers may pass as floats."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.width = file, 0
        self.edges: list[np.ndarray] = []  # For each part, the rows at which its buckets start.

    def append(self, stream: Stream) -> None:
        order, edges = stream.by_bucket(BUCKETS)
        keys, times, *values = stream.take(order).arrays
        start = self.edges[-1][-1] if self.edges else 0
        self.write(start, np.column_stack([keys.view(float), times.view(float), *values]))
        self.edges.append(start + edges)

    def write(self, start: int, cells: np.ndarray) -> None:
        self.width = cells.shape[1]
        self._file.seek(start * self.width * CELL)
        self._file.write(cells.tobytes())

    def read(self, start: int, end: int) -> np.ndarray:
        self._file.seek(start * self.width * CELL)
        data = self._file.read((end - start) * self.width * CELL)
        return np.frombuffer(data).reshape(end - start, self.width)

    def buckets(self, first: int, end: int) -> Stream:
        cells = np.concatenate([self.read(edges[first], edges[end]) for edges in self.edges])
        return Stream(cells[:, 0].view(np.int64), cells[:, 1].view(np.int64), (*cells[:, 2:].T,))

    def is_lopsided(self) -> bool:
        sizes = np.diff(self.rows_before())
        return bool(sizes.max() > KEY_ROWS + 2 * np.median(sizes))

    def rows_before(self) -> np.ndarray:
        """For each bucket, in all the parts."""
        return np.sum([edges - edges[0] for edges in self.edges], axis=0)


def _solve(
    history: History, grouping: Grouping, queries: _Spill, events: _Spill, results: _Spill
) -> None:
    """Each query's place in its part and its aggregates go where the query is in its own file."""
    width = 1 + len(history.groupings[grouping])
    cells = queries.rows_before() * (queries.width + width) + events.rows_before() * events.width
    firsts = np.unique(cells[1:] // HELD_CELLS, return_index=True)[1]
    for first, end in zip(firsts, [*firsts[1:], BUCKETS]):
        asked = queries.buckets(first, end)
        values = summarise(history, grouping, asked, events.buckets(first, end))
        found, done = np.column_stack([*asked.values, *values]), 0
        for edges in queries.edges:
            size = edges[end] - edges[first]
            results.write(edges[first], found[done : done + size])
            done += size
