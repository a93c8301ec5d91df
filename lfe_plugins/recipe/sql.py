"""A recipe as one SQL query."""

from __future__ import annotations

import csv
from typing import TYPE_CHECKING

from sqlglot import exp

from lfe_plugins.errors import InputError
from lfe_plugins.options import one_of
from lfe_plugins.sql import DIALECTS, Query, cells

if TYPE_CHECKING:
    from lfe_plugins.recipe.model import Recipe


def to_sql(recipe: Recipe, table: str, dialect: str) -> str:
    """The SQL form of `Recipe.compute`."""
    names = [column.name for column in recipe.columns]
    taken = names + recipe.names
    query = DIALECTS[one_of("dialect", dialect, tuple(DIALECTS))](_table(table), taken)
    if not recipe.outputs:
        return query.write(exp.select("*").from_(query.table))
    query.check_names([names[i] for i in recipe.used_columns], names, recipe.names)
    slots = {i: cells.read(query, recipe.columns[i]) for i in recipe.used_columns}
    free = len(recipe.columns)
    for step in recipe.steps:
        for result in step.transformation.evaluate_sql(query, [slots[i] for i in step.inputs]):
            slots[free], free = result, free + 1
    return query.select({
        output.name: _filled(query, slots[output.slot], output.fill) for output in recipe.outputs
    })  # fmt: skip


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
