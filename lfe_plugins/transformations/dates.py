"""Transformations of datetimes, which arrive as seconds since 1970."""

from __future__ import annotations

import numpy as np

from lfe_plugins.transformations.base import Transformation

DAY = 86_400


class DaysBetween(Transformation):
    name = "days_between"
    takes = ("datetime", "datetime")

    def apply(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        return (end - start) / DAY


class CalendarPart(Transformation):
    takes = ("datetime",)

    def apply(self, seconds: np.ndarray) -> np.ndarray:
        missing = np.isnan(seconds)
        whole = np.floor(np.where(missing, 0, seconds)).astype(np.int64)
        return np.where(missing, np.nan, self.part(whole.view("datetime64[s]")))

    def part(self, moments: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def _since_1970(moments: np.ndarray, unit: str) -> np.ndarray:
    return moments.astype(f"datetime64[{unit}]").astype(np.int64)


class Hour(CalendarPart):
    name = "hour"

    def part(self, moments: np.ndarray) -> np.ndarray:
        return _since_1970(moments, "h") % 24


class Weekday(CalendarPart):
    """Monday is 0."""

    name = "weekday"

    def part(self, moments: np.ndarray) -> np.ndarray:
        return (_since_1970(moments, "D") + 3) % 7


class Day(CalendarPart):
    name = "day"

    def part(self, moments: np.ndarray) -> np.ndarray:
        return _since_1970(moments, "D") - _since_1970(moments.astype("datetime64[M]"), "D") + 1


class Month(CalendarPart):
    name = "month"

    def part(self, moments: np.ndarray) -> np.ndarray:
        return _since_1970(moments, "M") % 12 + 1
