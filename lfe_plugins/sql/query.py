"""What SQL forms are written with: constants, text, arithmetic and lookups, for any database."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import ascii_lowercase
from typing import ClassVar, Literal

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.sql.constants import Constants, ConstantTable, taken, type_of
from lfe_plugins.sql.statement import FEW, Statement
from lfe_plugins.table import LARGEST, UNSEEN
from lfe_plugins.table.strings import GAP, lowered, small_letters
from lfe_plugins.table.zones import fixed_offset

TERMS = 100  # Longer sums are made in stages, because databases limit an expression's depth.
EXACT_DIGITS = 15  # A double holds any whole number of so many.
SHORT = 80  # Plain arithmetic of this length is easier to read twice than to find by a name.
# What str.split takes for a gap.
SPACES = "[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+"

# Numbers, with booleans and intervals; timestamps with a zone; dates and those without.
TypeGroup = Literal["number", "zoned", "naive"]


class Query(Statement):
    """A transformation's inputs are the names of DOUBLE values, which are NULL where missing."""

    title: ClassVar[str]
    brackets: ClassVar[str] = "[]"  # Around an array that is written as a string.
    exponent: ClassVar[str] = "e0"  # What makes a numeral a DOUBLE.
    collation: ClassVar[str] = '"C"'
    side_suffix: ClassVar[str] = ".parquet"
    has_row_subqueries: ClassVar[bool] = True  # That search a table of constants for each row.
    has_infinite_dates: ClassVar[bool] = True

    def __init__(
        self, table: Sequence[str], taken: Iterable[str], side_tables: bool = False
    ) -> None:
        super().__init__(table, taken, side_tables)
        self.texts_of: dict[str, str] = {}  # By the name of a column's values: its tidy text.
        self._levels_of: dict[str, tuple[str, Sequence[str], str]] = {}
        self._complete: set[str] = set()
        self._joined: dict[tuple[str, ...], tuple[str, ...]] = {}

    def refuse(self, name: str, why: str) -> InputError:
        return InputError(
            f"{self.title} cannot compute the transformation {name!r}: {why}. Leave its features "
            "out with recipe.select(), or use another dialect."
        )

    # Constants

    def number(self, value: float) -> str:
        """For arithmetic with a DOUBLE."""
        if not math.isfinite(value):
            return self.double(f"'{float(value)}'")
        text = repr(float(value)).removesuffix(".0").replace("e+", "e")
        # Without an exponent it is a decimal, and DuckDB rounds a long one twice.
        return text if "e" in text or len(text) <= EXACT_DIGITS else text + self.exponent

    def constant(self, value: float) -> str:
        """A DOUBLE, wherever it stands."""
        text = self.number(value)
        return f"{text}e0" if math.isfinite(value) and "e" not in text else text

    def double(self, value: str) -> str:
        return f"CAST({value} AS DOUBLE PRECISION)"

    def array(self, values: np.ndarray) -> str:
        """For a row's subquery, where a join would be slow."""
        if not self.goes_aside(values):
            return self.written_array(values)
        table = self.constant_table(place=np.arange(len(values)), value=values)
        return self.native("(SELECT ARRAY_AGG(value ORDER BY place) FROM {})", table)

    def written_array(self, values: Constants) -> str:
        """One string, which the database reads far faster than many constants."""
        if isinstance(values, np.ndarray):
            text = ",".join(repr(value).removesuffix(".0") for value in values.tolist())
            return self.unbroken(self.numbers(text, type_of(values)))
        used = set("".join(values))
        mark = next((mark for mark in "|;~^#" if mark not in used), None)
        if mark is None or not used:
            return self.unbroken(f"ARRAY[{', '.join(map(self.literal, values))}]")
        return self.unbroken(self.split(self.literal(mark.join(values)), mark))

    def numbers(self, text: str, kind: str) -> str:
        return f"(CAST({self.literal(text.join(self.brackets))} AS {kind}[]))"

    def split(self, text: str, mark: str) -> str:
        return f"STRING_TO_ARRAY({text}, '{mark}')"

    def rows_of(self, table: ConstantTable) -> list[str]:
        cells = (f"  UNNEST({self.written_array(c)}) AS {n}" for n, c in table.columns.items())
        return ["SELECT", *",\n".join(cells).splitlines()]

    # Text. Patterns are Python's, without lookarounds or flags.

    def only_text(self, column: str) -> str:
        """Compared letter for letter, whatever its collation. Any other type is an error."""
        return self.native(f"({{}} COLLATE {self.collation})", column)

    def as_text(self, column: str) -> str:
        return self.only_text(f"CAST({column} AS TEXT)")

    def spaced(self, text: str) -> str:
        """Without padding, and with one plain space for each gap."""
        return f"TRIM(REGEXP_REPLACE({text}, {self.spaces()}, ' ', 'g'))"

    def blanked(self, text: str, words: Iterable[str]) -> str:
        """A name for tidy text, which is made empty if it is one of these words."""
        listed = "|".join(re.sub(r"([^\w #</>])", r"\\\1", word) for word in sorted(words) if word)
        return self.let(self.replace(text, f"^({listed})$", ""), "clean")

    def text_of(self, values: str) -> str:
        """The SQL form of `strings.cell_text`, for the column whose values have this name."""
        return self.texts_of[values]

    def lowered(self, text: str, letters: str = "") -> str:
        """With the capitals of a to z, and of these letters, in lower case. LOWER has locales."""
        wanted = set(map(ord, ascii_lowercase + lowered(letters)))
        pairs = [pair for pair in small_letters().items() if pair[1] in wanted]
        capitals, small = (self.literal("".join(map(chr, codes))) for codes in zip(*pairs))
        lower = f"TRANSLATE({text}, {capitals}, {small})"
        return self.derived(text, lower, "lower") if text in self.values else self.let(lower)

    def words(self, text: str, letters: str = "") -> str:
        """The SQL form of `Strings.words`, for finding words that are made of these letters."""
        lower = self.lowered(text, letters)
        return self.derived(lower, self.replace(f"' ' || {lower} || ' '", GAP, " "), "words")

    def spaces(self) -> str:
        return self.raw_text(r"[\t-\r\x1c-\x1f\x85\pZ]+")

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.pattern(f'^(?:{pattern})$')}"

    def replace(self, text: str, pattern: str, new: str) -> str:
        return f"REGEXP_REPLACE({text}, {self.pattern(pattern)}, {self.literal(new)}, 'g')"

    def pattern(self, pattern: str) -> str:
        """In printable ASCII, so that it survives any editor and any server's encoding."""
        plain = re.sub(r"(?s)(\\[!-&(-~])|\\(.)", r"\1\2", pattern)  # Codes need no escape.
        return self.raw_text(re.sub("[^ -&(-~]", lambda m: self.letter_code(ord(m[0])), plain))

    def letter_code(self, code: int) -> str:
        return rf"\x{{{code:x}}}"

    def failure(self, problem: str, text: str) -> str:
        """An error unless the text is NULL: a cast, as databases quote what they cannot cast."""
        return self.double(f"{self.literal(problem)} || {text}")

    # Time

    def to_wall(self, seconds: str, zone: str) -> str:
        """The SQL form of `zones.to_wall`."""
        offset = fixed_offset(zone)
        if offset is not None:
            return self.shifted(seconds, -offset)
        whole = self.let(f"FLOOR({seconds})", "second")
        return self.let(f"{seconds} + {self.offset_at(whole, zone)}", "local")

    def from_wall(self, seconds: str, zone: str) -> str:
        """The SQL form of `zones.from_wall`."""
        offset = fixed_offset(zone)
        if offset is not None:
            return self.shifted(seconds, offset)
        return f"{seconds} - {self.offset_showing(self.let(f'FLOOR({seconds})', 'second'), zone)}"

    def offset_at(self, instant: str, zone: str) -> str:
        shown = "EXTRACT(EPOCH FROM TIMEZONE({}, TO_TIMESTAMP({})))"
        return f"({self.native(shown, self.zone(zone), instant)} - {instant})"

    def offset_showing(self, shown: str, zone: str) -> str:
        instant = "TIMEZONE({}, TIMEZONE('UTC', TO_TIMESTAMP({})))"
        return f"({shown} - {self.epoch(self.native(instant, self.zone(zone), shown), 'zoned')})"

    def zone(self, name: str) -> str:
        return self.literal(name)

    def days_since_1970(self, date: str) -> str:
        return f"CAST({date} - CAST('1970-01-01' AS DATE) AS BIGINT)"

    # Arithmetic

    def in_range(self, value: str) -> str:
        """The SQL form of `table.in_range`, for a DOUBLE. Databases put NaN above every number."""
        text = self.carried(value)
        is_plain = len(text) <= SHORT and not re.search("CASE|SELECT|REGEXP", text)
        x = value if is_plain else self.let(value)
        return self.let(f"CASE WHEN ABS({x}) <= {self.number(LARGEST)} THEN {x} END")

    def complete(self, value: str) -> str:
        """A name for a value that is never NULL."""
        self._complete.add(name := self.let(value))
        return name

    def filled(self, name: str, fill: float | None) -> str:
        if fill is None or name in self._complete:
            return name
        return f"COALESCE({name}, {self.number(fill)})"

    def times(self, a: str, b: str) -> str:
        return f"{a} * {b}"

    def product(self, a: str, b: str) -> str:
        """In range."""
        return self.in_range(f"{a} * {b}")

    def quotient(self, a: str, b: str) -> str:
        """In range."""
        return self.in_range(f"{a} / NULLIF({b}, 0)")

    def scaled(self, x: str, factor: float, origin: float = 0.0) -> str:
        """factor * (x - origin)"""
        return f"{self.number(factor)} * " * bool(factor != 1) + self.shifted(x, origin)

    def shifted(self, x: str, origin: float) -> str:
        return f"({self.plus(x, -origin)})" if origin else x

    def plus(self, x: str, amount: float) -> str:
        return f"{x} {'-' if amount < 0 else '+'} {self.number(abs(amount))}"

    def total(self, terms: Sequence[str]) -> str:
        """Added from left to right, which fixes the rounding."""
        while len(terms) > TERMS:
            terms = [self.named(" + ".join(terms[:TERMS]), "so_far"), *terms[TERMS:]]
        return " + ".join(terms).replace(" + -", " - ")

    def interpolate(self, x: str, knots: np.ndarray, heights: np.ndarray, missing: float) -> str:
        """`np.interp`, operation for operation."""
        number, x = self.number, self.short(x)
        with np.errstate(all="ignore"):
            slopes = np.diff(heights) / np.diff(knots)
        lines = (
            f"WHEN {x} < {number(end)} THEN "
            + (self.plus(self.scaled(x, slope, start), height) if slope else number(height))
            for start, end, slope, height in zip(knots, knots[1:], slopes, heights)
            if end > start
        )
        return self.complete(
            f"CASE WHEN {x} IS NULL THEN {number(missing)} "
            f"WHEN {x} < {number(knots[0])} THEN {number(heights[0])} "
            f"{' '.join(lines)} ELSE {self.constant(heights[-1])} END"
        )

    def band(self, x: str, edges: np.ndarray) -> str:
        """How many of the ordered edges lie below x, or NULL. There must be an edge."""
        starts = np.floor(edges) + 1 if x in self._levels_of else np.nextafter(edges, np.inf)
        return self.let(self.reached(x, ", ".join(map(self.number, starts))), "band")

    def summed(self, function: str, value: str, window: str) -> str:
        return f"{function}({value}) {window}"

    # Lookups

    def element(self, values: np.ndarray, position: str) -> str:
        """Counted from 0."""
        if self.goes_aside(values):
            return self.joined([position], [np.arange(len(values))], [values])[0]
        return self.subscript(self.written_array(values), position)

    def subscript(self, array: str, position: str) -> str:
        return self.native("{}[{}]", array, f"{position} + 1")

    def key_of(self, text: str, levels: Sequence[str], missing: str) -> str:
        """A name for the text's `position` among the levels. It is NULL for the word `missing`."""
        known = f"{text} <> {self.literal(missing)}"
        key = self.named(f"CASE WHEN {known} THEN {self.position(text, levels)} END", "number")
        self._levels_of[key] = text, levels, missing
        return key

    def is_known(self, value: str) -> str:
        if value in self._levels_of:
            text, _, missing = self._levels_of[value]
            return f"{text} <> {self.literal(missing)}"
        return f"{value} IS NOT NULL"

    def position(self, key: str, listed: Constants) -> str:
        """A DOUBLE: where the key is among these, from 0, or else UNSEEN."""
        return self.lookup([key], [listed], [np.arange(len(listed), dtype=float)], [UNSEEN])[0]

    def lookup(
        self,
        keys: Sequence[str],
        cells: Iterable[Constants],
        results: Iterable[Constants],
        defaults: Iterable[float | None],
    ) -> list[str]:
        """A name for each result: its entry where the `cells` hold the keys, or else its default.

        `cells` has a column for each key, in which NaN stands for NULL.
        """
        keys, cells = zip(*map(self._by_level, keys, cells))
        columns = [*cells, *results]
        texts = [column for column in columns if not isinstance(column, np.ndarray)]
        rows = [i for i in range(len(cells[0])) if all(self.can_hold(text[i]) for text in texts)]
        columns = [taken(column, rows) for column in columns]
        cells, results = columns[: len(keys)], columns[len(keys) :]
        others = [
            "NULL" if x is None else self.constant(x) if isinstance(x, float) else str(x)
            for x in defaults
        ]
        if len(rows) > FEW:
            found = zip(self.joined(keys, cells, results), others)
            return [
                x if other == "NULL" else self.let(f"COALESCE({x}, {other})") for x, other in found
            ]
        return [self.let(self._scan(keys, cells, *each)) for each in zip(results, others)]

    def _by_level(self, key: str, cells: Constants) -> tuple[str, Constants]:
        """A category is looked up by its levels' text, which a reader knows."""
        if key in self._levels_of and isinstance(cells, np.ndarray):
            text, levels, missing = self._levels_of[key]
            if (np.isnan(cells) | np.isin(cells, np.arange(len(levels)))).all():
                return text, [missing if math.isnan(i) else levels[int(i)] for i in cells.tolist()]
        return self.named(key), cells

    def _scan(
        self, keys: Sequence[str], cells: list[Constants], result: Constants, other: str
    ) -> str:
        spelt, head = list(map(self._constants_in, cells)), ""
        if len(keys) == 1 and "NULL" not in spelt[0]:
            head, tests = keys[0], spelt[0]
        else:
            tests = [
                " AND ".join(f"{x} {'IS' if c == 'NULL' else '='} {c}" for x, c in zip(keys, row))
                for row in zip(*spelt)
            ]
        cases = " ".join(map("WHEN {} THEN {}".format, tests, self._constants_in(result)))
        return f"CASE {head} {cases}{f' ELSE {other}' * (other != 'NULL')} END" if cases else other

    def _constants_in(self, column: Constants) -> list[str]:
        if not isinstance(column, np.ndarray):
            return list(map(self.literal, column))
        spell = str if column.dtype.kind == "i" else self.number
        return ["NULL" if math.isnan(value) else spell(value) for value in column.tolist()]

    def joined(
        self, keys: Sequence[str], cells: list[Constants], results: list[Constants]
    ) -> Sequence[str]:
        """`lookup` among many cells, with NULL for other keys."""
        sought: list[str] = []
        columns = {}
        for i, (key, column) in enumerate(zip(keys, cells), 1):
            if isinstance(column, np.ndarray) and np.isnan(column).any():
                # No value is infinite, so infinity can stand for NULL and still be compared.
                key, column = f"COALESCE({key}, {self.number(np.inf)})", np.fmin(column, np.inf)
            key = self.named(key, "key")
            sought.append(self.renamed(key, "key") if key in sought else key)
            columns[f"key{i}"] = column
        values = {f"value{i}": result for i, result in enumerate(results, 1)}
        table = self.constant_table(list(columns), **columns, **values)
        if (table, *sought) not in self._joined:
            names = self._joined[(table, *sought)] = self.new_names(*["found"] * len(results))
            rows = f"{table} AS {self.relation('lookup')}({', '.join([*sought, *names])})"
            self.add(f"NATURAL LEFT JOIN {rows}", names, is_join=True)
        return self._joined[(table, *sought)]

    def aggregate(self, values: Sequence[str], rows: str) -> list[str]:
        """Names for aggregates over `rows`, a FROM clause that depends on the current row."""
        names, alias = self.new_names(*["found"] * len(values)), self.relation(f"{self.label}_row")
        selected = ", ".join(f"{value} AS {name}" for value, name in zip(values, names))
        subquery = self.carried(f"SELECT {selected} FROM {rows}")
        self.add(f"CROSS JOIN LATERAL ({subquery}) AS {alias}", names, is_join=True)
        return list(names)

    def sums(
        self, values: Sequence[str], text: str, terms: list[str], points: Mapping[str, Constants]
    ) -> list[str]:
        """Of whole numbers, over each `entry` of the points whose term is in the text."""
        table = self.constant_table((), term=terms, **points)
        totals = [f"COALESCE(SUM({value}), 0)" for value in values]
        return self.aggregate(totals, f"{table} AS entry WHERE STRPOS({text}, entry.term) > 0")

    # What differs between databases

    def can_hold(self, text: str) -> bool:
        return True

    def plain_number(self, column: str) -> str:
        """As a DOUBLE. A type that does not hold Python's value is an error."""
        return self.double(column)

    def only_number(self, column: str) -> str:
        """As a DOUBLE. Text is an error."""
        return self.double(self.native("+{}", column))

    def seconds_in(self, interval: str) -> str:
        return self.double(self.native("EXTRACT(EPOCH FROM CAST({} AS INTERVAL))", interval))

    def has_type(self, column: str, group: TypeGroup) -> str:
        raise NotImplementedError

    def as_number(self, column: str) -> str:
        """A column of the group "number", as the nearest DOUBLE. An interval is its seconds."""
        raise NotImplementedError

    def epoch(self, moment: str, group: TypeGroup) -> str:
        """Its seconds since 1970, as the nearest DOUBLE. One without a zone is in UTC."""
        raise NotImplementedError

    def any_epoch(self, column: str) -> str | None:
        """`epoch` of either group, in range, if that needs no test. Other types are an error."""
        return None

    def reached(self, x: str, starts: str) -> str:
        """How many of these ordered numbers are at most x, or NULL."""
        raise NotImplementedError

    def raw_text(self, value: str) -> str:
        """A literal of text that holds backslashes, but no quote."""
        raise NotImplementedError

    def groups(self, text: str, pattern: str) -> list[str]:
        """What each group takes in the pattern's first match, or NULL."""
        raise NotImplementedError

    def composed(self, text: str) -> str:
        """In Unicode's form NFC. NULL may become empty."""
        raise NotImplementedError

    def runs(self, starts: str, length: int, columns: dict[str, np.ndarray]) -> str:
        """A FROM clause of the `length` constant rows from each `start`, a multiple of `length`."""
        raise NotImplementedError

    def smallest(self, value: str, count: int, rows: str) -> str:
        """A name for the ordered array of the `count` smallest values among `rows`."""
        raise NotImplementedError

    def loading(self, table: ConstantTable, path: Path) -> list[str]:
        """The lines that make a side table of its file. Running them again does no harm."""
        raise NotImplementedError
