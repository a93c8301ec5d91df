"""From a CSV file's text to typed columns. What a cell means is decided in `table`."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

from lfe_plugins.errors import InputError
from lfe_plugins.files.dates import DateForms, plain_iso, timestamps
from lfe_plugins.files.numerals import GLANCE, Marks, parse_numbers
from lfe_plugins.files.source import Part, Source
from lfe_plugins.table import Column
from lfe_plugins.table.dates import FORMS, ISO, CenturyInDoubt, best_forms
from lfe_plugins.table.gate import NOTATION
from lfe_plugins.table.kinds import MOSTLY, Datetime, Number
from lfe_plugins.table.levels import words_for_missing
from lfe_plugins.table.reader import CellError, Doubt
from lfe_plugins.table.scalars import MISSING_WORDS, NO_VALUE, number_of, tidy

CODE_DIGITS = 15  # Longer codes would not all have a float of their own.
# A database that loads the file makes text of a column with any other cell, such as NA or $12.
TYPED_CELL = r"(?i)^ *([-+]?[0-9.]+(e[-+]?[0-9]+)?|true|false)? *$"
AS_TEXT = {"stored_as": ""}


@dataclass
class Notation:
    """How one file writes numbers and dates. What is None is not known yet."""

    delimiter: str
    decimal: str | None
    date_format: str | None


class TextSource(Source):
    """A file whose cells are all text."""

    notation: Notation

    def labels(self, part: Part, name: str) -> pa.Array:
        encoded = _text(part, name).dictionary_encode()
        labels = [tidy(label) or None for label in encoded.dictionary.to_pylist()]
        return pa.array(labels, pa.string()).take(encoded.indices)

    def classes(self, part: Part, name: str) -> pa.Array:
        """Among text, NA is a class like any other. Among numbers it is missing."""
        labels = self.labels(part, name)
        self._settle_decimal({name: labels})
        numbers = self._numbers(part, name, _values(labels))
        if numbers is not None and numbers.null_count < len(numbers):
            return numbers
        first: dict[str, str] = {}
        for label in labels.drop_null().unique().to_pylist():
            like = first.setdefault(normalize("NFKC", label).casefold().rstrip("."), label)
            if like != label:
                self.notes.append(f"{like!r} and {label!r} in {name!r} are taken as two classes.")
            elif label in MISSING_WORDS - {"None"}:
                self.notes.append(f"{label!r} in {name!r} is taken as a class, not as missing.")
        return labels

    def typed(self, part: Part) -> pa.Table:
        texts = {name: _text(part, name) for name in part.table.column_names}
        days = {n: found for n, text in texts.items() if (found := self._days(n, text)) is not None}
        self._settle_decimal({name: text for name, text in texts.items() if name not in days})
        fields, arrays = [], []
        for name, text in texts.items():
            with self._naming_the_place(part, name, "--date-format"):
                array, notation = (
                    self._dated(name, text, days[name])
                    if name in days
                    else self._undated(part, name)
                )
            metadata = {NOTATION: json.dumps(notation)} if notation else None
            fields.append(pa.field(name, array.type, metadata=metadata))
            arrays.append(array)
        return pa.table(arrays, schema=pa.schema(fields))

    def as_fitted(self, part: Part, columns: Mapping[str, Column]) -> pa.Table:
        self.expected.update(columns)
        for name, column in self.expected.items():
            if column.kind == "datetime":
                self._forms.expect(name, column.date_format)
        numbers = [name for name, column in columns.items() if column.kind == "number"]
        self._settle_decimal({name: _text(part, name) for name in numbers})
        return pa.table({name: self._as_fitted(part, name, columns[name]) for name in columns})

    def _as_fitted(self, part: Part, name: str, column: Column) -> pa.Array:
        text = _text(part, name)
        dated = column.kind == "datetime"
        with self._naming_the_place(part, name, "--date-format" if dated else "--decimal"):
            if dated:
                local = self._forms.given or column.date_format
                if not local and (moments := plain_iso(_values(text))) is not None:
                    return moments
                form = self._forms.choose(name, self._forms.days(name, text))
                return timestamps(text, replace(column, name=name, date_format=form), "UTC")
            if column.kind == "category":
                return text if column.loose else _as_in_format_1(text, column.levels)
            if column.kind != "number":
                return text
            values, mark = _values(text), self.notation.decimal or "."
            numbers = parse_numbers(values, mark, number_of)
            if numbers.null_count > values.null_count:
                reader = Number(replace(column, name=name, decimal=mark))
                reader.read_cell(_first_stray(text, values, numbers))
            return numbers

    # Dates

    @cached_property
    def _forms(self) -> DateForms:
        return DateForms(self.notation.date_format, self._scan)

    def _days(self, name: str, text: pa.Array) -> dict[str, str] | None:
        """The days in a column, if it holds dates."""
        given = self._forms.given
        if not Datetime.holds_dates(_glance(text).unique().to_pylist(), given):
            return None
        plain = not given and plain_iso(_values(text)) is not None
        days = {} if plain else self._forms.days(name, text)
        if len(best_forms(days, (given, *FORMS))[1]) > (1 - MOSTLY) * len(days):
            return None
        self._forms.expect(name)
        return days

    def _dated(self, name: str, text: pa.Array, days: dict[str, str]) -> tuple[pa.Array, dict]:
        form = self._forms.choose(name, days)
        if form == ISO and not best_forms(days, [ISO])[1]:
            return _values(text), {}
        column = Datetime.described(name, text.unique().to_pylist(), form)
        moments = timestamps(text, column, None if column.zone == "UTC" else column.zone)
        return moments, {"date_format": form, "words_missing": column.words_missing, **AS_TEXT}

    # Numbers

    def _undated(self, part: Part, name: str) -> tuple[pa.Array, dict]:
        text = _text(part, name)
        values = _values(text)
        numbers = self._numbers(part, name, values) if values.null_count < len(values) else None
        if numbers is None:
            words = _words(text)
            return (words.cast(pa.float64()) if words.null_count == len(words) else words), {}
        mark, delimiter = self.notation.decimal, self.notation.delimiter
        mistakable = mark == "," or delimiter == ";" or _any_match(values, ",")
        notation = {"decimal": mark} if mark and mistakable else {}
        return numbers, notation if _all_match(text, TYPED_CELL) else {**notation, **AS_TEXT}

    def _numbers(self, part: Part, name: str, values: pa.Array) -> pa.Array | None:
        """Booleans, integers, codes or floats, if all the cells are."""
        if _all_match(values, "(?i)^(true|false)$"):
            return pc.equal(pc.utf8_lower(values), "true")
        for some in (_glance(values), values):
            numbers = parse_numbers(some, self.notation.decimal or ".")
            share = (len(some) - numbers.null_count + 1) / (len(some) - some.null_count + 1)
            if share < MOSTLY / 2:
                return None
        if numbers.null_count == values.null_count:
            return _narrowed(values, numbers)
        if share >= MOSTLY:
            cell = _first_stray(_text(part, name), values, numbers)
            self.notes.append(
                f"{self._place(part, name, cell)}: column {name!r} holds {cell!r} among numbers, "
                "so it is read as text."
            )
        return None

    def _settle_decimal(self, texts: Mapping[str, pa.Array]) -> None:
        """By the option, these cells, the rest of the file or the recipe, in that order."""
        notation = self.notation
        if notation.decimal:
            return
        marks = self._marks(texts)
        fitted = {
            n: column.decimal for n, column in self.expected.items() if column.kind == "number"
        }
        remembered = max(fitted.values(), default="")
        unclear = "," in marks.doubts or notation.delimiter == ";" or remembered == ","
        if marks.doubts and unclear and not marks.proofs:
            alike = [name for name in fitted if remembered != "," or fitted[name] == ","]
            proofs = (self._marks(some).proofs for some in self._scan(alike or list(texts)))
            marks.proofs = next((found for found in proofs if len(found) == 1), {})
        if len(marks.proofs) == 1:
            (notation.decimal,) = marks.proofs
        elif marks.proofs:
            raise self._unclear(f"there is both {' and '.join(marks.proofs.values())}")
        elif marks.doubts and unclear and not remembered:
            example = marks.doubts.get(",") or marks.doubts["."]
            raise self._unclear(f"{example} may have decimals or thousands")
        elif marks.doubts:
            notation.decimal = remembered or "."

    def _marks(self, texts: Mapping[str, pa.Array]) -> Marks:
        return Marks.of(((n, _values(text)) for n, text in texts.items()), self.notation.delimiter)

    def _unclear(self, problem: str) -> InputError:
        return InputError(
            f"In {self.path}, the decimal mark is unclear: {problem}. "
            "Pass --decimal . or --decimal ,"
        )

    # The file

    def _scan(self, names: Sequence[str]) -> Iterator[dict[str, pa.Array]]:
        for part in self.parts(names):
            yield {name: _text(part, name) for name in names}

    def _place(self, part: Part, name: str, cell: str) -> str:
        cells = pc.utf8_trim_whitespace(_text(part, name))
        return self.where(part, pc.index(cells, cell.strip()).as_py())

    @contextmanager
    def _naming_the_place(self, part: Part, name: str, option: str) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            place, problem = self._place(part, name, error.cell), str(error)
            if not isinstance(error.__cause__, CenturyInDoubt):
                problem += f" For another notation, pass {option}."
            raise InputError(f"{place}: {problem[0].lower()}{problem[1:]}") from None
        except Doubt as error:
            raise InputError(f"In {self.path}, {error}") from None


def _text(part: Part, name: str) -> pa.Array:
    return part.table[name].combine_chunks()


def _glance(text: pa.Array) -> pa.Array:
    """A few cells that are not missing, from all over the column."""
    values = _values(text).drop_null()
    return values[:: len(values) // GLANCE + 1]


def _values(text: pa.Array) -> pa.Array:
    """As numbers and dates are read: without padding, and with nulls where they are missing."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(_is_among(pc.ascii_lower(text), NO_VALUE), None, text)


