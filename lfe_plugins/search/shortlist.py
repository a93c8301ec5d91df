"""Narrowing a wide table to the columns worth searching."""

from __future__ import annotations

import numpy as np

from lfe_plugins.recommender.pair_sketch import partial_associations
from lfe_plugins.search import settings
from lfe_plugins.search.candidates.operands import codes_of
from lfe_plugins.search.screen import kernels
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.table import Table
from lfe_plugins.target import Target

PARTNERS = 24  # Places kept for columns that matter only beside another.
CELLS = 10_000_000  # Of the sample in which partners are sought.
BLOCK = 512


def shortlist(table: Table, target: Target, limit: int = settings.MAX_COLUMNS) -> list[int]:
    """The columns that tell most alone, and those that tell most as a correlated pair."""
    usable = table.readable()
    if len(usable) <= limit:
        return usable
    residual = Residual.of_prior(target)
    gains = [residual.gains(column_bins(table, i, residual)[None])[0] for i in usable]
    ranked = [usable[i] for i in np.argsort(np.negative(gains), kind="stable")]
    numbers = table.positions("number")
    partners = [numbers[i] for i in _partners(table, numbers, residual)] if numbers else []
    places = limit * PARTNERS // settings.MAX_COLUMNS
    return sorted(list(dict.fromkeys(partners[:places] + ranked))[:limit])


def column_bins(table: Table, column: int, residual: Residual) -> np.ndarray:
    if not table.columns[column].is_categorical:
        return residual.bins(table.values[column])
    codes = codes_of(table.values[column])
    ranks = np.argsort(np.argsort(-np.bincount(codes)))
    return np.minimum(ranks, kernels.BINS - 1).astype(np.uint8)[codes]


def _partners(table: Table, numbers: list[int], residual: Residual) -> list[int]:
    """Positions in `numbers`, pair by pair, by how much more a column tells given its partner."""
    rows = slice(None, None, 1 + len(table) * len(numbers) // (CELLS + 1))
    scores = np.array([_unit(table.values[i][rows]) for i in numbers])
    alone = scores @ np.array([_unit(gradients[rows]) for gradients in residual.gradients]).T
    best, partner = np.empty(len(numbers)), np.empty(len(numbers), int)
    for start in range(0, len(numbers), BLOCK):
        block = slice(start, start + BLOCK)
        extra = partial_associations(alone[block], scores[block] @ scores[start:].T, alone[start:])
        extra -= (alone[block] ** 2).sum(axis=1, keepdims=True)
        best[block], partner[block] = extra.max(axis=1), start + extra.argmax(axis=1)
    return list(dict.fromkeys(j for i in np.argsort(-best)[:PARTNERS] for j in (i, partner[i])))


def _unit(values: np.ndarray) -> np.ndarray:
    """Centred and of length 1, with 0 for a missing value."""
    known = ~np.isnan(values)
    centred = np.where(known, values - values.sum(where=known) / max(known.sum(), 1), 0)
    return (centred / (np.sqrt(centred @ centred) or 1)).astype(np.float32)
