"""The rows that `lfe fit` learns from: all of a file, or a bounded sample of a large one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from lfe_plugins.errors import InputError
from lfe_plugins.files.labels import Labels, refuse, refuse_missing
from lfe_plugins.files.source import Part, Source
from lfe_plugins.search.splits.given import TimeOrder
from lfe_plugins.table import Column, Kind, read_columns, to_table
from lfe_plugins.table.cells import distinct, from_arrow
from lfe_plugins.table.gate import check_width
from lfe_plugins.target.gate import row_weights
from lfe_plugins.target.sampling import ClassSample, count_labels, sample_size


@dataclass(frozen=True)
class Roles:
    """Columns with a job. Of these, only the time is also offered to the search."""

    target: str
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    ignore: Sequence[str] = ()


@dataclass(frozen=True)
class TrainingRows:
    X: pa.Table
    y: np.ndarray
    groups: np.ndarray | None
    weights: np.ndarray | None
    cv: TimeOrder | None
    rows_in_file: int
    task: str


def read_training_rows(
    source: Source,
    roles: Roles,
    max_rows: int | None = None,
    seed: int = 0,
    show: bool = False,
    task: str = "auto",
) -> TrainingRows:
    target, group, time, weight = (
        None if name is None else source.find([name])[0]
        for name in (roles.target, roles.group, roles.time, roles.weight)
    )
    assert target is not None
    if target in (group, time, weight):
        raise InputError(f"{target!r} is the target, so it cannot be the group, time or weight.")
    left_out = {target, group, weight, *source.find(roles.ignore), *source.index_names}
    features = [name for name in source.names if name not in left_out]
    if not features:
        raise InputError(f"{source.path} has no columns left to build features from.")
    check_width(len(features))
    names = list(dict.fromkeys(filter(None, (*features, target, group, time, weight))))
    size = max_rows or sample_size(len(names), source.row_bytes * len(names) // len(source.names))
    labels = Labels.of(source, target, task, _parts(source, [target], "count", source.n_rows, show))
    part, weights = _sample(source, names, labels, size, seed, show)
    # An amount is typed with the other columns, as any of them may show the decimal mark.
    amount = target if labels.task == "regression" else None
    typed = list(dict.fromkeys([*features, *filter(None, (time, weight, amount))]))
    table = source.typed(Part(part.table.select(typed), part.places))
    if weight is not None:
        given = _filled(source, part, table, weight, "number")
        refuse(source, part, given < 0, f"{weight!r} is a weight, so it cannot be negative.")
        weights = row_weights(given, len(table)) * (1 if weights is None else weights)
    if time is not None:
        times = _filled(source, part, table, time, _time_kind(table[time].type))
        # The search depends on the rows' order, so an unsorted file would give another recipe.
        order = np.argsort(times, kind="stable")
        part, table, times = part.take(order), table.take(order), times[order]
        weights = None if weights is None else weights[order]
    groups = None if group is None else distinct(from_arrow(source.labels(part, group))).codes
    cv = None if time is None else TimeOrder(times)
    y = _filled(source, part, table, target, "number") if amount else labels.classes(part)
    return TrainingRows(table.select(features), y, groups, weights, cv, labels.rows, labels.task)


def _time_kind(held: pa.DataType) -> Kind:
    held = getattr(held, "value_type", held)
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration
    return "number" if any(test(held) for test in tests) else "datetime"


def _sample(
    source: Source, names: list[str], labels: Labels, size: int, seed: int, show: bool
) -> tuple[Part, np.ndarray | None]:
    """Rows in the file's order, and weights if they are not all of it."""
    sample, before = ClassSample(labels.counts, size, seed), Counter[Any]()
    parts, weights = [], []
    for part in _parts(source, names, "read", labels.rows, show):
        strata = labels.strata(part)
        rows, some_weights = sample.pick(strata, before)
        before.update(count_labels(strata))
        parts.append(part.take(rows))
        weights.append(some_weights)
    return Part.join(parts), None if sample.complete else np.concatenate(weights)


def _parts(
    source: Source, names: list[str], title: str, total: int | None, show: bool
) -> Iterator[Part]:
    with tqdm(desc=title, total=total, unit=" rows", leave=False, disable=not show) as bar:
        for part in source.parts(names):
            yield part
            bar.update(len(part.table))


def _filled(source: Source, part: Part, table: pa.Table, name: str, kind: Kind) -> np.ndarray:
    cells = table.select([name])
    # Fit settles how a column's dates are written, so let it do that here too.
    (seen,) = to_table(cells).columns
    column = seen if seen.kind == kind else Column(name, kind)
    try:
        values = read_columns(cells, [column], True, [0])[0][0]
    except InputError as error:
        wanted = "numbers" if kind == "number" else "dates or numbers"
        raise InputError(f"Column {name!r} of {source.path} must hold only {wanted}.") from error
    refuse_missing(source, part, name, np.isnan(values))
    return values
