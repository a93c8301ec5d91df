"""Every split inside a fit: which rows are searched, and which may vouch for which."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.search import settings
from lfe_plugins.search.splits import structure
from lfe_plugins.search.splits.given import TimeOrder, given_splits, numbered_groups
from lfe_plugins.search.splits.pairs import Pair, pairs_of, progress
from lfe_plugins.search.splits.sample import sample_rows
from lfe_plugins.table import Table
from lfe_plugins.target import Target

BLOCKS = 12
LEAST_ROWS = 50
LEAST_TESTED = 10


@dataclass(frozen=True)
class Splits:
    """All but `positions` is about the sampled rows."""

    positions: np.ndarray
    target: Target  # Its weights make up for the sampling.
    units: np.ndarray  # Rows with one number are not independent evidence.
    blocks: np.ndarray  # Rows with one number must not learn from each other's labels.
    rotations: list[Pair]  # Features are found on each train part, and judged on its test part.
    guide_folds: list[Pair]  # They give the screen a residual for the rows that it searches.
    runs: list[Pair]  # If the order of the rows means something, splits that respect it.
    how: str  # In words that follow "Rows were held out".
    noticed: tuple[str, ...] = ()

    def are_enough(self) -> bool:
        tested = sum(len(test) for _, test in self.rotations)
        if len(self.target) < LEAST_ROWS or tested < LEAST_TESTED or not self.guide_folds:
            return False
        return all(np.ptp(self.target.labels[train]) > 0 for train, _ in self.rotations)


def make_splits(
    table: Table, target: Target, cv: Any, groups: Any, max_rows: int, seed: int
) -> Splits:
    """Every row must have weight."""
    numbers, noticed = numbered_groups(groups, len(target)), []
    pairs = None if cv is None else given_splits(cv, target, groups, numbers)
    positions, sample = sample_rows(table, target, max_rows, seed)
    rows = table.take(positions)
    if (
        cv is None
        and groups is None
        and (clock := structure.clock(table, rows, sample)) is not None
    ):
        cv = TimeOrder(table.values[clock])
        pairs = given_splits(cv, target, groups, numbers)
        noticed.append(structure.BY_DATE.format(repr(table.columns[clock].name)))
    if isinstance(cv, TimeOrder):
        order = np.argsort(cv.times[positions], kind="stable")
        positions, sample = positions[order], sample.take(order)
    units, together = None if numbers is None else numbers[positions], "each group"
    # Neither no cv nor a number of folds says which rows may vouch for which.
    if units is None and (cv is None or isinstance(cv, Integral)):
        kept, sample, units, together, noticed = structure.distinct_rows(rows, sample, seed)
        rows, positions = rows.take(kept), positions[kept]
        if pairs is not None and together:
            pairs = [(positions[a], positions[b]) for a, b in given_splits(cv, sample, None, units)]
    else:
        together *= cv is None
    together = f", with {together} kept together" * bool(together)
    if pairs is None:
        splits = _at_random(rows, positions, sample, units, seed, "at random" + together)
    else:
        how = "in time order" if isinstance(cv, TimeOrder) else "as cv says" + together
        units = units if together or numbers is not None else None
        splits = _as_given(pairs, positions, sample, units, len(target), how)
    return replace(splits, noticed=(*noticed, *splits.noticed))


def _as_given(
    pairs: list[Pair], positions: np.ndarray, target: Target, units: Any, size: int, how: str
) -> Splits:
    def among_sampled(rows: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.bincount(rows, minlength=size)[positions])

    rotations = [(among_sampled(train), among_sampled(test)) for train, test in pairs]
    # Nothing can be learnt from one class, as in the periods before the first fraud.
    rotations = [p for p in rotations if all(map(len, p)) and np.ptp(target.labels[p[0]]) > 0]
    places = progress(target.strata(), np.arange(len(target)) if units is None else units)
    searched, tested = np.zeros((2, len(target)), bool)
    for train, test in rotations:
        searched[train] = tested[test] = True
    blocks, guide_folds = (places * BLOCKS).astype(int), rotations
    if tested[searched].sum() < 0.9 * searched.sum():  # As when only later rows are tested.
        guide_folds = pairs_of(np.where(searched, blocks % settings.ROTATIONS, -1))
    else:
        for i, (_, test) in enumerate(rotations):
            blocks[test] = blocks[test] * 3 // BLOCKS + 3 * i
    if units is None:  # The rows may well be in order, and then neighbours are alike.
        units = np.arange(len(target)) * settings.EVIDENCE_RUNS // len(target)
    return Splits(positions, target, units, blocks, rotations, guide_folds, [], how)


def _at_random(
    table: Table, positions: np.ndarray, target: Target, units: Any, seed: int, how: str
) -> Splits:
    hashes = structure.row_hashes(table)
    # Shuffled by content, so that neither the file's order nor a few more rows move the folds.
    repeat = pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.uint64)
    shuffled = np.argsort(pd.util.hash_array(hashes + repeat + np.uint64(seed)), kind="stable")
    places = progress(target.strata()[shuffled], units[shuffled])[np.argsort(shuffled)]
    rotations = pairs_of((places * settings.ROTATIONS).astype(int))
    runs, noticed = [], []
    if structure.is_ordered(table, target):
        first = np.full(units.max() + 1, len(units))
        np.minimum.at(first, units, np.arange(len(units)))
        run = first[units] * settings.RUNS // len(units)
        runs = pairs_of(run % settings.ROTATIONS)
        noticed.append(structure.ORDERED)
    blocks = (places * BLOCKS).astype(int)
    return Splits(positions, target, units, blocks, rotations, rotations, runs, how, tuple(noticed))
