"""The kinds of column. To add one, write its class, list it in KINDS and name it in `Kind`."""

from __future__ import annotations

import datetime as dt
import re
import reprlib
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.table import dates, zones
from lfe_plugins.table.cells import Cells, Distinct, time_zone, typed_values
from lfe_plugins.table.levels import Levels, find_levels
from lfe_plugins.table.model import LARGEST, UNSEEN, Column, Storage
from lfe_plugins.table.numerals import MARKS
from lfe_plugins.table.reader import UNSEEN_CODE, Doubt, Reader, Sighting, Values
from lfe_plugins.table.scalars import DURATIONS, EXACT, NUMBERS, number_of, tidy, words_in
from lfe_plugins.table.texts import Corpus, with_texts

MAX_LEVELS = 1_000_000
MOSTLY = 0.9
MOSTLY_DISTINCT = 0.9  # Levels per row, above which text is an ID and nothing can be learnt.
PROSE_DISTINCT, PROSE_WORDS = 0.5, 5  # Sentences are free text even if some are repeated.
UNLIKELY_TIES = 12  # With this many ties expected, chance gives none once in 160,000 columns.
EPOCH_SECONDS = (3e8, 4.2e9)  # 1979 to 2103.
GLANCE = 1_000
LONG = 500_000  # Rows.
FEW_SHAPES = 5  # Labels before a serial number, as in INV-17 and CRN-4.
ALL_BUT = 0.99
# NumPy's letters and Python's types. Booleans and durations come first, as they count as numbers.
STORAGES: dict[Storage, tuple[str, Any]] = {
    "boolean": ("b", (bool, np.bool_)),
    "duration": ("m", DURATIONS),
    "number": ("iuf", NUMBERS),
    "timestamp": ("M", (dt.date, np.datetime64)),
}

_ID_NAME = re.compile(r"\b(id|uid|uuid|guid|pk|key|idx|rowid|rownames?)\b|^(index|unnamed \d+)$")


class Number(Reader):
    kind = "number"
    dtypes = "biufm"
    held = "numbers"

    @classmethod
    def recognise(cls, seen: Sighting) -> Column | None:
        column = Column(seen.name, cls.kind)
        if seen.cells.dtype.kind in cls.dtypes:
            huge = seen.cells.dtype.kind in "iu" and _reaches_inexact(typed_values(seen.cells))
            return None if huge and _are_long_keys(seen) else column
        # Text counts as numbers in the company of real ones. On its own it may be codes.
        cells = seen.found.values
        real = seen.holds(NUMBERS + DURATIONS) and not _is_categorical(seen)
        if not (real or _is_unrepeated(seen)) or not (marks := _marks_reading(cells)):
            return None
        numbers = np.array([number_of(cell, marks[-1]) for cell in cells])
        if np.isnan(numbers).all() or (_reaches_inexact(numbers) and _are_long_keys(seen)):
            return None
        if not (real or any(marks) or (numbers > np.floor(numbers)).any()):
            return None
        if len(marks) > 1:
            cell = next(cell for cell in cells if isinstance(cell, str) and "," in cell)
            raise Doubt(
                f"In column {seen.name!r}, the comma in {cell!r} may mark decimals or "
                "thousands. Convert the column to numbers first."
            )
        return replace(column, decimal=marks[0])

    def convert(self, cell: Any) -> float:
        return number_of(cell, self.column.decimal)


class Code(Reader):
    kind = "code"
    dtypes = Number.dtypes

    @classmethod
    def recognise(cls, seen: Sighting) -> Column | None:
        cells = seen.found.values
        if not seen.holds(NUMBERS + DURATIONS) or _is_unrepeated(seen):
            return None
        exact = _marks_reading(cells) == [""] and not any(abs(number_of(c)) >= EXACT for c in cells)
        return Column(seen.name, cls.kind) if exact else None

    def convert(self, cell: Any) -> float:
        try:
            return number_of(cell, self.column.decimal)
        except ValueError:
            return UNSEEN_CODE


