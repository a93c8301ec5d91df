"""The SQL form of the neighbour search.

Databases are slow to measure every point, so points are sorted into boxes. The nearest boxes give
a limit for the last neighbour's distance, and only the boxes within that limit are then opened.
A point or a box is known by its code, distance * points + position, which sorts nearest first.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

BOX = 64  # Points in a box.
FIRST_BOXES = 3
NO_LIMIT = 2**31 - 1


def nearest_sql(
    query: Query,
    place: Sequence[str],
    mark: str | None,
    radius: str,
    points: np.ndarray,
    point_marks: np.ndarray,
    mismatch: np.ndarray,
    count: int,
    by_numbers: bool,
) -> str:
    """A name for the array of the codes of the `count` nearest points beyond the radius.

    With a `mark`, points that share it are left out instead. The radius may be `by_numbers` alone.
    """
    size = points.shape[1]
    order = _boxed(np.arange(size), points, mismatch)
    boxes, box_code = _boxes(query, place, points[:, order], mismatch)
    columns = {"point": order, **({"mark": point_marks[order]} if mark else {})}
    columns.update({f"axis{i}": places[order] for i, places in enumerate(points)})
    distance = " + ".join(
        f"CASE WHEN axis{i} = {own} THEN 0 ELSE {cost} END" if cost else f"ABS(axis{i} - {own})"
        for i, (own, cost) in enumerate(zip(place, mismatch))
    )

    def nearest_within(limit: str) -> str:
        """Among the boxes whose codes are at most `limit`, or all of them if it is NULL."""
        limit = query.let(f"COALESCE({limit}, {NO_LIMIT})")
        opened = f"SELECT box AS start FROM {boxes} WHERE {box_code} <= {limit}"
        rows, code = query.runs(opened, BOX, columns), f"({distance}) * {size} + point"
        if mark:
            return query.smallest(code, count, f"{rows} WHERE mark <> {mark}")
        if by_numbers:
            gaps = (f"ABS(axis{i} - {own})" for i, own in enumerate(place) if not mismatch[i])
            code = f"CASE WHEN {' + '.join(gaps)} > {radius} THEN {code} END"
        # DuckDB would make a WHERE part of the join, and measure each distance twice.
        beyond = f"CASE WHEN code >= {query.let(f'({radius} + 1) * {size}')} THEN code END"
        return query.smallest(beyond, count, f"(SELECT {code} AS code FROM {rows}) AS codes")

    first = nearest_within(f"{query.smallest(box_code, FIRST_BOXES, boxes)}[{FIRST_BOXES}]")
    return nearest_within(f"{first}[{count}] + {size}")


def _boxes(
    query: Query, place: Sequence[str], points: np.ndarray, mismatch: np.ndarray
) -> tuple[str, str]:
    """Their table, and a box's code: the least distance that it allows, and where it starts."""
    starts = np.arange(0, points.shape[1], BOX)
    columns, gaps = {"box": starts}, []
    for i, (own, places, cost) in enumerate(zip(place, points, mismatch)):
        columns[f"low{i}"] = np.minimum.reduceat(places, starts)
        columns[f"high{i}"] = np.maximum.reduceat(places, starts)
        below, above = (cost, cost) if cost else (f"low{i} - {own}", f"{own} - high{i}")
        gaps.append(
            f"CASE WHEN {own} < low{i} THEN {below} WHEN {own} > high{i} THEN {above} ELSE 0 END"
        )
    return query.constant_table((), **columns), f"({' + '.join(gaps)}) * {points.shape[1]} + box"


def _boxed(rows: np.ndarray, points: np.ndarray, mismatch: np.ndarray) -> np.ndarray:
    """The rows in an order that makes each run of BOX compact, by halving the widest column."""
    if len(rows) <= BOX:
        return rows
    spreads = points[:, rows].std(axis=1)
    spreads = np.where(mismatch, (spreads > 0) * mismatch / 3, spreads)
    rows = rows[np.argsort(points[spreads.argmax(), rows], kind="stable")]
    halves = np.split(rows, [-(-len(rows) // (2 * BOX)) * BOX])
    return np.concatenate([_boxed(half, points, mismatch) for half in halves])
