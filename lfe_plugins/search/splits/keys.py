"""Columns of many levels that repeat, and how much of the label goes with them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.transformations.keyed import has_fractions

GLANCE = 2_000
MAX_KEYS = 30


@dataclass(frozen=True)
class Key:
    column: int
    codes: np.ndarray  # Each missing cell has one of its own.
    company: float  # How many other rows share the typical row's level.
    likeness: float  # The correlation between the labels of two rows of one level.
    error: float  # Its standard error by chance.


def keys_of(table: Table, target: Target, least_levels: int) -> Iterator[Key]:
    """Categories and whole numbers with so many levels."""
    stride = 1 + len(table) // GLANCE
    many = [
        i
        for i in table.positions("category", "code", "number")
        if table.columns[i].is_categorical or not has_fractions(table.values[i][::stride])
        if len(pd.unique(table.values[i][::stride])) >= min(least_levels, GLANCE // 2) / 2
    ]
    many.sort(key=lambda i: not table.columns[i].is_categorical)
    for i in many[:MAX_KEYS]:
        codes = pd.factorize(table.values[i])[0]
        missing = codes < 0
        if codes.max() + 1 >= least_levels:
            codes[missing] = codes.max() + 1 + np.arange(missing.sum())
            sizes = np.bincount(codes)
            if np.median(sizes[codes]) > 1:
                yield Key(i, codes, float(np.median(sizes[codes])) - 1, *likeness(codes, target))


def likeness(units: np.ndarray, target: Target) -> tuple[float, float]:
    """How a row's label correlates with the mean of the others in its unit, and its error."""
    sizes = np.bincount(units)
    others = sizes[units] - 1
    shared, spread = 0.0, 1e-100
    for goal in target.goals():
        truth = target.truth(goal)[others > 0].astype(float)
        centred = truth - truth.mean() if len(truth) else truth
        mates = np.bincount(units[others > 0], centred)[units[others > 0]] - centred
        shared, spread = shared + centred @ (mates / others[others > 0]), spread + centred @ centred
    pairs = (1 / others[others > 0]).sum()
    return shared / spread, float(np.sqrt(2 * pairs) / max((others > 0).sum(), 1))
