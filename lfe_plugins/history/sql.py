"""The aggregates as window functions over the table, which is its own past."""

from __future__ import annotations

from dataclasses import dataclass, replace

from lfe_plugins.history.aggregates import SAME, Aggregate, Grouping, Measure
from lfe_plugins.history.keys import WHOLE
from lfe_plugins.history.model import MOST_TICKS, History
from lfe_plugins.sql import cells
from lfe_plugins.sql.windows import WindowQuery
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


def aggregates_sql(query: WindowQuery, history: History, label: str) -> list[str]:
    """A name for each aggregate. All other columns must have been read by now."""
    seconds = cells.read(query, history.time)
    ticks = query.let(f"FLOOR({seconds} * {query.number(history.ticks)} + 0.5)")
    time = query.let(f"CASE WHEN ABS({ticks}) <= {MOST_TICKS} THEN CAST({ticks} AS BIGINT) END")
    columns = {**history.by_name, history.label.name: replace(history.label, name=label)}
    keys = {name: _key(query, columns[name]) for name in history.keys}
    values = {name: cells.read(query, columns[name]) for name in history.values}

    def stream(grouping: Grouping, is_mirror: bool) -> _Stream:
        parts = [keys[name] for name in (grouping.mirrored if is_mirror else grouping.by)]
        if grouping.same:
            parts.append(query.let(SAME[grouping.same](history.time.zone).sql(query, seconds)))
        known = " AND ".join(f"{name} IS NOT NULL" for name in (time, *parts))
        measured = (
            query.let(f"{-1 if is_mirror else 1} * {value}" if measure.signed else value)
            for measure in history.measures(grouping)
            for value in [_measured(query, measure, columns[measure.of], values[measure.of])]
        )
        return _Stream(time, (query.let(f"CASE WHEN {known} THEN 1 END"), *parts), (*measured,))

    streams = {g: (stream(g, False), stream(g, True)) for g in history.groupings}
    query.begin_windows()
    found: dict[int, str] = {}
    for grouping, (own, mirror) in streams.items():
        windows = query.stacked(own.names, mirror.names) if grouping.sides else query
        named = dict(zip(history.measures(grouping), own.values))
        positions = history.groupings[grouping]
        names = [_window(windows, history, history.aggregates[i], own, named) for i in positions]
        if grouping.sides:
            names = query.joined(windows, (own.time, *own.keys), names)
        found.update(zip(positions, names))
    query.end_windows()
    return [
        _result(query, aggregate, f"{found[i]} * {streams[aggregate.grouping][0].keys[0]}")
        for i, aggregate in enumerate(history.aggregates)
    ]


def _result(query: WindowQuery, aggregate: Aggregate, value: str) -> str:
    if aggregate.statistic in ("sum", "std") and aggregate.level is None:  # They can be too large.
        return query.in_range(value)
    return query.let(f"CAST({value} AS DOUBLE PRECISION)")


def _window(
    query: WindowQuery,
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
        place = query.let(f"COUNT(*) {over('UNBOUNDED', 'CURRENT ROW')}")
        window = over(aggregate.rows - 1, "CURRENT ROW", place)
    if aggregate.measure is not None:
        value = values[aggregate.measure]
        result = query.summed(FUNCTIONS[aggregate.statistic], value, window)
    elif aggregate.statistic == "count":
        result = f"COUNT(*) {window}"
    else:
        result = f"{'MAX' if aggregate.statistic == 'since_last' else 'MIN'}({time}) {window}"
    if aggregate.rows:
        result = f"LAST_VALUE({query.let(result)}) {past}"
    if aggregate.statistic.startswith("since"):
        return query.let(f"({time} - {result}) / {query.double(history.elapsed_ticks)}")
    may_be_null = aggregate.statistic == "sum" or (
        aggregate.statistic == "count" and aggregate.rows
    )
    return query.let(f"COALESCE({result}, 0)" if may_be_null else result)


def _key(query: WindowQuery, column: Column) -> str:
    """Equal where `read_keys` gives equal keys."""
    if column.kind == "datetime":
        return cells.read(query, column)
    text = query.let(query.composed(query.spaced(query.column(column.name))))
    missing = sorted(MISSING_WORDS.difference(column.levels))
    words = ", ".join(query.embed(query.text(word)) for word in missing)
    return query.let(
        f"CASE WHEN {query.matches(text, WHOLE.pattern)} THEN SPLIT_PART({text}, '.', 1) "
        f"WHEN {text} NOT IN ({words}) THEN {text} END"
    )


def _measured(query: WindowQuery, measure: Measure, column: Column, value: str) -> str:
    scores = [(measure.level, 1), (measure.rival, -1)]
    cases = [
        f"WHEN {value} = {column.levels.index(v)} THEN {s}" for v, s in scores if v is not None
    ]
    if not cases:
        return value
    return query.let(f"CASE {' '.join(cases)} WHEN {value} IS NOT NULL THEN 0 END")
