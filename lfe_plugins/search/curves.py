"""For linear models: one piecewise-linear curve for each pick, all fitted together."""

from __future__ import annotations

from typing import Callable

import numpy as np
from scipy.linalg import block_diag

from lfe_plugins.build import Builder
from lfe_plugins.search.candidates.operands import codes_of
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.target import Target
from lfe_plugins.transformations import Curve
from lfe_plugins.transformations.feature import Feature, Term
from lfe_plugins.transformations.statistics import blurred, flushed, landmarks, quantiles, rounded

MAX_KNOTS = 10
ROWS_PER_KNOT = 30  # Of the rarer side, which keeps a curve too small to memorise a row.
RIDGE = 0.2
SMOOTHING = 10.0
MAX_BACKGROUND = 60
LINE_VARIANCE = 3.0  # Of the slope of a curve's straight part, in logits over the middle knots.
BEYOND = 2  # A curve's end lines go on for this many times their length.


def fit_curves(
    wanted: list[tuple[Term, int]],
    columns: dict[int, bool],
    values: Callable[[Term], np.ndarray],
    target: Target,
) -> list[Feature]:
    """A curve for each (pick, class), given the others and the columns that the model has.

    `columns` tells whether each is categorical.
    """
    curves: dict[tuple[Term, int], Feature] = {}
    for label in dict.fromkeys(label for _, label in wanted):
        terms = [term for term, own in wanted if own == label]
        truth = target.truth(label)
        others = [_background(values(i), columns[i], truth) for i in list(columns)[:MAX_BACKGROUND]]
        knots, design, penalty = _model(list(map(values, terms)), others, target.side(label))
        heights = rounded(target.fit_scores(design, label, penalty), 4)
        for term, at, own in zip(
            terms, knots, np.split(heights, np.cumsum([len(at) + 1 for at in knots]))
        ):
            settings = {
                "knots": tuple(rounded(_continued(at), 15).tolist()),
                "heights": tuple(rounded(_continued(own[:-1]), 4).tolist()),
                "missing": float(own[-1]),
                "label": label,
            }
            curves[term, label] = Feature(Curve, (term,), tuple(settings.items()))
    return [curves[pick] for pick in wanted]


def refit_residual(
    residual: Residual, terms: list[Term], builder: Builder, guided: np.ndarray
) -> None:
    """Refit a number's scores: these terms' curves, beside the guide and the table's numbers.

    What bins leave of strong effects would otherwise drown the weaker ones.
    """
    values, target = builder.values, builder.target
    numbers = builder.table.positions("number")[:MAX_BACKGROUND]
    others = [_standard(each) for each in (*map(values, numbers), guided)]
    _, design, penalty = _model(list(map(values, terms)), others, target.side(0))
    residual.restart(design @ target.fit_scores(design, 0, penalty))


def _model(
    curved: list[np.ndarray], straight: list[np.ndarray], side: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Each curve's knots, and the design and the penalty of the joint fit."""
    count = int(np.clip(min(side.sum(), (~side).sum()) // ROWS_PER_KNOT, 3, MAX_KNOTS))
    knots = [_knots(values, side, count) for values in curved]
    design = np.vstack([*map(_basis, curved, knots), *straight]).astype(np.float32).T
    return knots, design, block_diag(*map(_roughness, knots), np.eye(len(straight)))


def _knots(values: np.ndarray, truth: np.ndarray, count: int) -> np.ndarray:
    """Quantiles of both sides alike, so that a rare class's range gets its share of knots."""
    values, grid = flushed(values), np.linspace(0, 1, 101)
    both = np.concatenate([quantiles(values[side], grid) for side in (truth, ~truth) if side.any()])
    shares = (1 - np.cos(np.linspace(0.2, np.pi - 0.2, count))) / 4 + np.linspace(0, 0.5, count)
    knots = np.unique(blurred(quantiles(both, shares), values))
    return knots if len(knots) > 1 else np.unique(landmarks(values, [0, 1]))


def _basis(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(knots + 1, rows): each knot's share in each row, then whether the row is missing."""
    missing = np.isnan(values)
    places = np.where(missing, -2, np.interp(values, knots, np.arange(len(knots)))).astype("f4")
    hats = np.maximum(1 - np.abs(places - np.arange(len(knots), dtype="f4")[:, None]), 0)
    return np.vstack([hats, missing])


def _roughness(knots: np.ndarray) -> np.ndarray:
    """Bends from knot to knot are penalised, but not those of a line that is straight in value.

    Knots are quantiles, so without that exception every curve would flatten its tails.
    """
    count = len(knots)
    bends = np.diff(np.eye(count, count + 1), 2, axis=0)
    penalty = SMOOTHING * bends.T @ bends + RIDGE * np.eye(count + 1)
    if count < 3:
        return penalty
    low, middle, high = np.quantile(knots, [0.25, 0.5, 0.75])
    line = np.append((knots - middle).clip(-30 * (high - low), 30 * (high - low)) / (high - low), 0)
    return np.linalg.inv(np.linalg.inv(penalty) + LINE_VARIANCE * np.outer(line, line))


def _continued(points: np.ndarray) -> np.ndarray:
    """With one more at each end, so that new rows beyond the training range keep their order."""
    if len(points) < 3:
        return points
    first, last = (points[[0, -1]] - points[[1, -2]]) * BEYOND + points[[0, -1]]
    return np.r_[first, points, last]


def _background(values: np.ndarray, categorical: bool, truth: np.ndarray) -> np.ndarray:
    """A column much as a linear model sees it; one rate stands in for a category's dummies."""
    if categorical:
        codes = codes_of(values)
        sizes = np.bincount(codes)
        values = np.where(sizes < 30, truth.mean(), np.bincount(codes, truth) / sizes)[codes]
    return _standard(values)


def _standard(values: np.ndarray) -> np.ndarray:
    values = np.where(np.isnan(values), quantiles(values, 0.5), values)
    return (values - values.mean()) / (values.std() or 1)
