"""A query under construction, and the arithmetic that is the same in every database."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import ClassVar, Literal

import numpy as np
import sqlglot
from sqlglot import exp

from lfe_plugins.errors import InputError
from lfe_plugins.table import LARGEST
from lfe_plugins.table.scalars import MISSING_WORDS
from lfe_plugins.table.strings import GAP, lowered, small_letters
from lfe_plugins.table.zones import fixed_offset

FEW = 24  # Up to this many levels are quicker to scan than to look up.
TERMS = 100  # Longer sums are made in stages, because databases limit an expression's depth.
ARGUMENTS = 100  # The most that a function takes in PostgreSQL.
# What str.split takes for a gap.
SPACES = "[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+"

# Numbers, with booleans and intervals; timestamps with a zone; dates and those without.
TypeGroup = Literal["number", "zoned", "naive"]


@dataclass
class Layer:
    """Values that depend only on earlier layers."""

    values: list[str] = field(default_factory=list)
    joins: list[str] = field(default_factory=list)


class Query:
    """SQL forms are fragments of text over named DOUBLE values, which are NULL where missing.

    Users' names and levels never enter that text. They are sqlglot nodes, which stand-ins
    represent until the text has been parsed.
    """

    dialect: ClassVar[str]
    brackets: ClassVar[str]  # Around an array that is written as a string.
    letter_code: ClassVar[str]  # How a pattern names a letter by its number.
    naming_rule: ClassVar[str]  # Why two names can be the same to the database.

    def __init__(self, table: exp.Table, taken: Iterable[str]) -> None:
        """No name that the query makes up is among `taken`."""
        self.prefix = "_lfe_"
        for name in (table.name, *taken):
            while name.lower().startswith(self.prefix):
                self.prefix += "_"
        self.table, self.source = table, f"{self.prefix}source"
        self.layers: dict[int, Layer] = defaultdict(Layer)
        self.depths: dict[str, int] = {}  # Each named value's layer.
        self.cells: dict[str, str] = {}  # The column behind each name whose text may be read.
        self._tables: dict[str, str] = {}
        self._named: dict[str, str] = {}
        self._nodes: dict[str, exp.Expr] = {}
        self._stand_ins: dict[exp.Expr, str] = {}

    # Constants

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            return f"CAST('{float(value)}' AS DOUBLE PRECISION)"
        # Without an exponent DuckDB reads a decimal, and rounds twice.
        text = repr(float(value)) if "e" in repr(float(value)) else f"{float(value)!r}e0"
        return f"({text})" if text.startswith("-") else text

    def array(self, values: np.ndarray) -> str:
        """One string, which both sqlglot and the database read far faster than many numbers."""
        kind = "DOUBLE"
        if values.dtype.kind == "i":
            kind = "INT" if np.abs(values).max(initial=0) < 2**31 else "BIGINT"
        text = ",".join(map(repr, values.tolist())).join(self.brackets)
        return self.embed(exp.Paren(this=exp.cast(exp.Literal.string(text), f"{kind}[]")))

    def text(self, value: str) -> exp.Expr:
        """Backslashes and NULs go by code, so no setting or client can end the string early."""
        parts: list[exp.Expr] = [
            exp.Anonymous(this="CHR", expressions=[exp.Literal.number(ord(part))])
            if part in ("\\", "\0")
            else exp.Literal.string(part)
            for part in re.split(r"([\\\0])", value)
        ]
        while len(parts) > 1:
            runs = (parts[i : i + ARGUMENTS] for i in range(0, len(parts), ARGUMENTS))
            parts = [exp.Anonymous(this="CONCAT", expressions=run) for run in runs]
        return parts[0]

    def column(self, name: str) -> str:
        """The table's column of exactly this name."""
        raise NotImplementedError

    def embed(self, node: exp.Expr) -> str:
        """A stand-in for the node."""
        name = self._stand_ins.setdefault(node, f"{self.prefix}node{len(self._stand_ins)}")
        self._nodes[name] = node
        return name

    def literal(self, value: str) -> str:
        return self.embed(self.text(value))

    def texts(self, values: Collection[str]) -> str:
        """An array of them, which takes one line if some plain mark is in none."""
        used = set("".join(values))
        mark = next((mark for mark in "|;~^#" if mark not in used), None)
        if mark is None or not used:
            return self.embed(exp.Array(expressions=list(map(self.text, values))))
        return f"STRING_TO_ARRAY({self.literal(mark.join(values))}, '{mark}')"

    def constant_table(self, **columns: np.ndarray | Sequence[str]) -> str:
        arrays = (
            self.array(c) if isinstance(c, np.ndarray) else self.texts(c) for c in columns.values()
        )
        cells = (f"UNNEST({array}) AS {key}" for key, array in zip(columns, arrays))
        name = f"{self.prefix}table{len(self._tables) + 1}"
        return self._tables.setdefault(f"SELECT {', '.join(cells)}", name)

    # Named values

    def let(self, value: str) -> str:
        """A name for the value, which is then computed once however often it is used."""
        if value in self.depths:
            return value
        if value not in self._named:
            self._named[value] = name = self.new_name(value)
            self.layers[self.depths[name]].values.append(f"{value} AS {name}")
        return self._named[value]

    def new_name(self, needs: str) -> str:
        """A name in the first layer that can see all the names in `needs`."""
        used = re.findall(rf"{self.prefix}\d+", needs)
        name = f"{self.prefix}{len(self.depths) + 1}"
        self.depths[name] = 1 + max((self.depths[other] for other in used), default=0)
        return name

    def aggregate(self, values: Sequence[str], rows: str) -> list[str]:
        """Names for aggregates over `rows`, a FROM clause that depends on the current row."""
        needs = " ".join([*values, rows])
        names = [self.new_name(needs) for _ in values]
        selected = ", ".join(f"{value} AS {name}" for value, name in zip(values, names))
        self.layers[self.depths[names[0]]].joins.append(
            f"CROSS JOIN LATERAL (SELECT {selected} FROM {rows}) AS {names[0]}_row"
        )
        return names

    # Text. Patterns are Python's, without lookarounds or flags.

    def as_text(self, column: str) -> str:
        """Compared letter for letter, whatever the column's collation."""
        return f'(CAST({column} AS TEXT) COLLATE "C")'

    def spaced(self, column: str) -> str:
        """The column's text without padding, and with one plain space for each gap."""
        return f"TRIM(REGEXP_REPLACE({self.as_text(column)}, {self.spaces()}, ' ', 'g'))"

    def tidy_text(self, column: str) -> str:
        """The SQL form of `strings.cell_text`, with NULL for missing."""
        text = self.let(self.composed(self.spaced(column)))
        missing = ", ".join(map(self.literal, sorted(MISSING_WORDS)))
        return self.let(f"CASE WHEN {text} NOT IN ({missing}) THEN {text} END")

    def text_of(self, values: str) -> str:
        """The tidy text of the column whose values have this name."""
        return self.tidy_text(self.cells[values])

    def lowered(self, text: str, letters: str = "") -> str:
        """With the capitals of a to z, and of these letters, in lower case. LOWER has locales."""
        wanted = set(map(ord, ascii_lowercase + lowered(letters)))
        pairs = [pair for pair in small_letters().items() if pair[1] in wanted]
        capitals, small = (self.literal("".join(map(chr, codes))) for codes in zip(*pairs))
        return self.let(f"TRANSLATE({text}, {capitals}, {small})")

    def words(self, text: str, letters: str = "") -> str:
        """The SQL form of `Strings.words`, for finding words that are made of these letters."""
        return self.let(self.replace(f"' ' || {self.lowered(text, letters)} || ' '", GAP, " "))

    def spaces(self) -> str:
        return self.pattern(SPACES)

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.pattern(f'^(?:{pattern})$')}"

    def replace(self, text: str, pattern: str, new: str) -> str:
        return f"REGEXP_REPLACE({text}, {self.pattern(pattern)}, {self.literal(new)}, 'g')"

    def pattern(self, pattern: str) -> str:
        """In printable ASCII, so that it survives any editor and any server's encoding."""
        plain = re.sub(r"(?s)(\\[!-~])|\\(.)", r"\1\2", pattern)  # Codes need no escape.
        escaped = re.sub("[^ -&(-~]", lambda m: self.letter_code.format(ord(m[0])), plain)
        return self.embed(self.raw_text(escaped))

    # Time zones

    def to_wall(self, seconds: str, zone: str) -> str:
        """The SQL form of `zones.to_wall`."""
        offset = fixed_offset(zone)
        if offset is not None:
            return self.shifted(seconds, -offset)
        whole = self.let(f"FLOOR({seconds})")
        shown = f"EXTRACT(EPOCH FROM TIMEZONE({self.zone(zone)}, TO_TIMESTAMP({whole})))"
        return self.let(f"{seconds} + ({shown} - {whole})")

    def from_wall(self, seconds: str, zone: str) -> str:
        """The SQL form of `zones.from_wall`."""
        offset = fixed_offset(zone)
        if offset is not None:
            return self.shifted(seconds, offset)
        whole = self.let(f"FLOOR({seconds})")
        instant = f"TIMEZONE({self.zone(zone)}, TIMEZONE('UTC', TO_TIMESTAMP({whole})))"
        return f"{seconds} - ({whole} - {self.epoch(instant)})"

    def epoch(self, moment: str) -> str:
        """A timestamp's seconds since 1970, as the nearest DOUBLE."""
        return f"CAST(EXTRACT(EPOCH FROM {moment}) AS DOUBLE PRECISION)"

    def zone(self, name: str) -> str:
        return self.literal(name)

    # Arithmetic

    def in_range(self, value: str) -> str:
        """The SQL form of `table.in_range`. Databases order NaN above every number."""
        x = self.let(f"CAST({value} AS DOUBLE PRECISION)")
        return self.let(f"CASE WHEN ABS({x}) <= {self.number(LARGEST)} THEN {x} END")

    def times(self, a: str, b: str) -> str:
        return f"{a} * {b}"

    def over(self, a: str, b: str) -> str:
        return f"{a} / NULLIF({b}, 0)"

    def scaled(self, x: str, factor: float, origin: float = 0.0) -> str:
        """factor * (x - origin)"""
        return f"{self.number(factor)} * {self.shifted(x, origin)}"

    def shifted(self, x: str, origin: float) -> str:
        if not origin:
            return x
        return f"({x} {'-' if origin > 0 else '+'} {self.number(abs(origin))})"

    def total(self, terms: Sequence[str]) -> str:
        """Added from left to right, which fixes the rounding."""
        while len(terms) > TERMS:
            terms = [self.let(" + ".join(terms[:TERMS])), *terms[TERMS:]]
        return f"({' + '.join(terms)})"

    def interpolate(self, x: str, knots: np.ndarray, heights: np.ndarray, missing: float) -> str:
        """`np.interp`, operation for operation."""
        number = self.number
        with np.errstate(all="ignore"):
            slopes = np.diff(heights) / np.diff(knots)
        lines = (
            f"WHEN {x} < {number(end)} THEN {self.scaled(x, slope, start)} + {number(height)}"
            for start, end, slope, height in zip(knots, knots[1:], slopes, heights)
            if end > start
        )
        return (
            f"CASE WHEN {x} IS NULL THEN {number(missing)} "
            f"WHEN {x} < {number(knots[0])} THEN {number(heights[0])} "
            f"{' '.join(lines)} ELSE {number(heights[-1])} END"
        )

    # Lookups. Positions count from 0, and are NULL for a value that is not there.

    def element(self, values: np.ndarray, position: str) -> str:
        return f"{self.array(values)}[{self.let(f'CAST({position} + 1 AS INT)')}]"

    def find(self, x: str, ordered: np.ndarray) -> str:
        if len(ordered) > FEW:
            return self.find_among_many(self.let(x), ordered.astype(float))
        return self._scan(x, map(self.number, ordered))

    def find_text(self, x: str, positions: dict[str, int]) -> str:
        positions = {level: at for level, at in positions.items() if self.can_hold(level)}
        if len(positions) > FEW:
            return self.find_text_among_many(self.let(x), positions)
        return self._scan(x, map(self.literal, positions), positions.values())

    def _scan(self, x: str, levels: Iterable[str], positions: Iterable[int] = range(FEW)) -> str:
        cases = " ".join(f"WHEN {level} THEN {i}" for level, i in zip(levels, positions))
        return self.let(f"CASE {self.let(x)} {cases} END" if cases else "CAST(NULL AS INT)")

    # The finished query

    def select(self, outputs: dict[str, str]) -> str:
        """All of the table's columns, then `outputs`, which maps names to values."""
        query = self.assemble([
            self.parse(value).as_(name, quoted=True) for name, value in outputs.items()
        ])  # fmt: skip
        for column in list(query.find_all(exp.Column)):
            if column.name in self._nodes and not column.table:
                column.replace(self._nodes[column.name].copy())
        return self.write(query.where(self._lacks(outputs), copy=False))

    def _lacks(self, names: Iterable[str]) -> exp.Expr:
        """True, but the database calls a name ambiguous if the table already has such a column."""
        new = [exp.to_identifier(name, quoted=True) for name in names]
        features = exp.select(*(exp.null().as_(name) for name in new))
        both = (
            exp.select(*(exp.column(name) for name in new))
            .from_(self.table.as_("column_to_rename"))
            .join(features.subquery("new_feature"), join_type="CROSS")
        )
        return exp.not_(exp.Exists(this=both.where(exp.false())))

    def write(self, query: exp.Select) -> str:
        # Older releases of sqlglot indent the second line of a name too.
        pretty = not any("\n" in name.name for name in query.find_all(exp.Identifier))
        return query.sql(self.dialect, pretty=pretty, copy=False)

    def parse(self, text: str) -> exp.Expr:
        return sqlglot.parse_one(text, dialect=self.dialect)

    def start(self, text: str) -> exp.Select:
        """A SELECT, written without FROM, over the user's table."""
        select = sqlglot.parse_one(text, dialect=self.dialect, into=exp.Select)
        return select.from_(self.table.as_(self.source), copy=False)

    def with_tables(self, query: exp.Select) -> exp.Select:
        for rows, name in self._tables.items():
            query.with_(name, self.parse(rows), materialized=True, copy=False)
        return query

    # What differs between databases

    def check_names(self, read: Sequence[str], present: Sequence[str], new: Sequence[str]) -> None:
        """Refuse to read these of the `present` columns, or to add the `new`, if it cannot work."""
        first: dict[str, str] = {}
        for name in (*present, *new):
            first.setdefault(self.stored_name(name), name)
        for name in (*read, *new):
            if not name or "\0" in name:
                raise InputError(f"SQL cannot name the column {name!r}. Rename it and fit again.")
            if (twin := first[self.stored_name(name)]) != name:
                raise InputError(
                    f"{self.naming_rule}, so it cannot tell the column {name!r} from {twin!r}. "
                    "Rename one of them and fit again."
                )

    def stored_name(self, name: str) -> str:
        """What the database keeps of a name when it compares names."""
        raise NotImplementedError

    def can_hold(self, text: str) -> bool:
        return True

    def has_type(self, column: str, group: TypeGroup) -> str:
        raise NotImplementedError

    def as_number(self, column: str) -> str:
        """A column of the group "number", as the nearest DOUBLE. An interval is its seconds."""
        raise NotImplementedError

    def raw_text(self, value: str) -> exp.Expr:
        """A literal of text that holds backslashes, but no quote."""
        raise NotImplementedError

    def groups(self, text: str, pattern: str) -> list[str]:
        """What each group takes in the pattern's first match, or NULL."""
        raise NotImplementedError

    def composed(self, text: str) -> str:
        """In Unicode's form NFC."""
        raise NotImplementedError

    def find_among_many(self, x: str, ordered: np.ndarray) -> str:
        raise NotImplementedError

    def find_text_among_many(self, x: str, positions: dict[str, int]) -> str:
        raise NotImplementedError

    def runs(self, starts: str, length: int, columns: dict[str, np.ndarray]) -> str:
        """A FROM clause of the `length` constant rows from each `start`, a multiple of `length`."""
        raise NotImplementedError

    def smallest(self, value: str, count: int, rows: str) -> str:
        """A name for the ordered array of the `count` smallest values among `rows`."""
        raise NotImplementedError

    def assemble(self, outputs: list[exp.Expr]) -> exp.Select:
        raise NotImplementedError
