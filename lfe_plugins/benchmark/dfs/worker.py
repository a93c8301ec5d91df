"""One method on one task, in a process of its own: `python -m <this module> job.pkl`."""

from __future__ import annotations

import json
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import featuretools as ft
import pandas as pd
import psutil

from lfe_plugins.benchmark.dfs.jobs import Job
from lfe_plugins.benchmark.dfs.tasks import RELATIONAL, Task, flat_task
from lfe_plugins.benchmark.judges import judge
from lfe_plugins.benchmark.methods.with_dsm import KEPT_FEATURES, select
from lfe_plugins.benchmark.splits import split_table
from lfe_plugins.benchmark.tables import planted_table

WATCH_SECONDS = 0.005

# The training matrix, its definitions, and how many features were computed to get there.
Made = tuple[pd.DataFrame, list[ft.FeatureBase], dict[str, int]]


def exhaustive(task: Task, options: Mapping[str, Any]) -> Made:
    matrix, features = ft.dfs(entityset=task.entityset, **task.synthesis, **task.train.rows)
    new = _new_names(features)
    coded = matrix.copy(deep=False)  # So that a parent's categories can be selected too.
    for name in matrix.select_dtypes("category").columns.intersection(new):
        coded[name] = matrix[name].cat.codes
    dropped = set(new) - set(select(coded, task.train.y.to_numpy(), new, KEPT_FEATURES))
    kept = [feature for feature in features if feature.get_name() not in dropped]
    return matrix[[feature.get_name() for feature in kept]], kept, {"generated": len(new)}


def pruned(task: Task, options: Mapping[str, Any]) -> Made:
    from lfe_plugins.adapters.featuretools import LFEPrimitiveSelector

    arguments = {"entityset": task.entityset, **task.synthesis, **task.train.rows}
    selector = LFEPrimitiveSelector(**options).fit(y=task.train.y, **arguments)
    matrix = ft.calculate_feature_matrix(selector.features_, task.entityset, **task.train.rows)
    counts = {"generated": len(selector.chosen_), "screened": selector.n_screened_}
    return matrix, selector.features_, counts


METHODS: dict[str, Callable[[Task, Mapping[str, Any]], Made]] = {
    "exhaustive": exhaustive,
    "pruned": pruned,
}


def measure(job: Job, task: Task) -> dict[str, float]:
    """Time and memory cover the features of the training and test rows, and the model."""
    with _usage() as usage:
        train, features, counts = METHODS[job.method](task, job.options)
        test = ft.calculate_feature_matrix(features, task.entityset, **task.test.rows)
        scores = judge("lightgbm", train, task.train.y.to_numpy(), test, task.test.y.to_numpy())
    return {"added": len(_new_names(features)), **counts, **scores, **usage}


def _new_names(features: list[ft.FeatureBase]) -> list[str]:
    return [f.get_name() for f in features if not isinstance(f, ft.IdentityFeature)]


@contextmanager
def _usage() -> Iterator[dict[str, float]]:
    """CPU seconds of this thread, and the most memory held beyond that at the start."""
    process, done = psutil.Process(), threading.Event()
    usage: dict[str, float] = {}
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(WATCH_SECONDS):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.thread_time()
    yield usage
    usage["seconds"] = time.thread_time() - start
    done.set()
    watcher.join()
    usage["megabytes"] = (max(sizes) - sizes[0]) / 1e6


def _load(job: Job) -> Task:
    if isinstance(job.source, Path):
        return RELATIONAL[job.name](
            job.source, job.settings.max_cutoffs, job.settings.max_train_rows
        )
    X, y = job.source.load()
    return flat_task(split_table(X, pd.Series(y), job.settings.seed, job.settings.max_train_rows))


def main(path: Path) -> None:
    job = pickle.loads(path.read_bytes())
    X, y = planted_table(rows=600, columns=4, categories=1)
    warm_up = measure(job, flat_task(split_table(X, pd.Series(y))))  # Imports, and loads kernels.
    record = {**measure(job, _load(job)), "warm_up_seconds": warm_up["seconds"]}
    path.with_suffix(".json").write_text(json.dumps(record))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
