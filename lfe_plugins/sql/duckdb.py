"""DuckDB: a chain of common table expressions, which keeps the table's order."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from lfe_plugins.sql.constants import ConstantTable
from lfe_plugins.sql.query import Query, TypeGroup
from lfe_plugins.sql.statement import Parts
from lfe_plugins.sql.values import Step

TYPES = {
    "number": "boolean|interval|u?(tiny|small|big|huge)int|u?integer|float4?|(decimal|double).*",
    "zoned": "timestamp.*with time zone|timestamptz.*",
    "naive": "date|timestamp(_n?m?s)?",
}


class DuckDBQuery(Query):
    dialect, title = "duckdb", "DuckDB"
    naming_rule = "DuckDB ignores case in names"

    def stored_name(self, name: str) -> str:
        return name.encode().lower().decode()  # Only ASCII letters.

    def assembled(self, steps: list[Step]) -> Parts:
        made_up = self.literal(self.prefix.replace("_", "$_") + "%")
        columns = f"* NOT ILIKE {made_up} ESCAPE '$'"
        guard, order = self._guard(steps[-1].selected, columns), []
        values = (value for step in steps for value in step.joins + step.values)
        if any(value.is_join or value.stage or "SELECT" in value.text for value in values):
            number = self.shared("ROW_NUMBER() OVER ()", "row_number")
            steps[0].values.insert(0, self.values[number])
            order = self.lines(f"ORDER BY {number}", 0)
        common, body = self.guarded(steps, columns, guard)
        return common, body + order

    def _guard(self, features: list[str], columns: str) -> str:
        """Of two columns with one name, DuckDB would rename the second and read the first."""
        # A pattern heeds case, where a plain "M" would read the column m.
        patterns = (f"^{re.escape(name)}$".replace("'", "''") for name in self.columns_read)
        checks = [f"COLUMNS({self.raw_text(pattern)})" for pattern in patterns]
        row = self.relation("source")
        checks.append(f"STRUCT_INSERT({row}, {', '.join(f'{name} := 0' for name in features)})")
        rows = f"FROM {self.table} UNION ALL SELECT {columns} FROM {self.table}"
        return f"NOT EXISTS (SELECT {', '.join(checks)} FROM ({rows}) AS {row} WHERE FALSE)"

    def has_type(self, column: str, group: TypeGroup) -> str:
        return self.matches(self.native("PG_TYPEOF({})", column), TYPES[group])

    def as_number(self, column: str) -> str:
        # A wide decimal that is cast directly can miss the nearest double, and so its key.
        text, kind = f"CAST({column} AS TEXT)", self.native("PG_TYPEOF({})", column)
        return (
            f"CASE WHEN {kind} LIKE 'decimal%' THEN {self.double(text)} "
            f"WHEN {kind} = 'interval' THEN {self.seconds_in(text)} ELSE {self.double(column)} END"
        )

    def epoch(self, moment: str, group: TypeGroup) -> str:
        kind = "TIMESTAMPTZ" if group == "zoned" else "TIMESTAMP"
        return (
            self.native(f"EPOCH_US(CAST({{}} AS {kind}))", moment) + " / 1e6"
        )  # EPOCH rounds twice.

    def any_epoch(self, column: str) -> str:
        return self.native("CASE WHEN ISFINITE({0}) THEN EPOCH_US({0}) / 1e6 END", column)

    def zone(self, name: str) -> str:
        problem = "Features of dates need the Gregorian calendar: SET Calendar = gregorian"
        return self.native(
            "CASE WHEN CURRENT_SETTING('Calendar') = 'gregorian' THEN {} ELSE ERROR({}) END",
            super().zone(name),
            self.literal(problem),
        )

    def reached(self, x: str, starts: str) -> str:
        return self.native(f"LIST_SUM([CAST({{}} >= edge AS INT) FOR edge IN [{starts}]])", x)

    def raw_text(self, value: str) -> str:
        return self.verbatim(f"'{value}'")

    def groups(self, text: str, pattern: str) -> list[str]:
        names = [f"'g{i}'" for i in range(re.compile(pattern).groups)]
        extract = f"REGEXP_EXTRACT({{}}, {{}}, [{', '.join(names)}])"
        found = self.let(self.native(extract, text, self.pattern(pattern)), "match")
        return [self.native(f"NULLIF({{}}[{name}], '')", found) for name in names]

    def composed(self, text: str) -> str:
        return self.native("NFC_NORMALIZE({})", text)

    def runs(self, starts: str, length: int, columns: dict[str, np.ndarray]) -> str:
        size = len(next(iter(columns.values())))
        table = self.constant_table((), run=np.arange(size) // length * length, **columns)
        return f"({starts}) AS starts JOIN {table} ON run = start"

    def smallest(self, value: str, count: int, rows: str) -> str:
        return self.aggregate([self.native(f"MIN({{}}, {count})", value)], rows)[0]

    def loading(self, table: ConstantTable, path: Path) -> list[str]:
        rows = f"SELECT {', '.join(table.columns)} FROM READ_PARQUET({self.literal(str(path))})"
        return self.lines(f"CREATE OR REPLACE TABLE {table.side_name} AS {rows};", 0)
