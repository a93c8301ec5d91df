"""Both methods on every task, each run in a process of its own and kept on disk."""

from __future__ import annotations

import json
import pickle
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from lfe_plugins.benchmark.processes import run_limited
from lfe_plugins.errors import LFEError
from lfe_plugins.parallel import Failure, cached_map
from lfe_plugins.training.corpus import Source


@dataclass(frozen=True)
class Settings:
    seed: int
    max_train_rows: int
    max_cutoffs: int | None
    time_limit: float


@dataclass(frozen=True)
class Job:
    name: str
    source: Source | Path  # A flat table, or the folder of a relational set.
    method: str
    options: Mapping[str, Any]
    settings: Settings


def run_jobs(
    sources: Mapping[str, Source | Path],
    options: Mapping[str, Any],
    settings: Settings,
    output: Path,
    redo: bool = False,
) -> pd.DataFrame:
    """A row for each task and method. `redo` discards the saved results of ours."""
    if redo:
        for path in output.glob("pruned/*.pkl"):
            path.unlink()
    records = []
    for method, own in ("exhaustive", {}), ("pruned", options):
        jobs = {n: (Job(n, source, method, own, settings),) for n, source in sources.items()}
        for name, result in cached_map(_run, jobs, cache=output / method, progress=method).items():
            facts = {"failure": result.message} if isinstance(result, Failure) else result
            records.append({"task": name, "method": method, **facts})
    return pd.DataFrame(records)


def _run(job: Job) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "job.pkl"
        path.write_bytes(pickle.dumps(job))
        command = [sys.executable, "-m", "lfe_plugins.benchmark.dfs.worker", str(path)]
        outcome = run_limited(command, path.parent, job.settings.time_limit)
        if outcome.status != "ok":
            raise LFEError(outcome.last_line)
        record = json.loads(path.with_suffix(".json").read_text())
    return {**record, "process_megabytes": outcome.peak_megabytes}
