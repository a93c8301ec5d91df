"""DuckDB: a chain of common table expressions, which keeps the table's order."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from lfe_plugins.sql.constants import ConstantTable
from lfe_plugins.sql.query import Query, TypeGroup

TYPES = {
    "number": "boolean|interval|u?(tiny|small|big|huge)int|u?integer|float4?|(decimal|double).*",
    "zoned": "timestamp.*with time zone|timestamptz.*",
    "naive": "date|timestamp(_n?m?s)?",
}


class DuckDBQuery(Query):
    dialect, title = "duckdb", "DuckDB"
    naming_rule = "DuckDB ignores case in names"
    keeps_order = True

    def stored_name(self, name: str) -> str:
        return name.encode().lower().decode()  # Only ASCII letters.

    def required(self, name: str) -> str:
        # By a pattern, which heeds case: a plain "M" would read the column m.
        return "COLUMNS({})".format(self.raw_text(f"^{re.escape(name)}$".replace("'", "''")))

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
