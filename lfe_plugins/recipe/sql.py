"""A recipe as one SQL query."""

from __future__ import annotations

import csv
from collections.abc import Sequence

from sqlglot import exp

from lfe_plugins._utils.checks import one_of
from lfe_plugins.errors import InputError
from lfe_plugins.recipe.steps import Output, Plan
from lfe_plugins.sql import DIALECTS, Query, cells


def to_sql(plan: Plan, outputs: Sequence[Output], table: str, dialect: str) -> str:
    """The SQL form of `Recipe.compute`."""
    names, new = [column.name for column in plan.columns], [output.name for output in outputs]
    query = DIALECTS[one_of("dialect", dialect, tuple(DIALECTS))](_table(table), names + new)
    if not outputs:
        return query.write(exp.select("*").from_(query.table))
    query.check_names([names[i] for i in plan.used_columns], names, new)
    columns = {i: cells.read(query, plan.columns[i]) for i in plan.used_columns}
    slots = plan.walk(columns, lambda fitted, inputs: fitted.evaluate_sql(query, inputs))
    return query.select({o.name: _filled(query, slots[o.slot], o.fill) for o in outputs})


def _table(name: str) -> exp.Table:
    """Names are taken as they are spelt. Dots, unless in double quotes, separate their parts."""
    try:
        parts = next(csv.reader([name], delimiter=".", strict=True))
    except csv.Error:
        parts = []
    if not (1 <= len(parts) <= 3 and all(parts)) or "\0" in name:
        raise InputError(
            f"{name!r} is not a table's name. Write table, schema.table or database.schema.table, "
            "with double quotes around any part that holds a dot."
        )
    table, *rest = (exp.to_identifier(part, quoted=True) for part in reversed(parts))
    return exp.Table(this=table, **dict(zip(("db", "catalog"), rest)))


def _filled(query: Query, value: str, fill: float | None) -> str:
    return value if fill is None else f"COALESCE({value}, {query.number(fill)})"
