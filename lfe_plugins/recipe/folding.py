"""Choosing the columns from which a lookup takes each row's fold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.transformations import Feature, Fold
from lfe_plugins.transformations.folds import MAX_FOLDS
from lfe_plugins.transformations.keyed import Cells
from lfe_plugins.transformations.limits import Limits

RATED_ROWS = 2_000
RATED_COLUMNS = 48
TRIED = 8  # Of the best-rated columns that a feature may read.
CELL_ROWS = 30_000
ENOUGH = 0.75  # A `_mixing` that ends the search.
USELESS = 0.25


@dataclass(frozen=True)
class _Option:
    columns: tuple[int, ...]
    folds: int
    merit: float


class FoldRatings:
    """A good column has many values, keeps its bins when rounded or filled, and says little about
    the label. `target` is that of the `rows`."""

    def __init__(self, table: Table, target: Target, rows: Any = slice(None)) -> None:
        self.table, self._target, self._rows = table, target, rows
        count = len(target)
        self._some = np.random.default_rng(0).choice(count, min(count, RATED_ROWS), replace=False)
        self._rated: dict[int, _Option] = {}
        self._folds: dict[int, Fold] = {}

    def bins(self, column: int) -> np.ndarray:
        self.rate(column)
        return self._folds[column].apply(self.table.values[column]).astype(np.uint8)

    def feature(self, columns: tuple[int, ...]) -> Feature:
        levelled = tuple(self.table.columns[i].kind == "category" for i in columns)
        return Feature(Fold, columns, (("levelled", levelled),))

    def rate(self, column: int) -> _Option:
        if column not in self._rated:
            some = self._some
            values = self.table.values[column][self._rows][some]
            settings = dict(self.feature((column,)).settings)
            fold = self._folds[column] = Fold.fit([values], self._target, **settings)
            bins = fold.apply(values).astype(np.int64)
            saved = (values.round(0), values.round(1), values.round(2), values.astype("f4"))
            stability = np.mean([np.abs(fold.apply(v.astype(float)) - bins) <= 1 for v in saved])
            evenness = _mixing(np.zeros_like(bins), bins)
            # A category's levels would have to be stored.
            thrift = 0.9 if self.table.columns[column].kind == "category" else 1
            neutrality = 1 - _association(bins, self._target.take(some).aims())
            stability *= np.mean(~np.isnan(values))  # A gap that is filled later changes fold.
            merit = stability**2 * evenness * thrift * neutrality
            self._rated[column] = _Option((column,), fold.count, float(merit))
        return self._rated[column]


class FoldChooser:
    """Of the best-rated columns, the first that varies among the rows that share a key."""

    def __init__(self, ratings: FoldRatings, rows: np.ndarray | slice, limits: Limits) -> None:
        self._ratings, self._rows, self._limits = ratings, rows, limits
        self._bins: dict[int, np.ndarray] = {}

    def choose(self, read: Sequence[int], keys: Sequence[np.ndarray]) -> Feature | None:
        """For a lookup by `keys`, which are made of the columns `read`. None if nothing will do."""
        usable = self._ratings.table.positions("number", "code", "category")
        usable = [i for i in usable if i not in read and self._limits.may_read([*read, i])]
        options = sorted(map(self._ratings.rate, usable[:RATED_COLUMNS]), key=lambda o: -o.merit)
        options = [option for option in options[:TRIED] if option.folds > 1]
        cells = Cells.of(keys, max(self._limits.least_rows, 2))
        rows = np.flatnonzero(cells.of_rows < len(cells.listed))
        rows = rows[cells.of_rows[rows] % (1 + len(rows) // CELL_ROWS) == 0]
        mixings: dict[_Option, float] = {}

        def try_each(options: list[_Option]) -> None:
            for option in options:
                if max(mixings.values(), default=0) < ENOUGH:
                    mixings[option] = _mixing(cells.of_rows[rows], self._folds(option)[rows])

        try_each(options)
        if not mixings:
            return None
        best = max(mixings, key=mixings.__getitem__)
        try_each([
            _Option((*best.columns, *other.columns), best.folds * other.folds, 0)
            for other in options
            if other is not best and best.folds * other.folds <= MAX_FOLDS
            and self._limits.may_read([*read, *best.columns, *other.columns])
        ])  # fmt: skip
        best = max(mixings, key=mixings.__getitem__)
        return self._ratings.feature(best.columns) if mixings[best] > USELESS else None

    def _folds(self, option: _Option) -> np.ndarray:
        folds: Any = 0
        for i in option.columns:
            if i not in self._bins:
                self._bins[i] = self._ratings.bins(i)[self._rows]
            folds = folds * MAX_FOLDS + self._bins[i].astype(np.int64)
        return np.asarray(folds)


def _mixing(cell: np.ndarray, folds: np.ndarray) -> float:
    """The chance that two rows of one cell are in different folds."""
    if not len(cell):
        return 1.0
    _, slot, together = np.unique(
        cell * MAX_FOLDS**2 + folds, return_inverse=True, return_counts=True
    )
    return float(1 - np.mean((together[slot] - 1) / np.maximum(np.bincount(cell)[cell] - 1, 1)))


def _association(bins: np.ndarray, labels: np.ndarray) -> float:
    """The correlation between the bins' mean labels and the labels."""
    means = np.bincount(bins, labels) / np.maximum(np.bincount(bins), 1)
    return float(means[bins].std() / (labels.std() or 1))
