"""PostgreSQL: a chain of lateral subqueries, and binary searches for lookups.

A filter on the table's own columns is applied first, so scoring one row of a view is quick.
PostgreSQL raises an error where a product or quotient underflows or overflows, hence the guards.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence

import numpy as np
from sqlglot import exp

from lfe_plugins.errors import InputError
from lfe_plugins.sql.query import Query, TypeGroup
from lfe_plugins.table import LARGEST

TINY = math.ulp(0.0)
LIFT = 2.0**500  # Brings a tiny value to where it can be compared without underflow.
NAME_BYTES = 63
TABLE_COLUMNS, SELECT_COLUMNS = 1_600, 1_664  # The most that each can have.
LAYER_VALUES = SELECT_COLUMNS  # A layer with more is split.
FLOATS = ("float4", "float8")
TYPES = {
    "number": (*FLOATS, "int2", "int4", "int8", "numeric", "bool", "interval"),
    "zoned": ("timestamptz",),
    "naive": ("date", "timestamp"),
}


class PostgresQuery(Query):
    dialect = "postgres"
    brackets = "{}"
    letter_code = r"\U{:08x}"
    naming_rule = f"PostgreSQL cuts names at {NAME_BYTES} bytes"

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

    def column(self, name: str) -> str:
        return self.embed(exp.column(exp.to_identifier(name, quoted=True), table=self.source))

    def can_hold(self, text: str) -> bool:
        return "\0" not in text

    def has_type(self, column: str, group: TypeGroup) -> str:
        return _is_among(column, TYPES[group])

    def as_number(self, column: str) -> str:
        # No cast but that to text exists for every type. A float's text is rounded where
        # extra_float_digits is under 1, so floats are put together from their bits.
        is_float = _is_among(column, FLOATS)
        text = self.let(f"CASE WHEN NOT {is_float} THEN CAST({column} AS TEXT) END")
        digits = f"ENCODE(SUBSTR(RECORD_SEND(ROW({column})), 13), 'hex')"
        bits = self.let(
            f"CASE WHEN {is_float} AND {column} IS NOT NULL "
            f"THEN CAST(CAST('x' || {digits} AS BIT(64)) AS BIGINT) END"
        )
        return (
            f"CASE {_type_of(column)} "
            f"WHEN CAST('float8' AS REGTYPE) THEN {self._float(bits, 11)} "
            f"WHEN CAST('float4' AS REGTYPE) THEN {self._float(bits, 8)} "
            f"WHEN CAST('bool' AS REGTYPE) THEN CAST(CAST({text} AS BOOLEAN) AS INT) "
            f"WHEN CAST('interval' AS REGTYPE) THEN EXTRACT(EPOCH FROM CAST({text} AS INTERVAL)) "
            f"ELSE CAST({text} AS DOUBLE PRECISION) END"
        )

    def _float(self, bits: str, exponent_bits: int) -> str:
        """NULL for infinity and NaN."""
        width, top = 63 - exponent_bits, 2**exponent_bits - 1
        exponent = f"(({bits} >> {width}) & {top})"
        leading = f"CASE {exponent} WHEN 0 THEN 0 WHEN {top} THEN NULL ELSE {2**width} END"
        power = f"LEAST(GREATEST({exponent}, 1), {top - 1}) - {top // 2}"
        return (
            f"(({bits} >> 63) | 1) * (({bits} & {2**width - 1}) + {leading}) "
            f"/ CAST({2**width} AS DOUBLE PRECISION) * POWER(2, {power})"
        )

    def raw_text(self, value: str) -> exp.Expr:
        # An E string means the same whatever standard_conforming_strings is.
        return exp.var("E'{}'".format(value.replace("\\", "\\\\")))

    def groups(self, text: str, pattern: str) -> list[str]:
        found = self.let(f"REGEXP_MATCH({text}, {self.pattern(pattern)})")
        return [f"{found}[{i + 1}]" for i in range(re.compile(pattern).groups)]

    def spaces(self) -> str:
        # In other encodings, the codes of Unicode's spaces are letters or parts of letters.
        return (
            f"(SELECT CASE CURRENT_SETTING('server_encoding') WHEN 'UTF8' THEN {super().spaces()} "
            "ELSE '[[:space:]]+' END)"
        )

    def composed(self, text: str) -> str:
        # NORMALIZE is slow, and fails on a server with a one-byte encoding.
        x = self.let(text)
        return f"CASE WHEN OCTET_LENGTH({x}) = LENGTH({x}) THEN {x} ELSE NORMALIZE({x}) END"

    def zone(self, name: str) -> str:
        # Without the colon, CET is taken for the abbreviation, which has no summer time.
        return super().zone(name if "/" in name else f":{name}")

    def times(self, a: str, b: str) -> str:
        lift, least = self.number(LIFT), self.number(TINY * LIFT)
        return (
            f"CASE WHEN ABS({a}) * {lift} < {least} / NULLIF(ABS({b}), 0) THEN 0 "
            f"ELSE {super().times(a, b)} END"
        )

    def over(self, a: str, b: str) -> str:
        lift, least = self.number(LIFT), self.number(TINY * LIFT)
        return (
            f"CASE WHEN ABS({a}) >= {self.number(2 * LARGEST)} * ABS({b}) THEN NULL "
            f"WHEN ABS({a}) * {lift} / ABS({b}) < {least} THEN 0 ELSE {a} / {b} END"
        )

    def scaled(self, x: str, factor: float, origin: float = 0.0) -> str:
        product, gap = super().scaled(x, factor, origin), f"ABS({self.shifted(x, origin)})"
        size = abs(float(factor))
        if 0 < size < 1 and math.ulp(origin) * size < 4 * TINY:
            return f"CASE WHEN {gap} < {self.number(2 * TINY / size)} THEN 0 ELSE {product} END"
        if size > 1e260:
            return f"CASE WHEN {gap} < {self.number(1e300 / size)} THEN {product} END"
        return product

    def find_among_many(self, x: str, ordered: np.ndarray) -> str:
        levels = self.array(ordered)
        at = self.let(f"WIDTH_BUCKET(CAST({x} AS DOUBLE PRECISION), {levels})")
        return self.let(f"CASE WHEN {levels}[{at}] = {x} THEN {at} - 1 END")

    def find_text_among_many(self, x: str, positions: dict[str, int]) -> str:
        levels = self.literal(json.dumps(positions, ensure_ascii=False))
        return self.let(f"CAST(JSONB_EXTRACT_PATH_TEXT(CAST({levels} AS JSONB), {x}) AS INT)")

    def runs(self, starts: str, length: int, columns: dict[str, np.ndarray]) -> str:
        # Not a join, which the planner would answer by scanning every constant row.
        cells = ", ".join(
            f"UNNEST({self.array(values)}[start + 1:start + {length}]) AS {name}"
            for name, values in columns.items()
        )
        return f"(SELECT {cells} FROM ({starts}) AS starts) AS runs"

    def smallest(self, value: str, count: int, rows: str) -> str:
        return self.let(f"ARRAY(SELECT {value} FROM {rows} ORDER BY 1 LIMIT {count})")

    def assemble(self, outputs: list[exp.Expr]) -> exp.Select:
        query = self.with_tables(self.start(f"SELECT {self.source}.*"))
        for depth, layer in sorted(self.layers.items()):
            # OFFSET 0 stops the planner from copying each value into every place that uses it.
            named = [
                f"CROSS JOIN LATERAL (SELECT {', '.join(layer.values[i : i + LAYER_VALUES])} "
                f"OFFSET 0) AS {self.prefix}layer{depth}_{i // LAYER_VALUES}"
                for i in range(0, len(layer.values), LAYER_VALUES)
            ]
            for join in named + layer.joins:
                query.join(join, dialect=self.dialect, copy=False)
        return query.select(*outputs, copy=False)


def _type_of(column: str) -> str:
    return f"PG_TYPEOF(COALESCE({column}, NULL))"  # COALESCE makes a domain its base type.


def _is_among(column: str, types: Sequence[str]) -> str:
    first, *rest = map(repr, types)
    return f"({_type_of(column)} IN ({', '.join([f'CAST({first} AS REGTYPE)', *rest])}))"
