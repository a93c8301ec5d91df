"""The two ways to get a task's features, and what each costs."""

from __future__ import annotations

from typing import Any

import featuretools as ft
import numpy as np
import pandas as pd

from lfe_plugins.adapters.featuretools import LFEPrimitiveSelector, calculate_feature_matrix
from lfe_plugins.benchmark.compare.methods.with_dsm import select
from lfe_plugins.benchmark.experiments.costs import cost_of
from lfe_plugins.benchmark.experiments.dfs.tasks import Task
from lfe_plugins.benchmark.jobs import Record
from lfe_plugins.training.judges import judge

# The training matrix, its definitions, and how many features were computed to get there.
Made = tuple[pd.DataFrame, list[ft.FeatureBase], dict[str, int]]


def measure(task: Task, is_ours: bool, options: dict[str, Any]) -> Record:
    """Time and memory cover the features of the training and test rows, and the model."""

    def run() -> Record:
        train, features, counts = _pruned(task, options) if is_ours else _exhaustive(task)
        calculate = calculate_feature_matrix if is_ours else ft.calculate_feature_matrix
        test = calculate(features, task.entityset, **task.test.rows)
        scores = judge("lightgbm", train, task.train.y.to_numpy(), test, task.test.y.to_numpy())
        return {**counts, **scores}

    cost = cost_of(run)
    return {**cost.result, "seconds": cost.cpu, "megabytes": cost.extra_megabytes}


def selected(matrix: pd.DataFrame, y: np.ndarray, new: list[str]) -> list[str]:
    """The columns that the Data Science Machine keeps: the old ones, and the best new ones."""
    coded = matrix.copy(deep=False)  # So that a parent's categories can be selected too.
    for name in matrix.select_dtypes("category").columns.intersection(new):
        coded[name] = matrix[name].cat.codes
    dropped = set(new) - set(select(coded, y, new))
    return [name for name in matrix if name not in dropped]


def _exhaustive(task: Task) -> Made:
    matrix, features = ft.dfs(entityset=task.entityset, **task.synthesis, **task.train.rows)
    new = [f.get_name() for f in features if not isinstance(f, ft.IdentityFeature)]
    names = selected(matrix, task.train.y.to_numpy(), new)
    kept = [feature for feature in features if feature.get_name() in names]
    return matrix[names], kept, {"generated": len(new), "screened": 0}


def _pruned(task: Task, options: dict[str, Any]) -> Made:
    arguments = {"entityset": task.entityset, **task.synthesis, **task.train.rows}
    selector = LFEPrimitiveSelector(**options).fit(y=task.train.y, **arguments)
    matrix = calculate_feature_matrix(selector.features_, task.entityset, **task.train.rows)
    counts = {"generated": len(selector.chosen_), "screened": selector.n_screened_}
    return matrix, selector.features_, counts
