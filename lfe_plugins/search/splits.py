"""Every split inside a fit, built from `cv`, `groups` and the weights."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from lfe_plugins.errors import InputError
from lfe_plugins.target import Target
from lfe_plugins.target.gate import per_row

HELD_OUT = 0.25
BLOCKS = 12
FOLDS = 3
TWO_FOLDS_FROM = 12_000  # Rows: half of these still make a good guide.
MAX_FOLDS = 4
LEAST_ROWS = 40
RUN = 12  # Neighbouring rows are often alike, so this many count as one piece of evidence.
LEAST_WEIGHT = 1e-12  # Of the mean. Models work in float32, where a fold of less could weigh 0.

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Rows:
    """Some of the table's rows, with weights that make up for any sampling."""

    positions: np.ndarray
    target: Target


@dataclass(frozen=True)
class Splits:
    search: Rows
    held_out: Rows
    clusters: np.ndarray  # Held-out rows with one number are not independent.
    blocks: np.ndarray  # Search rows with one number must not learn from each other's labels.
    folds: list[Pair]  # The guide's (train, test) positions among the search rows.

    def are_enough(self) -> bool:
        if len(self.search.target) < LEAST_ROWS or len(self.held_out.target) < LEAST_ROWS // 4:
            return False
        return bool(self.folds) and np.ptp(self.search.target.labels) > 0


def weighed_rows(target: Target, cv: Any, groups: Any) -> tuple[np.ndarray, Target, Any, Any]:
    """The rows that have weight, with their target, `cv` and `groups`, as if they were all."""
    rows = np.flatnonzero(target.weights)
    weighed = target
    if len(rows) < len(target):
        if cv is not None and not isinstance(cv, (int, np.integer)):
            has_weight = target.weights > 0
            renumbered = np.cumsum(has_weight) - 1
            pairs = _pairs(cv, target, *_units(groups, len(target)))
            cv = [tuple(renumbered[part[has_weight[part]]] for part in pair) for pair in pairs]
            cv = [pair for pair in cv if all(map(len, pair))]
            if not cv:
                raise InputError("Every split in cv has a part whose sample_weight is all zero.")
        if groups is not None:
            groups = per_row(groups, len(target), "groups")[rows]
        weights = target.weights[rows]
        weighed = replace(target.take(rows), weights=weights / weights.mean())
    return rows, replace(weighed, weights=np.maximum(weighed.weights, LEAST_WEIGHT)), cv, groups


def make_splits(
    target: Target, cv: Any, groups: Any, max_rows: int, seed: int, hold_out: bool = True
) -> Splits:
    """Without `cv`, contiguous blocks of each class, so time order cannot reward memorising."""
    groups, units = _units(groups, len(target))
    pairs = [] if cv is None else _pairs(cv, target, groups, units)
    if not hold_out:
        searched, held = np.ones(len(target), bool), np.zeros(len(target), bool)
    elif pairs:
        searched, held = _last_pairs(pairs, len(target))
    else:
        held = _progress(target.labels, units) >= 1 - HELD_OUT
        searched = ~held
    search = _sample(target, searched, int(max_rows * (1 - HELD_OUT)), seed)
    held_out = _sample(target, held, int(max_rows * HELD_OUT), seed)
    blocks, folds = _inner_pairs(pairs, search.positions, len(target))
    if len(folds) < 2:
        progress = _progress(search.target.labels, units[search.positions])
        blocks, count = (progress * BLOCKS).astype(int), FOLDS - (len(progress) >= TWO_FOLDS_FROM)
        tests = [blocks * count // BLOCKS == fold for fold in range(count)]
        folds = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests]
    folds = [(train, test) for train, test in folds if len(train) and len(test)]
    clusters = units[held_out.positions] // (RUN if groups is None else 1)
    return Splits(search, held_out, clusters, blocks, folds)


def _units(groups: Any, size: int) -> tuple[Any, np.ndarray]:
    """The groups, checked, and a number for each row that only its group shares."""
    if groups is None:
        return None, np.arange(size)
    groups = per_row(groups, size, "groups")
    return groups, pd.factorize(groups, use_na_sentinel=False)[0]


