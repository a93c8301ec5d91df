"""Every method on every table and seed: plan the trials, run them, and collect the results."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import pandas as pd

from lfe_plugins.benchmark.compare import PEERS
from lfe_plugins.benchmark.compare.environments import REQUIREMENTS, peer_python
from lfe_plugins.benchmark.compare.trial import Method, Trial, read_records
from lfe_plugins.benchmark.jobs import Record, collect
from lfe_plugins.benchmark.splits import Protocol, Split
from lfe_plugins.parallel import Failure, Runner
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
        files = {PEERS[method.name].file for method in self.methods if method.name in PEERS}
        for file in sorted(files.intersection(REQUIREMENTS)) if runner.scheduler is None else ():
            peer_python(file, self.output / "environments")  # A failure stops the run at its start.
        jobs = {
            f"{source.name}, seed {seed}": (source, seed, Method("raw"))
            for source in sources
            # Every seed cuts a time-ordered table alike.
            for seed in self.seeds[: 1 if self.protocol.is_by_time(source.name) else None]
        }
        splits, left_out = collect(runner, self._run_trial, jobs)
        # A table that cannot be split is reported once, and not for each method.
        usable = set(zip(splits.table, splits.seed))
        jobs = {
            f"{method.label} on {name}": (source, seed, method)
            for name, (source, seed, _) in jobs.items()
            for method in self.methods
            if (source.name, seed) in usable and method.name != "raw"
        }
        outcomes = runner.map(self._run_trial, jobs, "Measuring the methods").items()
        left_out += [f"{name}: {end.message}" for name, end in outcomes if isinstance(end, Failure)]
        rows = [
            {**facts, **record}
            for facts, folder in zip(
                splits.drop(columns="folder").to_dict("records"), splits.folder
            )
            for record in read_records(folder)
        ]
        return pd.DataFrame(rows), left_out

    def _run_trial(self, source: CorpusTable, seed: int, method: Method) -> list[Record]:
        split = replace(self.protocol, seed=seed).load(source)
        # Named by the split's values, so that a changed table or option never meets old results.
        cells = pd.util.hash_pandas_object(split.rows).to_numpy()
        values = [array.tobytes() for array in (cells, split.y_train, split.y_test, split.drawn)]
        columns = str([*split.rows.dtypes.astype(str).items(), *split.roles.items()])
        folder = self.output / "runs" / source.name / joblib.hash([columns, *values])[:12]
        if self.redo and method in self.methods:
            shutil.rmtree(folder / method.folder_name, ignore_errors=True)

        trial = Trial(method, split, folder, self.output / "environments", self.time_limit)
        for judge in self.judges:
            if (method.name, judge) not in self.skipped and _applies(method.name, judge, split):
                trial.run(judge)
        return [{"table": source.name, "seed": seed, **split.facts, "folder": folder}]


def _applies(method: str, judge: str, split: Split) -> bool:
    if method not in PEERS:
        return method != "paper" or split.task == "classification"
    peer = PEERS[method]
    if peer.only_judge not in (None, judge) or (peer.reads_history and not split.roles):
        return False
    if method == "autofeat":
        return 0 < split.plain().X_train.select_dtypes("number").size <= AUTOFEAT_MAX_CELLS
    return True
