"""Lookups by a key, or by a cross of keys. A missing value is a level like any other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from lfe_plugins.target import Target
from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.state import Floats, Stored, require, require_array
from lfe_plugins.transformations.statistics import LEAST_ROWS, are_moderate, present, rounded_like

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

MAX_CELLS = 250_000  # Rarer combinations are treated as unseen.
MEAN_SMOOTHING = 1.0
LEAST_KEY = 2.0**-120  # Smaller fractions count as 0: PostgreSQL refuses to underflow.


@dataclass(frozen=True, eq=False)
class Lookup(Transformation):
    variadic = True
    expects_known: ClassVar[bool] = True  # Or new values are what it is there to tell.

    cells: Floats  # (cells, keys): the combinations of levels that are listed.
    values: Floats  # (cells + 1, ...): the last entry serves every other combination.
    exact_keys: bool = True  # As in format 1. Otherwise keys go through `as_key`.

    def locate(self, keys: Sequence[np.ndarray]) -> np.ndarray:
        """Each row's position in `values`."""
        if not len(self.cells):
            return np.zeros(len(keys[0]), np.int64)
        levels, numbers, positions = self._index
        number, seen = np.int64(0), np.bool_(True)
        for key, known, narrow in zip(keys, levels, self._narrowed):
            at, found = find(known, _without_nan(as_key(key) if narrow else key))
            number, seen = number * len(known) + at, seen & found
        at, found = find(numbers, number)
        return np.where(seen & found, positions[at], len(self.cells))

    def look_up_sql(self, query: Query, keys: Sequence[str], *results: np.ndarray) -> list[str]:
        """Of each result, which is as long as `values`, the entry at the row's position."""
        if len(self.cells):
            keys = [
                as_key_sql(query, k) if narrow else k for k, narrow in zip(keys, self._narrowed)
            ]
        cells = self.cells.reshape(-1, len(keys)).T
        return query.lookup(keys, cells, (x[:-1] for x in results), (x[-1].item() for x in results))

    @property
    def sql_is_in_range(self) -> bool:
        return are_moderate(self.values)

    def stores(self, inputs: int) -> Stored:
        return Stored(self._key_inputs(inputs))

    def check(self, inputs: int, classes: int) -> None:
        self.check_cells(inputs)
        require_array(self.values, "values", (len(self.cells) + 1,))

    def check_cells(self, inputs: int) -> None:
        if self.cells.shape != (0,):
            require_array(np.nan_to_num(self.cells), "cells", (None, len(self._key_inputs(inputs))))
            ordered = _without_nan(self.cells)[np.lexsort(self.cells.T)]
            require((ordered[1:] != ordered[:-1]).any(axis=1).all(), "cells repeats a combination")

    def listed_keys(self, inputs: int) -> dict[int, np.ndarray]:
        return dict(zip(self._key_inputs(inputs), self.cells.T)) if self.expects_known else {}

    def _key_inputs(self, inputs: int) -> range:
        return range(self.is_folded + len(self.takes) - 1, inputs)

    @cached_property
    def _index(self) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        levels, numbers = _number_cells(self.cells.T)
        positions = np.argsort(numbers)
        return levels, numbers[positions], positions

    @cached_property
    def _narrowed(self) -> list[bool]:
        """For each key, whether it needs `as_key`. One whose levels are all whole does not."""
        return [not self.exact_keys and has_fractions(known) for known in self._index[0]]


