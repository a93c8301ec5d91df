"""A recipe as one SQL query."""

from __future__ import annotations

import csv
from collections.abc import Sequence

from sqlglot import exp

from lfe_plugins._utils.checks import one_of
from lfe_plugins.errors import InputError
from lfe_plugins.history.model import History
from lfe_plugins.history.sql import aggregates_sql
from lfe_plugins.recipe.steps import Output, Plan
from lfe_plugins.sql import DIALECTS, Query, cells
from lfe_plugins.sql.windows import WINDOW_DIALECTS, WindowQuery
from lfe_plugins.transformations import Itself


def to_sql(
    plan: Plan,
    outputs: Sequence[Output],
    table: str,
    dialect: str,
    history: History | None = None,
    label: str | None = None,
) -> str:
    """The SQL form of `Recipe.features`."""
    names = [column.name for column in plan.columns if not column.derived]
    new, used = (
        [output.name for output in outputs],
        [i for i in plan.used_columns if i < len(names)],
    )
    read, present = [names[i] for i in used], names
    if history:
        label = history.label.name if label is None else label
        read += [history.time.name, *(column.name for column in history.columns)]
        read += [label] * history.reads_labels
        present = list(dict.fromkeys(names + read))
    kinds = WINDOW_DIALECTS if history else DIALECTS
    query = kinds[one_of("dialect", dialect, tuple(kinds))](_table(table), present + new)
    if not outputs:
        return query.write(exp.select("*").from_(query.table))
    query.check_names(read, present, new)
    columns = {i: cells.read(query, plan.columns[i]) for i in used}
    if history:
        assert isinstance(query, WindowQuery) and label is not None
        columns.update(enumerate(aggregates_sql(query, history, label), len(names)))
    slots = plan.walk(
        columns,
        lambda step, inputs: (
            inputs if isinstance(step, Itself) else step.evaluate_sql(query, inputs)
        ),
    )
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
