"""Every method on every table and seed: plan the trials, run them, and collect the results."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import joblib
import pandas as pd

from lfe_plugins.benchmark.environments import REQUIREMENTS, peer_python
from lfe_plugins.benchmark.judges import Problem
from lfe_plugins.benchmark.splits import MAX_TRAIN_ROWS, Split, split_table
from lfe_plugins.benchmark.trial import Method, Trial, read_records
from lfe_plugins.errors import InputError
from lfe_plugins.parallel import Failure, Runner, cached_map
from lfe_plugins.training.corpus import Source

# autofeat's time grows steeply with the table, and it selects its features for a linear model.
AUTOFEAT_MAX_CELLS = 20_000


@dataclass(frozen=True)
class Settings:
    output: Path
    environments: Path
    judges: Sequence[str] = ("lightgbm", "random_forest", "linear")
    seeds: Sequence[int] = (0,)
    max_train_rows: int = MAX_TRAIN_ROWS
    time_ordered: Collection[str] = ()
    time_limit: float = 300
    skipped: Collection[tuple[str, str]] = ()  # Pairs of a method and a judge.
    coverage: bool = False


def compare(
    sources: Sequence[Source],
    methods: Sequence[Method],
    settings: Settings,
    runner: Runner,
    redo: bool = False,
) -> tuple[pd.DataFrame, list[str]]:
    """Return a row for each result on these splits, earlier runs' too, and what was left out.

    `redo` first discards the saved results of `methods`. Trials keep their own results, so
    `runner` needs no cache.
    """
    folders, left_out = _split_folders(sources, settings)
    if redo:
        for folder in folders.values():
            for method in methods:
                shutil.rmtree(folder / method.folder_name, ignore_errors=True)
    if (
        runner.scheduler is None
    ):  # A peer that cannot be installed should stop the run at its start.
        for peer in (method.name for method in methods if method.name in REQUIREMENTS):
            peer_python(peer, settings.environments)

    with_raw = {method.label: method for method in (Method("raw"), *methods)}
    jobs = {
        (source.name, seed, label): (source, seed, method, folder, settings)
        for (source, seed), folder in folders.items()
        for label, method in with_raw.items()
    }
    outcomes = runner.map(_run_trial, jobs, "Trials")
    left_out += [
        f"{label} on {name}, seed {seed}: {outcome.message}"
        for (name, seed, label), outcome in outcomes.items()
        if isinstance(outcome, Failure)
    ]
    rows = [
        {"table": source.name, "seed": seed, **record}
        for (source, seed), folder in folders.items()
        for record in read_records(folder)
    ]
    if not rows:
        raise InputError(f"Nothing could be measured. {left_out[0]}")
    return pd.DataFrame(rows), left_out


def _load_split(source: Source, seed: int, settings: Settings) -> Split:
    ordered = source.name in settings.time_ordered
    return split_table(*source.load(), seed, settings.max_train_rows, ordered)


def _split_folder(source: Source, seed: int, settings: Settings) -> Path:
    """Named by the split's values, so that a changed table or option never meets old results."""
    split = _load_split(source, seed, settings)
    problem = Problem.from_frames(split.X_train, split.y_train, split.X_test)
    arrays = (problem.train, problem.y, problem.test, problem.categorical, split.y_test)
    digest = joblib.hash([array.tobytes() for array in arrays])
    return settings.output.resolve() / "runs" / source.name / digest[:12]


def _split_folders(
    sources: Sequence[Source], settings: Settings
) -> tuple[dict[tuple[Source, int], Path], list[str]]:
    jobs = {(s, seed): (s, seed, settings) for s in sources for seed in settings.seeds}
    folders: dict[tuple[Source, int], Path] = {}
    left_out = []
    for (source, seed), outcome in cached_map(_split_folder, jobs).items():
        if isinstance(outcome, Failure):
            left_out.append(f"{source.name}, seed {seed}: {outcome.message}")
        elif outcome not in folders.values():  # Every seed cuts a time-ordered table alike.
            folders[source, seed] = outcome
    return folders, left_out


def _run_trial(source: Source, seed: int, method: Method, folder: Path, settings: Settings) -> None:
    split = _load_split(source, seed, settings)
    judges = [name for name in settings.judges if (method.name, name) not in settings.skipped]
    if method.name == "autofeat":
        is_small = 0 < split.X_train.select_dtypes("number").size <= AUTOFEAT_MAX_CELLS
        judges = [name for name in judges if name == "linear" and is_small]
    trial = Trial(method, split, folder, settings.environments, settings.time_limit)
    trial.run(judges, settings.coverage)