@dataclass(frozen=True)
class Cells:
    """The combinations of keys that a lookup may list, and which of them each row has."""

    listed: np.ndarray
    of_rows: np.ndarray  # Positions in `listed`, or one past its end.
    least_rows: int

    @classmethod
    def of(
        cls, keys: Sequence[np.ndarray], least_rows: int, counted: np.ndarray | None = None
    ) -> Cells:
        """The commonest of those that have `least_rows`, among the `counted` rows."""
        keys = [as_key(key) if has_fractions(key) else key for key in keys]
        cell = _number_cells(keys)[1]
        cell = pd.factorize(cell, sort=True)[0] if len(keys) > 1 else cell
        counts = np.bincount(cell, counted)
        example = np.empty(len(counts), np.int64)
        example[cell] = np.arange(len(cell))
        count = min(np.count_nonzero(counts >= least_rows), MAX_CELLS)
        kept = np.sort(np.argsort(-counts, kind="stable")[:count])
        position = np.full(len(counts), len(kept))
        position[kept] = np.arange(len(kept))
        listed = np.column_stack([key[example[kept]] for key in keys]) if count else np.zeros(0)
        return cls(listed, position[cell], least_rows)

    def totals(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The sum for each listed cell, then 0 for the rest."""
        sums = np.bincount(self.of_rows, weights, len(self.listed) + 1).astype(float)
        sums[-1] = 0
        return sums

    def lookup(self, kind: Any, values: np.ndarray, **state: Any) -> Any:
        return kind(self.listed, values, False, **state)


class Count(Lookup):
    name = "count"
    takes = ("key",)
    symmetric = True
    meaning = "How many training rows have the same values. Rare and new ones count as 1."
    unseen = 1.0

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Count:
        cells = Cells.of(inputs, settings.get("least_rows", LEAST_ROWS))
        return cells.lookup(cls, np.append(cells.totals()[:-1], cls.unseen))

    def apply(self, *keys: np.ndarray) -> np.ndarray:
        return self.values[self.locate(keys)]

    def sql(self, query: Query, *keys: str) -> str:
        return self.look_up_sql(query, keys, self.values)[0]


class Frequency(Count):
    """The paper's count."""

    name = "frequency"
    takes = ("number",)
    variadic = False
    meaning = "How many training rows have the same value. Rare and new ones count as 0."
    expects_known = False
    unseen = 0.0

    def input_kinds(self, count: int) -> tuple[str, ...]:
        return ("key",)  # It is declared on numbers, but counts any level.


class GroupMean(Lookup):
    name = "group_mean"
    takes = ("number", "key")
    template = "mean({} by {})"
    variadic = False
    meaning = "The mean of a number among the training rows with the same key."

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> GroupMean:
        least_rows, known = settings.get("least_rows", LEAST_ROWS), ~np.isnan(inputs[0])
        cells = Cells.of(inputs[1:], least_rows, known)
        overall = present(inputs[0]).mean() if known.sum() >= least_rows else 0.0
        sums = cells.totals(np.where(known, inputs[0] - overall, 0))
        means = overall + sums / (cells.totals(known) + MEAN_SMOOTHING)
        return cells.lookup(cls, rounded_like(means, inputs[0]) if least_rows > 1 else means)

    def apply(self, x: np.ndarray, key: np.ndarray) -> np.ndarray:
        return self.values[self.locate([key])]

    def sql(self, query: Query, x: str, key: str) -> str:
        return self.look_up_sql(query, [key], self.values)[0]


class GroupOffset(GroupMean):
    name = "group_offset"
    template = "({0} - mean({0} by {1}))"
    meaning = "How far a number is from its mean among the training rows with the same key."

    def apply(self, x: np.ndarray, key: np.ndarray) -> np.ndarray:
        return x - super().apply(x, key)

    def sql(self, query: Query, x: str, key: str) -> str:
        return f"{x} - {super().sql(query, x, key)}"


def has_fractions(values: np.ndarray) -> bool:
    return bool((values > np.floor(values)).any())


def as_key(values: np.ndarray) -> np.ndarray:
    """Fractions as float32 holds them, so that 1.99 is one key in whichever type it was stored."""
    narrow = np.where(np.abs(values) < LEAST_KEY, 0, values).astype(np.float32)
    return np.where(values > np.floor(values), narrow, values)


def as_key_sql(query: Query, x: str) -> str:
    return query.let(
        f"CASE WHEN {x} = FLOOR({x}) THEN {x} WHEN ABS({x}) < {query.number(LEAST_KEY)} THEN 0 "
        f"ELSE CAST(CAST({x} AS REAL) AS DOUBLE PRECISION) END",
        "key",
    )


def find(ordered: np.ndarray, values: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each value's position in an ordered array, and whether it is really there."""
    at = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return at, ordered[at] == values


def _without_nan(key: np.ndarray) -> np.ndarray:
    # Inputs never hold infinity, so it can stand for a missing value and still be compared.
    return np.fmin(key, np.inf)


def _number_cells(keys: Any) -> tuple[list[np.ndarray], np.ndarray]:
    """Each key's levels, and for each row one integer that stands for its combination."""
    levels, numbers = [], np.zeros(len(keys[0]), np.int64)
    for key in keys:
        codes, known = pd.factorize(np.asarray(_without_nan(key)), sort=True)
        levels.append(known)
        numbers = numbers * len(known) + codes
    return levels, numbers
