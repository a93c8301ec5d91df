"""The SQL form of reading a column, by the rules and with the words of `lfe_plugins.table`.

Where a column's type is taken for granted, another type gives the right value or an error. Where
it is not, one form serves typed cells and text alike. Text that it cannot read makes the database
raise an error that names the column.
"""

from __future__ import annotations

import calendar
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from lfe_plugins.sql.query import Query
from lfe_plugins.sql.types import ANY
from lfe_plugins.table import UNSEEN, Column
from lfe_plugins.table.dates import EITHER_CENTURY, ISO_DAY, TIME
from lfe_plugins.table.levels import CLOCK, LEVEL_TRUTHS, PLAIN_NUMBER, Levels, meaning
from lfe_plugins.table.numerals import PATTERNS, PLAIN
from lfe_plugins.table.reader import UNSEEN_CODE
from lfe_plugins.table.scalars import EXACT, MISSING_WORDS, NO_VALUE, TRUTH_WORDS

# The part of a date's format that TIME reads.
_CLOCK = re.compile(r"(T|,? )%[HI]:%M(:%S([.,]%f)?)?( ?%p)?( ?%z)?$")


def read(query: Query, column: Column, storage: str = ANY) -> str:
    """A name for the column's values, as `Column` defines them. `ColumnTypes` gives `storage`."""
    query.describe(column.name)
    cell = query.column(column.name)
    if column.kind not in ("category", "text"):
        reader = _moment if column.kind == "datetime" else _number
        return query.named(reader(query, cell, column, storage))
    values = known = query.named(known_text(query, tidy(query, cell), MISSING_WORDS), "text")
    if column.kind == "category":
        values = (_position if column.loose else _format_1_position)(query, cell, column, storage)
    query.texts_of[values] = known
    return values


def tidy(query: Query, cell: str) -> str:
    """The SQL form of `scalars.tidy`."""
    return query.let(query.composed(query.spaced(query.as_text(cell))), "tidy")


def known_text(query: Query, text: str, missing: Iterable[str]) -> str:
    """NULL if it is empty, or one of these words."""
    return f"NULLIF({query.blanked(text, missing)}, '')"


# Numbers


def _number(query: Query, cell: str, column: Column, storage: str) -> str:
    if storage == "number":
        is_mistakable = column.decimal == ","
        return query.in_range((query.only_number if is_mistakable else query.plain_number)(cell))
    if storage == "duration":
        return query.seconds_in(cell)
    if storage == "boolean":
        text, truths = query.as_text(cell), {**TRUTH_WORDS, "1": 1, "0": 0, "1.0": 1, "0.0": 0}
        word = query.named(f"LOWER({text})", "word")
        return f"CASE {word} {_cases(truths)} ELSE {_refuse(query, column, word)} END"
    if storage == "text":
        word = f"LOWER({query.spaced(query.only_text(cell))})"
        return query.in_range(_parsed(query, query.let(word, "word"), column))
    typed, word = query.has_type(cell, "number"), f"LOWER({query.spaced(query.as_text(cell))})"
    parsed = _parsed(query, query.let(f"CASE WHEN NOT {typed} THEN {word} END", "word"), column)
    return query.in_range(f"CASE WHEN {typed} THEN {query.as_number(cell)} ELSE {parsed} END")


def _parsed(query: Query, word: str, column: Column) -> str:
    value = _without_marks(query, word, column.decimal or ".")
    is_number = query.matches(word, PATTERNS[column.decimal or "."].pattern)
    if not column.decimal:  # A comma could be either mark.
        is_number += f" AND {word} NOT LIKE '%,%'"
    other = query.number(UNSEEN_CODE) if column.kind == "code" else _refuse(query, column, word)
    return (
        f"CASE WHEN {is_number} THEN {value} WHEN {word} IS NULL OR {_is_blank(query, word)} "
        f"THEN NULL ELSE CASE {word} {_cases(TRUTH_WORDS)} ELSE {other} END END"
    )


def _without_marks(query: Query, word: str, mark: str) -> str:
    """The SQL form of `parse_number`, for a word that its pattern has matched."""
    changes: dict[str, str] = {}
    for code, new in PLAIN[mark].items():
        changes[new or ""] = changes.get(new or "", "") + chr(code)
    for new, old in sorted(changes.items()):  # Removals first: a point may be among them.
        word = query.replace(word, f"[{re.escape(old)}]", new)
    plain = query.let(word, "plain")
    unsigned = query.double(f"RTRIM({plain}, '-')")
    return f"CASE WHEN {plain} LIKE '%-' THEN -{unsigned} ELSE {query.double(plain)} END"


# Levels


