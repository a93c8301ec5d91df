"""Folds that a row keeps wherever it goes, so that a lookup can leave the row's own label out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.state import Floats, Stored, require, require_ordered
from lfe_plugins.transformations.statistics import cut_points

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

BINS = 20
MAX_FOLDS = 40
LEAST_UNIT = 0.01  # Files are often saved again with two decimals.
LEAST_RUN = 2  # Rows of one key that are left out together, unless rows may be kept.


@dataclass(frozen=True, eq=False)
class Fold(Transformation):
    """The number of the row's coarse bin in one or two columns. Missing is in the first bin."""

    name = "fold"
    takes = ("any",)
    variadic = True
    gives = "fold"
    is_internal = True
    is_coarse = True
    sql_is_in_range = True

    edges: list[Floats]

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Fold:
        """`levelled` tells which inputs are categories, whose unlisted levels are below 0."""
        edges = [
            np.unique(cut_points(np.maximum(column, -1), BINS, 1, 1).clip(-0.5))
            if is_levelled
            else cut_points(column, BINS, 1, LEAST_UNIT)
            for column, is_levelled in zip(inputs, settings["levelled"])
        ]
        return cls(edges)

    @property
    def count(self) -> int:
        return math.prod(len(edges) + 1 for edges in self.edges)

    def apply(self, *inputs: np.ndarray) -> np.ndarray:
        fold = np.zeros(len(inputs[0]))
        for column, edges in zip(inputs, self.edges):
            fold = fold * (len(edges) + 1) + np.searchsorted(edges, np.fmax(column, -np.inf))
        return fold

    def sql(self, query: Query, *inputs: str) -> str:
        fold = ""
        for x, edges in zip(inputs, self.edges):
            own = f"COALESCE({query.band(x, edges)}, 0)" if len(edges) else "0"
            fold = f"({fold}) * {len(edges) + 1} + {own}" if fold else own
        return query.double(fold)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        return ", ".join(inputs)

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        require(len(self.edges) == inputs, "each input needs edges")
        for edges in self.edges:
            require_ordered(edges, "edges", may_be_empty=True)


class Runs:
    """For each cell of a lookup and each fold, the neighbouring folds that are left out with it.

    A run reaches halfway to the cell's next rows, so a training row that rounding moves into an
    empty fold is still left out. Unless rows may be kept, it holds two rows or more, so that its
    bounds place no single row.
    """

    def __init__(
        self, cell: np.ndarray, cells: int, folds: np.ndarray, least_rows: int, reach: int = 1
    ) -> None:
        self._shape = cells, max(int(folds.max()) + 1, 2)
        self._slots = cell * self._shape[1] + folds.astype(np.int64)
        counts = self._by_fold(None)
        nearest, distance = _nearest_filled(counts > 0)
        runs = _runs(counts, LEAST_RUN if least_rows > 1 else 1)
        self._runs = np.take_along_axis(runs, nearest, axis=1)
        self._runs += np.arange(cells)[:, None] * self._shape[1]
        # Where rows may be kept, a fold beyond `reach` of the cell's rows needs nothing left out.
        self.guarded = distance <= (self._shape[1] if least_rows > 1 else reach)
        self._decoys = self._draw_decoys(cell, counts, least_rows)

    def others(self, weights: np.ndarray) -> np.ndarray:
        """(cells, folds): the total weight of the cell's rows outside the fold's run."""
        sums = self._by_fold(weights)
        own = np.bincount(self._runs.ravel(), sums.ravel(), sums.size)[self._runs]
        return np.maximum(sums.sum(axis=1, keepdims=True) - own * self.guarded, 0)

    def decoys(self, values: np.ndarray) -> np.ndarray:
        """(cells, folds): the total of `values` over the decoys of the fold's run."""
        runs, rows = self._decoys
        return np.bincount(runs, values[rows], self._runs.size)[self._runs]

    def _draw_decoys(
        self, cell: np.ndarray, counts: np.ndarray, least_rows: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The difference between two stored figures describes a run. Rows of other cells make a
        small run, or a small remainder, up to `least_rows`, so that it shows no label."""
        inside = np.bincount(self._runs.ravel(), counts.ravel(), counts.size).reshape(self._shape)
        fewest = np.minimum(inside, counts.sum(axis=1, keepdims=True) - inside).astype(np.int64)
        fewest[-1] = 0  # The last cell is of keys that are not listed.
        short = np.flatnonzero((fewest > 0) & (fewest < least_rows))
        runs = np.repeat(short, least_rows - fewest.ravel()[short])
        rows = np.random.default_rng(0).integers(len(cell), size=len(runs))
        is_foreign = cell[rows] != runs // self._shape[1]
        return runs[is_foreign], rows[is_foreign]

    def _by_fold(self, weights: np.ndarray | None) -> np.ndarray:
        size = self._shape[0] * self._shape[1]
        return np.bincount(self._slots, weights, size).reshape(self._shape)


def _nearest_filled(filled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = filled.shape[1]
    places = np.arange(size)
    before = np.maximum.accumulate(np.where(filled, places, -size), axis=1)
    after = np.minimum.accumulate(np.where(filled, places, 2 * size)[:, ::-1], axis=1)[:, ::-1]
    nearest = np.where(places - before <= after - places, before, after)
    return nearest.clip(0, size - 1), np.abs(nearest - places)


def _runs(counts: np.ndarray, least: int) -> np.ndarray:
    """Number each cell's folds so that each number has at least `least` of the cell's rows."""
    runs, run = np.empty(counts.shape, np.int64), np.zeros(len(counts), np.int64)
    held, left = np.zeros(len(counts), np.int64), counts.sum(axis=1)
    for fold, rows in enumerate(counts.T):
        starts = (held >= least) & (left >= least)
        run, held = run + starts, np.where(starts, 0, held) + rows
        runs[:, fold], left = run, left - rows
    return runs
