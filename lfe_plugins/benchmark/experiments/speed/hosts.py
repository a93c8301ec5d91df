"""Each adapter beside its host alone. Hosts are imported late, as no environment has them all."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.benchmark.compare.methods.with_lfe import warm_up
from lfe_plugins.benchmark.experiments.costs import cost_of, median_seconds
from lfe_plugins.benchmark.experiments.speed.rows import Row, Setup, versus
from lfe_plugins.benchmark.tables import planted_table, shape


def _large_and_small(setup: Setup, rows: int) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """The larger first, as memory that the smaller had freed would hide some of its need."""
    yield planted_table(setup.size(rows, least=2_000), 28, categories=2, seed=10)
    yield planted_table(1_000, 10, categories=2, seed=9)


def lightgbm(setup: Setup) -> Iterator[Row]:
    from lightgbm import LGBMClassifier

    from lfe_plugins.adapters.lightgbm import LFELGBMClassifier

    warm_up()
    for X, y in _large_and_small(setup, 100_000):
        models = [kind(n_jobs=1, verbose=-1) for kind in (LFELGBMClassifier, LGBMClassifier)]
        ours, theirs = (cost_of(model.fit, X, y).cpu for model in models)
        yield versus(f"LFELGBMClassifier.fit on {shape(X)}", ours, "LGBMClassifier", theirs)
        ours, theirs = (cost_of(model.predict_proba, X).cpu for model in models)
        yield versus("Its predict_proba on those rows", ours, "LGBMClassifier", theirs)
    ours, theirs = (1e3 * median_seconds(m.predict_proba, X.head(1), repeats=50) for m in models)
    yield versus("Its predict_proba on one row", ours, "LGBMClassifier", theirs, "ms")


def featuretools(setup: Setup) -> Iterator[Row]:
    import featuretools as ft
    from lightgbm import LGBMClassifier

    from lfe_plugins.adapters.featuretools import pruned_dfs
    from lfe_plugins.benchmark.compare.methods import with_dsm as dsm

    def then_model(matrix: pd.DataFrame, y: np.ndarray) -> int:
        numbers = matrix.select_dtypes("number").astype(float).to_numpy()
        LGBMClassifier(n_jobs=1, verbose=-1).fit(numbers, y)
        return matrix.shape[1]

    def pruned(y: np.ndarray, **request: Any) -> int:
        return then_model(pruned_dfs(**request, y=pd.Series(y))[0], y)

    def exhaustive(y: np.ndarray, raw: list[str], **request: Any) -> int:
        matrix = ft.dfs(**request)[0]
        chosen = dsm.select(matrix, y, list(matrix.columns.drop(raw)))
        then_model(matrix[raw + chosen], y)
        return matrix.shape[1]

    warm_up()
    for X, y in _large_and_small(setup, 10_000):
        request = {**dsm.SYNTHESIS, "entityset": dsm.entity_set(X), "max_depth": 1}
        ours, theirs = cost_of(pruned, y, **request), cost_of(exhaustive, y, list(X), **request)
        baseline = f"DFS of {theirs.result:,} features and selection"
        is_wide = theirs.result >= 1_000
        work = f"pruned_dfs on {shape(X)}, then LightGBM"
        yield versus(work, ours.cpu, baseline, theirs.cpu, at_most=1 / 5 if is_wide else 0)
        if is_wide:
            memory = ours.extra_megabytes, "the same", theirs.extra_megabytes
            yield versus("Its extra memory", *memory, "MB", at_most=1 / 3)


def autosklearn(setup: Setup) -> Iterator[Row]:
    from autosklearn.pipeline.components.data_preprocessing.feature_type import FeatTypeSplit
    from sklearn.ensemble import RandomForestClassifier

    from lfe_plugins.adapters.autosklearn import (
        LFEDataPreprocessor,
        LFEFeaturePreprocessor,
        register,
    )

    def evaluation(steps: list[Any], X: Any, y: np.ndarray) -> None:
        """What a search does with one configuration: its steps, then its default forest."""
        for step in steps:
            X = step.fit(X, y).transform(X)
        RandomForestClassifier(100, random_state=0).fit(X, y)

    register()
    for X, y in _large_and_small(setup, 6_000):
        numeric = set(X.select_dtypes("number"))
        kinds = {name: "numerical" if name in numeric else "categorical" for name in X}
        built_in = cost_of(evaluation, [FeatTypeSplit(feat_type=kinds)], X, y).cpu
        for steps in (
            [LFEDataPreprocessor(feat_type=kinds)],
            [FeatTypeSplit(feat_type=kinds), LFEFeaturePreprocessor()],
        ):
            work = f"{type(steps[-1]).__name__}, then a forest, on {shape(X)}"
            yield versus(work, cost_of(evaluation, steps, X, y).cpu, "without it", built_in)
