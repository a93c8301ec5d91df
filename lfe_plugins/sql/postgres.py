"""PostgreSQL: a chain of lateral subqueries.

A filter on the table's own columns is applied first, so scoring one row of a view is quick.
PostgreSQL raises an error where a product or quotient underflows or overflows, hence the guards.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.sql.constants import Constants, ConstantTable, type_of
from lfe_plugins.sql.query import SPACES, Query, TypeGroup
from lfe_plugins.sql.statement import Parts
from lfe_plugins.sql.values import Step
from lfe_plugins.table import LARGEST

TINY = math.ulp(0.0)
# Lifted by the first, a tiny value can be compared without underflow. The second is TINY, lifted.
LIFT, LEAST = "1e150", "5e-174"
NAME_BYTES = 63
TABLE_COLUMNS, SELECT_COLUMNS = 1_600, 1_664  # The most that each can have.
LAYER_VALUES = SELECT_COLUMNS  # A layer with more is split.
MOST_JOINED = 1_000  # Cells. A join reads them all even to score one row, which a search does not.
FLOATS = ("float4", "float8")
TYPES = {
    "number": (*FLOATS, "int2", "int4", "int8", "numeric", "bool", "interval"),
    "zoned": ("timestamptz",),
    "naive": ("date", "timestamp"),
}
_TYPE_OF = "PG_TYPEOF(COALESCE({0}, NULL))"  # COALESCE makes a domain its base type.


class PostgresQuery(Query):
    dialect, title = "postgres", "PostgreSQL"
    naming_rule = f"PostgreSQL cuts names at {NAME_BYTES} bytes"
    brackets, exponent, side_suffix = "{}", "", ".csv"

    def check_names(self, read: Sequence[str], present: Sequence[str], new: Sequence[str]) -> None:
        super().check_names(read, present, new)
        # A table that was wider at fit than PostgreSQL allows can only be there in part.
        own = len(present if len(present) <= TABLE_COLUMNS else read)
        if own > TABLE_COLUMNS or own + len(new) > SELECT_COLUMNS:
            raise InputError(
                f"The query would return {own:,} columns and {len(new):,} features. PostgreSQL "
                f"allows {TABLE_COLUMNS:,} columns in a table, and {SELECT_COLUMNS:,} in a result. "
                "Fit on fewer columns or with a lower max_features, or use DuckDB."
            )

    def stored_name(self, name: str) -> str:
        return name.encode()[:NAME_BYTES].decode(errors="ignore")

    def constant(self, value: float) -> str:
        return self.verbatim(f"{self.number(value)}::FLOAT8")

    # Types

    def plain_number(self, column: str) -> str:
        return self.native("{}::FLOAT8", column)

    def has_type(self, column: str, group: TypeGroup) -> str:
        return self.native(_is_among(TYPES[group]), column)

    def as_number(self, column: str) -> str:
        # No cast but that to text exists for every type. A float's text is rounded where
        # extra_float_digits is under 1, so floats are put together from their bits.
        text, digits = f"CAST({column} AS TEXT)", "ENCODE(SUBSTR(RECORD_SEND(ROW({0})), 13), 'hex')"
        bits = (
            f"CASE WHEN {_is_among(FLOATS)} AND {{0}} IS NOT NULL "
            f"THEN CAST(CAST('x' || {digits} AS BIT(64)) AS BIGINT) END"
        )
        bits = self.let(self.native(bits, column), "bits")
        return self.native(
            f"CASE {_TYPE_OF} WHEN 'float8'::REGTYPE THEN {_float('{1}', 11)} "
            f"WHEN 'float4'::REGTYPE THEN {_float('{1}', 8)} "
            "WHEN 'bool'::REGTYPE THEN {2}::BOOLEAN::INT "
            "WHEN 'interval'::REGTYPE THEN {3} ELSE {2}::FLOAT8 END",
            column, bits, text, self.seconds_in(text),
        )  # fmt: skip

    def epoch(self, moment: str, group: TypeGroup) -> str:
        kind = "TIMESTAMPTZ" if group == "zoned" else "TIMESTAMP"
        return self.double(self.native(f"EXTRACT(EPOCH FROM CAST({{}} AS {kind}))", moment))

    def any_epoch(self, column: str) -> str:
        return self.native(
            "CASE WHEN {0} NOT IN (DATE '-infinity', DATE 'infinity') "
            "THEN EXTRACT(EPOCH FROM {0})::FLOAT8 END",
            column,
        )

    def zone(self, name: str) -> str:
        # Without the colon, CET is taken for the abbreviation, which has no summer time.
        return super().zone(name if "/" in name else f":{name}")

    # Text

    def can_hold(self, text: str) -> bool:
        return "\0" not in text

    def raw_text(self, value: str) -> str:
        # An E string means the same whatever standard_conforming_strings is.
        return self.verbatim("E" * ("\\" in value) + "'{}'".format(value.replace("\\", "\\\\")))

    def letter_code(self, code: int) -> str:
        return rf"\u{code:04x}" if code < 2**16 else rf"\U{code:08x}"

    def groups(self, text: str, pattern: str) -> list[str]:
        found = self.let(
            self.native("(REGEXP_MATCH({}, {}))", text, self.pattern(pattern)), "match"
        )
        return [f"{found}[{i + 1}]" for i in range(re.compile(pattern).groups)]

    def spaces(self) -> str:
        # In other encodings, the codes of Unicode's spaces are letters or parts of letters.
        by_encoding = (
            "(SELECT CASE CURRENT_SETTING('server_encoding') "
            f"WHEN 'UTF8' THEN {self.pattern(SPACES)} ELSE '[[:space:]]+' END)"
        )
        return self.shared(by_encoding, "spaces")

    def composed(self, text: str) -> str:
        # NORMALIZE is slow, and fails on a server with a one-byte encoding.
        x = self.let(text, "spaced")
        return f"CASE WHEN OCTET_LENGTH({x}) = LENGTH({x}) THEN {x} ELSE NORMALIZE({x}) END"

    # Arithmetic

    def times(self, a: str, b: str) -> str:
        return f"CASE WHEN {_underflows(a, b)} THEN 0 ELSE {a} * {b} END"

    def product(self, a: str, b: str) -> str:
        return (
            f"CASE WHEN {_underflows(a, b)} THEN 0 "
            f"WHEN ABS({a} * {b}) <= {self.number(LARGEST)} THEN {a} * {b} END"
        )

    def quotient(self, a: str, b: str) -> str:
        return (
            f"CASE WHEN {b} = 0 OR ABS({a}) > {self.number(LARGEST)} * ABS({b}) THEN NULL "
            f"WHEN ABS({a} * {LIFT} / {b}) < {LEAST} THEN 0 ELSE {a} / {b} END"
        )

    def scaled(self, x: str, factor: float, origin: float = 0.0) -> str:
        size = abs(float(factor))
        may_underflow = 0 < size < 1 and math.ulp(origin) * size < 4 * TINY
        if not (may_underflow or size > 1e260):
            return super().scaled(x, factor, origin)
        x = self.let(x, "input")
        product, gap = super().scaled(x, factor, origin), f"ABS({self.shifted(x, origin)})"
        if may_underflow:
            return f"CASE WHEN {gap} < {self.number(2 * TINY / size)} THEN 0 ELSE {product} END"
        return f"CASE WHEN {gap} < {self.number(1e300 / size)} THEN {product} END"

    def reached(self, x: str, starts: str) -> str:
        return self.native(f"WIDTH_BUCKET({{}}, ARRAY[{starts}]::FLOAT8[])", x)

    def summed(self, function: str, value: str, window: str) -> str:
        # Only an exact type lets the sum move with its window, and not start again at each row.
        exact = value if function in ("MIN", "MAX") else f"CAST({value} AS NUMERIC)"
        return super().summed(function, exact, window)

    # Lookups

    def joined(
        self, keys: Sequence[str], cells: list[Constants], results: list[Constants]
    ) -> Sequence[str]:
        """A side table has an index. Many cells in the query itself are searched instead."""
        arrays = [result for result in results if isinstance(result, np.ndarray)]
        if len(cells[0]) <= MOST_JOINED or self.goes_aside(cells[0]) or len(arrays) < len(results):
            return super().joined(keys, cells, results)
        at, numbers = self._searched(keys[0], cells[0])
        for key, column in zip(keys[1:], cells[1:]):
            own, codes = self._searched(key, column)
            size = int(codes.max()) + 1
            both = self.let(f"{self.double(at)} * {size} + {own}", "pair")
            at, numbers = self._searched(both, numbers * float(size) + codes)
        return [
            self.let(self.element(values[np.argsort(numbers)], at), "found") for values in arrays
        ]

    def _searched(self, key: str, cells: Constants) -> tuple[str, np.ndarray]:
        """A name for the key's position among the distinct cells, or NULL; and each cell's."""
        if not isinstance(cells, np.ndarray):
            places = {level: i for i, level in enumerate(dict.fromkeys(cells))}
            levels = self.literal(json.dumps(places, ensure_ascii=False))
            at = self.native("JSONB_EXTRACT_PATH_TEXT({}::JSONB, {})::INT", levels, key)
            return self.let(at, "place"), np.array([places[level] for level in cells])
        ordered, codes = np.unique(np.fmin(cells, np.inf), return_inverse=True)
        levels, x = (
            self.written_array(ordered),
            self.let(f"COALESCE({key}, {self.number(np.inf)})", "key"),
        )
        at = self.let(self.native("WIDTH_BUCKET({}, {})", x, levels), "bucket")
        return self.let(f"CASE WHEN {levels}[{at}] = {x} THEN {at} - 1 END", "place"), codes

    def runs(self, starts: str, length: int, columns: dict[str, np.ndarray]) -> str:
        # Not a join, which the planner would answer by scanning every constant row.
        cells = ", ".join(
            f"UNNEST({self.array(values)}[start + 1:start + {length}]) AS {name}"
            for name, values in columns.items()
        )
        return f"(SELECT {cells} FROM ({starts}) AS starts) AS runs"

    def smallest(self, value: str, count: int, rows: str) -> str:
        return self.named(f"ARRAY(SELECT {value} FROM {rows} ORDER BY 1 LIMIT {count})", "found")

    # The finished query

    def assembled(self, steps: list[Step]) -> Parts:
        source = self.relation("source")
        read, windows, later = ([step for step in steps if step.stage == i] for i in range(3))
        rows = f"{self.table} AS {source}"
        # A feature's name is ambiguous here if the table already has such a column.
        select = self.lines(f"SELECT {source}.*, {', '.join(steps[-1].selected)}", 0)
        if not windows:
            return [], select + self._lateral(rows, steps, 0)
        # Lateral subqueries see one row, so windows come in steps of their own. The table's row
        # goes through them as one value, since there is no way to select all but some columns.
        row, past = self.relation("row"), self.relation("windows")
        used = {n for step in windows + later for v in step.joins + step.values for n in v.reads}
        carried = [f"{source} AS {row}", *(n for step in read for n in step.names if n in used)]
        first = self.lines(f"{self.read_rows} AS (SELECT", 0) + self.lines(", ".join(carried), 2)
        first += self._lateral(rows, read, 2)
        common = [first, *self.chained(windows, self.read_rows, past)]
        rows = f"{past} CROSS JOIN LATERAL (SELECT ({row}).*) AS {source}"
        return common, select + self._lateral(rows, later, 0)

    def _lateral(self, rows: str, steps: Sequence[Step], indent: int) -> list[str]:
        lines = self.taking(rows, [], indent)
        for step in steps:
            lines += self.joining(step.joins, indent)
            for i in range(0, len(step.values), LAYER_VALUES):
                lines += self.lines("CROSS JOIN LATERAL (SELECT", indent)
                lines += self.listing(step.values[i : i + LAYER_VALUES], indent + 2)
                # OFFSET 0 stops the planner from copying each value into every place that uses it.
                is_made_up = step.selected[0] in self.values
                end, label = ("OFFSET 0)", "step") if is_made_up else (")", "features")
                lines += self.lines(f"{end} AS {self.relation(label)}", indent)
        return lines

    def loading(self, table: ConstantTable, path: Path) -> list[str]:
        name, file = table.side_name, str(path).replace("'", "''")
        parts = [f"{column} {type_of(cells)}" for column, cells in table.columns.items()]
        parts = [part.replace("TEXT", f"TEXT COLLATE {self.collation}") for part in parts]
        parts += [f"PRIMARY KEY ({', '.join(table.keys)})"] * bool(table.keys)
        return [
            "BEGIN;",
            *self.lines(f"CREATE TABLE IF NOT EXISTS {name} ({', '.join(parts)});", 0),
            f"TRUNCATE {name};",
            rf"\copy {name} FROM '{file}' WITH (FORMAT CSV, HEADER, ENCODING 'UTF8')",
            f"ANALYZE {name};",
            "COMMIT;",
        ]


def _underflows(a: str, b: str) -> str:
    return f"ABS({a}) * {LIFT} < {LEAST} / NULLIF(ABS({b}), 0)"


def _is_among(types: Sequence[str]) -> str:
    first, *rest = map(repr, types)
    return f"({_TYPE_OF} IN ({', '.join([f'{first}::REGTYPE', *rest])}))"


def _float(bits: str, exponent_bits: int) -> str:
    """NULL for infinity and NaN."""
    width, top = 63 - exponent_bits, 2**exponent_bits - 1
    exponent = f"(({bits} >> {width}) & {top})"
    leading = f"CASE {exponent} WHEN 0 THEN 0 WHEN {top} THEN NULL ELSE {2**width} END"
    power = f"LEAST(GREATEST({exponent}, 1), {top - 1}) - {top // 2}"
    return (
        f"(({bits} >> 63) | 1) * (({bits} & {2**width - 1}) + {leading}) "
        f"/ {2**width}::FLOAT8 * POWER(2, {power})"
    )
