"""Numbers that are written inside text: amounts, durations and times of day."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.table.strings import Strings
from lfe_plugins.table.zones import DAY
from lfe_plugins.target import Target
from lfe_plugins.transformations.state import require
from lfe_plugins.transformations.text import OfText

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

# By decimal mark. Their lengths are bounded, as PostgreSQL refuses a number that overflows.
NUMERALS = {
    ".": "[0-9]{1,15}(?:(?:,[0-9]{2}){0,3},[0-9]{3}){0,5}(?:[.][0-9]{1,15})?",
    ",": "[0-9]{1,15}(?:[. ][0-9]{3}){0,5}(?:,[0-9]{1,15})?",
}
CURRENCY = "[$€£¥₹]"
END = "(?:[^a-z]|$)"  # Of a unit.
MAX_PLACE = 9

MULTIPLES = {
    **dict.fromkeys(["k", "kb", "thousand"], 1e3),
    **dict.fromkeys(["lac", "lacs", "lakh", "lakhs"], 1e5),
    **dict.fromkeys(["m", "mb", "mn", "million"], 1e6),
    **dict.fromkeys(["cr", "crore", "crores"], 1e7),
    **dict.fromkeys(["b", "bn", "gb", "billion"], 1e9),
    "tb": 1e12,
}
_TO, _DIGITS = f" ?(?:-|–|to) ?{CURRENCY}?", "[0-9][0-9., ]*"
# That of the first number, and that of the end of the range that it may start.
MULTIPLE_PATTERNS = [
    f"^[^0-9]*{_DIGITS}{before}({'|'.join(MULTIPLES)}){END}"
    for before in ("", f"[km]?{_TO}{_DIGITS}")
]
# Alone, m may be metres.
SURE_MULTIPLE = re.compile(rf"[0-9] ?(?![mb]{END})({'|'.join(MULTIPLES)}){END}|{CURRENCY}\S+[mb]\b")
SOME = 0.02  # The share of cells that shows how a column is written.

UNITS = {
    "y|yrs?|years?": 365.25 * DAY,
    "mos?|mths?|months?": 365.25 * DAY / 12,
    "w|wks?|weeks?": 7.0 * DAY,
    "d|days?": 1.0 * DAY,
    "h|hrs?|hours?": 3600.0,
    "m|mins?|minutes?": 60.0,
    "s|secs?|seconds?": 1.0,
}
_WHOLE = "(?:^|[^0-9.,:/]|[^0-9][,:/]|[a-z][.])"  # Not the tail of .5, 1,5, 1:30 or 1/2.
UNIT_PATTERNS = {f"{_WHOLE}({NUMERALS['.']}) ?(?:{u}){END}": size for u, size in UNITS.items()}

_HALF = f" ?([ap][.]?m|noon|midnight){END}"
_SIXTY = "([0-5][0-9])"
CLOCK = f"([0-9]{{1,3}})(?::{_SIXTY}(?::{_SIXTY})?(?:{_HALF})?|(?:[.]{_SIXTY})?{_HALF})"


@dataclass(frozen=True, eq=False)
class NumberIn(OfText):
    name = "number_in"
    arguments = ("place",)
    sql_is_in_range = False
    meaning = (
        "The first number in the text, or the one at the place given. A range counts as its middle."
    )

    place: int = 1
    decimal: str = "."
    multiples: bool = False  # Whether 1.2k is 1,200.

    @classmethod
    def fit(cls, inputs: Sequence[Any], target: Target, **settings: Any) -> NumberIn:
        corpus, place = inputs[0].source, settings.get("place", 1)
        decimal, multiples = corpus.made(cls.name, lambda _: _notation(corpus.glance))
        return cls(place, decimal, multiples and place == 1)

    @property
    def pattern(self) -> str:
        """Its groups are the number, and the end of the range that it may start."""
        numeral = NUMERALS[self.decimal]
        end = f"(?:[km%]?{_TO}({numeral}))?"
        if self.place == 1:
            sign = f"(?:{CURRENCY}[-−]|[-−]?{CURRENCY}?)"
            signed = f"(?:^|[ =:]){sign}(?:{numeral}|[{self.decimal}][0-9]{{1,15}})"
            return f"({signed}|{numeral}){end}"
        return f"^[^0-9]*(?:[0-9][0-9.,]*[^0-9.,][^0-9]*){{{self.place - 1}}}({numeral}){end}"

    def measure(self, texts: Strings) -> np.ndarray:
        start, end = texts.lower.groups(self.pattern)
        first, last = (_value(each, self.decimal) for each in (start.replace("−", "-"), end))
        if self.multiples:  # One serves both ends, as in 50-70k, if they then rise.
            found = (texts.lower.groups(pattern)[0] for pattern in MULTIPLE_PATTERNS)
            own, other = (each.look_up(MULTIPLES, np.nan) for each in found)
            first, last = (
                first
                * np.where(np.isnan(own) & (first < last), np.fmax(other, 1), np.fmax(own, 1)),
                last * np.where(np.isnan(other), np.fmax(own, 1), other),
            )
        return np.where(last > first, (first + last) / 2, first)

    def measure_sql(self, query: Query, text: str) -> str:
        text = query.lowered(text)
        first, last = query.groups(text, self.pattern)
        numerals = query.replace(first, "−", "-"), last
        first, last = (_value_sql(query, each, self.decimal) for each in numerals)
        if self.multiples:
            cases = " ".join(f"WHEN '{word}' THEN {size:.0f}" for word, size in MULTIPLES.items())
            units = (query.named(query.groups(text, p)[0], "unit") for p in MULTIPLE_PATTERNS)
            own, other = (query.let(f"CASE {unit} {cases} END", "multiple") for unit in units)
            shared = f"CASE WHEN {first} < {last} THEN {other} END"
            first, last = (
                query.let(f"{first} * COALESCE({own}, {shared}, 1)"),
                query.let(f"{last} * COALESCE({other}, {own}, 1)"),
            )
        return f"({first} + GREATEST({first}, {last})) / 2"

    def check(self, inputs: int, classes: int) -> None:
        require(1 <= self.place <= MAX_PLACE, f"the place must be from 1 to {MAX_PLACE}")
        require(self.decimal in NUMERALS, "decimal must be a point or a comma")


class Duration(OfText):
    name = "duration"
    sql_is_in_range = False
    meaning = 'The seconds in text such as "2h 55m" or "3 weeks".'

    def measure(self, texts: Strings) -> np.ndarray:
        terms = np.array([
            size * _value(texts.lower.groups(pattern)[0], ".")
            for pattern, size in UNIT_PATTERNS.items()
        ])  # fmt: skip
        unwritten = np.isnan(terms)
        return np.where(unwritten.all(axis=0), np.nan, sum(np.where(unwritten, 0, terms)))

    def measure_sql(self, query: Query, text: str) -> str:
        text = query.lowered(text)
        sizes = {
            _value_sql(query, query.groups(text, pattern)[0], "."): query.number(size)
            for pattern, size in UNIT_PATTERNS.items()
        }
        total = " + ".join(f"{size} * COALESCE({number}, 0)" for number, size in sizes.items())
        return f"CASE WHEN COALESCE({', '.join(sizes)}) IS NOT NULL THEN {total} END"


class ClockTime(OfText):
    name = "clock_time"
    meaning = 'The first time in the text, in hours: "22:30" and "10:30pm" are 22.5.'

    def measure(self, texts: Strings) -> np.ndarray:
        *digits, half, dotted, half_alone = texts.lower.groups(CLOCK)
        hours, minutes, seconds = (each.numbers() for each in digits)
        minutes = np.fmax(minutes, dotted.numbers())
        starts = {"am": 0, "a.m": 0, "midnight": 0, "pm": 12, "p.m": 12, "noon": 12}
        start = np.fmax(half.look_up(starts, np.nan), half_alone.look_up(starts, np.nan))
        hours = np.where(np.isnan(start), hours, hours % 12 + start)
        return (3600 * hours + 60 * np.fmax(minutes, 0) + np.fmax(seconds, 0)) / 3600

    def measure_sql(self, query: Query, text: str) -> str:
        *digits, half, dotted, half_alone = query.groups(query.lowered(text), CLOCK)
        hour, minutes, seconds = (f"CAST({each} AS INT)" for each in digits)
        minutes = f"{minutes}, CAST({dotted} AS INT)"
        half = query.let(f"COALESCE({half}, {half_alone})")
        hour = (
            f"CASE WHEN {half} IS NULL THEN {hour} WHEN {half} IN ('pm', 'p.m', 'noon') "
            f"THEN {hour} % 12 + 12 ELSE {hour} % 12 END"
        )
        total = f"3600 * {hour} + 60 * COALESCE({minutes}, 0) + COALESCE({seconds}, 0)"
        return f"CAST({total} AS DOUBLE PRECISION) / 3600"


def _notation(texts: list[str]) -> tuple[str, bool]:
    """The decimal mark with which the numbers run longest, and whether multiples are written."""

    def reach(mark: str) -> int:
        return sum(len(found[0]) for text in texts if (found := re.search(NUMERALS[mark], text)))

    multiples = sum(bool(SURE_MULTIPLE.search(text.lower())) for text in texts)
    return max(NUMERALS, key=reach), multiples > SOME * len(texts)


def _value(numerals: Strings, decimal: str) -> np.ndarray:
    plain = numerals.replace(f"[^-0-9{decimal}]", "")
    return (plain if decimal == "." else plain.replace(",", ".")).numbers()


def _value_sql(query: Query, numeral: str, decimal: str) -> str:
    plain = query.replace(numeral, f"[^-0-9{decimal}]", "")
    plain = plain if decimal == "." else f"REPLACE({plain}, ',', '.')"
    return query.let(f"CAST({plain} AS DOUBLE PRECISION)")
