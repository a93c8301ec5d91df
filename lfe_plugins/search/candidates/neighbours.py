"""Learning which columns, at which weights, make a row's neighbours informative."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from lfe_plugins._utils.compiled import kernel
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations import NeighbourRate
from lfe_plugins.transformations.axes import FARTHEST, REACH, axis, coordinates
from lfe_plugins.transformations.feature import Feature
from lfe_plugins.transformations.nearest import nearest
from lfe_plugins.transformations.neighbours import stored_rows
from lfe_plugins.transformations.statistics import rounded

MAX_COLUMNS = 24
QUERIES = 1_000
NEIGHBOURS = 32
ROUNDS = 6
STEPS = 3
STEP_SIZE = 0.25
LEAST_STRETCH = 0.08  # Of the largest; columns below it are left out.
POINTS = 6_000
UNIT = 1_000
# (count, power, softness as a share of the usual distance to the nearest, pull)
READINGS = ((8, 6, 0.3, 1.0), (16, 3, 0.3, 0.3), (48, 1, 1.0, 0.5))


def learn_metric(
    space: SearchSpace, residual: Residual, columns: list[int], aims: np.ndarray
) -> list[Feature]:
    """Neighbour rates in the metric that best predicts `aims`, which is (goals, rows)."""
    columns = columns[:MAX_COLUMNS]
    importances = np.array([space.importances[i] for i in columns])
    stretch = _learn(space, columns, importances**0.25, aims, residual)
    kept = [i for i in np.argsort(-stretch) if stretch[i] >= LEAST_STRETCH * stretch.max()]
    settings = (
        ("stretch", tuple(rounded(stretch[kept] / stretch.max(), 2).tolist())),
        ("categorical", tuple(space.is_categorical(columns[i]) for i in kept)),
    )
    metric = Feature(NeighbourRate, tuple(columns[i] for i in kept), settings)
    distances = _probe(space, metric, slice(None, None, 1 + len(space.table) // QUERIES))[2]
    usual = max(float(np.median(distances[:, 0])), float(np.median(distances[:, -1])) / 20, 1.0)
    variants = [
        (int(label), count, power, round(usual * softness, 1), _pull(softness, power, pull))
        for count, power, softness, pull in READINGS
        for label in residual.labels
    ]
    return [replace(metric, variant=variant) for variant in variants]


def neighbour_candidates(
    space: SearchSpace, residual: Residual, features: list[Feature]
) -> list[Candidate]:
    """For the features of one metric."""
    probe, positions, distances = _probe(space, features[0], slice(None))
    variants: list[Any] = [feature.variant for feature in features]
    read = probe.read_as(variants, space.target.means())
    return [
        Candidate(feature, residual.bins(rate), i % len(residual.labels))
        for i, (feature, rate) in enumerate(zip(features, read.rates(positions, distances)))
    ]


def _probe(
    space: SearchSpace, metric: Feature, rows: slice
) -> tuple[NeighbourRate, np.ndarray, np.ndarray]:
    """The metric's points, and the positions and distances of these rows' neighbours."""
    inputs, seed = list(map(space.builder.values, metric.inputs)), space.builder.seed
    widest = (0, max(count for count, *_ in READINGS), 0, 1, 0)
    settings = {"seed": seed, "variants": [widest], **dict(metric.settings)}
    probe = NeighbourRate.fit(inputs, space.target, **settings)
    # With blocks as fingerprints, a row's neighbours come from other blocks.
    probe = replace(probe, point_fingerprints=space.blocks[stored_rows(space.target, seed)[0]])
    return probe, *probe.nearest([column[rows] for column in (space.blocks, *inputs)])


def _pull(softness: float, power: int, pull: float) -> float:
    """`pull` times the weight of a neighbour at the usual distance."""
    return float(rounded(pull * (softness / (softness + 1)) ** power, 2))


def _learn(
    space: SearchSpace,
    columns: list[int],
    stretch: np.ndarray,
    aims: np.ndarray,
    residual: Residual,
) -> np.ndarray:
    """Gradient steps on the columns' weights, finding the neighbours again every few steps."""
    random = np.random.default_rng(space.builder.seed)
    categorical = np.array([space.is_categorical(i) for i in columns])
    values = [space.table.values[i] for i in columns]
    places = np.array([coordinates(v, *axis(v, UNIT, c)) for v, c in zip(values, categorical)])
    rows = np.ascontiguousarray(places.T, np.float32)
    aims = np.ascontiguousarray((aims - aims.mean(axis=1, keepdims=True)).T, np.float32)
    points = random.permutation(len(rows))[:POINTS]
    chances = np.abs(residual.gradients).sum(axis=0)
    chances = np.cumsum(chances := chances + chances.mean() / 2) / chances.sum()
    emphasis = residual.weights / np.diff(chances, prepend=0)
    logs = np.log(np.append(stretch * np.where(categorical, 0.3, 1), 6.0))
    momentum, size = np.zeros(len(logs)), np.zeros(len(logs))
    for step in range(ROUNDS * STEPS):
        if space.runtime.screen_is_over():
            break
        stretch = np.exp(logs[:-1]) / np.exp(logs[:-1]).sum()
        if step % STEPS == 0:
            marks = (np.arange(QUERIES) + random.random()) / QUERIES
            queries = np.searchsorted(chances[:-1], marks)
            scales = np.where(categorical, 1, stretch * REACH / UNIT).astype(np.float32)
            grid = (rows * scales).astype(np.int16)
            mismatch = np.where(categorical, np.ceil(stretch * REACH), 0).astype(np.int16)
            found, distances = nearest(
                grid[queries], space.blocks[queries], np.zeros(len(queries), np.int16),
                np.ascontiguousarray(grid[points].T),
                space.blocks[points], mismatch, min(NEIGHBOURS, len(points)),
            )  # fmt: skip
            full = distances[:, -1] < FARTHEST
            queries, found = queries[full], points[found[full]]
            gaps = _gaps(rows, categorical, queries, found)
        slope = _slope(
            gaps, stretch.astype(np.float32), np.exp(logs[-1]), aims[queries], aims[found],
            emphasis[queries],
        )  # fmt: skip
        momentum, size = 0.6 * momentum + 0.4 * slope, 0.8 * size + 0.2 * slope**2
        scale = np.sqrt((size + 0.1 * size[:-1].mean()) / (1 - 0.8 ** (step + 1))) + 1e-30
        logs += STEP_SIZE * momentum / scale
        logs[-1] = np.clip(logs[-1], np.log(3), np.log(30))
    return np.exp(logs[:-1])


