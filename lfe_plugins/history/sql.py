"""The aggregates as window functions over the table, which is its own past."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lfe_plugins.history.aggregates import SAME, Aggregate, Grouping, Measure
from lfe_plugins.history.keys import WHOLE
from lfe_plugins.history.model import MOST_TICKS, History
from lfe_plugins.sql import Query, cells
from lfe_plugins.sql.types import ColumnTypes
from lfe_plugins.sql.windows import Stack
from lfe_plugins.table import Column
from lfe_plugins.table.scalars import MISSING_WORDS

FUNCTIONS = {"mean": "AVG", "sum": "SUM", "min": "MIN", "max": "MAX", "std": "STDDEV_SAMP"}


@dataclass(frozen=True)
class _Stream:
    """The names of what one grouping reads."""

    time: str
    keys: tuple[str, ...]  # The first is 1 for a row that has a time and every key, or else NULL.
    values: tuple[str, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return (self.time, *self.keys, *self.values)


def aggregates_sql(query: Query, history: History, label: str, types: ColumnTypes) -> list[str]:
    """A name for each aggregate. All other columns must have been read by now."""
    seconds = cells.read(query, history.time, types.of(history.time))
    ticks = f"{seconds} * {query.number(history.ticks)} + 0.5"
    time = f"CASE WHEN ABS({ticks}) <= {MOST_TICKS} THEN CAST(FLOOR({ticks}) AS BIGINT) END"
    time = query.named(time, "ticks")
    labels = replace(history.label, name=label, stored_as="" if history.label.levels else "number")
    columns = {**history.by_name, history.label.name: labels}
    keys = {name: _key(query, columns[name], types) for name in history.keys}
    values = {n: cells.read(query, columns[n], types.of(columns[n])) for n in history.values}

    def stream(grouping: Grouping, is_mirror: bool) -> _Stream:
        query.describe(" ".join(grouping.by) or "row")
        parts = [keys[name] for name in (grouping.mirrored if is_mirror else grouping.by)]
        if grouping.same:
            same = SAME[grouping.same](history.time.zone).sql(query, seconds)
            parts.append(query.named(same, grouping.same))
        known = " AND ".join(f"{name} IS NOT NULL" for name in (time, *parts))
        query.describe("known")
        known = query.named(f"CASE WHEN {known} THEN 1 END")
        measured = (
            _measured(query, measure, columns[measure.of], values[measure.of], is_mirror)
            for measure in history.measures(grouping)
        )
        return _Stream(time, (known, *parts), (*measured,))

    streams = {g: (stream(g, False), stream(g, True)) for g in history.groupings}
    query.stage += 1
    found: dict[int, str] = {}
    formulas = [column.name for column in history.derived]
    for grouping, (own, mirror) in streams.items():
        stack = Stack(query, own.names, mirror.names)
        measures, positions = (
            dict(zip(history.measures(grouping), own.values)),
            history.groupings[grouping],
        )
        named = stack.named if grouping.sides else query.named
        for i in positions:
            query.describe(formulas[i].partition("(")[0], formulas[i])
            found[i] = _window(query, named, history, history.aggregates[i], own, measures)
        if grouping.sides:
            query.describe("past", " and ".join(formulas[i] for i in positions))
            found.update(
                zip(positions, stack.joined((time, *own.keys), [found[i] for i in positions]))
            )
    query.stage += 1
    results = []
    for i, aggregate in enumerate(history.aggregates):
        query.describe(formulas[i].partition("(")[0], formulas[i])
        value = query.double(f"{found[i]} * {streams[aggregate.grouping][0].keys[0]}")
        may_be_huge = aggregate.statistic in ("sum", "std") and aggregate.level is None
        results.append(query.in_range(value) if may_be_huge else query.let(value))
    return results


def _window(
    query: Query,
    named: Callable[[str], str],
    history: History,
    aggregate: Aggregate,
    stream: _Stream,
    values: dict[Measure, str],
) -> str:
    time, gap, partition = stream.time, history.gap(aggregate), ", ".join(stream.keys)

    def over(start: object, end: str, order: str = time) -> str:
        frame = f"RANGE BETWEEN {start} PRECEDING AND {end}"
        return f"OVER (PARTITION BY {partition} ORDER BY {order} ASC {frame})"

    start = gap - 1 + history.length(aggregate.span) if aggregate.span else "UNBOUNDED"
    past = window = over(start, f"{gap} PRECEDING")
    if aggregate.rows:
        # Tied rows share a place. The value up to each row is then taken from the last one known.
        place = named(f"COUNT(*) {over('UNBOUNDED', 'CURRENT ROW')}")
        window = over(aggregate.rows - 1, "CURRENT ROW", place)
    if aggregate.measure is not None:
        value = values[aggregate.measure]
        result = query.summed(FUNCTIONS[aggregate.statistic], value, window)
    elif aggregate.statistic == "count":
        result = f"COUNT(*) {window}"
    else:
        result = f"{'MAX' if aggregate.statistic == 'since_last' else 'MIN'}({time}) {window}"
    if aggregate.rows:
        result = f"LAST_VALUE({named(result)}) {past}"
    if aggregate.statistic.startswith("since"):
        return named(f"({time} - {result}) / {query.constant(history.elapsed_ticks)}")
    may_be_null = aggregate.statistic == "sum" or (
        aggregate.statistic == "count" and aggregate.rows
    )
    return named(f"COALESCE({result}, 0)" if may_be_null else result)


def _key(query: Query, column: Column, types: ColumnTypes) -> str:
    """Equal where `read_keys` gives equal keys."""
    if column.kind == "datetime":
        return cells.read(query, column, types.of(column))
    query.describe(column.name)
    text = cells.tidy(query, query.column(column.name))
    text = query.let(cells.known_text(query, text, MISSING_WORDS.difference(column.levels)), "text")
    return query.named(
        f"CASE WHEN {query.matches(text, WHOLE.pattern)} THEN SPLIT_PART({text}, '.', 1) "
        f"ELSE {text} END",
        "key",
    )


def _measured(query: Query, measure: Measure, column: Column, value: str, is_mirror: bool) -> str:
    query.describe(f"{column.name} is {measure.level}")
    scores = {measure.level: 1, measure.rival: -1}
    if levels := [level for level in scores if level is not None]:
        positions = np.array([column.levels.index(level) for level in levels], float)
        [score] = query.lookup([value], [positions], [np.array([scores[x] for x in levels])], [0])
        value = f"CASE WHEN {query.is_known(value)} THEN {score} END"
    if measure.signed:
        return query.named(f"{-1 if is_mirror else 1} * {query.let(value)}", "signed")
    return query.named(value)
