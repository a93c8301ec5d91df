"""A relational task as fastdfs takes it, and what its features cost and are worth."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

import featuretools as ft
import numpy as np
import pandas as pd

from lfe_plugins.adapters.featuretools import calculate_feature_matrix
from lfe_plugins.adapters.featuretools.calculation.clock import Link, rows_of
from lfe_plugins.benchmark.experiments.costs import cost_of
from lfe_plugins.benchmark.experiments.dfs.methods import selected
from lfe_plugins.benchmark.experiments.dfs.tasks import Task
from lfe_plugins.benchmark.jobs import Record, run_limited
from lfe_plugins.errors import LFEError
from lfe_plugins.training.judges import judge

PROGRAM = Path(__file__).with_name("with_fastdfs.py")


def measure_fastdfs(task: Task, python: str, cpu_limit: float) -> Record:
    """Its features of all the rows, then the Data Science Machine's selection, then the judge."""
    cutoffs = pd.concat([part.rows["cutoff_time"] for part in (task.train, task.test)])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write(task, cutoffs.reset_index(drop=True), folder)
        record = run_limited([python, PROGRAM], folder, cpu_limit)
        if record["status"] != "ok":
            raise LFEError(f"fastdfs: {record['reason']}")
        made = pd.read_parquet(folder / "matrix")
    columns = {**task.synthesis, "agg_primitives": [], "trans_primitives": [], "max_depth": 0}
    own = ft.dfs(entityset=task.entityset, **columns, features_only=True)
    matrix = calculate_feature_matrix(own, task.entityset, cutoffs).reset_index(drop=True)
    made = made.astype(dict.fromkeys(made.select_dtypes(object), "category"))
    matrix, edge = pd.concat([matrix, made], axis=1), len(task.train.y)
    y_train, y_test = task.train.y.to_numpy(), task.test.y.to_numpy()
    selection = cost_of(selected, matrix[:edge], y_train, list(made))
    kept = matrix[selection.result]
    scores = judge("lightgbm", kept[:edge], y_train, kept[edge:], y_test)
    return {
        **scores,
        "generated": made.shape[1],
        "screened": 0,
        "synthesis_seconds": record["seconds"],
        "seconds": record["seconds"] + selection.cpu + scores["model_seconds"],
        "peak_megabytes": record["peak_megabytes"],
    }


def _write(task: Task, cutoffs: pd.DataFrame, folder: Path) -> None:
    """It has neither windows nor secondary times, so a row counts from when all of it is known."""
    entityset, target = task.entityset, task.entityset[task.synthesis["target_dataframe_name"]]
    links = [Link.of(relationship) for relationship in entityset.relationships]
    indexes = {table.ww.name: table.ww.index for table in entityset.dataframes}
    times, hints = {}, {}
    for table in entityset.dataframes:
        name, metadata = table.ww.name, table.ww.metadata
        plain = table.drop(columns=[*table.select_dtypes("datetime")])
        keys = {indexes[name], *(link.key for link in links if link.child == name)}
        numbers = plain.select_dtypes("number")
        hints[name] = {c: "float" if c in numbers else "category" for c in plain if c not in keys}
        if table.ww.time_index is not None:
            known = table[[table.ww.time_index, *metadata.get("secondary_time_index", ())]]
            plain["known"], times[name] = _dates(known.max(axis=1)), "known"
        plain.to_parquet(folder / f"{name}.parquet", index=False)

    # The rows' own keys lead to their parents. Going through the target costs a level of depth.
    own = {link.key: link.parent for link in links if link.child == target.ww.name}
    parents = own or {target.ww.index: target.ww.name}
    rows = target.iloc[rows_of(target, cutoffs["instance_id"])][list(parents)].astype(str)
    rows.reset_index(drop=True).assign(cutoff=_dates(cutoffs["time"])).to_parquet(folder / "rows")
    description: dict[str, Any] = {
        "schema": {
            "primary_keys": indexes,
            "foreign_keys": [(k.child, k.key, k.parent, indexes[k.parent]) for k in links],
            "time_columns": times,
            "type_hints": hints,
        },
        "keys": {key: f"{parent}.{indexes[parent]}" for key, parent in parents.items()},
        "settings": {
            "agg_primitives": task.synthesis["agg_primitives"],
            "max_depth": task.synthesis["max_depth"] + (not own),
            "include_cutoff_time": True,
        },
    }
    (folder / "task.json").write_text(json.dumps(description))


def _dates(times: pd.Series) -> np.ndarray:
    """It takes only dates. Whole numbers become days, which keeps their order."""
    return (times if times.dtype.kind == "M" else pd.to_datetime(times, unit="D")).to_numpy()