def _position(query: Query, cell: str, column: Column, storage: str) -> str:
    level = query.named(_level(query, cell, column, storage))
    return query.key_of(level, column.levels, missing="")


def _level(query: Query, cell: str, column: Column, storage: str) -> str:
    """The level that the cell spells; or nothing, if it is missing; or else some other text."""
    levels, text = Levels(column.levels, column.exact, loose=True), tidy(query, cell)
    by_number = {n: column.levels[int(at)] for n, at in _by_number(levels).items()}
    meant = (
        f"CASE WHEN {query.matches(text, PLAIN_NUMBER.pattern)} THEN {query.double(text)} "
        f"ELSE CASE LOWER({text}) {_cases(LEVEL_TRUTHS)} END END"
    )
    numerals, found = [], []
    for level in column.levels:
        with suppress(ValueError):
            numerals.append(float(level))
    # Only among such levels does a typed number mean more than its text.
    if numerals or any(
        levels.position(x) != levels.position(str(x).lower()) for x in (True, False)
    ):
        if storage == "text":
            text = query.let(f"CASE WHEN {query.only_text(cell)} IS NOT NULL THEN {text} END")
        else:
            typed, held = _typed_number(query, cell, storage)
            # It can match an exact level, or match as a float32.
            small = [n for n in (*by_number, *numerals) if abs(n) < EXACT]
            matched = _spelt(levels, column, [*small, *np.array(small, np.float32).tolist()])
            found += _find(query, held, {n: x for n, x in matched.items() if by_number.get(n) != x})
            meant = (
                held if storage == "number" else f"CASE WHEN {typed} THEN {held} ELSE {meant} END"
            )
            # Only its digits tell a large whole number from its neighbours.
            text = query.let(
                f"CASE {f'WHEN NOT {typed} THEN {text} ' * (storage != 'number')}"
                f"WHEN {cell} IS NULL OR LOWER({text}) LIKE '%nan' THEN '' "
                f"WHEN ABS({held}) >= {EXACT} THEN {query.replace(text, '[.]0*$', '')} "
                "ELSE ' ' END",
                "spelt",
            )
    clocks = [clock[1] for clock in map(CLOCK.fullmatch, column.levels) if clock]
    clocks = [
        f"{zero}{clock}{end}" for clock in clocks for zero in ("", "0") for end in ("", ":00")
    ]
    spellings = _spelt(levels, column, [*clocks, *sorted(MISSING_WORDS)])
    respelt = {word: level for word, level in spellings.items() if level not in ("", word)}
    respelt.update({x: x for x in column.levels if by_number.get(meaning(x), x) != x})  # type: ignore[arg-type]
    if by_number:
        found += _find(query, query.let(meant, "meaning"), by_number)
    found = _find(query, text, respelt) + found
    blanked = query.blanked(text, (word for word, level in spellings.items() if not level))
    level = f"COALESCE({', '.join([*found, blanked])}, '')"
    return query.only_text(level) if found else level


def _format_1_position(query: Query, cell: str, column: Column, storage: str) -> str:
    """Text matches only as it is spelt."""
    by_number = _by_number(Levels(column.levels, column.exact, loose=False))
    text = query.only_text(cell) if by_number and storage == "text" else query.as_text(cell)
    text = query.let(text, "spelt")
    found = _find(query, text, {level: float(i) for i, level in enumerate(column.levels)})
    if by_number and storage != "text":
        found += _find(query, _typed_number(query, cell, storage)[1], by_number)
    position = f"COALESCE({', '.join([*found, query.constant(UNSEEN)])})"
    return query.named(f"CASE WHEN {text} IS NOT NULL THEN {position} END")


def _by_number(levels: Levels) -> dict[float, float]:
    return {number: at for number, at in levels.by_meaning.items() if isinstance(number, float)}


def _typed_number(query: Query, cell: str, storage: str) -> tuple[str, str]:
    """Whether it is one, and its value. A database that guesses types loads 07 as 7."""
    if storage == "number":
        return "TRUE", query.let(query.only_number(cell), "value")
    typed = query.has_type(cell, "number")
    return typed, query.let(f"CASE WHEN {typed} THEN {query.as_number(cell)} END", "value")


def _find(query: Query, key: str, results: Mapping[Any, Any]) -> list[str]:
    """A lookup that gives NULL for other keys, or none if there is nothing to find."""
    results = {k: x for k, x in results.items() if query.can_hold(f"{k}{x}")}
    if not results:
        return []
    cells, found = (c if isinstance(c[0], str) else np.array(c) for c in zip(*results.items()))
    return query.lookup([key], [cells], [found], [None])


