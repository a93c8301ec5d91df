"""Table 3: each method's cross-validated F1 and time on whole tables."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from lfe_plugins.benchmark.experiments.experiment import Blocks, Experiment
from lfe_plugins.benchmark.experiments.paper.claims import claims, method_summary
from lfe_plugins.benchmark.experiments.paper.methods import METHODS, Fold, OutOfTime, predict
from lfe_plugins.benchmark.experiments.paper.plots import plot_improved
from lfe_plugins.benchmark.jobs import Record
from lfe_plugins.recommender import load_weights
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.paper_labels import stratified_folds
from lfe_plugins.transformer import STRATEGIES

FOLD_SECONDS = 60


def compare_methods(
    experiment: Experiment, models: Sequence[str], folds: int, options: dict[str, Any]
) -> Blocks:
    """`options` are for our default strategy."""
    weights = [load_weights(*kind).provenance for kind in product(STRATEGIES, models)]
    settings = folds, experiment.protocol.seed, options, weights
    jobs = {
        f"{method} on {source.name}, {model}": (source, model, method, *settings)
        for method, model, source in product(METHODS, models, experiment.sources)
    }
    results = experiment.collect(cross_validate, jobs)
    plot_improved(results, experiment.output / "paper-improved.png")
    for model, rows in results.groupby("model", sort=False):
        f1 = rows.pivot(index="table", columns="method", values="f1").reindex(columns=list(METHODS))
        tested = pd.Series(claims(rows), name="measured").rename_axis("claim").to_frame()
        yield from (f"## {model}", f1, method_summary(rows), tested)


def cross_validate(
    source: CorpusTable,
    model: str,
    method: str,
    folds: int,
    seed: int,
    options: dict[str, Any],
    *_: Any,
) -> list[Record]:
    """Macro F1 of all held-out predictions, and a fold's median CPU seconds and new features.

    Further arguments only make retrained weights miss the cache.
    """
    X, y = source.load()
    record, engineer = {"model": model, "table": source.name, "method": method}, METHODS[method]
    predicted, seconds, added = np.empty_like(y), [], []
    model_seed = seed + (method == "raw_reseeded")
    for out in stratified_folds(y, min(folds, len(y)), seed):
        fold = Fold(X[~out], y[~out], model, options, seed, FOLD_SECONDS)
        try:
            rows = engineer(fold).transform(X) if engineer else X
            predicted[out] = predict(model, rows[~out], fold.y, rows[out], model_seed)
            seconds.append(fold.seconds())
        except OutOfTime:
            return [{**record, "status": "timeout", "f1": np.nan, "seconds": np.nan}]
        added.append(rows.shape[1] - X.shape[1])
    costs = {"seconds": np.median(seconds), "added": np.median(added)}
    return [{**record, "status": "ok", "f1": f1_score(y, predicted, average="macro"), **costs}]
