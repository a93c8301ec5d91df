"""At which of the cutoffs each row and cell of an entity set can be seen.

Cutoffs are numbered in time order, and a row at a cutoff is one number: a moment.
"""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import featuretools as ft
import numpy as np
import pandas as pd

Step = tuple[bool, ft.Relationship]  # Whether it leads to the parent, and along which key.
Span = tuple[np.ndarray, np.ndarray]  # By row: the first cutoff, and the one after the last.

MOST_MOMENTS = 5_000_000


class TooManyMoments(Exception):
    """A feature changes so often that the cutoffs must be taken in parts."""


class Cause(NamedTuple):
    """Why a feature's value can change: something comes into view, or goes, in a related table."""

    path: tuple[Step, ...]
    table: str
    what: Hashable  # None for rows, a secondary time index for its cells, or a `use_previous`.


class Link(NamedTuple):
    parent: str
    child: str
    key: str

    @classmethod
    def of(cls, relationship: ft.Relationship) -> Link:
        saved = relationship.to_dictionary()
        names = "parent_dataframe_name", "child_dataframe_name", "child_column_name"
        return cls(*(saved[name] for name in names))


class Clock:
    def __init__(
        self, entityset: ft.EntitySet, cutoffs: np.ndarray, window: Any, inclusive: bool
    ) -> None:
        self.entityset, self.cutoffs = entityset, cutoffs
        self.window, self.inclusive = window, inclusive
        self.stride = len(cutoffs) + 1  # A moment is row * stride + cutoff.
        self.span = lru_cache(None)(self._span)
        self.parents = lru_cache(None)(self._parents)

    def is_within(self, span: Span, rows: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """Rows may be -1, for none."""
        if not len(span[0]):
            return np.zeros(len(rows), bool)
        return (rows >= 0) & (span[0][rows] <= cutoffs) & (cutoffs < span[1][rows])

    def joined(self, link: Link) -> Span:
        """While each child row can be seen, and its key too."""
        first, end = self.span(link.child, None)
        if (delay := delay_of(self.entityset, link.child, link.key)) is not None:
            first = np.maximum(first, self.span(link.child, delay)[0])
        return first, end

    def changes(self, causes: Iterable[Cause]) -> np.ndarray:
        """The moments, of the table where the causes' paths start, at which any of them acts."""
        found = [np.zeros(0, np.int64)]
        for path, table, what in causes:
            edges = np.array(self.span(table, what))
            moments = (np.arange(edges.shape[1]) * self.stride + edges)[
                (edges > 0) & (edges < len(self.cutoffs))
            ]
            for to_parent, relationship in reversed(path):
                back = self._of_children if to_parent else self._of_parents
                moments = back(moments, Link.of(relationship))
            found.append(moments)
        return np.concatenate(found)

    def _of_parents(self, moments: np.ndarray, link: Link) -> np.ndarray:
        rows, cutoffs = np.divmod(moments, self.stride)
        moments = self.parents(link)[rows] * self.stride + cutoffs
        return moments[moments >= 0]

    def _of_children(self, moments: np.ndarray, link: Link) -> np.ndarray:
        moments, (first, end) = distinct(moments), self.joined(link)
        starts = self.parents(link) * self.stride
        low = np.searchsorted(moments, starts + first, "right")
        rows, places = stretches(low, np.searchsorted(moments, starts + end))
        return rows * self.stride + moments[places] % self.stride

    def _parents(self, link: Link) -> np.ndarray:
        """Each child row's parent, or -1."""
        return rows_of(self.entityset[link.parent], self.entityset[link.child][link.key])

    def _span(self, name: str, what: Any) -> Span:
        table = self.entityset[name]
        first, end = np.zeros(len(table), np.int64), np.full(len(table), len(self.cutoffs))
        if isinstance(what, str):  # Known strictly after its time, or always if it has none.
            known = np.searchsorted(self.cutoffs, times_of(table[what]), "right")
            return np.where(table[what].isna(), first, known), end
        if table.ww.time_index is None:
            return first, end
        times = times_of(table[table.ww.time_index])
        if what is not None:
            return first, np.searchsorted(earlier(self.cutoffs, what), times, "right")
        side: Any = "left" if self.inclusive else "right"
        first = np.searchsorted(self.cutoffs, times, side)
        if self.window is None:
            return first, end
        if (last := table.ww.metadata.get("last_time_index")) is not None:
            times = np.fmax(times, times_of(table[last]))
        else:
            message = f"Using training_window but last_time_index is not set for dataframe {name}"
            warnings.warn(message, stacklevel=2)  # As Featuretools does.
        return first, np.searchsorted(earlier(self.cutoffs, self.window), times, side)


def distinct(numbers: np.ndarray) -> np.ndarray:
    """In order. `numpy.unique` hashes, which takes many times as long."""
    numbers = np.sort(numbers)
    return numbers[np.diff(numbers, prepend=numbers[:1] - 1) > 0]


def stretches(first: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each position, once for every number from its `first` up to its `end`, and those numbers."""
    counts = (end - first).clip(0)
    if counts.sum() > MOST_MOMENTS:
        raise TooManyMoments
    positions = np.repeat(np.arange(len(counts)), counts)
    return positions, np.arange(len(positions)) + (first - np.cumsum(counts) + counts)[positions]


def delay_of(entityset: ft.EntitySet, table: str, column: str) -> str | None:
    """The secondary time index that says when this column's cells are known."""
    delays = entityset[table].ww.metadata.get("secondary_time_index") or {}
    return next((index for index, columns in delays.items() if column in columns), None)


def rows_of(table: pd.DataFrame, ids: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(ids)
    index = pd.Index(np.asarray(table[table.ww.index]))
    return np.append(index.get_indexer(np.asarray(distinct)), -1)[codes]


def times_of(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind == "M":
        return cells.to_numpy("datetime64[ns]")
    if cells.dtype.kind in "iu" and not cells.hasnans:
        return cells.to_numpy(np.int64)
    return cells.to_numpy(float, na_value=np.nan)


def earlier(cutoffs: np.ndarray, length: Any) -> np.ndarray:
    """`length` is a fixed one, or of the calendar."""
    dates = pd.DatetimeIndex(cutoffs)
    if isinstance(length, pd.Timedelta):
        return (dates - length).to_numpy()
    return pd.DatetimeIndex([date - length for date in dates]).to_numpy("datetime64[ns]")
