"""Window functions over a table in which each row counts twice."""

from __future__ import annotations

from collections.abc import Sequence

from lfe_plugins.sql.query import Query
from lfe_plugins.sql.values import Value, in_steps


class Stack:
    """Each row twice: with its `own` values, and with the `other` in their place."""

    def __init__(self, query: Query, own: Sequence[str], other: Sequence[str]) -> None:
        self._query, pairs = query, dict(zip(own, other))
        selects = (f"SELECT {', '.join(n)} FROM {query.read_rows}" for n in (pairs, pairs.values()))
        self._rows = " UNION ALL ".join(selects)
        self._values: dict[str, Value] = {}

    def named(self, value: str) -> str:
        """A name that only other values of the stack can read."""
        text = self._query.carried(value)
        if text not in self._values:
            self._values[text] = Value(text, self._query.new_names("sides"), "", 0)
        return self._values[text].names[0]

    def joined(self, on: Sequence[str], values: Sequence[str]) -> list[str]:
        """The query's names for these `values`, which must be the same in rows that agree `on`."""
        query, rows = self._query, self._rows
        for step in in_steps(self._values.values()):
            selected = ", ".join(f"{value.text} AS {value.names[0]}" for value in step.values)
            rows = f"SELECT *, {selected} FROM ({rows}) AS sides"
        keys, names = ", ".join(dict.fromkeys(on)), query.new_names(*[""] * len(values))
        found = ", ".join(map("MAX({}) AS {}".format, values, names))
        rows = f"SELECT {keys}, {found} FROM ({rows}) AS sides GROUP BY {keys}"
        query.add(f"NATURAL LEFT JOIN ({rows}) AS {query.relation('sides')}", names, is_join=True)
        return list(names)
