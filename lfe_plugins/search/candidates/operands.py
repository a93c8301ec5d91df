"""The columns, and earlier picks, from which candidates are made."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from lfe_plugins.search.screen import kernels
from lfe_plugins.search.screen.space import SearchSpace
from lfe_plugins.transformations import CALENDAR, Band
from lfe_plugins.transformations.feature import Feature, Term, columns_of
from lfe_plugins.transformations.statistics import spread

BANDS = 8
ROWS_PER_LEVEL = 4  # A number that repeats less than this is continuous.
FEW_LEVELS = 16


@dataclass(frozen=True, eq=False)
class Operand:
    number: Term | None  # What it is in arithmetic.
    keys: tuple[Term, ...]  # What it is in a lookup.
    values: np.ndarray
    codes: np.ndarray  # The keys' combination, numbered from 0.
    importance: float
    banded: bool = False  # Its key is a band of a continuous number, which only rates may use.

    @property
    def is_key(self) -> bool:
        return bool(self.keys) and not self.banded

    @property
    def levels(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def terms(self) -> set[Term]:
        """The columns that it is made of, with each part of a date as a column of its own."""
        return {
            term for own in (self.number, *self.keys) if own is not None for term in _terms(own)
        }

    def spread(self) -> float:
        return spread(self.values)


def _terms(term: Term) -> list[Term]:
    if not isinstance(term, Feature) or term.transformation in CALENDAR:
        return [term]
    return [each for part in term.inputs for each in _terms(part)]


def column_operands(space: SearchSpace) -> list[Operand]:
    by_column = space.runtime.map(
        partial(_operands, space), space.columns("number", "code", "category")
    )
    return [operand for operands in by_column for operand in operands]


def _operands(space: SearchSpace, column: int) -> list[Operand]:
    """A number that repeats is a key too; a continuous one lends its bands to rates."""
    values, importance = space.table.values[column], space.importances[column]
    codes = codes_of(values)
    levels = codes.max() + 1
    repeats = levels * ROWS_PER_LEVEL <= len(values)
    if levels == 1:
        return []
    if space.is_categorical(column):
        return [Operand(None, (column,), values, codes, importance)]
    if repeats and levels <= FEW_LEVELS:
        return [Operand(column, (column,), values, codes, importance)]
    keys = (Feature(Band, (column,), (("bands", BANDS),)),) if space.allows(Band) else ()
    bands = codes_of(Band.fit([values], space.target, bands=BANDS).apply(values))
    operands = [Operand(column, keys, values, bands, importance, banded=True)]
    # The typical row must have company: one very common value is not enough.
    if repeats and np.mean(np.bincount(codes)[codes] >= ROWS_PER_LEVEL) > 0.7:
        operands.append(Operand(None, (column,), values, codes, importance / 2))
    return operands


def feature_operand(space: SearchSpace, feature: Feature, as_keys: bool = False) -> Operand:
    """A feature as a number, or the cross of its keys."""
    best = max(space.importances.values(), default=1.0)  # For a column that the guide did not see.
    importance = max(space.importances.get(i, best / 2) for i in columns_of(feature))
    codes = np.zeros(len(space.table), np.int32)
    if as_keys:
        for key in feature.inputs:
            kernels.cross(codes.copy(), codes_of(space.builder.values(key)), codes)
            codes = codes_of(codes)
        banded = any(getattr(key, "transformation", None) is Band for key in feature.inputs)
        return Operand(None, feature.inputs, codes.astype(float), codes, importance, banded)
    values = space.builder.values(feature)
    return Operand(feature, (), values, codes, importance)


def codes_of(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1].astype(np.int32)
