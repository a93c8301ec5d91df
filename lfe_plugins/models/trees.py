"""A compiled random forest on binned columns, several times as quick as scikit-learn's.

It predicts as it grows, so it keeps no trees, and grows only the branches that test rows go down.
"""

from __future__ import annotations

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from lfe_plugins._utils.compiled import kernel

BINS = 256


@kernel
def grow_tree(
    bins: np.ndarray,
    goals: np.ndarray,
    amounts: np.ndarray,
    masses: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    tries: int,
    seed: int,
    votes: np.ndarray,
    importances: np.ndarray,
) -> None:
    """Add one tree's leaf means to `votes`, (rows, goals), for the `test` rows.

    `bins` is (columns, rows). A row of weight `masses` adds `amounts` to one of the `goals`: its
    weight to its class, or its weight times its number. Squared error is then Gini's impurity too.
    `train` and `test` are reordered.
    """
    width = votes.shape[1]
    stack, columns = np.empty((len(train) + 1, 4), np.int64), np.arange(len(bins))
    totals, left = np.empty(width + 1), np.empty(width + 1)
    histogram, filled = np.zeros((BINS, width + 1)), np.zeros(BINS // 64, np.uint64)
    stack[0], depth, state = (0, len(train), 0, len(test)), 1, np.uint64(seed)
    while depth:
        depth -= 1
        start, end, first, last = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
        totals[:], squares = 0, 0.0
        for i in range(start, end):
            row = train[i]
            totals[goals[row]] += amounts[row]
            totals[width] += masses[row]
            squares += amounts[row] ** 2 / masses[row]
        unsplit = 0.0
        for goal in range(width):
            unsplit += totals[goal] ** 2 / totals[width]
        best, column, cut, tried = 0.0, -1, 0, 0
        for drawn in range(len(bins) if squares - unsplit > 1e-9 * totals[width] else 0):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = drawn + np.int64((state >> np.uint64(32)) * np.uint64(len(bins) - drawn) >> 32)
            columns[drawn], columns[other] = columns[other], columns[drawn]
            own = bins[columns[drawn]]
            for i in range(start, end):
                row = train[i]
                at = own[row]
                histogram[at, goals[row]] += amounts[row]
                histogram[at, width] += masses[row]
                filled[at >> 6] |= np.uint64(1) << np.uint64(at & 63)
            score, edge = _best_cut(histogram, filled, totals, left)
            tried += edge >= 0  # A constant column is not a try.
            if edge >= 0 and (score > best or column < 0):
                best, column, cut = score, columns[drawn], edge
            if tried == tries:
                break
        if column < 0:
            for i in range(first, last):
                for goal in range(width):
                    votes[test[i], goal] += totals[goal] / totals[width]
            continue
        importances[column] += best - unsplit
        middle = _partition(train, start, end, bins[column], cut)
        between = _partition(test, first, last, bins[column], cut)
        for node in ((start, middle, first, between), (middle, end, between, last)):
            if node[2] < node[3]:
                for part in range(4):
                    stack[depth, part] = node[part]
                depth += 1


@kernel
def _best_cut(
    histogram: np.ndarray, filled: np.ndarray, totals: np.ndarray, left: np.ndarray
) -> tuple[float, int]:
    """Visit only the filled bins, and empty them for the next column."""
    width, best, cut, previous = len(totals) - 1, -1.0, -1, -1
    for goal in range(width + 1):
        left[goal] = 0
    for word in range(len(filled)):
        bits, filled[word] = filled[word], 0
        while bits:
            at = 64 * word + np.int64(trailing_zeros(bits))  # type: ignore[call-arg]
            bits &= bits - np.uint64(1)
            mass, rest = left[width], max(totals[width] - left[width], 1e-30)
            score = 0.0
            for goal in range(width):
                score += left[goal] ** 2 * rest + (totals[goal] - left[goal]) ** 2 * mass
            if previous >= 0 and score > best * mass * rest:
                best, cut = score / (mass * rest), (previous + at) // 2
            for goal in range(width + 1):
                left[goal] += histogram[at, goal]
                histogram[at, goal] = 0
            previous = at
    return best, cut


@kernel
def _partition(rows: np.ndarray, start: int, end: int, bins: np.ndarray, cut: int) -> int:
    for i in range(start, end):
        row = rows[i]
        rows[i], rows[start] = rows[start], row
        start += bins[row] <= cut
    return start
