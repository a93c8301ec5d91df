"""Compiled forests and boosters for one or two columns.

Labelling fits millions of these. Every kernel takes `values` (columns, rows), `order` (the rows
sorted by each column), labels `y` of 0 and 1, and `held_out` (folds, rows). For each fold it
fits on the other rows and adds to the held-out rows' `votes`, which end above 0 for class 1.
"""

from __future__ import annotations

import numpy as np

from lfe_plugins._utils.compiled import kernel

# LightGBM's defaults, but for a third of its rounds at three times its learning rate.
ROUNDS, LEARNING_RATE = 33, 0.3
LEAF_ROWS, BIN_ROWS, LEAF_HESSIAN = 20, 3, 1e-3
_NEGLIGIBLE_ROWS = 12  # A bootstrap misses this many given rows once in 160,000 times.


@kernel
def endless_forest(
    values: np.ndarray, order: np.ndarray, y: np.ndarray, held_out: np.ndarray, votes: np.ndarray
) -> None:
    """The vote of infinitely many full-depth trees on one column, without growing any.

    Such a tree predicts the nearest value in its bootstrap, which misses k rows with chance e^-k.
    """
    x = values[0]
    levels, counts, leanings = np.empty(len(x)), np.empty(len(x), np.intp), np.empty(len(x))
    missed = np.exp(-np.arange(_NEGLIGIBLE_ROWS + 1.0))
    for is_test in held_out:
        size = 0
        for row in order[0]:
            if not is_test[row]:
                if size == 0 or x[row] != levels[size - 1]:
                    levels[size], counts[size], leanings[size] = x[row], 0, 0.0
                    size += 1
                counts[size - 1] += 1
                leanings[size - 1] += y[row] - 0.5
        for row in np.flatnonzero(is_test):
            right = np.searchsorted(levels[:size], x[row])
            left, passed = right - 1, 0
            while passed < _NEGLIGIBLE_ROWS and (left >= 0 or right < size):
                if right == size or (left >= 0 and x[row] <= (levels[left] + levels[right]) / 2):
                    level, left = left, left - 1
                else:
                    level, right = right, right + 1
                reached = min(passed + counts[level], _NEGLIGIBLE_ROWS)
                votes[row] += (missed[passed] - missed[reached]) * leanings[level] / counts[level]
                passed = reached


@kernel
def forest(
    values: np.ndarray,
    order: np.ndarray,
    y: np.ndarray,
    held_out: np.ndarray,
    votes: np.ndarray,
    bootstraps: np.ndarray,
    coins: np.ndarray,
) -> None:
    """Full-depth Gini trees on two columns, each split trying the one that a coin picks."""
    members, spare = np.empty_like(order), np.empty_like(order[0])
    stack = np.empty((len(y) + 1, 4), np.intp)
    for tree in range(len(bootstraps)):
        weights = bootstraps[tree]
        hits = weights * y
        for is_test in held_out:
            size = 0
            for column in range(2):
                size = 0
                for row in order[column]:
                    members[column, size] = row
                    size += (weights[row] > 0) & ~is_test[row]
            tests = np.flatnonzero(is_test)
            _grow_forest_tree(
                values, members, size, hits, weights, coins[tree], tests, votes, stack, spare
            )


