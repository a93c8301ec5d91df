"""The compiled screen: build a candidate, bin it, and measure its gain on the residual.

`packed` is (goals, rows): each row's gradient in the upper half of an integer and its hessian in
the lower, so that one addition updates both. `units` is (goals, 2): the size of one integer step,
and the gain that one bin is expected to show on noise.
"""

from __future__ import annotations

import numpy as np

from lfe_plugins._utils.compiled import kernel
from lfe_plugins.table import LARGEST

PROBES = 128  # Rows whose values give a candidate's bin edges.
EDGE_RANKS = np.array([1, 4, 10, 19, 30, 43, 57, 70, 84, 97, 108, 117, 123, 126])
EDGES = 16  # Those, and one on each side of 0, where exact identities show.
BINS = EDGES + 2  # Bin 0 holds missing values.
RIDGE = 2.0
TIE = 3.0  # Of neighbouring bins, in bins' worth of rows. About 5 degrees of freedom are left.
LUCK = 8.0  # In units of one bin's gain on noise.
FAR = 4.0  # Errors count up to this many typical ones, so that a few rows make no discovery.
ANY_GOAL = -1

ADD, MULTIPLY, DIVIDE, COUNT, RATE, MEAN, OFFSET = range(7)


@kernel
def bin_values(values: np.ndarray, probes: np.ndarray, bins: np.ndarray) -> None:
    sample, ordered = np.empty(PROBES, np.float32), np.zeros(PROBES, np.float32)
    known = 0
    for row in probes:
        sample[known] = values[row]
        known += abs(values[row]) <= LARGEST
    ordered[:known] = -np.inf
    for i in range(known):
        rank, value = np.int32(0), sample[i]
        for j in range(known):
            rank = np.int32(rank + (sample[j] < value))
        ordered[rank] = value
    for i in range(1, known):  # Tied values left gaps.
        ordered[i] = max(ordered[i], ordered[i - 1])
    edges = np.zeros(EDGES, np.float32)
    for i, rank in enumerate(EDGE_RANKS):
        edges[i] = ordered[rank * known // PROBES]
    edges.sort()
    for i in range(EDGES - 1, 0, -1):  # A value that fills two edges gets a bin of its own.
        if edges[i] == edges[i - 1]:
            edges[i] = np.nextafter(edges[i], np.float32(np.inf))
    for row in range(len(values)):
        value, below = values[row], np.int32(1)
        for i in range(EDGES):
            below = np.int32(below + (value >= edges[i]))
        bins[row] = below if abs(value) <= np.float32(LARGEST) else np.int32(0)


@kernel
def bin_totals(bins: np.ndarray, packed: np.ndarray, unit: float, rising: bool) -> np.ndarray:
    """(2, BINS) sums of gradient and hessian. If `rising`, bins that break the order are pooled."""
    # Four histograms, so that neighbouring rows in one bin do not wait for each other.
    counts = np.zeros((4, BINS), np.int64)
    for block in range(len(bins) // 4):
        for lane in range(4):
            row = np.uint64(4 * block + lane)
            counts[lane, bins[row]] += packed[row]
    for rest in range(len(bins) // 4 * 4, len(bins)):
        counts[0, bins[rest]] += packed[rest]
    totals = np.empty((3, BINS))
    for i in range(BINS):
        both = counts[0, i] + counts[1, i] + counts[2, i] + counts[3, i]
        totals[0, i], totals[1, i], totals[2, i] = (
            (both >> 32) * unit,
            (both & 0xFFFFFFFF) * unit,
            i,
        )
    if rising:
        _pool_violators(totals)
    return totals


@kernel
def _pool_violators(totals: np.ndarray) -> None:
    """Move each run's sums to its first bin, and point the run's bins there (row 2)."""
    for i in range(2, BINS):
        head = i
        while head > 1:
            before = int(totals[2, head - 1])
            left, right = totals[:, before], totals[:, head]
            if left[1] and right[1] and left[0] * right[1] < right[0] * left[1]:
                break
            for part in range(2):
                left[part] += right[part]
                right[part] = 0
            totals[2, head : i + 1] = before
            head = before


@kernel
def goal_gain(
    bins: np.ndarray, packed: np.ndarray, units: np.ndarray, rising: bool, steps: np.ndarray
) -> float:
    """The loss that one Newton step in each bin removes, beyond what noise would; and the `steps`.

    Most real effects are smooth, and show sooner when neighbouring bins are tied together. Free
    steps must beat that by the extra gain that their freedom brings by luck.
    """
    totals = bin_totals(bins, packed, units[0], rising)
    gradients, hessians = totals[0], totals[1]
    level = gradients.sum() ** 2 / (hessians.sum() + RIDGE)
    fit = freedom = 0.0
    for i in range(BINS):
        steps[i] = gradients[i] / (hessians[i] + RIDGE)
        fit, freedom = fit + gradients[i] * steps[i], freedom + hessians[i] / (hessians[i] + RIDGE)
    gain = (fit - level) / 2 - units[1] * max(freedom - 1, 0)
    if rising:
        steps[:] = steps[totals[2].astype(np.intp)]
        return gain
    gain -= units[1] * LUCK * np.sqrt(max(freedom - 1, 0) / 15)
    smooth, freedom = _tied_steps(gradients, hessians, TIE * hessians.sum() / BINS)
    smooth_gain = ((gradients * smooth).sum() - level) / 2 - units[1] * max(freedom - 1, 0)
    if smooth_gain > gain:
        steps[:] = smooth
    return max(gain, smooth_gain)


@kernel
def _tied_steps(
    gradients: np.ndarray, hessians: np.ndarray, tie: float
) -> tuple[np.ndarray, float]:
    """Steps whose differences cost `tie`, and their degrees of freedom. Missing is not tied."""
    # What the bins before each one, and after it, add to its hessian and its gradient.
    borrowed = np.zeros((2, BINS))
    for bins in (range(1, BINS), range(BINS - 1, 0, -1)):
        hessian = gradient = 0.0
        for i in bins:
            borrowed[0, i] += hessian
            borrowed[1, i] += gradient
            if hessians[i]:
                kept = tie / (tie + hessian + hessians[i])
                hessian, gradient = kept * (hessian + hessians[i]), kept * (gradient + gradients[i])
    steps, freedom = borrowed[1], 0.0
    for i in range(BINS):
        certainty = hessians[i] + borrowed[0, i] + RIDGE
        steps[i], freedom = (gradients[i] + steps[i]) / certainty, freedom + hessians[i] / certainty
    return steps, freedom


@kernel
def gain_of(bins: np.ndarray, goal: int, packed: np.ndarray, units: np.ndarray) -> float:
    """A class's rate must rise with its own goal; anything else may help any goal, in any shape.

    Rates come from other folds, so in a falling stretch they would only be echoing their own.
    """
    steps = np.empty(BINS)
    if goal != ANY_GOAL:
        return goal_gain(bins, packed[goal], units[goal], True, steps)
    gain = 0.0
    for each in range(len(packed)):
        gain += goal_gain(bins, packed[each], units[each], False, steps)
    return gain


@kernel
def gains_of(
    bins: np.ndarray, goals: np.ndarray, packed: np.ndarray, units: np.ndarray
) -> np.ndarray:
    gains = np.empty(len(bins))
    for i in range(len(bins)):
        gains[i] = gain_of(bins[i], goals[i], packed, units)
    return gains


@kernel
def build_arithmetic(
    kind: int, a: np.ndarray, b: np.ndarray, factor: float, out: np.ndarray
) -> None:
    """In float64, and only then rounded, so that differences of large values stay exact."""
    if kind == ADD:
        for row in range(len(out)):
            out[row] = a[row] + factor * b[row]
    elif kind == MULTIPLY:
        for row in range(len(out)):
            out[row] = a[row] * b[row]
    else:
        for row in range(len(out)):
            out[row] = a[row] / b[row]


@kernel
def cross(a: np.ndarray, b: np.ndarray, cells: np.ndarray) -> int:
    """Number the combinations of two keys' codes; return a bound on those numbers."""
    width = b.max() + 1
    size = (np.int64(a.max()) + 1) * width
    if size <= 2 * len(a):
        for row in range(len(a)):
            cells[row] = a[row] * width + b[row]
        return size
    mask = (1 << int(np.log2(len(a)) + 2)) - 1
    slots = np.full(mask + 1, -1, np.int64)
    for row in range(len(a)):
        number = np.int64(a[row]) * width + b[row]
        slot = (number * 2_654_435_761 >> 12) & mask
        while slots[slot] != number and slots[slot] != -1:
            slot = (slot + 1) & mask
        slots[slot], cells[row] = number, slot
    return mask + 1


@kernel
def build_count(cells: np.ndarray, size: int, least: int, out: np.ndarray) -> None:
    """Here and below, a cell of under `least` rows is treated as a new one."""
    counts = np.zeros(size, np.int32)
    for cell in cells:
        counts[np.uint32(cell)] += 1
    for row in range(len(out)):
        count = counts[np.uint32(cells[row])]
        out[row] = count if count >= least else 1


@kernel
def build_rate(
    cells: np.ndarray,
    size: int,
    truth: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    smoothing: float,
    least: int,
    out: np.ndarray,
) -> None:
    """Each row's cell's rate among the rows of other blocks. Rows are in order of block."""
    sums, counts = np.zeros((size, 2)), np.zeros(size, np.int32)
    total = mass = 0.0
    for row in range(len(out)):
        cell = np.uint32(cells[row])
        sums[cell, 0] += truth[row] * weights[row]
        sums[cell, 1] += weights[row]
        counts[cell] += 1
        total, mass = total + truth[row] * weights[row], mass + weights[row]
    start, own = smoothing * total / mass, np.zeros((size, 2))
    for block in range(len(starts) - 1):
        rows = range(np.uint32(starts[block]), np.uint32(starts[block + 1]))
        for row in rows:
            cell = np.uint32(cells[row])
            own[cell, 0] += truth[row] * weights[row]
            own[cell, 1] += weights[row]
        for row in rows:
            cell = np.uint32(cells[row])
            others = sums[cell, 0] - own[cell, 0], sums[cell, 1] - own[cell, 1]
            listed = counts[cell] >= least
            out[row] = (others[0] * listed + start) / (others[1] * listed + smoothing)
        for row in rows:
            cell = np.uint32(cells[row])
            own[cell, 0] = own[cell, 1] = 0


@kernel
def build_group(
    kind: int, x: np.ndarray, cells: np.ndarray, smoothing: float, least: int, out: np.ndarray
) -> None:
    size = cells.max() + 1
    sums, counts = np.zeros(size), np.zeros(size)
    for row in range(len(out)):
        if x[row] == x[row]:
            sums[np.uint32(cells[row])] += x[row]
            counts[np.uint32(cells[row])] += 1
    overall = sums.sum() / max(counts.sum(), 1)
    means = np.where(counts >= least, (sums + smoothing * overall) / (counts + smoothing), overall)
    for row in range(len(out)):
        mean = means[np.uint32(cells[row])]
        out[row] = mean if kind == MEAN else x[row] - mean


@kernel
def screen(
    plans: np.ndarray,
    factors: np.ndarray,
    values: np.ndarray,
    codes: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    probes: np.ndarray,
    packed: np.ndarray,
    units: np.ndarray,
    least: int,
    kept: np.ndarray,
) -> np.ndarray:
    """The gain of each plan: (kind, first operand, second operand, goal).

    `factors` holds an addition's multiplier or a lookup's smoothing. Plan i's bins are left in
    row i of `kept`, or all go through its one row.
    """
    gains = np.empty(len(plans))
    built, cells = np.empty(values.shape[1], np.float32), np.empty(values.shape[1], np.int32)
    for i in range(len(plans)):
        kind, a, b, goal = plans[i]
        if kind <= DIVIDE:
            build_arithmetic(kind, values[a], values[b], factors[i], built)
        elif kind == COUNT:
            build_count(cells, cross(codes[a], codes[b], cells), least, built)
        elif kind == RATE:
            size = cross(codes[a], codes[b], cells)
            build_rate(cells, size, truth[goal], weights, starts, factors[i], least, built)
        else:
            build_group(kind, values[a], codes[b], factors[i], least, built)
        bins = kept[i % len(kept)]
        bin_values(built, probes, bins)
        gains[i] = gain_of(bins, goal, packed, units)
    return gains


@kernel
def pack(
    scores: np.ndarray,
    truth: np.ndarray,
    weights: np.ndarray,
    is_logistic: bool,
    gradients: np.ndarray,
    packed: np.ndarray,
    units: np.ndarray,
) -> None:
    """Fill one goal's gradients, `packed` and `units` from its logits, or its plain predictions."""
    unit = weights.sum() / 2**30
    squares = curvature = 0.0
    for row in range(len(scores)):
        if is_logistic:
            chance = 1 / (1 + np.exp(-scores[row]))
            # The floor stops a confident mistake from passing for a discovery.
            error, bend = truth[row] - chance, max(chance * (1 - chance), 1e-3)
        else:
            error, bend = min(max(truth[row] - scores[row], -FAR), FAR), 1.0
        gradient = gradients[row] = weights[row] * error
        hessian = weights[row] * bend
        packed[row] = (np.int64(gradient / unit) << 32) + np.int64(hessian / unit)
        squares, curvature = squares + gradient**2, curvature + hessian
    units[0], units[1] = unit, squares / curvature / 2
