"""What is summed up, by which keys and over which window."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Optional

from lfe_plugins.table import Column
from lfe_plugins.transformations import Hour, Weekday
from lfe_plugins.transformations.dates import CalendarPart
from lfe_plugins.transformations.state import require
from lfe_plugins.transformations.syntax import BARE_NAME

OF_ROWS = ("count", "since_last", "since_first")
OF_VALUES = ("mean", "sum", "min", "max", "std")
SAME: dict[str, type[CalendarPart]] = {part.name: part for part in (Hour, Weekday)}
UNITS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
MOST_ROWS = 10**6


class Grouping(NamedTuple):
    """Which past rows belong with a row."""

    by: tuple[str, ...] = ()
    same: str = ""  # Only rows of the same hour or weekday.
    # Two columns that name the same things, such as teams. A past row then counts twice: as it is,
    # and mirrored, with these columns swapped.
    sides: tuple[str, ...] = ()

    @property
    def mirrored(self) -> tuple[str, ...]:
        swapped = dict(zip(self.sides, reversed(self.sides)))
        return tuple(swapped.get(name, name) for name in self.by)

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.by + self.mirrored))


class Measure(NamedTuple):
    """A number for each past row: a column's value, or 1 where it holds `level` and else 0."""

    of: str
    level: str | None = None
    rival: str | None = None  # A level that counts as -1.
    signed: bool = False  # A mirrored row counts with the opposite sign: one side's win is a loss.


@dataclass(frozen=True)
class Aggregate:
    """One statistic of each row's past. With neither `span` nor `rows`, it is of all the past."""

    statistic: str
    # Loading evaluates the annotations.
    of: Optional[str] = None  # noqa: UP045
    level: Optional[str] = None  # noqa: UP045
    rival: Optional[str] = None  # noqa: UP045
    signed: bool = False
    by: tuple[str, ...] = ()
    same: str = ""
    sides: tuple[str, ...] = ()
    span: float = 0.0  # In seconds, or the units of a numeric time.
    rows: int = 0  # The latest ones, and any that are tied with the earliest of them.
    lag: float = 0.0  # The window ends this long ago, and includes that moment.

    @property
    def grouping(self) -> Grouping:
        return Grouping(self.by, self.same, self.sides)

    @property
    def measure(self) -> Measure | None:
        return None if self.of is None else Measure(self.of, self.level, self.rival, self.signed)

    def formula(self, time: Column) -> str:
        is_dated, keys = time.kind == "datetime", self._keys(time)
        if self.statistic.startswith("since"):
            which = self.statistic.partition("_")[2]
            return f"{'days' if is_dated else 'time'}_since({which} row{keys})"
        ago = f" {_duration(self.lag, is_dated)} ago" if self.lag else ""
        if (self.statistic, self.rows) == ("mean", 1):
            return f"last({self._value()}{keys}{ago})"
        window = " up to" if ago else " so far"
        if self.span or self.rows:
            window = f" over {_duration(self.span, is_dated) if self.span else f'{self.rows} rows'}"
            window += " to" * bool(ago)
        return f"{self.statistic}({self._value()}{keys}{window}{ago})"

    def check(self) -> None:
        """Raise ValueError if fields that were loaded cannot be used."""
        known = OF_ROWS if self.of is None else OF_VALUES
        require(self.statistic in known, f"its statistic must be one of {', '.join(known)}")
        require(self.same in ("", *SAME), f"same must be {' or '.join(SAME)}")
        require(len(self.sides) == len({*self.sides}) in (0, 2), "it must have two sides or none")
        require(not self.sides or {*self.sides} & {*self.by}, "one of its sides must be a key")
        require(self.sides or not self.signed, "it is signed but has no sides")
        require(self.level is not None or self.rival is None, "it has a rival but no level")
        require(self.span >= 0 <= self.lag and 0 <= self.rows <= MOST_ROWS, "its window is wrong")
        require(not (self.span and self.rows), "its window has both a span and rows")

    def _value(self) -> str:
        if self.of is None:
            return "rows"
        levels = [level for level in (self.level, self.rival) if level is not None]
        parts = [quoted(self.of), *('"' + level.replace('"', '""') + '"' for level in levels)]
        return f"signed({', '.join(parts)})" if self.signed else " == ".join(parts)

    def _keys(self, time: Column) -> str:
        own, other = (list(map(quoted, names)) for names in (self.by, self.grouping.mirrored))
        if self.sides and {*own} == {*other}:
            keys = [" against ".join(own)]
        else:
            keys = [a if a == b else f"{a} or {b}" for a, b in zip(own, other)]
        keys += [f"{self.same}({quoted(time.name)})"] * bool(self.same)
        return f" by {', '.join(keys)}" if keys else ""


def quoted(name: str) -> str:
    """A column's name as formulas write it."""
    return name if BARE_NAME.fullmatch(name) else "`" + name.replace("`", "``") + "`"


def _duration(length: float, is_dated: bool) -> str:
    for unit, seconds in UNITS.items() if is_dated else ():
        if length % seconds == 0 or seconds == 1:
            return f"{length / seconds:.15g} {unit}{'s' * (length != seconds)}"
    return f"{length:.15g}"
