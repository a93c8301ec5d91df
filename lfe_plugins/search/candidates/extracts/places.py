"""Distances and map cells, for columns that are named as latitudes and longitudes."""

from __future__ import annotations

import re
from itertools import combinations

import numpy as np

from lfe_plugins import transformations as t
from lfe_plugins.search.candidates import singles
from lfe_plugins.search.candidates.extracts.found import (
    Extracts,
    feature_of,
    key_operand,
    standing_out,
    usable,
)
from lfe_plugins.search.candidates.operands import feature_operand
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import SearchSpace
from lfe_plugins.table.scalars import words_in
from lfe_plugins.transformations import Feature
from lfe_plugins.transformations.statistics import quantiles

Place = tuple[int, int]

LATITUDE = re.compile(r"latt?itude|(?<![a-z])lat(?![a-z])")
LONGITUDE = re.compile(r"longt?itude|(?<![a-z])(?:long?|lng)(?![a-z])")
MAX_PLACES = 3
SIZES = [float(f"{digit}e{power}") for power in range(1, -4, -1) for digit in (5, 2, 1)]
# The rows in a typical row's cell, from which cells of each size are tried.
CELL_ROWS = (400, 80, 16)
LANDMARKS = 12  # For each size of cell.
LANDMARK_ROWS = 10


def place_extracts(space: SearchSpace, residual: Residual) -> Extracts:
    places = _places(space)
    trips = usable(space, [feature_of(t.Distance, *a, *b) for a, b in combinations(places, 2)])
    cells, landmarks = [], []
    for place in places:
        for size in _sizes(space, place):
            cells.append(feature_of(t.MapCell, *place, degrees=size))
            landmarks += _landmarks(space, residual, place, size)
    operands = [feature_operand(space, trip) for trip in trips]
    operands += [key_operand(space, cell) for cell in usable(space, cells)]
    return Extracts(singles.built(space, residual, trips + usable(space, landmarks)), operands)


def _places(space: SearchSpace) -> list[Place]:
    """Pairs whose names differ only in those words. Their ranges can show that they are swapped."""
    names = {i: words_in(space.table.columns[i].name) for i in space.columns("number")}
    lats, lons = (
        {pattern.sub("", name): i for i, name in names.items() if pattern.search(name)}
        for pattern in (LATITUDE, LONGITUDE)
    )
    places = []
    for pair in ((lat, lons[rest]) for rest, lat in lats.items() if rest in lons):
        reach = {i: np.abs(quantiles(space.table.values[i], [0.01, 0.99])).max() for i in pair}
        lat, lon = pair if reach[pair[0]] <= 90 else pair[::-1]
        if reach[lat] <= 90 and reach[lon] <= 360 and space.limits.may_read(pair):
            places.append((lat, lon))
    return places[:MAX_PLACES]


def _sizes(space: SearchSpace, place: Place) -> list[float]:
    """For each of CELL_ROWS, the smallest cells that hold so many, unless larger ones are alike."""
    lat, lon = _known(space, place)[1:]
    chosen: dict[int, float] = {}
    cells_before = 1
    for size in SIZES:
        counts = np.unique(t.MapCell(size).apply(lat, lon), return_counts=True)[1]
        typical = np.median(np.repeat(counts, counts)) if len(counts) else 0
        if typical < CELL_ROWS[-1]:
            break
        if len(counts) > 1.2 * cells_before:
            chosen.update({rows: size for rows in CELL_ROWS if typical >= rows})
            cells_before = len(counts)
    return list(dict.fromkeys(chosen.values()))


def _landmarks(space: SearchSpace, residual: Residual, place: Place, size: float) -> list[Feature]:
    """Points of the grid, never a row's own position, around which the guide errs most."""
    known, lat, lon = _known(space, place)
    grid, gradients = t.MapCell(size), residual.gradients[:, known]
    _, example, cell, counts = np.unique(grid.apply(lat, lon), True, True, True)
    sums = np.array([np.bincount(cell, each) for each in gradients])
    order = np.argsort(-standing_out(sums, counts, gradients), kind="stable")
    rows = example[order[counts[order] >= LANDMARK_ROWS][:LANDMARKS]]
    points = zip(*(np.round(grid.index(x[rows]) * size, 6) + 0.0 for x in (lat, lon)))
    return [
        feature_of(t.DistanceTo, *place, latitude=float(north), longitude=float(east))
        for north, east in points
        if abs(north) <= 90 and abs(east) <= 360
    ]


def _known(space: SearchSpace, place: Place) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    lat, lon = (space.table.values[i] for i in place)
    known = ~np.isnan(lat + lon)
    return known, lat[known], lon[known]
