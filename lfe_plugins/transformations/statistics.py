"""Summaries of a column that are fit to be stored: none of them is one row's value."""

from __future__ import annotations

from typing import Any

import numpy as np

LEAST_ROWS = 5  # By default nothing stored describes fewer training rows.
SAMPLE_ROWS = 50_000
TINY = 1e-200
MEAN_PRECISION = 0.003  # Of the values' spread.
# An edge that ends in these digits is crossed by the fewest values, whatever they are rounded to.
OFF_ROUND = 4 / 9


def present(values: np.ndarray) -> np.ndarray:
    """The values that are not missing, or a single 0 if all are, so that statistics exist."""
    known = values[~np.isnan(values)]
    return known if len(known) else np.zeros(1)


def quantiles(values: np.ndarray, shares: Any) -> np.ndarray:
    """Observed values at these shares of the order. To store them, use `landmarks`."""
    return _at_shares(_ordered(values), shares)


def landmarks(values: np.ndarray, shares: Any) -> np.ndarray:
    """`quantiles`, each `blurred`."""
    ordered = _ordered(values)
    return _blurred(_at_shares(ordered, shares), ordered)


def blurred(points: Any, values: np.ndarray) -> np.ndarray:
    """Each point if LEAST_ROWS of the values equal it, or else rounded until so many lie near it.

    Points beyond the last few values at either end are drawn in, as those values are rows too.
    """
    return _blurred(np.asarray(points, float), _ordered(values))


def cut_points(values: np.ndarray, bins: int, fineness: int, least_unit: float = 0) -> np.ndarray:
    """Edges for bins of about equal size, which rounding moves few values across.

    An edge is placed to within 1 / `fineness` of a bin, in steps of `least_unit` or more.
    """
    marks = np.unique(landmarks(values, np.linspace(0, 1, bins + 1)))
    gaps = np.diff(marks)
    widths = np.minimum(gaps, np.append(gaps[:1], gaps[:-1]))
    units = np.maximum(10 ** np.floor(np.log10(widths / fineness) + 1e-9), least_unit)
    edges = (np.floor(marks[:-1] / units - OFF_ROUND) + 1 + OFF_ROUND) * units
    if len(edges) > 1 and np.mean(values <= edges[0]) < 0.5 / bins:
        edges = edges[1:]  # Only a value that is common deserves a bin for being the least.
    return np.unique(edges)


def flushed(values: np.ndarray) -> np.ndarray:
    """With 0 for values so small that dividing by the gap between two of them could overflow."""
    return np.where((np.abs(values) < TINY) & (values != 0), 0.0, values)


def spread(values: np.ndarray) -> float:
    """A standard deviation that outliers do not dominate; never 0."""
    known = present(values)
    return float(np.clip(known, *quantiles(known, [0.01, 0.99])).std() or known.std() or 1.0)


def rounded_like(means: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Exact means of some values would add up to the value of a row that none of them lists."""
    unit = 10 ** np.floor(np.log10(max(spread(values) * MEAN_PRECISION, TINY)))
    return rounded(np.rint(means / unit) * unit, 15)


def rounded(values: Any, digits: int) -> np.ndarray:
    """To this many significant digits, which keeps formulas and recipe files short."""
    values = np.asarray(values, float)
    size = np.floor(np.log10(np.maximum(np.abs(values), TINY)))
    up, down = 10.0 ** np.maximum(digits - 1 - size, 0), 10.0 ** np.maximum(size + 1 - digits, 0)
    return np.rint(values * up / down) * down / up


def _ordered(values: np.ndarray) -> np.ndarray:
    """In order; of a regular sample, if there are many."""
    return np.sort(present(values[:: 1 + len(values) // SAMPLE_ROWS]))


def _at_shares(ordered: np.ndarray, shares: Any) -> np.ndarray:
    return ordered[np.rint(np.asarray(shares) * (len(ordered) - 1)).astype(int)]


def _blurred(points: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    count, span = len(ordered), LEAST_ROWS - 1
    if count < LEAST_ROWS:
        return np.zeros_like(points)
    ordered = flushed(ordered)
    inner = min(span, (count - 1) // 2)
    points = np.clip(flushed(points), ordered[inner], ordered[-1 - inner])
    first, last = (np.searchsorted(ordered, points, side) for side in ("left", "right"))
    start = np.clip((first + last - 1 - span) // 2, 0, count - LEAST_ROWS)
    width = np.maximum(ordered[start + span] - ordered[start], TINY)
    power = 10 ** np.floor(np.log10(width))
    unit = power * np.array([1, 2, 5, 10])[np.searchsorted([1, 2, 5], width / power)]
    is_common = last - first >= LEAST_ROWS
    return np.where(is_common, points, rounded(np.rint(points / unit) * unit, 15))


def are_moderate(*constants: np.ndarray | float) -> bool:
    """Whether sums of their products, even with a value that float32 holds, stay in its range."""
    return all(bool((np.abs(some) < 1e10).all()) for some in constants)