def _progress(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """How far, from 0 to 1, each row's unit lies through the units of its rarest class."""
    units = pd.factorize(units)[0]
    sizes = np.bincount(units)
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    strata = np.full(len(sizes), len(rarity))
    np.minimum.at(strata, units, rarity[labels])
    order = np.argsort(strata, kind="stable")
    totals = np.bincount(strata, sizes)
    passed = np.cumsum(sizes[order]) - (np.cumsum(totals) - totals)[strata[order]]
    progress = np.empty(len(sizes))
    progress[order] = (passed - sizes[order] / 2) / totals[strata[order]]
    return progress[units]


def _pairs(cv: Any, target: Target, groups: Any, units: np.ndarray) -> list[Pair]:
    rows = np.arange(len(target))
    if groups is not None and isinstance(cv, (int, np.integer)) and cv > 1:
        fold = (_progress(target.labels, units) * cv).astype(int)
        return [(rows[fold != each], rows[fold == each]) for each in np.unique(fold)]
    try:
        splitter = check_cv(cv, target.labels, classifier=True)
        splits = splitter.split(rows[:, None], target.labels, groups)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # No fold needs it.
            pairs = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"cv cannot split these {len(rows):,} rows: {error}") from error
    if not pairs:
        raise InputError("cv gave no splits. If it is a generator, make a list of it first.")
    for train, test in pairs:
        if _mask(units[train], len(rows))[units[test]].any():
            what = "rows" if groups is None else "groups (use a splitter such as GroupKFold)"
            raise InputError(f"cv puts the same {what} in both the train and the test part.")
    return pairs


def _mask(rows: np.ndarray, size: int) -> np.ndarray:
    mask = np.zeros(size, bool)
    mask[rows] = True
    return mask


def _merged(pairs: list[Pair], size: int) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows that all these splits train on, and that any of them tests."""
    train, test = np.ones(size, bool), np.zeros(size, bool)
    for pair in pairs:
        train &= _mask(pair[0], size)
        test[pair[1]] = True
    return train, test


def _last_pairs(pairs: list[Pair], size: int) -> tuple[np.ndarray, np.ndarray]:
    """The last split, joined by those before it if its test part is too small to judge by."""
    sizes = np.cumsum([len(test) for _, test in reversed(pairs)])
    count = min(1 + int((sizes < 0.15 * size).sum()), max(len(pairs) // 3, 1))
    return _merged(pairs[-count:], size)


def _inner_pairs(pairs: list[Pair], rows: np.ndarray, size: int) -> tuple[np.ndarray, list[Pair]]:
    """The user's splits, kept to the search rows and merged down to a few."""
    searched = _mask(rows, size)
    pairs = [pair for pair in pairs if searched[pair[0]].any() and searched[pair[1]].any()]
    pairs = _first_round(pairs, size)
    blocks, folds = np.zeros(size, int), []
    for i, (_, test) in enumerate(pairs):
        blocks[test] = 1 + i * min(BLOCKS, len(pairs)) // len(pairs)
    for some in np.array_split(np.arange(len(pairs)), min(len(pairs), MAX_FOLDS) or 1):
        train, test = _merged([pairs[i] for i in some], size)
        folds.append((np.flatnonzero(train[rows]), np.flatnonzero(test[rows])))
    return blocks[rows], folds


def _first_round(pairs: list[Pair], size: int) -> list[Pair]:
    """Those before any row is tested again: repeated splits, merged, leave nothing to train on."""
    tested = np.zeros(size, bool)
    for count, (_, test) in enumerate(pairs):
        if tested[test].any():
            return pairs[: max(count, MAX_FOLDS)]
        tested[test] = True
    return pairs


def _sample(target: Target, mask: np.ndarray, size: int, seed: int) -> Rows:
    rows = np.flatnonzero(mask & (target.weights > 0))
    kept, sampled = target.take(rows).sample(size, seed)
    return Rows(rows[kept], sampled)
