"""The methods on every task, each in a process of its own, side by side."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.stats import gmean

from lfe_plugins.benchmark.experiments.dfs.methods import measure
from lfe_plugins.benchmark.experiments.dfs.peer import measure_fastdfs
from lfe_plugins.benchmark.experiments.dfs.tasks import RELATIONAL, Task, flat_task
from lfe_plugins.benchmark.experiments.experiment import Blocks, Experiment
from lfe_plugins.benchmark.jobs import Record, call_apart, interpreter
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.benchmark.tables import planted_table
from lfe_plugins.training.corpus import CorpusTable

CPU_LIMIT = 1_800
WIDE = 1_000  # Features that exhaustive DFS generates.
# Each cost, and the least that it counts as in a ratio.
COSTS = {"generated": 1, "seconds": 0.01, "megabytes": 1, "peak_megabytes": 1}


def compare_dfs(
    experiment: Experiment,
    options: dict[str, Any],
    max_cutoffs: int | None,
    fastdfs_python: str | None = None,
    **folders: Path | None,
) -> Blocks:
    """`options` are for ours, and `folders` hold the relational sets, which fastdfs gets too."""
    tasks = {s.name: partial(_flat, s, experiment.protocol) for s in experiment.sources}
    limits = max_cutoffs, experiment.protocol.max_train_rows
    tasks.update({n: partial(RELATIONAL[n], f.resolve(), *limits) for n, f in folders.items() if f})
    jobs: dict[str, tuple] = {n: (_run_both, n, task, options) for n, task in tasks.items()}
    if fastdfs_python:
        python, sets = interpreter(fastdfs_python), filter(folders.get, folders)
        jobs.update({f"fastdfs on {n}": (_run_fastdfs, n, tasks[n], python) for n in sets})
    rows = experiment.collect(_call, jobs)
    shown = ["error", "screened", *COSTS, "model_seconds"]
    return overall(rows), rows.set_index(["task", "method"])[shown]


def overall(rows: pd.DataFrame) -> pd.DataFrame:
    """Mean errors, and geometric means of DFS's costs over ours."""
    dfs, ours = (rows[rows.method == name].set_index("task") for name in ("exhaustive", "pruned"))
    subsets = {"All": dfs.index, f"DFS makes {WIDE:,} or more": dfs.index[dfs.generated >= WIDE]}
    ratios = pd.DataFrame({c: dfs[c].clip(low) / ours[c].clip(low) for c, low in COSTS.items()})
    return pd.DataFrame(
        {
            "tasks": name,
            "count": len(tasks),
            "DFS error": dfs.error[tasks].mean(),
            "our_error": ours.error[tasks].mean(),
            "ours_is_lower_on": (ours.error < dfs.error)[tasks].sum(),
            **ratios.loc[tasks].apply(gmean).add_prefix("DFS ÷ ours: "),
        }
        for name, tasks in subsets.items()
        if len(tasks)
    ).set_index("tasks")


def _flat(source: CorpusTable, protocol: Protocol) -> Task:
    return flat_task(protocol.load(source))


def _call(function: Callable[..., list[Record]], *arguments: Any) -> list[Record]:
    return function(*arguments)


def _run_fastdfs(name: str, task: Callable[[], Task], python: str) -> list[Record]:
    return [{"task": name, "method": "fastdfs", **measure_fastdfs(task(), python, CPU_LIMIT)}]


def _run_both(name: str, task: Callable[[], Task], options: dict[str, Any]) -> list[Record]:
    sides = {"exhaustive": False, "pruned": True}
    calls = {method: partial(_run, task, is_ours, options) for method, is_ours in sides.items()}
    return [{"task": name, "method": m, **call_apart(call, CPU_LIMIT)} for m, call in calls.items()]


def _run(task: Callable[[], Task], is_ours: bool, options: dict[str, Any]) -> Record:
    tiny = Protocol().split(*planted_table(rows=600, columns=4, categories=1))
    warm_up = measure(flat_task(tiny), is_ours, options)  # Imports, and loads kernels.
    return {**measure(task(), is_ours, options), "warm_up_seconds": warm_up["seconds"]}
