"""Statistics of many overlapping sets of values, from summaries that are only ever merged.

Nothing is subtracted, as it is with running totals, so a value touches no set but its own.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from lfe_plugins.history.engine.loops import Loop, helper

STATISTICS = ("count", "sum", "mean", "min", "max", "variance", "std", "skew")
COUNT, SUM, MEAN, MIN, MAX, VARIANCE, STD, SKEW = range(len(STATISTICS))

# The count; the sum and its rounding error; the extremes; the mean, and the sums of squared and
# of cubed distances from it.
Summary = tuple[float, float, float, float, float, float, float, float]
NOTHING = (0.0, 0.0, 0.0, math.inf, -math.inf, 0.0, 0.0, 0.0)
WIDTH = len(NOTHING)


def numbered(statistics: Sequence[str]) -> np.ndarray:
    return np.array([STATISTICS.index(name) for name in statistics], np.int64)


@helper
def _merged(left: Summary, right: Summary, spread: bool) -> Summary:
    """Without `spread`, the last three entries are not kept up."""
    if left[0] == 0:
        return right
    if right[0] == 0:
        return left
    count, total = left[0] + right[0], left[1] + right[1]
    part = total - left[1]  # Knuth's two-sum gives the exact error of that addition.
    error = left[2] + right[2] + ((left[1] - (total - part)) + (right[1] - part))
    low, high = min(left[3], right[3]), max(left[4], right[4])
    if not spread:
        return count, total, error, low, high, 0.0, 0.0, 0.0
    gap = right[5] - left[5]  # Pébay's update of the central moments.
    step = gap * (1 / count)
    between = gap * step * left[0] * right[0]
    lean = between * (left[0] - right[0]) + 3 * (left[0] * right[6] - right[0] * left[6])
    mean, squares = left[5] + step * right[0], left[6] + right[6] + between
    return count, total, error, low, high, mean, squares, left[7] + right[7] + step * lean


@helper
def _with(summary: Summary, value: float, spread: bool) -> Summary:
    if math.isnan(value):
        return summary
    return _merged(summary, (1.0, value, 0.0, value, value, value, 0.0, 0.0), spread)


@helper
def _statistic(summary: Summary, which: int) -> float:
    count, total, error, low, high, _, squares, cubes = summary
    if which == COUNT:
        return count
    if math.isfinite(total):
        total += error
    if which == SUM:
        return total
    if count == 0:
        return math.nan
    if which == MEAN:  # Rounding must not take it past the values.
        return min(max(total / count, low), high) if math.isfinite(total) else total
    if which in (MIN, MAX):
        return low if which == MIN else high
    if count < 2 + (which == SKEW) or not math.isfinite(high - low):
        return math.nan
    if which != SKEW:
        return squares / (count - 1) if which == VARIANCE else math.sqrt(squares / (count - 1))
    if squares == 0:
        return 0.0
    return count * math.sqrt(count - 1) / (count - 2) * (cubes / squares / math.sqrt(squares))


@helper
def _stored(table: np.ndarray, at: int) -> Summary:
    return (
        table[at, 0], table[at, 1], table[at, 2], table[at, 3],
        table[at, 4], table[at, 5], table[at, 6], table[at, 7],
    )  # fmt: skip


@helper
def _store(table: np.ndarray, at: int, summary: Summary) -> None:
    table[at, 0], table[at, 1], table[at, 2], table[at, 3] = summary[:4]
    table[at, 4], table[at, 5], table[at, 6], table[at, 7] = summary[4:]


@helper
def _roundest(low: int, high: int) -> int:
    """The number from `low` to `high` that ends in the most zero bits."""
    if low == 0:
        return 0
    differing = (low - 1) ^ high
    for shift in (1, 2, 4, 8, 16):
        differing |= differing >> shift
    return high & ~(differing >> 1)


@Loop
def summarise_ranges(
    values: np.ndarray,
    offset: int,
    origins: np.ndarray,
    starts: np.ndarray,
    first: np.ndarray,
    end: np.ndarray,
    rows: np.ndarray,
    wanted: np.ndarray,
    out: np.ndarray,
    leftwards: np.ndarray,
) -> None:
    """Each range is summed outwards from a pivot, which neighbouring ranges mostly share.

    The pivot follows from the range's place among its key's events, which begin at `origins`. So
    neither later events nor other queries change the order of the additions. `values` begin at
    event `offset`. `leftwards` is scratch space, with a row more than the longest range.
    """
    spread = wanted.max() >= VARIANCE
    _store(leftwards, 0, NOTHING)
    for key in range(len(origins)):
        origin, pivot, reach, stop, right = int(origins[key]), -1, 0, 0, NOTHING
        for query in range(starts[key], starts[key + 1]):
            low, high = int(first[query]), int(end[query])
            middle = origin + _roundest(low - origin, high - origin)
            if middle != pivot or high < stop:
                pivot, reach, stop, right = middle, 0, middle, NOTHING
            left = _stored(leftwards, min(reach, pivot - low))
            while reach < pivot - low:
                reach += 1
                left = _with(left, values[pivot - reach - offset], spread)
                _store(leftwards, reach, left)
            while stop < high:
                right = _with(right, values[stop - offset], spread)
                stop += 1
            whole = _merged(left, right, spread)
            for index in range(len(wanted)):
                out[index, rows[query]] = _statistic(whole, wanted[index])


@Loop
def summarise_spells(
    values: np.ndarray,
    first: np.ndarray,
    end: np.ndarray,
    wanted: np.ndarray,
    out: np.ndarray,
    tree: np.ndarray,
) -> None:
    """Each run of equal spells goes into the few nodes of a binary tree that cover its queries.

    Then every node is handed down to its leaves. `tree` is zeros, with two rows for each query.
    """
    spread, size, run = wanted.max() >= VARIANCE, len(tree) // 2, NOTHING
    for at in range(len(values)):
        run = _with(run, values[at], spread)
        if at + 1 < len(values) and first[at + 1] == first[at] and end[at + 1] == end[at]:
            continue
        low, high = int(first[at]) + size, int(end[at]) + size
        while low < high and run[0] > 0:
            if low & 1:
                _store(tree, low, _merged(_stored(tree, low), run, spread))
            if high & 1:
                _store(tree, high - 1, _merged(_stored(tree, high - 1), run, spread))
            low, high = (low + 1) >> 1, high >> 1
        run = NOTHING
    for node in range(1, 2 * size):
        whole = _merged(_stored(tree, node >> 1), _stored(tree, node), spread)
        if node < size:
            _store(tree, node, whole)
        else:
            for index in range(len(wanted)):
                out[index, node - size] = _statistic(whole, wanted[index])
