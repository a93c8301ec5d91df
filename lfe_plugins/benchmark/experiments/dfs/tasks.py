"""Prediction tasks as arguments for `dfs`: flat tables, and two relational data sets."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import featuretools as ft
import numpy as np
import pandas as pd

from lfe_plugins.benchmark.compare.methods.with_dsm import AGGREGATIONS, SYNTHESIS, entity_set
from lfe_plugins.benchmark.splits import MAX_TEST_ROWS, Split
from lfe_plugins.files import read_table


@dataclass(frozen=True)
class Part:
    y: pd.Series
    rows: dict[str, Any]  # The arguments that select these rows, in the order of `y`.


@dataclass(frozen=True)
class Task:
    entityset: ft.EntitySet
    synthesis: dict[str, Any]  # Both methods get the same.
    train: Part
    test: Part


def flat_task(split: Split) -> Task:
    """As `lfe benchmark compare` gives a table to the Data Science Machine."""
    y = pd.Series(np.append(split.y_train, split.y_test))
    labels = y.iloc[: len(split.y_train)], y.iloc[len(split.y_train) :]
    train, test = (Part(part, {"instance_ids": part.index.to_numpy()}) for part in labels)
    return Task(entity_set(split.plain().rows), SYNTHESIS, train, test)


def flights_task(folder: Path, max_cutoffs: int | None, max_train_rows: int) -> Task:
    """At the start of each day, which of its flights will arrive over 15 minutes late?

    Aggregates see the week before. The weather at the scheduled hour stands in for a forecast.
    """
    flights, weather = (read_table(folder / f"{name}.parquet") for name in ("flights", "weather"))
    flights = flights[flights["arr_delay"].notna()].reset_index(drop=True)
    weather = weather.drop(columns=["year", "month", "day", "hour"])
    _link("weather_id", ["origin", "time_hour"], weather, flights)
    departure = flights["time_hour"].dt.tz_convert("America/New_York").dt.tz_localize(None)
    minutes = flights["minute"] + flights["dep_delay"] + flights["air_time"] + 60  # With taxiing.
    outcome = ["dep_delay", "arr_delay", "air_time"]
    flights = flights.assign(
        listed=departure.dt.floor("D").astype("datetime64[ns]"),
        landed=(departure + pd.to_timedelta(minutes, "min")).astype("datetime64[ns]"),
    ).drop(columns=["year", "dep_time", "arr_time", "time_hour"])
    labels = (flights["arr_delay"] > 15).set_axis([flights["flight_id"], flights["listed"]])

    entityset = ft.EntitySet("flights")
    _add(entityset, "flights", flights, "flight_id", "listed", {"landed": outcome})
    _add(entityset, "weather", weather.drop(columns=["origin", "time_hour"]), "weather_id")
    entityset.add_relationship("weather", "weather_id", "flights", "weather_id")
    for name, index, key in (
        ("planes", "tailnum", "tailnum"),
        ("airlines", "carrier", "carrier"),
        ("airports", "faa", "dest"),
    ):
        table = read_table(folder / f"{name}.parquet").drop(columns="name", errors="ignore")
        _add(entityset, name, table, index)
        entityset.add_relationship(name, index, "flights", key)
    entityset.add_last_time_indexes(["flights"])
    synthesis = {**SYNTHESIS, "target_dataframe_name": "flights"}
    parts = _by_time(labels, max_cutoffs, max_train_rows, training_window="7 days")
    return Task(entityset, synthesis, *parts)


def lahman_task(folder: Path, max_cutoffs: int | None, max_train_rows: int) -> Task:
    """At the end of each season, which of its players will be All-Stars in the next?"""
    teams = read_table(folder / "teams.parquet")
    records = {
        name: read_table(folder / f"{name}.parquet")
        for name in ("batting", "pitching", "fielding", "salaries", "allstar_full")
    }
    _link("team_id", ["yearID", "teamID"], teams, *records.values())
    entityset = ft.EntitySet("lahman")
    _add(entityset, "people", read_table(folder / "people.parquet"), "playerID")
    _add(entityset, "teams", teams.select_dtypes("number"), "team_id", "yearID")
    for name, table in records.items():
        _add(entityset, name, table.assign(row=range(len(table))), "row", "yearID")
        entityset.add_relationship("people", "playerID", name, "playerID")
        entityset.add_relationship("teams", "team_id", name, "team_id")
    labels = read_table(folder / "labels.parquet").set_index(["playerID", "yearID"])["target"]
    # With arithmetic on each pair of aggregates too, exhaustive DFS would not finish.
    primitives = {"trans_primitives": [], "agg_primitives": [*AGGREGATIONS, "sum"]}
    synthesis = {**SYNTHESIS, **primitives, "target_dataframe_name": "people"}
    return Task(entityset, synthesis, *_by_time(labels, max_cutoffs, max_train_rows))


RELATIONAL = {"nycflights13": flights_task, "lahman": lahman_task}


def _link(name: str, columns: list[str], parent: pd.DataFrame, *children: pd.DataFrame) -> None:
    """Add a key of one column, as Featuretools needs, in place of one of several."""
    keys = pd.MultiIndex.from_frame(parent[columns])
    parent[name] = range(len(parent))
    for child in children:
        child[name] = keys.get_indexer(pd.MultiIndex.from_frame(child[columns]))


def _add(
    entityset: ft.EntitySet,
    name: str,
    table: pd.DataFrame,
    index: str,
    time_index: str | None = None,
    known_later: dict[str, list[str]] | None = None,
) -> None:
    kinds = {"f": "Double", "i": "Integer", "M": "Datetime"}
    types = {column: kinds.get(dtype.kind, "Categorical") for column, dtype in table.dtypes.items()}
    times = {"time_index": time_index, "secondary_time_index": known_later}
    entityset.add_dataframe(table.copy(), name, index, logical_types=types, **times)


def _by_time(
    labels: pd.Series, max_cutoffs: int | None, max_train_rows: int, **timing: Any
) -> tuple[Part, Part]:
    """Train on the first two thirds of evenly spaced cutoffs. Labels are by instance and time."""
    labels = labels.astype(int).rename(None).rename_axis(["instance_id", "time"])
    times = labels.index.get_level_values("time")
    cutoffs = times.unique().sort_values()
    count = min(max_cutoffs or len(cutoffs), len(cutoffs))
    cutoffs = cutoffs[np.linspace(0, len(cutoffs) - 1, count).round().astype(int)]

    def part(cutoffs: pd.Index, size: int) -> Part:
        y = labels[times.isin(cutoffs)]
        y = y.sample(min(size, len(y)), random_state=0).sort_index(level="time")
        return Part(y, {"cutoff_time": y.index.to_frame(index=False), **timing})

    edge = 2 * count // 3
    return part(cutoffs[:edge], max_train_rows), part(cutoffs[edge:], MAX_TEST_ROWS)
