"""Every method on every table and seed: plan the trials, run them, and collect the results."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import pandas as pd

from lfe_plugins.benchmark.compare import PEERS
from lfe_plugins.benchmark.compare.environments import peer_python
from lfe_plugins.benchmark.compare.trial import Method, Trial, read_records
from lfe_plugins.benchmark.jobs import Record, collect
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.parallel import Runner
from lfe_plugins.training.corpus import CorpusTable

# autofeat's time grows steeply with the table, and it selects its features for a linear model.
AUTOFEAT_MAX_CELLS = 20_000


@dataclass(frozen=True)
class Comparison:
    output: Path
    protocol: Protocol
    seeds: Sequence[int]
    methods: Sequence[Method]
    judges: Sequence[str]
    skipped: Collection[tuple[str, str]]  # Pairs of a method and a judge.
    time_limit: float
    redo: bool  # Discard the saved results of `methods` first.

    def run(self, sources: Sequence[CorpusTable], runner: Runner) -> tuple[pd.DataFrame, list[str]]:
        """Return a row for each result on these splits, earlier runs' too, and what was left out.

        Trials keep their own results, so `runner` needs no cache.
        """
        for method in self.methods:  # A peer that cannot be installed stops the run at its start.
            if method.name in PEERS and runner.scheduler is None:
                peer_python(method.name, self.output / "environments")
        jobs = {
            f"{method.label} on {source.name}, seed {seed}": (source, seed, method)
            for source in sources
            # Every seed cuts a time-ordered table alike.
            for seed in self.seeds[: 1 if source.name in self.protocol.time_ordered else None]
            for method in (Method("raw"), *self.methods)
        }
        splits, left_out = collect(runner, self._run_trial, jobs)
        rows = [
            {"table": table, "task": task, "seed": seed, **record}
            for table, task, seed, folder in splits.drop_duplicates().to_numpy()
            for record in read_records(folder)
        ]
        return pd.DataFrame(rows), left_out

    def _run_trial(self, source: CorpusTable, seed: int, method: Method) -> list[Record]:
        split = replace(self.protocol, seed=seed).load(source)
        # Named by the split's values, so that a changed table or option never meets old results.
        cells = pd.util.hash_pandas_object(split.rows).to_numpy()
        values = [array.tobytes() for array in (cells, split.y_train, split.y_test, split.drawn)]
        digest = joblib.hash([str(list(split.rows.dtypes.astype(str).items())), *values])
        folder = self.output / "runs" / source.name / digest[:12]
        if self.redo and method in self.methods:
            shutil.rmtree(folder / method.folder_name, ignore_errors=True)

        judges = [name for name in self.judges if (method.name, name) not in self.skipped]
        if method.name == "autofeat":
            is_small = 0 < split.plain().X_train.select_dtypes("number").size <= AUTOFEAT_MAX_CELLS
            judges = [name for name in judges if name == "linear" and is_small]
        if method.name == "paper" and split.task == "regression":
            judges = []
        trial = Trial(method, split, folder, self.output / "environments", self.time_limit)
        for judge in judges:
            trial.run(judge)
        return [{"table": source.name, "task": split.task, "seed": seed, "folder": folder}]
