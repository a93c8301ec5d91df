"""DuckDB: a chain of common table expressions, and hash joins for lookups."""

from __future__ import annotations

import re

import numpy as np
from sqlglot import exp

from lfe_plugins.sql.query import Query, TypeGroup

TYPES = {
    "number": "boolean|interval|u?(tiny|small|big|huge)int|u?integer|float4?|(decimal|double).*",
    "zoned": "timestamp.*with time zone|timestamptz.*",
    "naive": "date|timestamp(_n?m?s)?",
}


class DuckDBQuery(Query):
    dialect = "duckdb"
    brackets = "[]"
    letter_code = r"\x{{{:x}}}"
    naming_rule = "DuckDB ignores case in names"

    def stored_name(self, name: str) -> str:
        return name.encode().lower().decode()  # Only ASCII letters.

    def column(self, name: str) -> str:
        # By a pattern, which heeds case: a plain "M" would read the column m.
        return self.let(self.embed(exp.Columns(this=exp.Literal.string(f"^{re.escape(name)}$"))))

    def epoch(self, moment: str) -> str:
        return f"EPOCH_US({moment}) / 1e6"  # EPOCH rounds twice.

    def zone(self, name: str) -> str:
        problem = "Features of dates need the Gregorian calendar: SET Calendar = gregorian"
        return (
            f"CASE WHEN CURRENT_SETTING('Calendar') = 'gregorian' THEN {super().zone(name)} "
            f"ELSE ERROR('{problem}') END"
        )

    def has_type(self, column: str, group: TypeGroup) -> str:
        return f"({self.matches(f'PG_TYPEOF({column})', TYPES[group])})"

    def raw_text(self, value: str) -> exp.Expr:
        return exp.Literal.string(value)

    def groups(self, text: str, pattern: str) -> list[str]:
        names = [f"'g{i}'" for i in range(re.compile(pattern).groups)]
        found = self.let(f"REGEXP_EXTRACT({text}, {self.pattern(pattern)}, [{', '.join(names)}])")
        return [f"NULLIF({found}[{name}], '')" for name in names]

    def composed(self, text: str) -> str:
        return f"NFC_NORMALIZE({text})"

    def as_number(self, column: str) -> str:
        # A wide decimal that is cast directly can miss the nearest double, and so its key.
        text, kind = f"CAST({column} AS TEXT)", f"PG_TYPEOF({column})"
        return (
            f"CASE WHEN {kind} LIKE 'decimal%' THEN CAST({text} AS DOUBLE) "
            f"WHEN {kind} = 'interval' THEN EXTRACT(EPOCH FROM CAST({text} AS INTERVAL)) "
            f"ELSE CAST({column} AS DOUBLE) END"
        )

    def find_among_many(self, x: str, ordered: np.ndarray) -> str:
        return self._join(x, self.array(ordered), len(ordered))

    def find_text_among_many(self, x: str, positions: dict[str, int]) -> str:
        at = self._join(x, self.texts(positions), len(positions))
        if list(positions.values()) == list(range(len(positions))):
            return at
        return self.let(self.element(np.array(list(positions.values())), at))

    def _join(self, x: str, levels: str, count: int) -> str:
        lookup = f"{x} IN {levels}"
        if lookup not in self._named:
            level, position = self.new_name(x), self.new_name(x)
            self._named[lookup] = position
            self.layers[self.depths[position]].joins.append(
                f"LEFT JOIN (SELECT UNNEST({levels}) AS {level}, UNNEST(RANGE({count})) AS "
                f"{position}) AS {position}_row ON {x} = {level}"
            )
        return self._named[lookup]

    def runs(self, starts: str, length: int, columns: dict[str, np.ndarray]) -> str:
        size = len(next(iter(columns.values())))
        table = self.constant_table(run=np.arange(size) // length * length, **columns)
        return f"({starts}) AS starts JOIN {table} ON run = start"

    def smallest(self, value: str, count: int, rows: str) -> str:
        return self.aggregate([f"MIN({value}, {count})"], rows)[0]

    def assemble(self, outputs: list[exp.Expr]) -> exp.Select:
        query, previous = self.with_tables(exp.Select()), self.source
        # Joins shuffle rows, and DuckDB's users expect a table's order to be kept.
        order = [f"{self.prefix}order"] * any(layer.joins for layer in self.layers.values())
        self.layers[1].values += [f"ROW_NUMBER() OVER () AS {name}" for name in order]
        for depth, layer in sorted(self.layers.items()):
            text = f"SELECT {', '.join(['*', *layer.values])}"
            rows = f"FROM {previous} {' '.join(layer.joins)}"
            select = self.start(text) if depth == 1 else self.parse(f"{text} {rows}")
            previous = f"{self.prefix}layer{depth}"
            query.with_(previous, select, copy=False)
        made_up = ", ".join([*self.depths, *order])
        query.select(self.parse(f"* EXCLUDE ({made_up})"), *outputs, copy=False)
        query.from_(previous, copy=False)
        return query.order_by(*order, dialect=self.dialect, copy=False) if order else query
