"""Lookups by a key, or by a cross of keys. A missing value is a level like any other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.base import Floats, Ints, Transformation, present, rounded

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

MAX_CELLS = 50_000  # Rarer combinations are treated as unseen.
FOLDS = 20
RATE_SMOOTHING = 4.0  # Rows' worth of the overall rate that each cell starts with.
MEAN_SMOOTHING = 1.0


@dataclass(frozen=True, eq=False)
class Lookup(Transformation):
    variadic = True

    cells: Floats  # (cells, keys): the combinations of levels that were seen.
    values: Floats  # (cells + 1, ...): the last entry serves every other combination.

    def locate(self, keys: Sequence[np.ndarray]) -> np.ndarray:
        """Each row's position in `values`."""
        levels, numbers, positions = self._index
        number, seen = np.int64(0), np.bool_(True)
        for key, known in zip(keys, levels):
            at, found = find(known, _without_nan(key))
            number, seen = number * len(known) + at, seen & found
        at, found = find(numbers, number)
        return np.where(seen & found, positions[at], len(self.cells))

    def locate_sql(self, query: Query, keys: Sequence[str]) -> str:
        levels, numbers, positions = self._index
        ats = [
            query.find(f"COALESCE({key}, {query.number(np.inf)})", known)
            for key, known in zip(keys, levels)
        ]
        at = ats[0]
        if len(keys) > 1:
            number = f"CAST({at} AS BIGINT)"
            for other, known in zip(ats[1:], levels[1:]):
                number = f"({number} * {len(known)} + {other})"
            at = query.find(number, numbers)
        if (np.diff(positions) != 1).any():
            at = query.element(positions, at)
        return query.let(f"COALESCE({at}, {len(self.cells)})")

    @cached_property
    def _index(self) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        levels, numbers = _number_cells(self.cells.T)
        positions = np.argsort(numbers)
        return levels, numbers[positions], positions


class Count(Lookup):
    """How many training rows share the keys. A new combination counts as its one row."""

    name = "count"
    takes = ("key",)
    symmetric = True
    unseen = 1.0

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Count:
        cells, cell = _cells(inputs)
        return cls(cells, np.append(np.bincount(cell)[: len(cells)], cls.unseen))

    def apply(self, *keys: np.ndarray) -> np.ndarray:
        return self.values[self.locate(keys)]

    def sql(self, query: Query, *keys: str) -> str:
        return query.element(self.values, self.locate_sql(query, keys))


class Frequency(Count):
    """The paper's count: of any number, and 0 for a new one."""

    name = "frequency"
    takes = ("number",)
    variadic = False
    unseen = 0.0


class GroupMean(Lookup):
    name = "group_mean"
    takes = ("number", "key")
    template = "mean({} by {})"
    variadic = False

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> GroupMean:
        cells, cell = _cells(inputs[1:])
        known, overall = ~np.isnan(inputs[0]), present(inputs[0]).mean()
        sums = np.bincount(cell[known], inputs[0][known] - overall, len(cells) + 1)
        sums[-1] = 0
        counts = np.bincount(cell[known], minlength=len(cells) + 1)
        return cls(cells, overall + sums / (counts + MEAN_SMOOTHING))

    def apply(self, x: np.ndarray, key: np.ndarray) -> np.ndarray:
        return self.values[self.locate([key])]

    def sql(self, query: Query, x: str, key: str) -> str:
        return query.element(self.values, self.locate_sql(query, [key]))


class GroupOffset(GroupMean):
    name = "group_offset"
    template = "({0} - mean({0} by {1}))"

    def apply(self, x: np.ndarray, key: np.ndarray) -> np.ndarray:
        return x - super().apply(x, key)

    def sql(self, query: Query, x: str, key: str) -> str:
        return f"{x} - {super().sql(query, x, key)}"


