"""From a CSV file's text to typed columns."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.compute as pc

from lfe_plugins.errors import InputError
from lfe_plugins.files.dates import choose_reading, date_readings, fitting_forms
from lfe_plugins.files.numerals import find_decimal_mark, parse_numbers
from lfe_plugins.files.source import Part, Source
from lfe_plugins.table import Column
from lfe_plugins.table.scalars import ISO_MOMENT, MISSING_WORDS

# "None" is often a real answer, and so are signs; but not among numbers or dates.
NO_TEXT = MISSING_WORDS - {"None"}
NO_VALUE = MISSING_WORDS | {"?", "-", "--", ".", "—", "–", "#DIV/0!", "#VALUE!", "#NUM!", "na"}
MOSTLY = 0.9
CODE_DIGITS = 15  # Longer codes would not all have a float of their own.

# The row of a column's first cell that does not fit, and what the rest are.
Stray = tuple[int, str]


class TextSource(Source):
    """A file whose cells are all text."""

    notation: Notation

    def labels(self, part: Part, name: str) -> pa.ChunkedArray:
        return blanked(part.table[name], NO_TEXT)

    def typed(self, part: Part) -> pa.Table:
        texts, typed = _texts(part, part.table.column_names), {}
        with self._naming_the_file():
            self.notation.study(texts, texts)
            for name, text in texts.items():
                typed[name], stray = self.notation.infer(name, text)
                if stray:
                    self.notes.append(
                        f"{self.where(part, stray[0])}: column {name!r} holds "
                        f"{text[stray[0]].as_py()!r} among {stray[1]}, so it is read as text."
                    )
        return pa.table(typed)

    def as_fitted(self, part: Part, columns: Mapping[str, Column]) -> pa.Table:
        texts, typed = _texts(part, list(columns)), {}
        numbers, dates = (
            {name: text for name, text in texts.items() if columns[name].kind == kind}
            for kind in ("number", "datetime")
        )
        with self._naming_the_file():
            self.notation.study(numbers, dates)
            results = {n: self.notation.convert(n, text, columns[n]) for n, text in texts.items()}
        for name, (typed[name], stray) in results.items():
            if stray:
                option = "--date-format" if name in dates else "--decimal"
                raise InputError(
                    f"{self.where(part, stray[0])}: column {name!r} held {stray[1]} at fit, but "
                    f"holds {texts[name][stray[0]].as_py()!r}. Correct or empty that cell, "
                    f"or pass {option}."
                )
        return pa.table(typed)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"In {self.path}, {error}") from None


class Notation:
    """How one file writes numbers and dates. What one part shows holds for the later ones."""

    def __init__(self, delimiter: str, decimal: str | None, date_format: str | None) -> None:
        self.decimal = decimal
        self._delimiter, self._date_format = delimiter, date_format
        self._proven_forms: set[str] = set()
        self._readings: dict[str, dict[str, pa.Array]] = {}

    def study(self, numbers: Mapping[str, pa.Array], dates: Mapping[str, pa.Array]) -> None:
        """Look over a part's columns together, as one can settle what another leaves in doubt."""
        if self.decimal is None:
            values = ((name, blanked(text, NO_VALUE)) for name, text in numbers.items())
            self.decimal = find_decimal_mark(values, self._delimiter)
        self._readings = {
            name: date_readings(blanked(text, NO_VALUE), forms)
            for name, text in dates.items()
            if not _is_iso(text) and (forms := fitting_forms(_first(text), self._date_format))
        }
        for readings in self._readings.values():
            if len(readings) == 1:
                self._proven_forms.update(readings)

    def infer(self, name: str, text: pa.Array) -> tuple[pa.Array, Stray | None]:
        values = blanked(text, NO_VALUE)
        if values.null_count == len(values):
            words = blanked(text, NO_TEXT)
            return (words.cast(pa.float64()) if words.null_count == len(words) else words), None
        if _all_match(values, "(?i)^(true|false)$"):
            return pc.equal(pc.utf8_lower(values), "true"), None
        if _is_iso(text):
            return values, None
        dated = name in self._readings
        parsed = self._dates(name, values) if dated else self._numbers(values)
        if parsed.null_count == values.null_count:
            return (parsed if dated else _narrowed(values, parsed)), None
        mostly = len(parsed) - parsed.null_count >= MOSTLY * (len(values) - values.null_count)
        stray = _first_stray(values, parsed), "dates" if dated else "numbers"
        return blanked(text, NO_TEXT), stray if mostly else None

    def convert(self, name: str, text: pa.Array, column: Column) -> tuple[pa.Array, Stray | None]:
        """As the kind that the column had at fit."""
        if column.kind == "category":
            return _levels(text, column.levels), None
        values = blanked(text, NO_VALUE)
        if column.kind in ("other", "code") or (column.kind == "datetime" and _is_iso(text)):
            return values, None
        dated = column.kind == "datetime"
        parsed = self._dates(name, values) if dated else self._numbers(values, truths=True)
        if parsed.null_count == values.null_count:
            return parsed, None
        return parsed, (_first_stray(values, parsed), "dates" if dated else "numbers")

    def _numbers(self, values: pa.Array, truths: bool = False) -> pa.Array:
        numbers = parse_numbers(values, self.decimal or ".")
        if truths and numbers.null_count > values.null_count:
            truth = pc.index_in(pc.utf8_lower(values), pa.array(["false", "true"]))
            return pc.coalesce(numbers, truth.cast(pa.float64()))
        return numbers

    def _dates(self, name: str, values: pa.Array) -> pa.Array:
        if name not in self._readings:
            return pa.nulls(len(values), pa.timestamp("us"))
        return choose_reading(self._readings[name], self._proven_forms, values, name)