class Datetime(Reader):
    kind = "datetime"
    dtypes = "M"
    held = "dates"

    @classmethod
    def recognise(cls, seen: Sighting) -> Column | None:
        if seen.cells.dtype.kind == "M":
            zone = time_zone(seen.cells)
            name = "UTC" if zone is None else zones.name_of(zone)
            return Column(seen.name, cls.kind, zone=name or _zone_of(seen.found.values, dates.ISO))
        if seen.cells.dtype.kind in Number.dtypes or not cls.holds_dates(seen.found.values):
            return None
        cells = seen.found.values
        days = dates.days_in(cells)
        forms, unread = dates.best_forms(days)
        if len(unread) > (1 - MOSTLY) * len(days):
            return None
        return cls.described(seen.name, cells, _one_form(seen.name, days, forms, seen.date_formats))

    @staticmethod
    def holds_dates(cells: Sequence[Any], given: str = dates.ISO) -> bool:
        """Whether a glance at a column's distinct cells makes it likely."""
        some = [cell for cell in cells[:: len(cells) // GLANCE + 1] if not dates.is_blank(cell)]
        if not all(isinstance(cell, (str, dt.date, np.datetime64, pd.Period)) for cell in some):
            return False
        if not some or 2 * sum(map(dates.is_word, some)) > len(some):
            return False
        days = dates.days_in(some, given)
        return not days or dates.look_dated(days, given)

    @classmethod
    def described(cls, name: str, cells: Sequence[Any], form: str) -> Column:
        words = any(dates.is_word(cell) and not dates.is_blank(cell) for cell in cells)
        return Column(
            name, cls.kind, date_format=form, zone=_zone_of(cells, form), words_missing=words
        )

    def convert(self, cell: Any) -> float:
        column = self.column
        if column.words_missing and dates.is_word(cell):
            return np.nan
        seconds, offset = dates.moment_of(cell, column.date_format)
        if offset is not None or column.zone == "UTC" or seconds != seconds:
            return seconds
        return float(zones.from_wall(np.array([seconds]), column.zone)[0])

    def read_typed(self, cells: Cells) -> Values:
        seconds, naive = typed_values(cells), time_zone(cells) is None
        return Values(zones.from_wall(seconds, self.column.zone) if naive else seconds)

    def complaint(self, cell: str, error: ValueError) -> str:
        name = self.column.name
        if isinstance(error, dates.CenturyInDoubt):
            return (
                f"In column {name!r}, {cell} may be in either century. Write the years with four "
                "digits."
            )
        written = f", which are in {self.column.date_format}" * bool(self.column.date_format)
        return (
            f"Column {name!r} holds {cell} among its dates{written}. "
            "Correct that value or make it missing. "
            "Datetimes, and text such as 2024-01-31 09:30:00, are always understood."
        )


class Category(Reader):
    kind = "category"
    has_text = True

    @classmethod
    def recognise(cls, seen: Sighting) -> Column | None:
        cells = seen.found.values
        if _is_unrepeated(seen):
            return None
        if len(cells) > MAX_LEVELS:
            raise InputError(
                f"Column {seen.name!r} has {len(cells):,} levels and the limit is {MAX_LEVELS:,}. "
                "Leave it out, or merge its rare levels."
            )
        levels = find_levels(cells, nulls=seen.filled_rows < len(seen.cells))
        return Column(seen.name, cls.kind, levels, loose=True) if levels else None

    @cached_property
    def _levels(self) -> Levels:
        return Levels(self.column.levels, self.column.exact, self.column.loose)

    def convert(self, cell: Any) -> float:
        position = self._levels.position(cell)
        return UNSEEN if position is None else position


class Text(Reader):
    kind = "text"
    has_text = True

    @classmethod
    def recognise(cls, seen: Sighting) -> Column | None:
        cells = seen.found.values
        texts = [tidy(cell) for cell in cells[:: len(cells) // GLANCE + 1] if isinstance(cell, str)]
        if not _is_unrepeated(seen) or 2 * len(texts) < min(len(cells), GLANCE):
            return None
        return None if _are_ids(seen, texts) else Column(seen.name, cls.kind)

    def convert(self, cell: Any) -> float:
        return np.nan

    def read_distinct(self, found: Distinct) -> np.ndarray:
        return np.full(len(found.cells) + 1, np.nan)


class Other(Reader):
    kind = "other"

    @classmethod
    def recognise(cls, seen: Sighting) -> Column:
        return Column(seen.name, cls.kind)

    def read(self, cells: Cells, seen: Sighting | None = None) -> np.ndarray:
        return np.full(len(cells), np.nan)


# In the order in which they are asked to recognise a column.
KINDS = {reader.kind: reader for reader in (Datetime, Number, Code, Category, Text, Other)}


def reader_of(column: Column) -> Reader:
    return KINDS[column.kind](column)


def describe(seen: Sighting) -> tuple[Column, np.ndarray]:
    """A column's description, and its values as the rest of the package sees them."""
    if seen.cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {seen.name!r} holds complex numbers.")
    if column := _long_and_unrepeated(seen):
        values, cells = Other(column).read(seen.cells), pd.Series(seen.cells, copy=False).array
        return column, with_texts(values, Corpus(cells), np.arange(len(values)))
    column = _recognised(seen)
    values = reader_of(column).read(seen.cells, seen)[:]
    if column.kind == "number" and _is_id(seen.name, values):
        other = Other.recognise(seen)
        return other, Other(other).read(seen.cells)
    if column.kind in ("number", "code", "datetime"):
        column = replace(column, stored_as=_storage(seen))
    return column, values


def _storage(seen: Sighting) -> Storage:
    for storage, (dtypes, types) in STORAGES.items():
        if seen.cells.dtype.kind in dtypes:
            return storage
        if seen.cells.dtype.kind == "O" and all(issubclass(held, types) for held in seen.types):
            return storage
    return ""


def _recognised(seen: Sighting) -> Column:
    is_plain = seen.cells.dtype.kind in "biufmM" or _has_plain_cells(seen)
    kinds = KINDS.values() if is_plain else [Other]
    return next(filter(None, (kind.recognise(seen) for kind in kinds)))


def _long_and_unrepeated(seen: Sighting) -> Column | None:
    """IDs or free text, if a sample has so few ties that the rest need not be looked at."""
    rows = len(seen.cells)
    if rows < LONG or seen.cells.dtype.kind not in "OUT" or _is_categorical(seen):
        return None
    drawn = np.sort(np.random.default_rng(0).choice(rows, LONG // 5, replace=False))
    some = Sighting(seen.name, seen.cells.take(drawn), seen.date_formats)
    # Two rows that tie are both drawn with the square of the chance that one is.
    ties = (some.filled_rows - len(some.found.values)) / (len(drawn) / rows) ** 2
    if ties >= (1 - MOSTLY_DISTINCT) / 2 * rows * some.filled_rows / len(drawn):
        return None
    column = _recognised(some)
    return column if column.kind in ("text", "other") else None


def _has_plain_cells(seen: Sighting) -> bool:
    return bool(seen.types) and all(issubclass(held, Hashable) for held in seen.types)


def _is_categorical(seen: Sighting) -> bool:
    return isinstance(seen.cells.dtype, pd.CategoricalDtype)


def _is_unrepeated(seen: Sighting) -> bool:
    """Whether, as levels, the cells would be IDs or free text."""
    cells = seen.found.values
    share = len(cells) / seen.filled_rows
    return share > MOSTLY_DISTINCT or (share > PROSE_DISTINCT and _is_prose(cells[:GLANCE]))


def _is_prose(cells: list[Any]) -> bool:
    return bool(np.median([len(str(cell).split()) for cell in cells]) >= PROSE_WORDS)


def _marks_reading(cells: Sequence[Any]) -> list[str]:
    """The decimal marks with which every cell is a number: just "" if none is needed."""

    def reads(mark: str) -> bool:
        try:
            for cell in cells:
                number_of(cell, mark)
        except ValueError:
            return False
        return True

    return [""] if reads("") else list(filter(reads, MARKS))


def _reaches_inexact(numbers: np.ndarray) -> bool:
    return bool(np.fmax.reduce(numbers) >= EXACT or np.fmin.reduce(numbers) <= -EXACT)


def _are_long_keys(seen: Sighting) -> bool:
    """Whole numbers that floats would merge, or that are repeated and have too many digits."""
    whole: list[Any] = [c for c in seen.found.values if isinstance(c, (Integral, Decimal))]
    huge = [int(cell) for cell in whole if EXACT <= abs(number_of(cell)) <= LARGEST]
    floats = set(map(float, huge))
    if _is_unrepeated(seen):
        return len(floats) < MOSTLY * len(huge)
    # One alone is likely to be a stand-in, such as the largest integer.
    return len(floats) < len(huge) or sum(float(number) != number for number in huge) > 1


def _one_form(name: str, days: dict[str, str], forms: list[str], likely: Collection[str]) -> str:
    forms = [form for form in forms if form in likely] or forms
    day = dates.disputed(days, forms)
    if day is not None:
        raise Doubt(
            f"In column {name!r}, the order of day, month and year in {reprlib.repr(days[day])} is "
            f"unclear: it may be {' or '.join(forms)}. Convert the column to datetimes first, "
            f"as pandas.to_datetime(column, format={forms[0]!r}) does."
        )
    return forms[0]


def _zone_of(cells: Sequence[Any], form: str) -> str:
    some = cells[:: len(cells) // GLANCE + 1]
    named = {zones.name_of(cell.tzinfo) for cell in some if getattr(cell, "tzinfo", None)}
    if len(named) == 1 and (name := named.pop()):
        return name
    moments = []
    for cell in some:
        with suppress(ValueError):  # Reading the column will name that cell.
            moments.append(dates.moment_of(cell, form))
    return zones.zone_showing([(at, offset) for at, offset in moments if offset is not None])


def _are_ids(seen: Sighting, texts: list[str]) -> bool:
    """Named so; or serial numbers, with a label or none; or codes that all have one length."""
    if _ID_NAME.search(words_in(seen.name)) and not _is_prose(texts):  # Not "key skills".
        return True
    shapes = {re.sub("[0-9]+", "0", text) for text in texts}
    are_serial = len(shapes) <= FEW_SHAPES and all(re.fullmatch("[^0]*0", each) for each in shapes)
    lengths = Counter(len(text) for text in texts if " " not in text)
    is_even = sum(count for _, count in lengths.most_common(2)) >= MOSTLY * len(texts)
    are_distinct = len(seen.found.values) >= ALL_BUT * seen.filled_rows
    return shapes == {"0"} or (are_distinct and (are_serial or is_even))


def _is_id(name: str, values: np.ndarray) -> bool:
    """Distinct whole numbers that are named like an ID, or too dense to be distinct by chance."""
    if not (_whole_and_distinct(values[:GLANCE]) and _whole_and_distinct(values)):
        return False
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return False
    if _ID_NAME.search(words_in(name)):
        return True
    low, high = known.min(), known.max()
    if any(EPOCH_SECONDS[0] <= low / unit <= high / unit <= EPOCH_SECONDS[1] for unit in (1, 1e3)):
        return False
    return bool(len(known) * (len(known) - 1) / 2 / (high - low + 1) > UNLIKELY_TIES)


def _whole_and_distinct(values: np.ndarray) -> bool:
    if (values > np.floor(values)).any():
        return False
    ordered = np.sort(values)
    return not (ordered[1:] == ordered[:-1]).any()