class LookupByFold(Lookup):
    """`values` is (cells + 1, folds, outputs); a row's fold is its fingerprint modulo folds."""

    takes = ("fingerprint", "key")
    symmetric = True

    @property
    def width(self) -> int:
        return self.values.shape[-1]

    def apply(self, fingerprint: np.ndarray, *keys: np.ndarray) -> np.ndarray:
        fold = fingerprint.astype(np.int64) % self.values.shape[1]
        return self.values[self.locate(keys), fold].T

    def sql(self, query: Query, fingerprint: str, *keys: str) -> list[str]:
        folds = self.values.shape[1]
        at = f"{self.locate_sql(query, keys)} * {folds} + CAST({fingerprint} AS INT) % {folds}"
        return [query.element(self.values[:, :, i].ravel(), at) for i in range(self.width)]


class Repeats(LookupByFold):
    """How many other training rows share a value, for columns in which few do.

    A plain count includes a training row itself but not a new row, which matters when it is small.
    So one is taken off wherever the row's fold holds the value, and the row might be among them.
    """

    name = "repeats"

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Repeats:
        cells, cell = _cells(inputs[1:])
        counts = _by_fold(cells, cell, inputs[0], np.ones(len(cell)))
        return cls(cells, (counts.sum(axis=1, keepdims=True) - (counts > 0))[:, :, None])

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        return super().formula(inputs[1:], output, classes)


@dataclass(frozen=True, eq=False)
class TargetRate(LookupByFold):
    """A class's smoothed rate among the training rows of other folds that share the keys."""

    name = "target_rate"
    reads_label = True

    labels: Ints

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> TargetRate:
        cells, cell = _cells(inputs[1:])
        labels = np.array(settings["variants"])

        def other_folds(weights: np.ndarray) -> np.ndarray:
            sums = _by_fold(cells, cell, inputs[0], weights)
            return sums.sum(axis=1, keepdims=True) - sums

        mass = other_folds(target.weights) + RATE_SMOOTHING
        rates = [
            (other_folds(target.weights * (target.labels == label)) + RATE_SMOOTHING * share) / mass
            for label, share in zip(labels, target.shares()[labels])
        ]
        return cls(cells, rounded(np.stack(rates, axis=-1), 3), labels)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        return f"rate({classes[self.labels[output]]} by {', '.join(inputs[1:])})"


def find(ordered: np.ndarray, values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each value's position in an ordered array, and whether it is really there."""
    at = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return at, ordered[at] == values


def _by_fold(
    cells: np.ndarray, cell: np.ndarray, fingerprint: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(cells + 1, folds) sums of the rows' weights; none for the cells that were not kept."""
    slot = cell * FOLDS + fingerprint.astype(np.int64) % FOLDS
    sums = np.bincount(slot, weights, (len(cells) + 1) * FOLDS).reshape(-1, FOLDS)
    sums[-1] = 0
    return sums


def _without_nan(key: np.ndarray) -> np.ndarray:
    # Inputs never hold infinity, so it can stand for a missing value and still be compared.
    return np.fmin(key, np.inf)


def _number_cells(keys: Any) -> tuple[list[np.ndarray], np.ndarray]:
    """Each key's levels, and for each row one integer that stands for its combination."""
    levels, numbers = [], np.zeros(len(keys[0]), np.int64)
    for key in keys:
        known, codes = np.unique(_without_nan(key), return_inverse=True)
        levels.append(known)
        numbers = numbers * len(known) + codes
    return levels, numbers


def _cells(keys: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The commonest combinations, and each row's position among them (last if it is not)."""
    _, cell, counts = np.unique(_number_cells(keys)[1], return_inverse=True, return_counts=True)
    example = np.empty(len(counts), np.int64)
    example[cell] = np.arange(len(cell))
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_CELLS])
    position = np.full(len(counts), len(kept))
    position[kept] = np.arange(len(kept))
    return np.column_stack([key[example[kept]] for key in keys]), position[cell]
