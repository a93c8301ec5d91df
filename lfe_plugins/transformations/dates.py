"""Transformations of datetimes, which arrive as seconds since 1970."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lfe_plugins.table.zones import DAY, to_wall, zone_named
from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.state import Stored, require

if TYPE_CHECKING:
    from lfe_plugins.sql import Query


@dataclass(frozen=True, eq=False)
class InZone(Transformation):
    """Reads datetimes as the clocks of `zone` show them: an IANA name, or an offset like +02:00."""

    zone: str = "UTC"

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        zone_named(self.zone)


class DaysBetween(InZone):
    """Midnights are whole days apart, even across a clock change."""

    name = "days_between"
    sql_is_in_range = True
    takes = ("datetime", "datetime")

    def apply(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (to_wall(end, self.zone) - to_wall(start, self.zone)) / DAY

    def sql(self, query: Query, start: str, end: str) -> str:
        return f"({query.to_wall(end, self.zone)} - {query.to_wall(start, self.zone)}) / {DAY}"


class CalendarPart(InZone):
    is_coarse = True
    sql_is_in_range = True
    takes = ("datetime",)

    def apply(self, seconds: np.ndarray) -> np.ndarray:
        missing = np.isnan(seconds)
        whole = np.floor(to_wall(np.where(missing, 0, seconds), self.zone)).astype(np.int64)
        return np.where(missing, np.nan, self.part(whole.view("datetime64[s]")))

    def sql(self, query: Query, seconds: str) -> str:
        return self.part_sql(query.to_wall(seconds, self.zone))

    def part(self, moments: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def part_sql(self, seconds: str) -> str:
        raise NotImplementedError


def _since_1970(moments: np.ndarray, unit: str) -> np.ndarray:
    return moments.astype(f"datetime64[{unit}]").astype(np.int64)


def _field(name: str, seconds: str) -> str:
    """By arithmetic, so that the session's time zone has no say."""
    date = f"CAST('1970-01-01' AS DATE) + CAST(FLOOR({seconds} / {DAY}) AS INT)"
    return f"CAST(EXTRACT({name} FROM {date}) AS DOUBLE PRECISION)"


class Hour(CalendarPart):
    name = "hour"
    meaning = "The hour of the day, in the column's time zone."

    def part(self, moments: np.ndarray) -> np.ndarray:
        return _since_1970(moments, "h") % 24

    def part_sql(self, seconds: str) -> str:
        return f"FLOOR({seconds} / 3600) - 24 * FLOOR({seconds} / {DAY})"


class Weekday(CalendarPart):
    name = "weekday"
    meaning = "The day of the week, from 0 for Monday."

    def part(self, moments: np.ndarray) -> np.ndarray:
        return (_since_1970(moments, "D") + 3) % 7

    def part_sql(self, seconds: str) -> str:
        return f"{_field('ISODOW', seconds)} - 1"


class Day(CalendarPart):
    name = "day"

    def part(self, moments: np.ndarray) -> np.ndarray:
        return _since_1970(moments, "D") - _since_1970(moments.astype("datetime64[M]"), "D") + 1

    def part_sql(self, seconds: str) -> str:
        return _field("DAY", seconds)


class Month(CalendarPart):
    name = "month"

    def part(self, moments: np.ndarray) -> np.ndarray:
        return _since_1970(moments, "M") % 12 + 1

    def part_sql(self, seconds: str) -> str:
        return _field("MONTH", seconds)


class DayOfYear(CalendarPart):
    name = "day_of_year"
    meaning = "The day of the year, from 1 for the first of January."

    def part(self, moments: np.ndarray) -> np.ndarray:
        return _since_1970(moments, "D") - _since_1970(moments.astype("datetime64[Y]"), "D") + 1

    def part_sql(self, seconds: str) -> str:
        return _field("DOY", seconds)


class TimeOfDay(CalendarPart):
    name = "time_of_day"
    meaning = "The hours since midnight, to the minute, in the column's time zone."

    def part(self, moments: np.ndarray) -> np.ndarray:
        return _since_1970(moments, "m") % 1440 / 60

    def part_sql(self, seconds: str) -> str:
        return f"(FLOOR({seconds} / 60) - 1440 * FLOOR({seconds} / {DAY})) / 60"


class YearsSince(InZone):
    name = "years_since"
    sql_is_in_range = True
    takes = ("number", "datetime")
    meaning = "An age: the years from a year, such as that of building or of birth, to a date's."

    def apply(self, year: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return _Year(self.zone).apply(seconds) - year

    def sql(self, query: Query, year: str, seconds: str) -> str:
        return f"{_Year(self.zone).sql(query, seconds)} - {year}"


class _Year(CalendarPart):
    """No feature by itself, as later years are new to a model."""

    def part(self, moments: np.ndarray) -> np.ndarray:
        return _since_1970(moments, "Y") + 1970

    def part_sql(self, seconds: str) -> str:
        return _field("YEAR", seconds)


@dataclass(frozen=True, eq=False)
class Cycle(Transformation):
    name = "cycle"
    sql_is_in_range = True
    takes = ("number",)
    arguments = ("period", "peak")
    meaning = (
        "A smooth wave that repeats with the period given, as days and years do. It is 1 at the "
        "peak given, and -1 half a period away."
    )

    period: float
    peak: float = 0.0

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.cos(math.tau / self.period * (x - self.peak))

    def sql(self, query: Query, x: str) -> str:
        return f"COS({query.scaled(x, math.tau / self.period, self.peak)})"

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        require(self.period >= 1e-9, "the period must be above 0")
