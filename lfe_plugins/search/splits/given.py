"""Splits that the user asks for, by `cv`, `groups` and `time`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.search import settings
from lfe_plugins.search.splits.pairs import Pair, pairs_of, progress
from lfe_plugins.target import Target
from lfe_plugins.target.gate import per_row

LEAST_WEIGHT = 1e-12  # Of the mean. Models work in float32, where a fold of less could weigh 0.
LEAST_SHARE = 0.15  # Of the rows. Smaller test parts are joined.


@dataclass(frozen=True, eq=False)
class TimeOrder:
    """A `cv` that tests each of the last few periods on all that came before it."""

    times: np.ndarray

    def pairs(self, groups: np.ndarray | None) -> list[Pair]:
        times = self.times
        edges = np.unique(np.sort(times)[(np.array(settings.PERIODS) * len(times)).astype(int)])
        # If one time fills most of the rows, the test starts with the next.
        edges = edges[edges > times.min()]
        edges = edges if len(edges) else np.unique(times)[1:2]
        if not len(edges):
            raise InputError("The time has too few different values to test on later rows.")
        splits = []
        for start, stop in zip(edges, [*edges[1:], np.inf]):
            train, test = times < start, (times >= start) & (times < stop)
            if groups is not None:
                # Of the groups that span the edge, every other one stays on each side.
                spanning = np.intersect1d(groups[train], groups[test])
                train &= ~np.isin(groups, spanning[1::2])
                test &= ~np.isin(groups, spanning[::2])
            if train.any() and test.any():
                splits.append((np.flatnonzero(train), np.flatnonzero(test)))
        if not splits:
            raise InputError("There are too few groups to test on the later rows of other groups.")
        return splits


def weighed_rows(target: Target, cv: Any, groups: Any) -> tuple[np.ndarray, Target, Any, Any]:
    """The rows that have weight, with their target, `cv` and `groups`, as if they were all."""
    rows = np.flatnonzero(target.weights)
    weighed = target
    if len(rows) < len(target):
        if isinstance(cv, TimeOrder):
            cv = TimeOrder(cv.times[rows])
        elif cv is not None and not isinstance(cv, Integral):
            has_weight = target.weights > 0
            renumbered = np.cumsum(has_weight) - 1
            pairs = _pairs(cv, target, groups, numbered_groups(groups, len(target)))
            cv = [tuple(renumbered[part[has_weight[part]]] for part in pair) for pair in pairs]
            cv = [pair for pair in cv if all(map(len, pair))]
            if not cv:
                raise InputError("Every split in cv has a part whose sample_weight is all zero.")
        if groups is not None:
            groups = per_row(groups, len(target), "groups")[rows]
        weighed = target.reweighed(rows, target.weights[rows])
    return rows, replace(weighed, weights=np.maximum(weighed.weights, LEAST_WEIGHT)), cv, groups


def numbered_groups(groups: Any, size: int) -> np.ndarray | None:
    if groups is None:
        return None
    return pd.factorize(per_row(groups, size, "groups"), use_na_sentinel=False)[0]


def given_splits(cv: Any, target: Target, groups: Any, numbers: np.ndarray | None) -> list[Pair]:
    """The last few, last first, with small test parts joined. No row is tested twice."""
    pairs = _pairs(cv, target, groups, numbers)
    return [pair for _, pair in zip(range(settings.GIVEN_ROTATIONS), _joined(pairs, len(target)))]


def _pairs(cv: Any, target: Target, groups: Any, numbers: np.ndarray | None) -> list[Pair]:
    from sklearn.model_selection import check_cv

    if isinstance(cv, TimeOrder):
        return cv.pairs(numbers)
    if numbers is not None and isinstance(cv, Integral) and int(cv) > 1:
        return pairs_of((progress(target.strata(), numbers) * int(cv)).astype(int))
    rows = np.arange(len(target))
    groups = None if groups is None else per_row(groups, len(rows), "groups")
    try:
        splitter = check_cv(cv, target.strata(), classifier=bool(target.classes))
        splits = splitter.split(rows[:, None], target.strata(), groups)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")  # No fold needs it.
            pairs = [(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"cv cannot split these {len(rows):,} rows: {error}") from error
    if not pairs:
        raise InputError("cv gave no splits. If it is a generator, make a list of it first.")
    units = rows if numbers is None else numbers
    for train, test in pairs:
        if _mask(units[train], len(rows))[units[test]].any():
            what = "rows" if groups is None else "groups (use a splitter such as GroupKFold)"
            raise InputError(f"cv puts the same {what} in both the train and the test part.")
    return pairs


def _joined(pairs: list[Pair], size: int) -> Iterator[Pair]:
    """A joined split trains on the rows that all of its parts train on."""
    train, test, tested = np.ones(size, bool), np.zeros(size, bool), np.zeros(size, bool)
    parts, most = 0, max(len(pairs) // 3, 1)
    for left, pair in reversed(list(enumerate(pairs))):
        train, test, parts = train & _mask(pair[0], size), test | _mask(pair[1], size), parts + 1
        if test.sum() >= LEAST_SHARE * size or parts == most or not left:
            if (test & ~tested).sum() > test.sum() / 2:
                yield np.flatnonzero(train), np.flatnonzero(test & ~tested)
                tested |= test
            train, test, parts = np.ones(size, bool), np.zeros(size, bool), 0


def _mask(rows: np.ndarray, size: int) -> np.ndarray:
    mask = np.zeros(size, bool)
    mask[rows] = True
    return mask
