"""A column as whole-number coordinates, in which every platform measures the same distances."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lfe_plugins.transformations.keyed import find
from lfe_plugins.transformations.state import Floats
from lfe_plugins.transformations.statistics import flushed, present, quantiles

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

REACH = 24_000  # All columns' ranges together; distances then fit in 16 bits.
FARTHEST = 2**15 - 1  # Stands for a row that may not be a neighbour.
NUDGE = 0.382  # Keeps round inputs off the edges of floor(), where rounding errors would show.
SHARES = np.array([0, 0.005, 0.02, 0.07, 0.16, 0.3, 0.5, 0.7, 0.84, 0.93, 0.98, 0.995, 1])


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
        place = f"CASE WHEN {query.is_known(x)} THEN {query.position(x, knots)} ELSE {absent} END"
    else:
        place = f"FLOOR({query.interpolate(x, knots, places, absent)} + {query.number(NUDGE)})"
    return query.let(f"CAST({place} AS INT)", "place")
