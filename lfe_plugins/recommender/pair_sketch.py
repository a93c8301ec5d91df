"""What the recommender knows of columns and pairs, without building any candidate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins.recommender.quantile_sketch import quantile_sketch

QSA_BINS = 8
QSA_INPUTS = 2 * QSA_BINS  # A column's description starts with these.
RANK_STEPS = 16
KNOT_ROWS = 512
COMPARED_ROWS = 256


@dataclass(frozen=True)
class PairSketch:
    columns: np.ndarray  # (columns, descriptions)
    pairs: np.ndarray  # (statistics, columns, columns)

    def inputs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """One row for each pair: both columns' descriptions, then the pair's statistics."""
        parts = [self.columns[first], self.columns[second], self.pairs[:, first, second].T]
        return np.hstack(parts).astype(np.float32)


@dataclass(frozen=True)
class _Columns:
    """Views of the columns, each (columns, rows), with outliers clipped and gaps filled."""

    lows: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    scores: np.ndarray  # Standardised values.
    steps: np.ndarray  # Ranks, in RANK_STEPS steps.
    ranks: np.ndarray  # Those, standardised.

    @classmethod
    def of(cls, values: np.ndarray) -> _Columns:
        ordered = np.sort(values[:, :: 1 + values.shape[1] // KNOT_ROWS], axis=1)
        known = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
        places = (np.linspace(0.01, 0.99, RANK_STEPS + 1) * known).astype(int)
        knots = np.nan_to_num(np.take_along_axis(ordered, places, axis=1))
        filled = np.where(np.isnan(values), knots[:, RANK_STEPS // 2, None], values)
        filled = np.clip(filled, knots[:, :1], knots[:, -1:])
        means, scales = filled.mean(axis=1), filled.std(axis=1) + 1e-30
        scores, marks = (((v.T - means) / scales).T.astype(np.float32) for v in (filled, knots))
        steps = np.zeros(values.shape, np.uint8)
        for mark in marks.T[1:-1]:
            steps += scores > mark[:, None]
        return cls(knots[:, 0], means, scales, scores, steps, _standardised(steps))


def sketch_pairs(
    values: np.ndarray, facts: np.ndarray, hits: np.ndarray, gradients: np.ndarray
) -> PairSketch:
    """`values` is (columns, rows) and `facts` (columns, any). The rest are (tasks, rows).

    Signed statistics are those of the first task; sizes are taken over all tasks.
    """
    columns, residuals = _Columns.of(values), _standardised(gradients)
    root = np.sqrt(values.shape[1])
    bends = _standardised(columns.ranks**2)
    by_rank = [np.bincount(step // 2, residuals[0], RANK_STEPS // 2) for step in columns.steps]
    leaning, bending = (v @ _standardised(hits[:1])[0] / root for v in (columns.ranks, bends))
    descriptions = [
        np.sqrt(quantile_sketch(columns.scores.T, hits[0], bins=QSA_BINS)).reshape(len(values), -1),
        np.arcsinh(np.array(by_rank) * np.sqrt(RANK_STEPS // 2) / root),
        np.arcsinh([leaning, bending, np.abs(leaning), columns.means / columns.scales]).T,
        np.arcsinh((columns.scores**2 * columns.scores).mean(axis=1)),
        np.isnan(values).mean(axis=1),
        (values == 0).mean(axis=1),
        columns.lows >= 0,
        facts,
    ]
    sides = np.outer(np.sign(leaning), np.sign(leaning))
    statistics = [
        *_likeness(values, columns, sides),
        *np.arcsinh(_interplay(columns, bends, residuals, sides)),
    ]
    return PairSketch(np.column_stack(descriptions), np.array(statistics, np.float32))


def _likeness(values: np.ndarray, columns: _Columns, sides: np.ndarray) -> list[np.ndarray]:
    """How two columns relate, whatever the label."""
    pearson, spearman = (_correlations(v) for v in (columns.scores, columns.ranks))
    few = values[:, :: 1 + values.shape[1] // COMPARED_ROWS]
    means, scales = columns.means, columns.scales
    stretch = np.log(scales[:, None] / scales)
    return [
        *np.arctanh(np.clip([pearson, spearman, np.abs(spearman)], -0.9999, 0.9999)),
        sides * spearman,
        sides,
        np.sqrt((np.where(few == 0, np.nan, few)[:, None] == few).mean(axis=2)),
        (few[:, None] > few).mean(axis=2),
        *np.arcsinh([stretch, np.abs(stretch)]),
        np.arcsinh(np.abs(means[:, None] - means) / (scales[:, None] + scales)).clip(max=10),
    ]


def _interplay(
    columns: _Columns, bends: np.ndarray, residuals: np.ndarray, sides: np.ndarray
) -> list[np.ndarray]:
    """How two columns together go with the residual, in standard errors."""
    scores, size, root = columns.scores, len(bends), np.sqrt(bends.shape[1])
    given = np.sqrt(partial_associations(scores @ residuals.T / root, _correlations(scores)))
    shapes = np.vstack([columns.ranks, bends])
    moments = np.array([(shapes * residual) @ shapes.T / root for residual in residuals])
    moments = (
        moments.reshape(-1, 2, size, 2, size).transpose(0, 1, 3, 2, 4).reshape(-1, 4, size, size)
    )
    products = (scores * residuals[0]) @ scores.T / root
    squares = products.diagonal()[:, None] + products.diagonal()
    # Along the pair's two principal axes, which is where sums and differences look.
    axes = [
        np.abs(squares + 2 * sign * products) / (2 + 2 * sign * _correlations(scores)).clip(1e-4)
        for sign in (1, -1)
    ]
    strengths = np.sqrt((moments**2).mean(axis=0))
    return [given, given.T, *moments[0], sides * moments[0, 0], *strengths, products, *axes]


def partial_associations(
    alone: np.ndarray, correlations: np.ndarray, others: np.ndarray | None = None
) -> np.ndarray:
    """The squared association of column i with the residual, once column j is accounted for.

    `alone` is (columns, tasks): each i's association by itself. `others` is the same for the j.
    """
    others = alone if others is None else others
    left = sum((a[:, None] - correlations * b) ** 2 for a, b in zip(alone.T, others.T))
    return left / np.maximum(1 - correlations * correlations, 1e-5)


def _correlations(standardised: np.ndarray) -> np.ndarray:
    return standardised @ standardised.T / standardised.shape[1]


def _standardised(rows: np.ndarray) -> np.ndarray:
    centred = (rows - rows.mean(axis=1, keepdims=True)).astype(np.float32)
    return centred / (np.sqrt((centred * centred).mean(axis=1, keepdims=True)) + np.float32(1e-9))