@kernel
def _grow_forest_tree(
    values: np.ndarray,
    members: np.ndarray,
    size: int,
    hits: np.ndarray,
    weights: np.ndarray,
    coins: np.ndarray,
    tests: np.ndarray,
    votes: np.ndarray,
    stack: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Grow only the branches that a test row goes down."""
    depth, splits = _push(stack, 0, 0, size, 0, len(tests)), 0
    while depth:
        depth -= 1
        start, end, first, last = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
        if first == last or start == end:
            continue
        hit, weight = _totals(members, start, end, hits, weights)
        column, cut = coins[splits], -1
        if 0 < hit < weight:
            for _ in range(2):  # The other column is tried only if this one is constant.
                column = 1 - column
                cut = _best_cut(values, members, column, start, end, hits, weights, hit, weight)[0]
                if cut >= 0:
                    break
        if cut < 0:
            for i in range(first, last):
                votes[tests[i]] += hit / weight - 0.5
            continue
        middle = _split(values, members, column, start, cut, end, tests, first, last, spare)
        depth = _push(stack, _push(stack, depth, start, cut, first, middle), cut, end, middle, last)
        splits += 1


@kernel
def booster(
    values: np.ndarray, order: np.ndarray, y: np.ndarray, held_out: np.ndarray, votes: np.ndarray
) -> None:
    """Gradient-boosted trees with LightGBM's bins, leaf sizes and Newton steps."""
    spare, stack = np.empty_like(order[0]), np.empty((len(y) + 1, 4), np.intp)
    for is_test in held_out:
        bins = _bin(values, order, is_test)
        cells, counts, hits = _merge_equal_rows(bins, order, y, is_test)
        share = min(max(hits.sum() / counts.sum(), 1e-9), 1 - 1e-9)
        odds = np.full(len(y), share / (1 - share))
        gradients, hessians = np.empty(len(y)), np.empty(len(y))
        tests = np.flatnonzero(is_test)
        for _ in range(ROUNDS):
            for cell in cells[0]:
                chance = odds[cell] / (1 + odds[cell])
                gradients[cell] = hits[cell] - counts[cell] * chance
                hessians[cell] = counts[cell] * chance * (1 - chance)
            members = cells.copy()
            _grow_booster_tree(
                bins, members, gradients, hessians, counts, tests, odds, stack, spare
            )
        votes[tests] += odds[tests] - 1


@kernel
def _grow_booster_tree(
    bins: np.ndarray,
    members: np.ndarray,
    gradients: np.ndarray,
    hessians: np.ndarray,
    counts: np.ndarray,
    tests: np.ndarray,
    odds: np.ndarray,
    stack: np.ndarray,
    spare: np.ndarray,
) -> None:
    """There is no cap on leaves: LightGBM's 31 is out of reach below 640 rows."""
    depth = _push(stack, 0, 0, members.shape[1], 0, len(tests))
    while depth:
        depth -= 1
        start, end, first, last = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
        pull, mass = _totals(members, start, end, gradients, hessians)
        rows = _totals(members, start, end, counts, counts)[0]
        # LightGBM estimates a side's rows from its share of the hessian.
        least = max(mass * (LEAF_ROWS - 0.5) / rows, LEAF_HESSIAN)
        column, cut, best = 0, -1, pull * pull / max(mass, LEAF_HESSIAN) + 1e-12
        for tried in range(len(bins) if mass >= 2 * least else 0):
            at, score = _best_cut(
                bins, members, tried, start, end, gradients, hessians, pull, mass, least
            )
            if score > best:
                column, cut, best = tried, at, score
        if cut < 0:
            step = np.exp(min(max(LEARNING_RATE * pull / max(mass, LEAF_HESSIAN), -10.0), 10.0))
            for i in range(start, end):
                odds[members[0, i]] *= step
            for i in range(first, last):
                odds[tests[i]] *= step
            continue
        middle = _split(bins, members, column, start, cut, end, tests, first, last, spare)
        depth = _push(stack, _push(stack, depth, start, cut, first, middle), cut, end, middle, last)


@kernel
def _bin(values: np.ndarray, order: np.ndarray, is_test: np.ndarray) -> np.ndarray:
    """Number each row's bin. A bin closes after BIN_ROWS training rows, and at zero."""
    bins = np.empty(values.shape)
    for column in range(len(values)):
        x, edges, size = values[column], np.empty(len(is_test) + 1), 0
        previous, filled = 0.0, 0
        for row in order[column]:
            if is_test[row]:
                continue
            crosses_zero = filled > 0 and np.sign(x[row]) != np.sign(previous)
            if crosses_zero or (filled >= BIN_ROWS and x[row] != previous):
                zero = 0.0 if x[row] > 0 else -1e-35
                edges[size] = zero if crosses_zero else (previous + x[row]) / 2
                size, filled = size + 1, 0
            previous, filled = x[row], filled + 1
        edges[size], at = np.inf, 0
        for row in order[column]:
            while x[row] > edges[at]:
                at += 1
            bins[column, row] = at
    return bins


@kernel
def _merge_equal_rows(
    bins: np.ndarray, order: np.ndarray, y: np.ndarray, is_test: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Let one training row stand for a run of equal ones.

    Return those rows in each column's order, how many each stands for, and how many are class 1.
    """
    counts, hits, leader = np.zeros(len(y)), np.zeros(len(y)), -1
    for row in order[0]:
        if not is_test[row]:
            if leader < 0 or bins[0, row] != bins[0, leader] or bins[-1, row] != bins[-1, leader]:
                leader = row
            counts[leader] += 1
            hits[leader] += y[row]
    cells = np.empty((len(bins), np.count_nonzero(counts)), order.dtype)
    for column in range(len(bins)):
        cells[column] = order[column][counts[order[column]] > 0]
    return cells, counts, hits


@kernel
def _push(stack: np.ndarray, depth: int, start: int, end: int, first: int, last: int) -> int:
    """A node is a span of the training rows and a span of the test rows."""
    stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = start, end, first, last
    return depth + 1


@kernel
def _totals(
    members: np.ndarray, start: int, end: int, pulls: np.ndarray, masses: np.ndarray
) -> tuple[float, float]:
    pull = mass = 0.0
    for i in range(start, end):
        pull += pulls[members[0, i]]
        mass += masses[members[0, i]]
    return pull, mass


@kernel
def _best_cut(
    values: np.ndarray,
    members: np.ndarray,
    column: int,
    start: int,
    end: int,
    pulls: np.ndarray,
    masses: np.ndarray,
    pull: float,
    mass: float,
    least_mass: float = 0.5,
) -> tuple[int, float]:
    """Maximise the two sides' sum of pull² / mass, which is both Gini's and Newton's criterion."""
    cut, best, left_pull, left_mass = -1, -1.0, 0.0, 0.0
    for i in range(start, end - 1):
        row = members[column, i]
        left_pull += pulls[row]
        left_mass += masses[row]
        right_pull, right_mass = pull - left_pull, mass - left_mass
        if right_mass < least_mass:
            break
        numerator = left_pull * left_pull * right_mass + right_pull * right_pull * left_mass
        if (
            (numerator > best * left_mass * right_mass)
            & (left_mass >= least_mass)
            & (values[column, row] != values[column, members[column, i + 1]])
        ):
            cut, best = i + 1, numerator / (left_mass * right_mass)
    return cut, best


@kernel
def _split(
    values: np.ndarray,
    members: np.ndarray,
    column: int,
    start: int,
    cut: int,
    end: int,
    tests: np.ndarray,
    first: int,
    last: int,
    spare: np.ndarray,
) -> int:
    """Divide a node's rows; return where its test rows divide."""
    x = values[column]
    threshold = (x[members[column, cut - 1]] + x[members[column, cut]]) / 2
    if len(members) == 2:
        _partition(members[1 - column], start, end, x, threshold, spare)
    return _partition(tests, first, last, x, threshold, spare)


@kernel
def _partition(
    rows: np.ndarray, start: int, end: int, x: np.ndarray, threshold: float, spare: np.ndarray
) -> int:
    """Stable, and free of branches, which a processor could not predict."""
    left, right = start, 0
    for i in range(start, end):
        row = rows[i]
        goes_left = x[row] <= threshold
        rows[left], spare[right] = row, row
        left, right = left + goes_left, right + (not goes_left)
    for i in range(right):
        rows[left + i] = spare[i]
    return left
