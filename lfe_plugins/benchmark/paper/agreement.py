"""Do the compiled learners label as the stock models do?"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.parallel import Failure, Runner
from lfe_plugins.table import to_table
from lfe_plugins.training.corpus import Source
from lfe_plugins.training.learners import learner_for, stock_classifier
from lfe_plugins.training.paper_labels import (
    FOLDS,
    THETA,
    Limits,
    Trial,
    problems,
    sample_rows,
    stratified_folds,
)


def agreement_table(
    sources: Sequence[Source], models: Sequence[str], tables: int, runner: Runner, seed: int = 0
) -> pd.DataFrame:
    """Compare the gains of one feature and one pair from each of some random tables."""
    drawn = [sources[i] for i in np.random.default_rng(seed).permutation(len(sources))[:tables]]
    rows = []
    for model in models:
        results = runner.map(gains_by_learner, {s: (s, model, seed) for s in drawn}, model)
        found = [r for r in results.values() if not isinstance(r, Failure) and r is not None]
        if not found:
            raise InputError("None of the tables drawn has two numeric columns to label.")
        compiled, stock, reseeded = np.concatenate(found, axis=1)
        comparisons = {
            "compiled and stock, one seed": (compiled, stock),
            "compiled and stock, two seeds": (compiled, reseeded),
            "stock and stock, two seeds": (stock, reseeded),
        }
        rows += [
            {
                "model": model,
                "between": name,
                "labels": len(a),
                "same_label": np.mean((a > THETA) == (b > THETA)),
                "gain_gap": np.abs(a - b).mean(),
            }
            for name, (a, b) in comparisons.items()
        ]
    return pd.DataFrame(rows)


def gains_by_learner(source: Source, model: str, seed: int) -> np.ndarray | None:
    """Rows: the compiled learner, the stock model, and that with other folds and another seed."""
    frame, y = source.load()
    table = to_table(frame)
    problem = next(problems(table, y, Limits(classes=1, pairs=1), seed), None)
    if problem is None or not len(problem.pairs):
        return None
    rows = sample_rows(y == problem.label, Limits().rows, seed)
    hits = (y[rows] == problem.label).astype(np.intp)
    a, b = (table.values[column][rows] for column in problem.pairs[0])
    stock = stock_classifier(model)
    trials = [
        Trial(learner_for(learner), hits, stratified_folds(hits, FOLDS, its_seed), its_seed)
        for learner, its_seed in ((model, seed), (stock, seed), (stock, seed + 1))
    ]
    return np.array([np.r_[trial.unary_gains(a), trial.binary_gains(a, b)[0]] for trial in trials])