def blanked(text: pa.Array, words: Collection[str]) -> pa.Array:
    """Without padding, and with nulls in place of these words."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, pa.array(list(words), pa.string())), None, text)


def _first(text: pa.Array) -> str:
    """The first cell that is not missing, or "" if all are."""
    cells = (cell.as_py().strip() for cell in text)
    return next((cell for cell in cells if cell not in NO_VALUE), "")


def _is_iso(text: pa.Array) -> bool:
    first = _first(text)
    return not first or bool(ISO_MOMENT.fullmatch(first))


def _all_match(text: pa.Array, pattern: str) -> bool:
    return all(
        pc.all(pc.match_substring_regex(some, pattern), min_count=0).as_py()
        for some in (text[:100], text)
    )


def _first_stray(text: pa.Array, parsed: pa.Array) -> int:
    return pc.index(pc.and_(text.is_valid(), parsed.is_null()), True).as_py()


def _narrowed(text: pa.Array, numbers: pa.Array) -> pa.Array:
    """Whole numbers as integers, or as codes if zeros pad them."""
    if not _all_match(text, r"^-?\d+$"):
        return numbers
    padded = pc.any(pc.match_substring_regex(text, r"^0\d")).as_py()
    if not padded:
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.int64())
    if pc.max(pc.utf8_length(text)).as_py() > CODE_DIGITS:
        return text
    return numbers.cast(pa.int64()).dictionary_encode()


def _levels(text: pa.Array, levels: Collection[str]) -> pa.Array:
    """Cells as the levels that they spell, whatever their spacing or form of accents."""
    known = set(levels)
    spellings = {**dict.fromkeys(MISSING_WORDS), **{_plain(level): level for level in levels}}
    encoded = text.dictionary_encode()
    cells = [
        cell if cell in known else spellings.get(_plain(cell), cell)
        for cell in encoded.dictionary.to_pylist()
    ]
    return pa.array(cells, pa.string()).take(encoded.indices)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _texts(part: Part, names: Sequence[str]) -> dict[str, pa.Array]:
    table = part.table.combine_chunks()
    return {name: table[name].chunk(0) for name in names}
