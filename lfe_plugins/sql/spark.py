"""Spark SQL, from release 4.0: a chain of common table expressions.

Nothing depends on the ANSI setting, without which a failed cast is silently NULL.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlglot import exp

from lfe_plugins.errors import InputError
from lfe_plugins.sql.constants import Constants, ConstantTable, type_of
from lfe_plugins.sql.query import Query, TypeGroup
from lfe_plugins.sql.statement import Parts
from lfe_plugins.sql.values import Step
from lfe_plugins.table.zones import DAY

TYPES = {
    "number": "boolean|interval.*|(tiny|small|big)?int|float|double|decimal.*",
    "zoned": "timestamp",
    "naive": "date|timestamp_ntz",
}
WHOLE = "1e18"  # Any larger DOUBLE is whole, and may not fit in the BIGINT that FLOOR gives.


class SparkQuery(Query):
    dialect, title = "spark", "Spark SQL"
    naming_rule = "Spark ignores case in names"
    by_code = r"[\\\0-\x1f']|\$(?=\{)"  # Spark fills in ${name} before it parses a query.
    computed_once, collation = "", "UTF8_BINARY"
    has_row_subqueries = has_infinite_dates = False

    def stored_name(self, name: str) -> str:
        return name.lower()

    def quoted(self, name: str) -> str:
        if "${" in name:
            raise InputError(f"Spark would take the ${{ in {name!r} for a variable. Rename it.")
        return super().quoted(name)

    def assembled(self, steps: list[Step]) -> Parts:
        # Without such a column, these names are functions.
        functions = re.compile(r"(?i)current_\w+|(session_)?user")
        read = list(filter(functions.fullmatch, self.columns_read))
        names = steps[-1].selected + [f"{self.features}.{self.column(name)}" for name in read]
        made_up = [name for step in steps for name in step.names if name in self.values]
        columns = f"* EXCEPT ({', '.join(made_up)})" if made_up else "*"
        # A feature's name is ambiguous here if the table already has such a column.
        return self.guarded(steps, columns, f"STRUCT({', '.join(names)}) IS NOT NULL")

    def adapted(self, tree: exp.Expr) -> exp.Expr:
        root = exp.Paren(this=tree)
        for node in reversed(list(root.find_all(exp.Floor, exp.Ceil, exp.Extract))):
            if isinstance(node, exp.Extract):
                if node.name.upper() == "ISODOW":
                    node.set("this", exp.var("DOW_ISO"))
            elif not (isinstance(node.parent, exp.Cast) and node.parent.is_type("int", "bigint")):
                is_small = exp.Abs(this=node.this.copy()) < exp.Literal.number(WHOLE)
                node.replace(exp.If(this=is_small, true=node.copy(), false=node.this.copy()))
        for key in root.find_all(exp.Ordered):
            key.set("nulls_first", True)  # The default. Rows without a time get no result.
        return root.this.pop()

    # Constants

    def numbers(self, text: str, kind: str) -> str:
        return f"CAST({self.split(self.literal(text), ',')} AS {kind}[])"

    def split(self, text: str, mark: str) -> str:
        return self.native("SPLIT({}, {})", text, self.pattern(re.escape(mark)))

    def rows_of(self, table: ConstantTable) -> list[str]:
        arrays = ",\n".join(f"  {self.written_array(c)}" for c in table.columns.values())
        names = ", ".join(table.columns)
        return ["SELECT INLINE(ARRAYS_ZIP(", *arrays.splitlines(), f")) AS ({names})"]

    def subscript(self, array: str, position: str) -> str:
        return self.native("{}[{}]", array, position)

    def reached(self, x: str, starts: str) -> str:
        return self.native(f"AGGREGATE(ARRAY({starts}), 0, (n, edge) -> n + INT({{}} >= edge))", x)

    def sums(
        self, values: Sequence[str], text: str, terms: list[str], points: Mapping[str, Constants]
    ) -> list[str]:
        columns: dict[str, Constants] = {"term": terms, **points}
        if self.goes_aside(terms):
            rows = "(SELECT COLLECT_LIST(STRUCT(*)) FROM {})"
            entries = self.native(rows, self.constant_table((), **columns))
        else:
            fields = ", ".join(
                f"{n}: {type_of(c).replace('TEXT', 'STRING')}" for n, c in columns.items()
            )
            arrays = ", ".join(map(self.written_array, columns.values()))
            entries = self.native(f"CAST(ARRAYS_ZIP({arrays}) AS ARRAY<STRUCT<{fields}>>)")
        # A function that takes a lambda cannot hold a subquery, even as its array.
        entries = self.named(entries, "entries")
        # The outer lambda binds the text, which Spark would otherwise compute for each term.
        search = "TRANSFORM(ARRAY({}), own -> FILTER({}, entry -> CONTAINS(own, entry.term)))[0]"
        held = self.let(self.native(search, text, entries), "held")
        total = "AGGREGATE({}, 0L, (total, entry) -> total + {})"
        return [self.let(self.native(total, held, value)) for value in values]

    def loading(self, table: ConstantTable, path: Path) -> list[str]:
        file = self.verbatim(self.quoted(str(path)))
        rows = f"SELECT {', '.join(table.columns)} FROM parquet.{file}"
        return self.lines(
            f"CREATE TABLE IF NOT EXISTS {table.side_name} USING PARQUET AS {rows};", 0
        )

    # Types

    def has_type(self, column: str, group: TypeGroup) -> str:
        return self.matches(self.native("TYPEOF({})", column), TYPES[group])

    def plain_number(self, column: str) -> str:
        # A cast would read text such as 1d, and timestamps.
        return self.native("GREATEST({}, DOUBLE(NULL))", column)

    only_number = plain_number

    def as_number(self, column: str) -> str:
        # No cast but that to text exists for every type.
        text, kind = f"CAST({column} AS TEXT)", self.native("TYPEOF({})", column)
        interval = self.native("CAST({} AS INTERVAL DAY TO SECOND)", text)
        return (
            f"CASE WHEN {kind} = 'float' THEN {self.double(f'CAST({text} AS REAL)')} "
            f"WHEN {kind} = 'boolean' THEN {self.double(f'CAST({text} AS BOOLEAN)')} "
            f"WHEN {kind} LIKE 'interval%' THEN {self.seconds_in(interval)} "
            f"ELSE {self.double(text)} END"
        )

    def seconds_in(self, interval: str) -> str:
        # GREATEST refuses other types, and makes the interval's last unit the second.
        seconds = "CAST(GREATEST({}, CAST(NULL AS INTERVAL SECOND)) AS DECIMAL(20, 6))"
        return self.double(self.native(seconds, interval))

    def failure(self, problem: str, text: str) -> str:
        error = self.native("DOUBLE(RAISE_ERROR({}))", f"{self.literal(problem)} || {text}")
        return f"CASE WHEN {text} IS NOT NULL THEN {error} END"

    # Time

    def epoch(self, moment: str, group: TypeGroup) -> str:
        if group == "zoned":
            return self.native("UNIX_MICROS(CAST({} AS TIMESTAMP_LTZ))", moment) + " / 1e6"
        since = "(CAST({} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01')"
        return self.seconds_in(self.native(since, moment))

    def offset_at(self, instant: str, zone: str) -> str:
        shown = "UNIX_SECONDS(FROM_UTC_TIMESTAMP(TIMESTAMP_SECONDS({}), {}))"
        return (
            f"({self.native(shown, f'CAST({instant} AS BIGINT)', self.zone(zone))} - ({instant}))"
        )

    def offset_showing(self, shown: str, zone: str) -> str:
        # Spark's own function takes the earlier of a time that is shown twice.
        after = self.let(self.offset_at(f"{shown} + {DAY}", zone), "offset")
        fits = f"{self.offset_at(f'{shown} - {after}', zone)} = {after}"
        return f"CASE WHEN {fits} THEN {after} ELSE {self.offset_at(f'{shown} - {DAY}', zone)} END"

    def days_since_1970(self, date: str) -> str:
        return f"CAST({self.native('UNIX_DATE({})', date)} AS BIGINT)"

    # Text

    def raw_text(self, value: str) -> str:
        return self.verbatim(f"r'{value}'")

    def groups(self, text: str, pattern: str) -> list[str]:
        text, spelt = self.let(text), self.let(self.pattern(pattern), "pattern")
        extracts = (
            f"NULLIF(REGEXP_EXTRACT({{}}, {{}}, {i + 1}), '')"
            for i in range(re.compile(pattern).groups)
        )
        return [self.let(self.native(extract, text, spelt), "group") for extract in extracts]

    def composed(self, text: str) -> str:
        # Spark has no function for it, but ships ICU.
        compose = "REFLECT('com.ibm.icu.text.Normalizer', 'compose', {}, FALSE)"
        return self.native(compose, f"COALESCE({text}, '')")
