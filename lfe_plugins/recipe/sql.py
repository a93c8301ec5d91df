"""A recipe as one SQL query."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from lfe_plugins._utils.atomic import atomic_path
from lfe_plugins._utils.checks import one_of
from lfe_plugins.errors import InputError
from lfe_plugins.history.model import History
from lfe_plugins.history.sql import aggregates_sql
from lfe_plugins.recipe.steps import Output, Plan
from lfe_plugins.sql import DIALECTS, Query, cells
from lfe_plugins.sql.constants import SCRIPT
from lfe_plugins.sql.layout import comment
from lfe_plugins.sql.types import ColumnTypes
from lfe_plugins.transformations import Transformation


def to_sql(
    plan: Plan,
    outputs: Sequence[Output],
    classes: Sequence[str],
    history: History | None,
    table: str,
    dialect: str,
    label: str | None,
    types: Mapping[str, Any] | str | None,
    side_tables: str | os.PathLike | None,
) -> str:
    """The SQL form of `Recipe.features`."""
    names = [column.name for column in plan.columns if not column.derived]
    new = [output.name for output in outputs]
    used = [i for i in plan.used_columns if i < len(names)]
    read, present = [names[i] for i in used], names
    if history:
        label = history.label.name if label is None else label
        read += [history.time.name, *(column.name for column in history.columns)]
        read += [label] * history.reads_labels
        present = list(dict.fromkeys(names + read))
    kind = DIALECTS[one_of("dialect", dialect, tuple(DIALECTS))]
    query = kind(_parts(table), present + new, side_tables is not None)
    known = ColumnTypes(types, dialect, present)
    if outputs:
        query.check_names(read, present, new)
    columns = {i: cells.read(query, plan.columns[i], known.of(plan.columns[i])) for i in used}
    if history:
        assert label is not None
        columns.update(enumerate(aggregates_sql(query, history, label, known), len(names)))
    formulas, slots = plan.formulas(classes), count(len(plan.columns))

    def evaluate(fitted: Transformation, inputs: list[str]) -> list[str]:
        own = [formulas[next(slots)] for _ in range(fitted.width)]
        label = re.sub("^(group|scaled|target|weighted)_", "", fitted.name)
        query.describe(label, "the fold, by " * (fitted.gives == "fold") + " and ".join(own))
        return fitted.evaluate_sql(query, inputs)

    values = plan.walk(columns, evaluate)
    text = query.select((o.name, o.formula, query.filled(values[o.slot], o.fill)) for o in outputs)
    if side_tables is not None:
        _write_side_tables(query, Path(side_tables).absolute())
    return text


def _parts(name: str) -> list[str]:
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
    return parts


def _write_side_tables(query: Query, folder: Path) -> None:
    if not str(folder).isprintable():
        raise InputError(f"A script cannot name the folder {str(folder)!r}. Choose another.")
    files = {folder / (each.side_name + query.side_suffix): each for each in query.side_tables}
    lines = comment(f"Run this in {query.title} before the query. It loads {len(files)} tables.")
    for path, table in files.items():
        lines += ["", *comment(table.about), *query.loading(table, path)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for path, table in files.items():
        table.save(path)
    with atomic_path(folder / SCRIPT) as temporary:
        temporary.write_bytes("".join(f"{line}\n" for line in lines).encode())
