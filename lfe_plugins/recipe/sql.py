"""A recipe as one SQL query."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
from sqlglot import exp

from lfe_plugins.errors import InputError
from lfe_plugins.options import one_of
from lfe_plugins.sql import DIALECTS, Query
from lfe_plugins.table import UNSEEN, Column
from lfe_plugins.table.scalars import EXACT, number_of

if TYPE_CHECKING:
    from lfe_plugins.recipe.model import Recipe

BOOLEAN_WORDS = {"yes": 1, "no": 0, "t": 1, "f": 0}  # Besides true and false.


def to_sql(recipe: Recipe, table: str, dialect: str) -> str:
    """The SQL form of `Recipe.compute`."""
    names = [column.name for column in recipe.columns]
    taken = names + recipe.names
    query = DIALECTS[one_of("dialect", dialect, tuple(DIALECTS))](_table(table), taken)
    if not recipe.outputs:
        return query.write(exp.select("*").from_(query.table))
    query.check_names([names[i] for i in recipe.used_columns], names, recipe.names)
    slots = {i: _read(query, recipe.columns[i]) for i in recipe.used_columns}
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


def _read(query: Query, column: Column) -> str:
    """The column's values, as `Column` defines them."""
    cell = query.column(column.name)
    if column.kind == "category":
        return _level(query, cell, column.levels)
    if column.kind == "datetime":
        return query.in_range(query.as_seconds(cell))
    return query.in_range(query.as_number(cell))


def _level(query: Query, cell: str, levels: Sequence[str]) -> str:
    text = query.as_text(cell)
    positions = [query.find_text(text, levels)]
    numbers = _levels_as_numbers(levels)
    if numbers:
        # A database that guesses types loads "07" as 7 and "yes" as true.
        number = f"CASE WHEN {query.holds_numbers(cell)} THEN {query.as_number(cell)} END"
        ordered, at = map(np.array, zip(*sorted(numbers.items())))
        positions.append(query.element(at, query.find(number, ordered)))
    position = f"COALESCE({', '.join(positions)}, {int(UNSEEN)})"
    return query.let(f"CAST(CASE WHEN {text} IS NOT NULL THEN {position} END AS DOUBLE PRECISION)")


def _levels_as_numbers(levels: Sequence[str]) -> dict[float, int]:
    positions: dict[float, int] = {}
    for position, level in enumerate(levels):
        with suppress(ValueError):
            positions.setdefault(number_of(BOOLEAN_WORDS.get(level.lower(), level)), position)
    return {number: at for number, at in positions.items() if abs(number) < EXACT}


def _filled(query: Query, value: str, fill: float | None) -> str:
    return value if fill is None else f"COALESCE({value}, {query.number(fill)})"
