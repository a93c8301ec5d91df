"""The SQL form of reading a column, by the rules and with the words of `lfe_plugins.table`.

A column's type is not known until the query runs, so each form serves typed cells and text alike.
Text that it cannot read makes the database raise an error that names the column.
"""

from __future__ import annotations

import calendar
import math
import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from lfe_plugins.sql.query import Query
from lfe_plugins.table import UNSEEN, Column
from lfe_plugins.table.dates import EITHER_CENTURY, ISO_DAY, TIME
from lfe_plugins.table.levels import CLOCK, LEVEL_TRUTHS, PLAIN_NUMBER, Levels
from lfe_plugins.table.numerals import PATTERNS, PLAIN
from lfe_plugins.table.reader import UNSEEN_CODE
from lfe_plugins.table.scalars import EXACT, MISSING_WORDS, NO_VALUE, TRUTH_WORDS

MISSING = -2  # Stands for NULL among positions, where NULL means that a lookup found nothing.

# The part of a date's format that TIME reads.
_CLOCK = re.compile(r"(T|,? )%[HI]:%M(:%S([.,]%f)?)?( ?%p)?( ?%z)?$")


def read(query: Query, column: Column) -> str:
    """A name for the column's values, as `Column` defines them."""
    cell = query.column(column.name)
    reader = {"category": _level, "datetime": _moment}.get(column.kind, _number)
    values = query.tidy_text(cell) if column.kind == "text" else reader(query, cell, column)
    query.cells[values] = cell
    return values


# Numbers


def _number(query: Query, cell: str, column: Column) -> str:
    typed = query.has_type(cell, "number")
    word = query.let(f"CASE WHEN NOT {typed} THEN LOWER({query.spaced(cell)}) END")
    value = _without_marks(query, word, column.decimal or ".")
    is_number = query.matches(word, PATTERNS[column.decimal or "."].pattern)
    if not column.decimal:  # A comma could be either mark.
        is_number += f" AND {word} NOT LIKE '%,%'"
    other = query.number(UNSEEN_CODE) if column.kind == "code" else _refuse(query, column, word)
    return query.in_range(
        f"CASE WHEN {word} IS NULL THEN CASE WHEN {typed} THEN {query.as_number(cell)} END "
        f"WHEN {is_number} THEN {value} WHEN {_is_blank(query, word)} THEN NULL "
        f"ELSE CASE {word} {_cases(TRUTH_WORDS)} ELSE {other} END END"
    )


def _without_marks(query: Query, word: str, mark: str) -> str:
    """The SQL form of `parse_number`, for a word that its pattern has matched."""
    changes: dict[str, str] = {}
    for code, new in PLAIN[mark].items():
        changes[new or ""] = changes.get(new or "", "") + chr(code)
    for new, old in sorted(changes.items()):  # Removals first: a point may be among them.
        word = query.replace(word, f"[{re.escape(old)}]", new)
    plain = query.let(word)
    unsigned = _double(f"RTRIM({plain}, '-')")
    return f"CASE WHEN {plain} LIKE '%-' THEN -{unsigned} ELSE {_double(plain)} END"


# Levels


def _level(query: Query, cell: str, column: Column) -> str:
    levels, text = Levels(column.levels, column.exact, column.loose), query.let(query.as_text(cell))
    by_number = {n: int(at) for n, at in levels.by_meaning.items() if isinstance(n, float)}
    if column.loose:
        found = _in_any_spelling(query, cell, levels, by_number)
    else:
        found = [query.find_text(text, _positions(levels, column.levels))]
        found += [_find(query, _typed_number(query, cell), by_number)] if by_number else []
    position = f"NULLIF(COALESCE({', '.join(found)}, {int(UNSEEN)}), {MISSING})"
    return query.let(_double(f"CASE WHEN {text} IS NOT NULL THEN {position} END"))