def _spelt(levels: Levels, column: Column, cells: Iterable[Any]) -> dict[Any, str]:
    """The level that Python finds for each of these cells, if any. It is empty for missing."""
    found = ((cell, levels.position(cell)) for cell in cells)
    return {
        cell: "" if math.isnan(at) else column.levels[int(at)]
        for cell, at in found
        if at is not None
    }


# Dates


def _moment(query: Query, cell: str, column: Column, storage: str) -> str:
    if storage == "timestamp" and column.zone == "UTC" and (seconds := query.any_epoch(cell)):
        return seconds
    zoned, naive = query.has_type(cell, "zoned"), query.has_type(cell, "naive")
    text, cases, instants = query.as_text(cell), [], []
    if storage != "text":
        cases += [f"WHEN {zoned} THEN {query.epoch(cell, 'zoned')}"]
        cases += [f"WHEN {naive} THEN {query.epoch(cell, 'naive')}"]
        instants.append(zoned)
    if storage != "timestamp":
        untyped = f"CASE WHEN NOT ({zoned} OR {naive}) THEN {query.spaced(text)} END"
        text = query.let(
            query.spaced(query.only_text(cell)) if storage == "text" else untyped, "spaced"
        )
        blank = _is_blank(query, f"LOWER({text})")
        if column.words_missing:
            blank += f" OR {query.matches(text, '[^0-9]*')}"
        text = query.let(f"CASE WHEN NOT ({blank}) THEN {text} END", "text")
        micro, offset = _time_of_day(query, text)
        midnight = f"{query.days_since_1970(_day(query, text, column))} * 86400"
        written = query.let(f"({midnight} - COALESCE({offset}, 0)) * 1000000 + {micro}", "micros")
        cases.append(f"WHEN {written} IS NOT NULL THEN {query.double(written)} / 1e6")
        instants.append(f"{offset} IS NOT NULL")
    seconds = f"CASE {' '.join(cases)} ELSE {_refuse(query, column, text)} END"
    may_be_infinite = query.has_infinite_dates and storage != "text"
    seconds = query.in_range(seconds) if may_be_infinite else query.let(seconds)
    instant = query.from_wall(seconds, column.zone)
    if instant == seconds:
        return seconds
    return f"CASE WHEN {' OR '.join(instants)} THEN {seconds} ELSE {instant} END"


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
    return query.let(micro, "time"), query.let(offset, "offset")


def _day(query: Query, whole: str, column: Column) -> str:
    """A DATE, of text in the column's format or ISO 8601's, or a period's start; else NULL."""
    text = query.let(f"LOWER({query.replace(whole, TIME.pattern, '')})", "day")
    year, month = f"CAST(LEFT({whole}, 4) AS INT)", f"CAST(RIGHT({whole}, 2) AS INT)"
    iso = (
        f"CASE WHEN {query.matches(text, ISO_DAY.pattern)} THEN CAST({text} AS DATE) "
        f"WHEN {query.matches(whole, '[0-9]{4}-(0[1-9]|1[012])')} "
        f"THEN MAKE_DATE({year}, {month}, 1) "
        f"WHEN {query.matches(whole, '[0-9]{4}Q[1-4]')} "
        f"THEN MAKE_DATE({year}, 3 * CAST(RIGHT({whole}, 1) AS INT) - 2, 1) END"
    )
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
    year, month = number.get("Y", ""), number.get("m", "")
    if not year:
        year = (
            f"CASE WHEN {number['y']} < {EITHER_CENTURY.start % 100} THEN 2000 + {number['y']} "
            f"WHEN {number['y']} >= {EITHER_CENTURY.stop % 100} THEN 1900 + {number['y']} END"
        )
    if not month:
        named = " ".join(
            f"WHEN {query.literal(name.lower())} THEN {i + 1}" for i, name in enumerate(months)
        )
        month = f"CASE {found.get('b') or found['B']} {named} END"
    return f"COALESCE(MAKE_DATE({year}, {month}, {number['d']}), {iso})"


# What all kinds share


def _is_blank(query: Query, word: str) -> str:
    return query.matches(word, "|".join(map(re.escape, sorted(NO_VALUE))))


def _refuse(query: Query, column: Column, text: str) -> str:
    held = "dates" if column.kind == "datetime" else "numbers"
    problem = f"Column {column.name!r} held {held} at fit, but the query cannot read its value "
    return query.failure(problem, text)


def _cases(truths: Mapping[str, float]) -> str:
    return " ".join(f"WHEN '{word}' THEN {truth:.0f}" for word, truth in truths.items())


def _whole(digits: str) -> str:
    return f"COALESCE(CAST({digits} AS BIGINT), 0)"
