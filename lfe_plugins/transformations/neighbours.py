"""A class's rate among the training rows that are nearest in a few weighted columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.base import (
    Floats,
    Ints,
    Transformation,
    flushed,
    present,
    quantiles,
    rounded,
)
from lfe_plugins.transformations.keyed import find
from lfe_plugins.transformations.nearest_sql import nearest_sql

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

MAX_POINTS = 8_192  # The most training rows that a recipe holds.
REACH = 24_000  # All columns' ranges together; distances then fit in 16 bits.
FARTHEST = 2**15 - 1  # Stands for a row that may not be a neighbour.
NUDGE = 0.382  # Keeps round inputs off the edges of floor(), where rounding errors would show.
SHARES = np.array([0, 0.005, 0.02, 0.07, 0.16, 0.3, 0.5, 0.7, 0.84, 0.93, 0.98, 0.995, 1])
COMPILE_FROM = 64  # Smaller batches are quick enough without importing numba.
BATCH = 4_096


@dataclass(frozen=True, eq=False)
class NeighbourRate(Transformation):
    """Distances are sums of integers and ties go to the earlier point, so SQL finds the same rows.

    Points that share the row's fingerprint are left out. Each output weighs the nearest `count`
    by mass * (softness / (softness + distance)) ** power, plus a weight of `pull` on the prior.
    """

    name = "neighbour_rate"
    takes = ("fingerprint", "any")
    variadic = True
    reads_label = True

    # One entry for each column. A number's coordinate is floor(interp(x, knots, places) + NUDGE),
    # or `absent`. A category's is its position among the knots: -1 if new, -2 if missing.
    knots: list[Floats]
    places: list[Floats]
    absent: Ints
    mismatch: Ints  # The distance between two different categories; 0 for a number.
    # One entry for each stored row.
    points: Ints  # (columns, rows)
    point_labels: Ints
    point_fingerprints: Ints
    point_masses: Floats
    # One entry for each output.
    labels: Ints
    counts: Ints
    powers: Ints
    softness: Floats
    pulls: Floats
    priors: Floats

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> NeighbourRate:
        """Settings: `stretch` and `categorical` by column; `variants` of (label, count, power,
        softness, pull)."""
        priors = target.shares()
        rows, target = target.sample(MAX_POINTS)
        # Shuffled, so that ties do not favour the top of a file that is sorted by class.
        order = np.random.default_rng(0).permutation(len(rows))
        rows, target = rows[order], target.take(order)
        columns = [column[rows] for column in inputs[1:]]
        reaches = np.array(settings["stretch"]) * REACH / sum(settings["stretch"])
        knots, places, absent, mismatch = zip(*map(axis, columns, reaches, settings["categorical"]))
        points = np.array(list(map(coordinates, columns, knots, places, absent, mismatch)))
        return cls(
            list(knots), list(places), np.array(absent), np.array(mismatch),
            points, target.labels, inputs[0][rows].astype(np.int64), rounded(target.weights, 4),
            **_outputs(settings["variants"], priors),
        )  # fmt: skip

    def read_as(self, variants: Sequence[tuple], priors: np.ndarray) -> NeighbourRate:
        """The same points with other outputs."""
        return replace(self, **_outputs(variants, priors))

    @property
    def width(self) -> int:
        return len(self.labels)

    def apply(self, fingerprint: np.ndarray, *columns: np.ndarray) -> np.ndarray:
        queries = self.locate(columns)
        marks = fingerprint.astype(np.int32)
        rates = np.empty((self.width, len(marks)))
        for start in range(0, len(marks), BATCH):
            batch = slice(start, start + BATCH)
            rates[:, batch] = self.rates(*self.nearest(queries[batch], marks[batch]))
        return rates

    def locate(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """(rows, columns) of coordinates."""
        axes = self.knots, self.places, self.absent, self.mismatch
        return np.ascontiguousarray(np.array(list(map(coordinates, columns, *axes)), np.int16).T)

    def nearest(self, queries: np.ndarray, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions and distances, (rows, count), of each query's neighbours, nearest first."""
        points, mismatch, point_marks = self._compact
        count = min(int(self.counts.max()), points.shape[1])
        find_nearest = nearest_in_numpy
        if len(queries) >= COMPILE_FROM:
            from lfe_plugins.transformations.nearest import nearest as find_nearest
        return find_nearest(queries, marks, points, point_marks, mismatch, count)

    def rates(self, positions: np.ndarray, distances: np.ndarray) -> np.ndarray:
        masses = np.where(distances < FARTHEST, self.point_masses[positions], 0)
        labels = self.point_labels[positions]
        rates, weighings = np.empty((self.width, len(positions))), {}
        for i, weighing in enumerate(zip(self.counts, self.powers, self.softness)):
            count, power, softness = weighing
            if weighing not in weighings:
                closeness = softness / (softness + distances[:, :count])
                weighings[weighing] = masses[:, :count] * closeness**power
            weights = weighings[weighing]
            hits = (weights * (labels[:, :count] == self.labels[i])).sum(axis=1)
            rates[i] = (hits + self.pulls[i] * self.priors[i]) / (weights.sum(1) + self.pulls[i])
        return rates

    def sql(self, query: Query, fingerprint: str, *columns: str) -> list[str]:
        axes = zip(columns, self.knots, self.places, self.absent, self.mismatch)
        place = [coordinate_sql(query, *along) for along in axes]
        mark, size = query.let(f"CAST({fingerprint} AS INT)"), self.points.shape[1]
        stored = self.points, self.point_fingerprints, self.mismatch
        nearest = nearest_sql(query, place, mark, *stored, int(self.counts.max()))
        neighbours = (
            f"(SELECT code, CAST(code % {size} + 1 AS INT) AS point, "
            f"CAST(code - code % {size} AS DOUBLE PRECISION) / {size} AS distance "
            f"FROM (SELECT UNNEST({nearest}) AS code) AS codes) AS found"
        )
        neighbours = (
            f"(SELECT code, distance, {query.array(self.point_masses)}[point] AS mass, "
            f"{query.array(self.point_labels)}[point] AS label FROM {neighbours}) AS neighbours"
        )
        rates = []
        for i, (count, power) in enumerate(zip(self.counts, self.powers)):
            softness, pull = query.number(self.softness[i]), query.number(self.pulls[i])
            weight = f"mass * POWER({softness} / ({softness} + distance), {power})"
            near = f"code <= COALESCE({nearest}[{count}], code)"
            hits, total = (
                f"COALESCE(SUM(CASE WHEN {wanted} THEN {weight} END), 0)"
                for wanted in (f"{near} AND label = {self.labels[i]}", near)
            )
            prior = query.number(self.pulls[i] * self.priors[i])
            rates.append(f"({hits} + {prior}) / NULLIF({total} + {pull}, 0)")
        return query.aggregate(rates, neighbours)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        label, count = classes[self.labels[output]], self.counts[output]
        return f"rate({label} among {count} nearest by {', '.join(inputs[1:])})"

    @cached_property
    def _compact(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        points = np.ascontiguousarray(self.points, np.int16)
        return points, self.mismatch.astype(np.int16), self.point_fingerprints.astype(np.int32)


def _outputs(variants: Sequence[tuple], priors: np.ndarray) -> dict[str, Any]:
    labels, counts, powers, softness, pulls = map(np.array, zip(*variants))
    return {
        "labels": labels, "counts": counts, "powers": powers, "softness": softness.astype(float),
        "pulls": pulls.astype(float), "priors": priors[labels],
    }  # fmt: skip


def axis(column: np.ndarray, reach: float, categorical: bool) -> tuple[Floats, Floats, int, int]:
    """A column's knots, places, absent and mismatch, such that no distance exceeds `reach`."""
    if categorical:
        return np.unique(present(column)), np.zeros(0), -2, max(int(reach), 1)
    column = flushed(column)
    knots, first, counts = np.unique(
        quantiles(column, SHARES), return_index=True, return_counts=True
    )
    if len(knots) == 1:
        return knots, np.zeros(1), int(reach), 0
    # Half rank and half value: outliers stay near, yet real gaps between values still count.
    ranks = (SHARES[first] + SHARES[first + counts - 1]) / 2
    sizes = np.clip(knots, *quantiles(column, SHARES[[1, -2]]))
    places = np.add(*((v - v[0]) / (v[-1] - v[0] or 1) for v in (ranks, sizes)))
    places = np.floor(places / places[-1] * reach)
    return knots, places, int(np.interp(quantiles(column, 0.5), knots, places)), 0


def coordinates(
    column: np.ndarray, knots: np.ndarray, places: np.ndarray, absent: int, mismatch: int
) -> np.ndarray:
    if mismatch:
        at, found = find(knots, column)
        place = np.where(found, at, -1)
    else:
        place = np.floor(np.interp(column, knots, places) + NUDGE)
    return np.where(np.isnan(column), absent, place).astype(np.int64)


def coordinate_sql(
    query: Query, x: str, knots: np.ndarray, places: np.ndarray, absent: int, mismatch: int
) -> str:
    if mismatch:
        place = f"CASE WHEN {x} IS NULL THEN {absent} ELSE COALESCE({query.find(x, knots)}, -1) END"
    else:
        place = f"FLOOR({query.interpolate(x, knots, places, absent)} + {query.number(NUDGE)})"
    return query.let(f"CAST({place} AS INT)")


def nearest_in_numpy(
    queries: np.ndarray,
    marks: np.ndarray,
    points: np.ndarray,
    point_marks: np.ndarray,
    mismatch: np.ndarray,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    size, categories = points.shape[1], np.flatnonzero(mismatch)
    keys = np.empty((len(queries), count), np.int32)
    for row, (query, mark) in enumerate(zip(queries, marks)):
        gaps = np.abs(points - query[:, None])
        gaps[categories] = np.sign(gaps[categories]) * mismatch[categories, None]
        distances = gaps.sum(axis=0, dtype=np.int16)
        distances[point_marks == mark] = FARTHEST
        order = distances.astype(np.int32) * size + np.arange(size, dtype=np.int32)
        keys[row] = np.sort(np.partition(order, count - 1)[:count])
    return keys % size, keys // size
