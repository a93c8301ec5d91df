"""Dealing rows out into folds."""

from __future__ import annotations

import numpy as np
import pandas as pd

Pair = tuple[np.ndarray, np.ndarray]  # The positions of the rows to train on, and to test on.


def pairs_of(folds: np.ndarray) -> list[Pair]:
    """Each fold against the others. Rows of fold -1 take no part."""
    pairs = (
        (np.flatnonzero((folds != fold) & (folds >= 0)), np.flatnonzero(folds == fold))
        for fold in np.unique(folds[folds >= 0])
    )
    return [pair for pair in pairs if len(pair[0])]


def progress(strata: np.ndarray, units: np.ndarray) -> np.ndarray:
    """How far, from 0 to 1, each row's unit lies through the units of its rarest stratum."""
    units = pd.factorize(units)[0]
    sizes = np.bincount(units)
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(len(sizes), len(rarity))
    np.minimum.at(rarest, units, rarity[strata])
    order = np.argsort(rarest, kind="stable")
    totals = np.bincount(rarest, sizes)
    passed = np.cumsum(sizes[order]) - (np.cumsum(totals) - totals)[rarest[order]]
    places = np.empty(len(sizes))
    places[order] = (passed - sizes[order] / 2) / totals[rarest[order]]
    return places[units]
