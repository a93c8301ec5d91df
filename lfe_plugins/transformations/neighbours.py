"""A class's rate among the training rows that are nearest in a few weighted columns."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.axes import FARTHEST, REACH, axis, coordinate_sql, coordinates
from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.fingerprint import PRIME
from lfe_plugins.transformations.keyed import as_key, as_key_sql, has_fractions
from lfe_plugins.transformations.nearest_sql import nearest_sql
from lfe_plugins.transformations.state import (
    Floats,
    Ints,
    Stored,
    require,
    require_array,
    require_ordered,
)
from lfe_plugins.transformations.statistics import rounded, rounded_like

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

MAX_POINTS = 8_192  # The most training rows that a recipe holds.
COMPILE_FROM = 64  # Smaller batches are quick enough without importing numba.
BATCH = 4_096
DECIMALS = 4  # A row with fewer may be a training row that was rounded to so many.
DIGITS = 3  # Or to so many significant ones.
SLIGHT = 0.001  # Of a column's reach: rounding that moves it less is allowed for in every row.
FLOAT32_DIGITS = 1e7


@dataclass(frozen=True, eq=False)
class NeighbourRate(Transformation):
    """Distances are sums of integers and ties go to the earlier point, so SQL finds the same rows.

    Points that might be the row itself are left out: those within the distance that rounding, to
    as many decimals as the row has, moves a training row. Each output weighs the nearest `count`
    by mass * (softness / (softness + distance)) ** power, plus a weight of `pull` on the prior.
    """

    name = "neighbour_rate"
    takes = ("any",)
    variadic = True
    reads_label = True
    needs_rows = True
    meaning = (
        "The share of a class, or the label's mean, among the training rows most like this one in "
        "those columns. A row is never its own neighbour."
    )
    output_axes: ClassVar[Mapping[str, int]] = dict.fromkeys(
        ["labels", "counts", "powers", "softness", "pulls", "priors"], 0
    )

    # One entry for each column. A number's coordinate is floor(interp(x, knots, places) + NUDGE),
    # or `absent`. A category's is its position among the knots: -1 if new, -2 if missing.
    knots: list[Floats]
    places: list[Floats]
    absent: Ints
    mismatch: Ints  # The distance between two different categories; 0 for a number.
    # One entry for each stored row.
    points: Ints  # (columns, rows)
    point_labels: Ints
    point_masses: Floats
    # One entry for each output.
    labels: Ints
    counts: Ints
    powers: Ints
    softness: Floats
    pulls: Floats
    priors: Floats
    # For a row of 0, 1, ... decimals, the last for any more: points this near are left out.
    radii: Ints = field(default_factory=lambda: np.array([-1]))
    # The numbers alone tell rows apart, so a row whose category was edited is still left out.
    by_numbers: bool = False
    # Format 1 has these instead, and leaves out the points that share the row's fingerprint.
    point_fingerprints: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    # For regression, the number that each of the `point_labels` stands for.
    amounts: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> NeighbourRate:
        """Settings: `stretch` and `categorical` by column; `variants` of (label, count, power,
        softness, pull)."""
        rows, sample = stored_rows(target, settings.get("seed", 0))
        columns = [
            as_key(column[rows]) if is_category and has_fractions(column) else column[rows]
            for column, is_category in zip(inputs, settings["categorical"])
        ]
        reaches = np.array(settings["stretch"]) * REACH / sum(settings["stretch"])
        axes = list(map(axis, columns, reaches, settings["categorical"]))
        knots, places, absent, mismatch = zip(*axes)
        points = np.array([coordinates(column, *along) for column, along in zip(columns, axes)])
        amounts, labels = np.zeros(0), sample.labels
        if not target.classes:
            truth = sample.truth(0)
            amounts, labels = np.unique(rounded_like(truth, truth), return_inverse=True)
        return cls(
            list(knots), list(places), np.array(absent), np.array(mismatch),
            points, labels, rounded(sample.weights, 4), amounts=amounts,
            **_outputs(settings["variants"], target.means()),
            radii=_radii(columns, axes, points),
            by_numbers=_are_distinct(points[np.equal(mismatch, 0)]) and any(mismatch),
        )  # fmt: skip

    def read_as(self, variants: Sequence[tuple], priors: np.ndarray) -> NeighbourRate:
        """The same points with other outputs."""
        return replace(self, **_outputs(variants, priors))

    @property
    def is_folded(self) -> bool:
        return bool(self.point_fingerprints.size)

    def for_new_rows(self) -> NeighbourRate:
        return replace(
            self, radii=np.array([-1]), by_numbers=False, point_fingerprints=np.zeros(0, np.int64)
        )

    def apply(self, *inputs: np.ndarray) -> np.ndarray:
        rates = np.empty((self.width, len(inputs[0])))
        for start in range(0, len(inputs[0]), BATCH):
            batch = slice(start, start + BATCH)
            rates[:, batch] = self.rates(*self.nearest([column[batch] for column in inputs]))
        return rates

    def nearest(self, inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Positions and distances, (rows, count), of each row's neighbours, nearest first."""
        columns = [
            as_key(column) if narrow else column
            for column, narrow in zip(inputs[self.is_folded :], self._narrowed)
        ]
        axes = self.knots, self.places, self.absent, self.mismatch
        queries = np.array(list(map(coordinates, columns, *axes)), np.int16).T.copy()
        marks = (inputs[0] if self.is_folded else np.full(len(queries), -1)).astype(np.int32)
        points, mismatch, point_marks = self._compact
        count = min(int(self.counts.max()), points.shape[1])
        find_nearest = nearest_in_numpy
        if len(queries) >= COMPILE_FROM:
            from lfe_plugins.transformations.nearest import nearest as find_nearest
        radii = self._radius(columns).astype(np.int16)
        return find_nearest(
            queries, marks, radii, points, point_marks, mismatch, count, self.by_numbers
        )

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
            near = labels[:, :count]
            truth = self.amounts[near] if self.amounts.size else near == self.labels[i]
            hits = (weights * truth).sum(axis=1)
            rates[i] = (hits + self.pulls[i] * self.priors[i]) / (weights.sum(1) + self.pulls[i])
        return rates

    def sql(self, query: Query, *inputs: str) -> list[str]:
        if not query.has_row_subqueries:
            raise query.refuse(self.name, "it searches the stored rows for each row")
        columns = [
            as_key_sql(query, x) if narrow else x
            for x, narrow in zip(inputs[self.is_folded :], self._narrowed)
        ]
        axes = zip(columns, self.knots, self.places, self.absent, self.mismatch)
        place, size = [coordinate_sql(query, *along) for along in axes], self.points.shape[1]
        mark = query.let(f"CAST({inputs[0]} AS INT)") if self.is_folded else None
        stored = self.points, self.point_fingerprints, self.mismatch
        radius = self._radius_sql(query, columns)
        nearest = nearest_sql(
            query, place, mark, radius, *stored, int(self.counts.max()), self.by_numbers
        )
        neighbours = (
            f"(SELECT code, CAST(code % {size} + 1 AS INT) AS point, "
            f"CAST(code - code % {size} AS DOUBLE PRECISION) / {size} AS distance "
            f"FROM (SELECT UNNEST({nearest}) AS code) AS codes) AS found"
        )
        labels = self.amounts[self.point_labels] if self.amounts.size else self.point_labels
        neighbours = (
            f"(SELECT code, distance, {query.array(self.point_masses)}[point] AS mass, "
            f"{query.array(labels)}[point] AS label FROM {neighbours}) AS neighbours"
        )
        rates = []
        for i, (count, power) in enumerate(zip(self.counts, self.powers)):
            softness, pull = query.number(self.softness[i]), query.number(self.pulls[i])
            weight = f"mass * POWER({softness} / ({softness} + distance), {power})"
            near = f"code <= COALESCE({nearest}[{count}], code)"
            truth = "label" if self.amounts.size else f"CAST(label = {self.labels[i]} AS INT)"
            hits, total = (
                f"COALESCE(SUM(CASE WHEN {near} THEN {term} END), 0)"
                for term in (f"{weight} * {truth}", weight)
            )
            prior = query.number(self.pulls[i] * self.priors[i])
            rates.append(f"({hits} + {prior}) / NULLIF({total} + {pull}, 0)")
        return query.aggregate(rates, neighbours)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        near = f"{self.counts[output]} nearest by {', '.join(inputs[self.is_folded :])}"
        if not classes:
            return f"label_mean({near})"
        return f"rate({classes[self.labels[output]]} among {near})"

    def stores(self, inputs: int) -> Stored:
        return Stored(range(self.is_folded, inputs), self.points.shape[1])

    def check(self, inputs: int, classes: int) -> None:
        columns = inputs - self.is_folded
        require_array(self.points, "points", (columns, None), -2, FARTHEST)
        require_array(self.labels, "labels", (None,), 0, max(classes - 1, 0))
        if not classes:
            require_array(self.amounts, "amounts", (None,))
        rows, outputs = self.points.shape[1:], self.labels.shape
        require(rows[0] <= 2**16, "there are too many points")  # The kernel's positions are short.
        for name, shape, low, high in (
            ("point_labels", rows, 0, (self.amounts.size or classes) - 1),
            ("point_fingerprints", rows if self.is_folded else (0,), 0, PRIME),
            ("point_masses", rows, 0, np.inf),
            ("counts", outputs, 1, 2**16),
            ("powers", outputs, 0, 64),
            ("softness", outputs, math.ulp(0), np.inf),
            ("pulls", outputs, 0, np.inf),
            ("priors", outputs, 0 if classes else -np.inf, 1 if classes else np.inf),
            ("absent", (columns,), -2, FARTHEST),
            ("mismatch", (columns,), 0, FARTHEST),
            ("radii", (None,), -1, FARTHEST),
        ):
            require_array(getattr(self, name), name, shape, low, high)
        require(len(self.knots) == len(self.places) == columns, "a column lacks knots or places")
        require(not (self.by_numbers and self.mismatch.all()), "by_numbers needs a number")
        reach = self.mismatch.sum()
        for i, (knots, places) in enumerate(zip(self.knots, self.places)):
            require_ordered(knots, "knots")
            require_array(places, "places", (0,) if self.mismatch[i] else knots.shape, 0, FARTHEST)
            reach += (
                0 if self.mismatch[i] else np.ptp(np.r_[places, self.points[i], self.absent[i]])
            )
        require(reach < FARTHEST, "distances would not fit in 16 bits")

    def _radius(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        radius = np.full(len(columns[0]), self.radii[-1])
        numbers = np.array([x for x, cost in zip(columns, self.mismatch) if not cost])
        for decimals in self._coarse_decimals:
            scaled = numbers * 10.0**decimals
            is_finer = np.abs(scaled - np.floor(scaled + 0.5)) * FLOAT32_DIGITS > np.abs(scaled)
            radius[~is_finer.any(axis=0)] = self.radii[decimals]
        return radius

    def _radius_sql(self, query: Query, columns: Sequence[str]) -> str:
        radius = str(self.radii[-1])
        numbers = [x for x, cost in zip(columns, self.mismatch) if not cost]
        for decimals in self._coarse_decimals:
            scaled = (query.let(f"{x} * {query.number(10.0**decimals)}") for x in numbers)
            digits = query.number(FLOAT32_DIGITS)
            is_finer = " OR ".join(
                f"ABS({x} - FLOOR({x} + 0.5)) * {digits} > ABS({x})" for x in scaled
            )
            radius = f"CASE WHEN {is_finer} THEN {radius} ELSE {self.radii[decimals]} END"
        return query.let(f"CAST({radius} AS INT)")

    @cached_property
    def _coarse_decimals(self) -> list[int]:
        """Those that need a radius of their own, the most first."""
        has_numbers = not self.mismatch.all()
        return np.flatnonzero((self.radii > self.radii[-1]) & has_numbers)[::-1].tolist()

    @cached_property
    def _narrowed(self) -> list[bool]:
        """For each column, whether it is a category whose knots went through `as_key`."""
        return [
            bool(cost) and has_fractions(knots) and np.array_equal(as_key(knots), knots)
            for knots, cost in zip(self.knots, self.mismatch)
        ]

    @cached_property
    def _compact(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        points = np.ascontiguousarray(self.points, np.int16)
        marks = self.point_fingerprints if self.is_folded else np.zeros(points.shape[1])
        return points, self.mismatch.astype(np.int16), marks.astype(np.int32)


def stored_rows(target: Target, seed: int) -> tuple[np.ndarray, Target]:
    """The rows that become points. Shuffled, so that ties do not favour the top of a file."""
    rows, sample = target.sample(MAX_POINTS, seed)
    order = np.random.default_rng(seed).permutation(len(rows))
    return rows[order], sample.take(order)


def _outputs(variants: Sequence[tuple], priors: np.ndarray) -> dict[str, Any]:
    labels, counts, powers, softness, pulls = map(np.array, zip(*variants))
    return {
        "labels": labels, "counts": counts, "powers": powers, "softness": softness.astype(float),
        "pulls": pulls.astype(float), "priors": priors[labels],
    }  # fmt: skip


def _are_distinct(points: np.ndarray) -> bool:
    return bool(len(points) > 1 and len(np.unique(points, axis=1).T) > 0.9 * points.shape[1])


def _radii(columns: Sequence[np.ndarray], axes: Sequence[tuple], points: np.ndarray) -> np.ndarray:
    """How far the stored rows move when rounded to each number of decimals, or only slightly."""
    moves, shortened = np.zeros((DECIMALS + 1, points.shape[1])), np.zeros(points.shape[1])
    decimals = np.zeros(points.shape[1], int)  # That a row has once it is cut to a few digits.
    for column, along, own in zip(columns, axes, points):
        if along[3]:
            continue  # A category is the same or not.
        short = rounded(column, DIGITS)
        forms = [*(column.round(d) for d in range(DECIMALS)), column.astype(np.float32), short]
        *moved, cut = np.array([np.abs(coordinates(form, *along) - own) for form in forms])
        slight = np.mean(moved, axis=1) <= SLIGHT * along[1][-1]
        slight[-1] = True
        moves += np.maximum(moved, np.array(moved)[slight].max(axis=0))
        # A column that this would ruin, such as a year, takes the row far from itself anyway.
        shortened += cut * (cut.mean() <= 10 * SLIGHT * along[1][-1])
        needed = sum(np.abs(short.round(d) - short) > 1e-12 for d in range(DECIMALS))
        decimals = np.maximum(decimals, needed)
    for count, row in enumerate(moves):
        np.maximum(row, shortened * (decimals >= count), out=row)
    return np.minimum.accumulate(np.ceil(np.quantile(moves, 0.995, axis=1))).astype(np.int64)


def nearest_in_numpy(
    queries: np.ndarray,
    marks: np.ndarray,
    radii: np.ndarray,
    points: np.ndarray,
    point_marks: np.ndarray,
    mismatch: np.ndarray,
    count: int,
    by_numbers: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    size, categories = points.shape[1], np.flatnonzero(mismatch)
    keys = np.empty((len(queries), count), np.int32)
    for row, (query, mark, radius) in enumerate(zip(queries, marks, radii)):
        gaps = np.abs(points - query[:, None])
        gaps[categories] = np.sign(gaps[categories]) * mismatch[categories, None]
        distances = gaps.sum(axis=0, dtype=np.int16)
        apart = distances - gaps[categories].sum(axis=0) if by_numbers else distances
        distances[(point_marks == mark) | (apart <= radius)] = FARTHEST
        order = distances.astype(np.int32) * size + np.arange(size, dtype=np.int32)
        keys[row] = np.sort(np.partition(order, count - 1)[:count])
    return keys % size, keys // size
