"""Queries in three stages: read the columns, apply window functions, compute the features."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlglot import exp

from lfe_plugins.sql.duckdb import DuckDBQuery
from lfe_plugins.sql.postgres import PostgresQuery
from lfe_plugins.sql.query import Layer, Query


class WindowQuery(Query):
    """Between `begin_windows` and `end_windows`, named values may hold window functions."""

    def __init__(self, table: exp.Table, taken: Iterable[str]) -> None:
        super().__init__(table, taken)
        self._stage_ends = [0]  # The last layer of each stage so far.
        self._rows = ""  # What a stack selects from.

    def begin_windows(self) -> None:
        self._stage_ends.append(max(self.layers))

    end_windows = begin_windows

    def new_name(self, needs: str) -> str:
        name = super().new_name(needs)
        self.depths[name] = max(self.depths[name], self._stage_ends[-1] + 1)
        return name

    def double(self, value: float) -> str:
        return f"CAST({value:.17g} AS DOUBLE PRECISION)"

    def summed(self, function: str, value: str, window: str) -> str:
        return f"{function}({value}) {window}"

    def stacked(self, own: Sequence[str], other: Sequence[str]) -> WindowQuery:
        """A query of each row twice: with the `own` values, and with the `other` in their place."""
        stack, pairs = type(self)(self.table, ()), dict(zip(own, other))
        stack.prefix, stack.depths = self.prefix, dict.fromkeys(self.depths, 0)
        rows = f"FROM {self.prefix}layer{self._stage_ends[1]}"
        selects = (f"SELECT {', '.join(names)} {rows}" for names in (pairs, pairs.values()))
        stack._rows = " UNION ALL ".join(selects)
        return stack

    def joined(self, stack: WindowQuery, on: Sequence[str], values: Sequence[str]) -> list[str]:
        """Names for a stack's `values`, which must be the same in its rows that agree `on`."""
        rows = stack._rows
        for _, layer in sorted(stack.layers.items()):
            rows = f"SELECT *, {', '.join(layer.values)} FROM ({rows}) AS sides"
        keys, names = ([self.new_name("") for _ in some] for some in (on, values))
        selected = zip([*on, *(f"MAX({value})" for value in values)], keys + names)
        self.layers[self.depths[keys[0]]].joins.append(
            f"LEFT JOIN (SELECT {', '.join(map(' AS '.join, selected))} FROM ({rows}) AS sides "
            f"GROUP BY {', '.join(on)}) AS {keys[0]}_row "
            f"ON {' AND '.join(map(' = '.join, zip(on, keys)))}"
        )
        return names


class DuckDBWindowQuery(WindowQuery, DuckDBQuery):
    def assemble(self, outputs: list[exp.Expr]) -> exp.Select:
        self.layers[self._stage_ends[-1]].joins.append("")  # Windows shuffle rows as joins do.
        return super().assemble(outputs)


class PostgresWindowQuery(WindowQuery, PostgresQuery):
    """Lateral subqueries see one row, so windows come in steps of their own. The table's row goes
    through them as one value, since there is no way to select all but some columns."""

    def summed(self, function: str, value: str, window: str) -> str:
        # Only an exact type lets the sum move with its window, and not start again at each row.
        is_extreme = function in ("MIN", "MAX")
        return super().summed(
            function, value if is_extreme else f"CAST({value} AS NUMERIC)", window
        )

    def assemble(self, outputs: list[exp.Expr]) -> exp.Select:
        layers, (_, read, windowed), row = self.layers, self._stage_ends, f"{self.prefix}row"
        later = " ".join(
            t for d, each in layers.items() if d > read for t in each.values + each.joins
        )
        used = dict.fromkeys(re.findall(rf"{self.prefix}\d+", later))
        carried = [self.parse(name) for name in used if self.depths.get(name, read + 1) <= read]
        steps = []
        for depths, selected in ((range(read + 1), carried), (range(windowed + 1, 10**9), outputs)):
            self.layers = defaultdict(Layer, {d: layers[d] for d in layers if d in depths})
            steps.append(super().assemble(selected))
        first, query = steps
        first.expressions[0].replace(self.parse(f"{self.source} AS {row}"))
        query.with_(f"{self.prefix}layer{read}", first, copy=False)
        for depth in range(read + 1, windowed + 1):
            values, joins = ", ".join(["*", *layers[depth].values]), " ".join(layers[depth].joins)
            step = self.parse(f"SELECT {values} FROM {self.prefix}layer{depth - 1} {joins}")
            query.with_(f"{self.prefix}layer{depth}", step, copy=False)
        query.expressions[0].replace(self.parse(f"({row}).*"))
        return query.from_(f"{self.prefix}layer{windowed}", copy=False)


WINDOW_DIALECTS: dict[str, type[WindowQuery]] = {
    query.dialect: query for query in (DuckDBWindowQuery, PostgresWindowQuery)
}
