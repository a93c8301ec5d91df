"""Do the compiled learners label as the stock models do?"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lfe_plugins.benchmark.experiments.experiment import Blocks, Experiment
from lfe_plugins.benchmark.jobs import Record
from lfe_plugins.errors import InputError
from lfe_plugins.table import to_table
from lfe_plugins.training import paper_labels as labels
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.learners import learner_for, stock_classifier

LEARNERS = ("compiled", "stock", "stock with another seed")


def compare_learners(experiment: Experiment, models: Sequence[str], tables: int) -> Blocks:
    """Compare the gains of one feature and one pair from each of some random tables."""
    sources, seed = experiment.sources, experiment.protocol.seed
    drawn = [sources[i] for i in np.random.default_rng(seed).permutation(len(sources))[:tables]]
    jobs = {f"{model} on {s.name}": (s, model, seed) for model in models for s in drawn}
    groups = experiment.collect(_agreement, jobs).groupby(["model", "between"], sort=False)
    yield groups.mean().assign(labels=groups.size())


def _agreement(source: CorpusTable, model: str, seed: int) -> list[Record]:
    frame, y = source.load()
    table = to_table(frame)
    problem = next(labels.problems(table, y, labels.Limits(classes=1, pairs=1), seed), None)
    if problem is None or not len(problem.pairs):
        raise InputError("It has no two numeric columns to label.")
    rows = labels.sample_rows(y == problem.label, labels.Limits().rows, seed)
    hits = (y[rows] == problem.label).astype(np.intp)
    a, b = (table.values[column][rows] for column in problem.pairs[0])
    stock, gains = stock_classifier(model), []
    for learner, its_seed in ((model, seed), (stock, seed), (stock, seed + 1)):
        folds = labels.stratified_folds(hits, labels.FOLDS, its_seed)
        trial = labels.Trial(learner_for(learner), hits, folds, its_seed)
        gains.append(np.r_[trial.unary_gains(a), trial.binary_gains(a, b)[0]])
    return [
        {"model": model, "between": f"{first}, {second}", "same_label": same, "gain_gap": gap}
        for (first, one), (second, other) in combinations(zip(LEARNERS, gains), 2)
        for same, gap in zip((one > labels.THETA) == (other > labels.THETA), np.abs(one - other))
    ]
