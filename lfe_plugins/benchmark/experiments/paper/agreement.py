"""How far the paper's labels can be trusted: does labelling again give the same ones?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from lfe_plugins.benchmark.experiments.experiment import Blocks, Experiment
from lfe_plugins.benchmark.jobs import Record
from lfe_plugins.errors import InputError
from lfe_plugins.table import to_table
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.learners import learner_for, stock_classifier
from lfe_plugins.training.paper_labels import THETA, Limits, Repeats, problems

STOCK_TABLES = 5  # Stock models are hundreds of times slower, so they label only these.


def compare_learners(experiment: Experiment, models: Sequence[str], tables: int) -> Blocks:
    """Compare the gains of one feature and one pair from each of some random tables."""
    sources, seed = experiment.sources, experiment.protocol.seed
    drawn = [sources[i] for i in np.random.default_rng(seed).permutation(len(sources))[:tables]]
    jobs = {
        f"{model} on {source.name}": (source, model, seed, i < STOCK_TABLES)
        for model in models
        for i, source in enumerate(drawn)
    }
    groups = experiment.collect(_gains_twice, jobs).groupby(["model", "between"], sort=False)
    yield groups[["one", "other"]].apply(_agreement)


def _agreement(gains: pd.DataFrame) -> pd.Series:
    useful = gains > THETA
    figures = {
        "labels": len(gains),
        "useful": useful.to_numpy().mean(),
        "f1": f1_score(useful["one"], useful["other"], zero_division=1),
        "gain_gap": (gains["one"] - gains["other"]).abs().mean(),
    }
    return pd.Series(figures)


def _gains_twice(source: CorpusTable, model: str, seed: int, with_stock: bool) -> list[Record]:
    frame, y = source.load()
    table = to_table(frame)
    problem = next(problems(table, y, Limits(classes=1, pairs=1), seed), None)
    if problem is None or not len(problem.pairs):
        raise InputError("It has no two numeric columns to label.")
    a, b = (table.values[column] for column in problem.pairs[0])

    def gains(learner: Any, its_seed: int, **scheme: int) -> np.ndarray:
        hits = y == problem.label
        repeats = Repeats.of(learner_for(learner), hits, Limits().rows, its_seed, **scheme)
        return np.r_[repeats.unary_gains(a), repeats.binary_gains(a, b)[0]]

    seeds = seed, seed + 1
    compared = {
        "two seeds, ten folds once": [gains(model, s, repeats=1, folds=10) for s in seeds],
        "two seeds, repeated": [gains(model, s) for s in seeds],
    }
    if with_stock:
        learners = model, stock_classifier(model)
        compared["compiled and stock"] = [
            gains(each, seed, repeats=1, folds=10) for each in learners
        ]
    return [
        {"model": model, "between": between, "one": one, "other": other}
        for between, both in compared.items()
        for one, other in zip(*both)
    ]