def _in_any_spelling(query: Query, cell: str, levels: Levels, by_number: dict) -> list[str]:
    """Lookups, of which the first that is not NULL holds."""
    text, found = query.let(query.composed(query.spaced(cell))), []
    numbers = list(by_number)
    for level in levels.by_text:
        with suppress(ValueError):
            numbers.append(float(level))
    if numbers:
        typed, held = query.has_type(cell, "number"), _typed_number(query, cell)
        # A typed number can match more than its text would: an exact level, or as a float32.
        small = [n for n in numbers if abs(n) < EXACT]
        matched = _positions(levels, [*small, *np.array(small, np.float32).tolist()])
        if more := {n: at for n, at in matched.items() if by_number.get(n) != at}:
            found.append(_find(query, held, more))
        if by_number:
            meant = (
                f"CASE WHEN {typed} THEN {held} "
                f"WHEN {query.matches(text, PLAIN_NUMBER.pattern)} THEN {_double(text)} "
                f"ELSE CASE LOWER({text}) {_cases(LEVEL_TRUTHS)} END END"
            )
            found.append(_find(query, meant, by_number))
        # Only its digits tell a large whole number from its neighbours.
        text = query.let(
            f"CASE WHEN NOT {typed} THEN {text} WHEN LOWER({text}) LIKE '%nan' THEN '' "
            f"WHEN ABS({held}) >= {EXACT} THEN {query.replace(text, '[.]0*$', '')} END"
        )
    clocks = [clock[1] for clock in map(CLOCK.fullmatch, levels.by_text) if clock]
    clocks = [
        f"{zero}{clock}{end}" for clock in clocks for zero in ("", "0") for end in ("", ":00")
    ]
    spellings = _positions(levels, [*levels.by_text, *clocks, *sorted(MISSING_WORDS)])
    words = {word: at for word, at in spellings.items() if at != MISSING}
    blanks = _literals(query, (word for word in spellings if word not in words))
    return [
        query.find_text(text, words),
        f"CASE WHEN {text} IN ({blanks}) THEN {MISSING} END",
        *found,
    ]


def _typed_number(query: Query, cell: str) -> str:
    """A database that guesses types loads 07 as 7, and yes as true."""
    return query.let(f"CASE WHEN {query.has_type(cell, 'number')} THEN {query.as_number(cell)} END")


def _find(query: Query, number: str, positions: dict[float, int]) -> str:
    ordered, at = map(np.array, zip(*sorted(positions.items())))
    return query.element(at, query.find(number, ordered))


def _positions(levels: Levels, cells: Iterable) -> dict:
    """Where Python finds each of these cells, if it does."""
    found = ((cell, levels.position(cell)) for cell in cells)
    return {cell: MISSING if math.isnan(at) else int(at) for cell, at in found if at is not None}


# Dates


def _moment(query: Query, cell: str, column: Column) -> str:
    zoned, naive = query.has_type(cell, "zoned"), query.has_type(cell, "naive")
    text = query.let(f"CASE WHEN NOT ({zoned} OR {naive}) THEN {query.spaced(cell)} END")
    blank = _is_blank(query, f"LOWER({text})")
    if column.words_missing:
        blank += f" OR {query.matches(text, '[^0-9]*')}"
    text = query.let(f"CASE WHEN NOT ({blank}) THEN {text} END")
    micro, offset = _time_of_day(query, text)
    day = _day(query, query.let(f"LOWER({query.replace(text, TIME.pattern, '')})"), column)
    midnight = f"CAST({day} - CAST('1970-01-01' AS DATE) AS BIGINT) * 86400"
    written = query.let(f"({midnight} - COALESCE({offset}, 0)) * 1000000 + {micro}")
    seconds = query.in_range(
        f"CASE WHEN {zoned} THEN {query.epoch(f'CAST({cell} AS TIMESTAMPTZ)')} "
        f"WHEN {naive} THEN {query.epoch(f'CAST({cell} AS TIMESTAMP)')} "
        f"WHEN {written} IS NOT NULL THEN {_double(written)} / 1e6 "
        f"WHEN {text} IS NOT NULL THEN {_refuse(query, column, text)} END"
    )
    instant = query.from_wall(seconds, column.zone)
    if instant == seconds:
        return seconds
    return query.let(f"CASE WHEN {zoned} OR {offset} IS NOT NULL THEN {seconds} ELSE {instant} END")


