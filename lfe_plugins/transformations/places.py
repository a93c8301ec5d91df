"""Transformations of places, which arrive as a latitude and a longitude in degrees."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.state import Stored, require
from lfe_plugins.transformations.statistics import OFF_ROUND

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

DIAMETER = 12_742.0  # The Earth's, in kilometres.
RADIANS = math.pi / 180
LEAST_CELL = 1e-4  # In degrees. About 10 metres.
ROW = 10**7  # More cells than lie along any latitude.


class Distance(Transformation):
    name = "distance"
    sql_is_in_range = True
    takes = ("number",) * 4
    meaning = "The kilometres between two places, as the crow flies."

    def apply(self, lat: Any, lon: Any, other_lat: Any, other_lon: Any) -> np.ndarray:
        north, east = (
            np.sin((lat - other_lat) * (RADIANS / 2)),
            np.sin((lon - other_lon) * (RADIANS / 2)),
        )
        haversine = north * north + np.cos(lat * RADIANS) * np.cos(other_lat * RADIANS) * (
            east * east
        )
        return DIAMETER * np.arcsin(np.sqrt(np.minimum(np.abs(haversine), 1)))

    def sql(self, query: Query, lat: str, lon: str, other_lat: str, other_lon: str) -> str:
        north, east = (
            query.let(f"SIN({query.scaled(f'({a} - {b})', RADIANS / 2)})")
            for a, b in ((lat, other_lat), (lon, other_lon))
        )
        shrink = " * ".join(f"COS({query.scaled(each, RADIANS)})" for each in (lat, other_lat))
        eastward = query.times(query.let(shrink), query.let(query.times(east, east)))
        haversine = query.let(f"ABS({query.times(north, north)} + {eastward})")
        bounded = f"CASE WHEN {haversine} > 1 THEN 1 ELSE {haversine} END"
        return f"{query.number(DIAMETER)} * ASIN(SQRT({bounded}))"


@dataclass(frozen=True, eq=False)
class DistanceTo(Transformation):
    name = "distance_to"
    sql_is_in_range = True
    takes = ("number", "number")
    arguments = ("latitude", "longitude")
    meaning = "The kilometres from a place to a fixed point on the map, as the crow flies."

    latitude: float
    longitude: float

    def apply(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        return Distance().apply(lat, lon, self.latitude, self.longitude)

    def sql(self, query: Query, lat: str, lon: str) -> str:
        point = map(query.constant, (self.latitude, self.longitude))
        return Distance().sql(query, lat, lon, *point)

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        is_place = abs(self.latitude) <= 90 and abs(self.longitude) <= 360
        require(is_place, "the point must be a latitude and then a longitude, in degrees")


@dataclass(frozen=True, eq=False)
class MapCell(Transformation):
    """A key. Edges lie off the round numbers, so that rounding moves few places across them."""

    name = "map_cell"
    takes = ("number", "number")
    arguments = ("degrees",)
    gives = "key"
    meaning = "The square of the map, so many degrees wide, in which a place lies."

    degrees: float

    def apply(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        return self.index(lat) * ROW + self.index(lon)

    def index(self, coordinate: np.ndarray) -> np.ndarray:
        """A cell holds the point at its indices times `degrees`, close to its middle."""
        return np.floor(coordinate * (1 / self.degrees) + OFF_ROUND)

    def sql(self, query: Query, lat: str, lon: str) -> str:
        north, east = (
            f"FLOOR({query.scaled(x, 1 / self.degrees)} + {query.number(OFF_ROUND)})"
            for x in (lat, lon)
        )
        return f"{north} * {ROW} + {east}"

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        require(LEAST_CELL <= self.degrees <= 90, f"a cell is from {LEAST_CELL} to 90 degrees wide")