@kernel
def _gaps(
    rows: np.ndarray, categorical: np.ndarray, queries: np.ndarray, found: np.ndarray
) -> np.ndarray:
    """(queries, neighbours, columns) of unweighted distances."""
    gaps = np.empty((found.shape[0], found.shape[1], rows.shape[1]), np.float32)
    scales = np.where(categorical, np.float32(UNIT), np.float32(1))
    for i in range(found.shape[0]):
        own = rows[queries[i]]
        for k in range(found.shape[1]):
            other, gap = rows[found[i, k]], gaps[i, k]
            for j in range(len(gap)):
                gap[j] = min(abs(own[j] - other[j]) * scales[j], np.float32(UNIT))
    return gaps


def _slope(
    gaps: np.ndarray,
    stretch: np.ndarray,
    sharpness: float,
    own: np.ndarray,
    theirs: np.ndarray,
    emphasis: np.ndarray,
) -> np.ndarray:
    """How the fit of the neighbours' weighted mean improves with each log stretch and sharpness.

    Weights fall exponentially with the distance relative to the query's mean one.
    """
    flat = gaps.reshape(-1, gaps.shape[2])
    distances = (flat @ stretch).reshape(gaps.shape[:2]) + np.float32(0.1)
    means = distances.mean(axis=1, keepdims=True)
    relative = distances / means
    weights = np.exp(np.float32(-sharpness) * relative)
    weights /= weights.sum(axis=1, keepdims=True)
    guesses = np.einsum("qk,qkt->qt", weights, theirs)
    fit = emphasis @ (guesses * own).sum(axis=1) / (emphasis @ (guesses**2).sum(axis=1) + 1e-30)
    errors = ((own - max(fit, 0) * guesses) * emphasis[:, None]).astype(np.float32)
    merits = weights * np.einsum("qt,qkt->qk", errors, theirs - guesses[:, None])
    along = (merits * relative).mean(axis=1, keepdims=True)
    by_column = ((merits - along) / means).ravel() @ flat
    return -np.append(by_column * stretch, along.sum() * gaps.shape[1]).astype(float)
