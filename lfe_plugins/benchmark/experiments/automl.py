"""auto-sklearn with and without our features, in the same wall time."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd

from lfe_plugins.benchmark.experiments.experiment import Blocks, Experiment
from lfe_plugins.benchmark.jobs import Record, call_apart, interpreter
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.errors import InputError, LFEError
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.judges import score

# Arrow's own allocator reserves a gigabyte of addresses, which auto-sklearn's memory limit counts.
SYSTEM_MEMORY = {"ARROW_DEFAULT_MEMORY_POOL": "system"}
SHORTEST_SEARCH = 30
SPARE_SECONDS = 600  # For imports, compilation and predictions, before a search counts as hung.


def evenly_spaced(sources: Sequence[CorpusTable], count: int) -> list[CorpusTable]:
    """A choice that looks at nothing but the names' order."""
    ordered = sorted(sources, key=lambda source: source.name)
    count = min(count, len(ordered))
    return [ordered[i * len(ordered) // count] for i in range(count)]


def compare_searches(experiment: Experiment, python: str, seconds: int, count: int) -> Blocks:
    if seconds < SHORTEST_SEARCH:
        raise InputError(f"--seconds must be at least {SHORTEST_SEARCH}, auto-sklearn's minimum.")
    python, chosen = interpreter(python), evenly_spaced(experiment.sources, count)
    jobs = {source.name: (python, source, experiment.protocol, seconds) for source in chosen}
    rows = experiment.collect(_both_ways, jobs).set_index(["table", "side"])
    table = rows[["error", "finished", "crashed", "features", "cpu"]].unstack()
    table.columns = table.columns.map(" ".join)
    table["Cut %"] = 100 - 100 * table["error with"] / table["error without"].where(lambda e: e > 0)
    yield pd.concat([table, table.agg(["mean", "median"])]).rename_axis("table")


def _both_ways(python: str, source: CorpusTable, protocol: Protocol, seconds: int) -> list[Record]:
    """Side by side: the limit is wall time, so both must meet the same load on the machine."""
    calls = [partial(_search, source, protocol, seconds, side) for side in ("without", "with")]
    limit = seconds + SPARE_SECONDS
    with ThreadPoolExecutor(len(calls)) as threads:
        return list(
            threads.map(lambda call: call_apart(call, limit, python, **SYSTEM_MEMORY), calls)
        )


def _search(source: CorpusTable, protocol: Protocol, seconds: int, side: str) -> Record:
    from autosklearn import metrics
    from autosklearn.classification import AutoSklearnClassifier

    from lfe_plugins.adapters.autosklearn import ensemble_features, register

    split = protocol.load(source).plain()
    if side == "with":
        register(warm_start=True)
    automl = AutoSklearnClassifier(
        time_left_for_this_task=seconds,
        per_run_time_limit=seconds // 3,  # Its own tenth is too short for one model.
        metric=metrics.roc_auc if split.y_train.max() == 1 else metrics.log_loss,  # AUC is binary.
    )
    start = sum(os.times()[:4])  # With the evaluations, which are child processes.
    automl.fit(split.X_train, split.y_train)
    cpu = sum(os.times()[:4]) - start
    statuses = Counter(run.status.name for run in automl.automl_.runhistory_.data.values())
    if not statuses["SUCCESS"]:  # Its dummy model would swamp every mean.
        raise LFEError(f"The search {side} our features finished no model. Raise --seconds.")
    return {
        "table": source.name,
        "side": side,
        **score(split.y_test, automl.predict_proba(split.rows.iloc[len(split.y_train) :])),
        "cpu": cpu,
        "finished": statuses["SUCCESS"],
        "crashed": statuses["CRASHED"] + statuses["MEMOUT"],
        "features": ensemble_features(automl)["formula"].nunique(),
    }