def _time_of_day(query: Query, text: str) -> tuple[str, str]:
    """In microseconds, NULL if it is no time; and the offset in seconds, NULL if there is none."""
    hours, minutes, seconds, fraction, half, zone, zone_alone = query.groups(text, TIME.pattern)
    hour = _whole(hours)
    hour = (
        f"CASE WHEN {half} IS NULL THEN CASE WHEN {hour} < 24 THEN {hour} END WHEN {hour} <= 12 "
        f"THEN {hour} % 12 + CASE LOWER({half}) WHEN 'p' THEN 12 ELSE 0 END END"
    )
    micro = _whole(f"RPAD({fraction}, 6, '0')")
    micro = f"(({hour} * 60 + {_whole(minutes)}) * 60 + {_whole(seconds)}) * 1000000 + {micro}"
    more = _whole(f"CASE WHEN LENGTH({zone}) > 3 THEN RIGHT({zone}, 2) END")
    ahead = f"({_whole(f'SUBSTR({zone}, 2, 2)')} * 60 + {more})"
    offset = (
        f"CASE LEFT(COALESCE({zone}, {zone_alone}), 1) WHEN '+' THEN 60 * {ahead} "
        f"WHEN '-' THEN -60 * {ahead} WHEN 'Z' THEN 0 WHEN 'U' THEN 0 END"
    )
    return query.let(micro), query.let(offset)


def _day(query: Query, text: str, column: Column) -> str:
    """A DATE, of lower-case text in the column's format or ISO 8601's; else NULL."""
    iso = f"CASE WHEN {query.matches(text, ISO_DAY.pattern)} THEN CAST({text} AS DATE) END"
    form = _CLOCK.sub("", column.date_format)
    fields = re.findall("%(.)", form)
    if sorted(field.lower().replace("b", "m") for field in fields) != ["d", "m", "y"]:
        return iso
    months = calendar.month_name[1:] if "B" in fields else calendar.month_abbr[1:]
    digits = "[0-9]{2}" if re.search("%[dmyY]%[dmyY]", form) else "[0-9]{1,2}"
    patterns = {"d": digits, "m": digits, "y": "[0-9]{2}", "Y": "[0-9]{4}"}
    pattern = "".join(
        f"({patterns.get(part, '|'.join(months).lower())})" if i % 2 else re.escape(part.lower())
        for i, part in enumerate(re.split("%(.)", form))
    )
    found = dict(zip(fields, query.groups(text, f"^{pattern}$")))
    number = {field: f"CAST({group} AS INT)" for field, group in found.items()}
    year, month = number.get("Y"), number.get("m")
    if year is None:
        year = (
            f"CASE WHEN {number['y']} < {EITHER_CENTURY.start % 100} THEN 2000 + {number['y']} "
            f"WHEN {number['y']} >= {EITHER_CENTURY.stop % 100} THEN 1900 + {number['y']} END"
        )
    if month is None:
        named = " ".join(
            f"WHEN {_literals(query, [name.lower()])} THEN {i + 1}" for i, name in enumerate(months)
        )
        month = f"CASE {found.get('b') or found['B']} {named} END"
    return f"COALESCE(MAKE_DATE({year}, {month}, {number['d']}), {iso})"


# What all kinds share


def _is_blank(query: Query, word: str) -> str:
    return query.matches(word, "|".join(map(re.escape, sorted(NO_VALUE))))


def _refuse(query: Query, column: Column, text: str) -> str:
    """A cast that fails, because both databases then quote what they could not cast."""
    held = "dates" if column.kind == "datetime" else "numbers"
    problem = f"Column {column.name!r} held {held} at fit, but the query cannot read its value "
    return _double(f"{_literals(query, [problem])} || {text}")


def _cases(truths: dict[str, float]) -> str:
    return " ".join(f"WHEN '{word}' THEN {truth:.0f}" for word, truth in truths.items())


def _literals(query: Query, texts: Iterable[str]) -> str:
    return ", ".join(map(query.literal, texts))


def _double(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def _whole(digits: str) -> str:
    return f"COALESCE(CAST({digits} AS BIGINT), 0)"
