"""The Quantile Sketch Array: a fixed-size picture of how a column's values fall in each class."""

from __future__ import annotations

import numpy as np

PAPER_BINS = 200
_CELLS_PER_BLOCK = 1 << 20
# Whole numbers often sit exactly on a bin's edge, where rounding error must not pick the side.
_EDGE_TOLERANCE = 1e-9


def quantile_sketch(
    values: np.ndarray,
    y: np.ndarray,
    *,
    n_classes: int = 2,
    bins: int = PAPER_BINS,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Sketch each column of `values` (rows, columns); return float32 (columns, classes, bins).

    `y` holds class codes from 0, or booleans. Each column's range, over all classes together,
    is cut into bins of equal width, which is what scaling to [-10, 10] and binning that comes to.
    A class's bins hold the shares of its finite values: they sum to 1, or to 0 if it has none.
    """
    rows, columns = values.shape
    sketch = np.zeros((columns, n_classes, bins), np.float32)
    step = max(1, _CELLS_PER_BLOCK // max(rows, 1))
    for start in range(0, columns, step):
        block = np.asarray(values[:, start : start + step].T, np.float64, order="C")
        counts = _count(block, np.asarray(y, np.intp), n_classes, bins, weights)
        totals = counts.sum(axis=2, keepdims=True)
        sketch[start : start + step] = counts / np.where(totals > 0, totals, 1)
    return sketch


def _count(
    block: np.ndarray, y: np.ndarray, n_classes: int, bins: int, weights: np.ndarray | None
) -> np.ndarray:
    """Count the rows in each (column, class, bin) of a (columns, rows) block."""
    present = np.isfinite(block)
    if weights is not None:
        present &= weights > 0
        weights = np.broadcast_to(weights, block.shape)[present]
    cells = (np.arange(len(block))[:, None] * n_classes + y) * bins + _bin(block, present, bins)
    counts = np.bincount(cells[present], weights, minlength=len(block) * n_classes * bins)
    return counts.reshape(len(block), n_classes, bins)


def _bin(block: np.ndarray, present: np.ndarray, bins: int) -> np.ndarray:
    halves = block / 2  # The span of the halves cannot overflow.
    low = halves.min(axis=1, keepdims=True, where=present, initial=np.finfo(float).max / 2)
    above = np.where(present, halves, low) - low
    span = above.max(axis=1, keepdims=True, initial=0.0)
    position = above / np.where(span > 0, span, 1) * bins + _EDGE_TOLERANCE
    return np.minimum(position.astype(np.intp), bins - 1)
