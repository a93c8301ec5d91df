"""What the recommender knows of columns and pairs, without building any candidate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins.sketch.quantile import quantile_sketch

QSA_BINS = 8
RANK_BINS = 8
QSA_INPUTS = 2 * QSA_BINS  # A column's description starts with these.


@dataclass(frozen=True)
class PairSketch:
    columns: np.ndarray  # (columns, descriptions)
    pairs: np.ndarray  # (statistics, columns, columns)

    def inputs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """One row for each pair: both columns' descriptions, then the pair's statistics."""
        parts = [self.columns[first], self.columns[second], self.pairs[:, first, second].T]
        return np.hstack(parts).astype(np.float32)


def sketch_pairs(
    values: np.ndarray, facts: np.ndarray, hits: np.ndarray, gradients: np.ndarray
) -> PairSketch:
    """`values` is (columns, rows) and `facts` (columns, any). The rest are (tasks, rows).

    Signed statistics are those of the first task; sizes are summed over all tasks.
    """
    missing = np.isnan(values)
    ordered = np.sort(values[:, :: 1 + values.shape[1] // 512], axis=1)
    known = np.maximum((~np.isnan(ordered)).sum(axis=1), 1)
    marks = (np.linspace(0.01, 0.99, 17) * known[:, None]).astype(int)
    knots = np.nan_to_num(np.take_along_axis(ordered, marks, axis=1))
    filled = np.clip(np.where(missing, knots[:, 8:9], values), knots[:, :1], knots[:, -1:])
    means, scales = filled.mean(axis=1), filled.std(axis=1) + 1e-30
    scores = ((filled - means[:, None]) / scales[:, None]).astype(np.float32)
    marks = ((knots - means[:, None]) / scales[:, None]).astype(np.float32)
    steps = np.zeros(values.shape, np.uint8)
    for mark in marks[:, 1:-1].T:
        steps += scores > mark[:, None]
    ranks = _standardised(steps.astype(np.float32))
    bends = _standardised(ranks * ranks)
    residuals = _standardised(gradients.astype(np.float32))
    labels = _standardised(hits[:1].astype(np.float32))[0]
    root = np.sqrt(values.shape[1])

    sums = np.array([np.bincount(step // 2, residuals[0], RANK_BINS) for step in steps])
    leaning = ranks @ labels / root
    columns = np.column_stack(
        [
            np.sqrt(quantile_sketch(filled.T, hits[0], bins=QSA_BINS).reshape(len(values), -1)),
            np.arcsinh(sums * np.sqrt(RANK_BINS) / root),
            np.arcsinh([leaning, bends @ labels / root, means / scales]).T,
            np.arcsinh((scores * scores * scores).mean(axis=1)),
            missing.mean(axis=1),
            (values == 0).mean(axis=1),
            knots[:, 0] >= 0,
            facts,
        ]
    )

    pearson, spearman = scores @ scores.T / root**2, ranks @ ranks.T / root**2
    alone = scores @ residuals.T / root
    given = np.sqrt(partial_associations(alone, pearson))
    shapes, size = np.vstack([ranks, bends]), len(values)
    moments = np.array([(shapes * residual) @ shapes.T / root for residual in residuals])
    strength = np.sqrt((moments * moments).mean(axis=0))
    sides = np.outer(np.sign(leaning), np.sign(leaning))
    statistics = [
        *(np.arctanh(np.clip(c, -0.9999, 0.9999)) for c in (pearson, spearman)),
        sides * spearman,
        sides,
        *np.arcsinh([given, given.T, moments[0, :size, :size], sides * moments[0, :size, :size]]),
        *np.arcsinh(strength.reshape(2, size, 2, size).transpose(0, 2, 1, 3).reshape(4, size, size)),
        np.arcsinh(np.log(scales[:, None] / scales)),
        np.arcsinh(np.abs(np.log(scales[:, None] / scales))),
        np.arcsinh(np.abs(means[:, None] - means) / (scales[:, None] + scales)).clip(max=10),
    ]
    return PairSketch(columns, np.array(statistics, np.float32))


def partial_associations(
    alone: np.ndarray, correlations: np.ndarray, others: np.ndarray | None = None
) -> np.ndarray:
    """The squared association of column i with the residual, once column j is accounted for.

    `alone` is (columns, tasks): each i's association by itself. `others` is the same for the j.
    """
    others = alone if others is None else others
    left = sum((a[:, None] - correlations * b) ** 2 for a, b in zip(alone.T, others.T))
    return left / np.maximum(1 - correlations * correlations, 1e-5)


def _standardised(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / (np.sqrt((centred * centred).mean(axis=1, keepdims=True)) + np.float32(1e-9))
