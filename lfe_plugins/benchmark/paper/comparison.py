"""Table 3: each method's cross-validated F1 and time on whole tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from lfe_plugins.benchmark.paper.methods import METHODS, Fold, OutOfTime, predict
from lfe_plugins.parallel import Failure, Runner
from lfe_plugins.recommender import load_weights
from lfe_plugins.training.corpus import Source
from lfe_plugins.training.paper_labels import stratified_folds

_READ_WEIGHTS = ("majority", "lfe_unary", "lfe_binary")


def compare_methods(
    sources: Sequence[Source],
    models: Sequence[str],
    methods: Sequence[str],
    runner: Runner,
    *,
    weights: str | None = None,
    folds: int = 10,
    time_limit: float = 60,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each model, table and method, with `status`, `f1`, `seconds` and `added`."""
    jobs = {
        (model, source.name, method): (
            source, model, method, folds, time_limit, seed, *_weights_used(method, model, weights),
        )
        for method in methods
        for model in models
        for source in sources
    }  # fmt: skip
    return pd.DataFrame(
        {"model": model, "table": table, "method": method, **_record(result)}
        for (model, table, method), result in runner.map(cross_validate, jobs, "Methods").items()
    ).reindex(columns=["model", "table", "method", "status", "f1", "seconds", "added"])


def cross_validate(
    source: Source,
    model: str,
    method: str,
    folds: int,
    time_limit: float,
    seed: int,
    weights: str | None = None,
    provenance: Any = None,  # Only so that retrained weights miss the cache.
) -> dict[str, Any]:
    """Macro F1 of all held-out predictions, and a fold's median CPU seconds and new features."""
    X, y = source.load()
    predicted, seconds, added = np.empty_like(y), [], []
    engineer = METHODS[method]
    for held_out in stratified_folds(y, min(folds, len(y)), seed):
        fold = Fold(X[~held_out], y[~held_out], model, weights, seed, time_limit)
        try:
            rows = engineer(fold).transform(X) if engineer else X
            model_seed = seed + (method == "raw_reseeded")
            predicted[held_out] = predict(
                model, rows[~held_out], fold.y, rows[held_out], model_seed
            )
            seconds.append(fold.seconds())
        except OutOfTime:
            return {"status": "timeout"}
        added.append(rows.shape[1] - X.shape[1])
    f1 = f1_score(y, predicted, average="macro")
    return {"status": "ok", "f1": f1, "seconds": np.median(seconds), "added": np.median(added)}


def _weights_used(method: str, model: str, weights: str | None) -> tuple:
    if method == "default":
        return None, load_weights("verified", model).provenance
    if method in _READ_WEIGHTS:
        return weights, load_weights("paper", model, weights).provenance
    return ()


def _record(result: Any) -> dict[str, Any]:
    return {"status": f"failed: {result.message}"} if isinstance(result, Failure) else result