def _words(text: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(text)
    present = text.filter(_is_among(text, MISSING_WORDS)).unique().to_pylist()
    missing = set(words_for_missing(present, nulls=False)) - {"None"}  # Often a real answer.
    return pc.if_else(_is_among(text, missing), None, text)


def _as_in_format_1(text: pa.Array, levels: Sequence[str]) -> pa.Array:
    """Its levels match only themselves, except that a file's cells may be padded or missing."""
    spellings = {**dict.fromkeys(MISSING_WORDS), **{tidy(level): level for level in levels}}
    encoded, known = text.dictionary_encode(), set(levels)
    cells = encoded.dictionary.to_pylist()
    cells = [cell if cell in known else spellings.get(tidy(cell), cell) for cell in cells]
    return pa.array(cells, pa.string()).take(encoded.indices)


def _is_among(text: pa.Array, words: Collection[str]) -> pa.Array:
    return pc.is_in(text, pa.array(list(words), pa.string()))


def _all_match(text: pa.Array, pattern: str) -> bool:
    return all(
        pc.all(pc.match_substring_regex(some, pattern), min_count=0).as_py()
        for some in (text[:GLANCE], text)
    )


def _any_match(text: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _first_stray(text: pa.Array, values: pa.Array, parsed: pa.Array) -> str:
    return text[pc.index(pc.and_(values.is_valid(), parsed.is_null()), True).as_py()].as_py()


def _narrowed(text: pa.Array, numbers: pa.Array) -> pa.Array:
    """Whole numbers as integers, or as codes if zeros pad them."""
    if not _all_match(text, r"^-?\d+$"):
        return numbers
    if not _any_match(text, r"^0\d"):
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.int64())
    if pc.max(pc.utf8_length(text)).as_py() > CODE_DIGITS:
        return text
    return numbers.cast(pa.int64()).dictionary_encode()
