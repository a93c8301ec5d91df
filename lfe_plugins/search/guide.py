"""Cheap out-of-fold fits of the kind of model that the features are for."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Callable

import lightgbm
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from lfe_plugins.search.pace import Pace
from lfe_plugins.search.splits import Pair
from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.transformations.base import quantiles
from lfe_plugins.transformations.keyed import find

MAX_LEVELS = 1_000
ONE_HOT_LEVELS = 30
MAX_ROUNDS = 150
RATE = 0.15
PATIENCE = 8
TREES = 20


@dataclass(frozen=True)
class Design:
    """A model's input: the search rows, then the held-out rows."""

    matrix: np.ndarray  # float32. Categories are numbered from the commonest.
    categorical: np.ndarray

    @classmethod
    def of(cls, table: Table, columns: list[int], n_search: int) -> Design:
        categorical = np.array([table.columns[i].is_categorical for i in columns], bool)
        matrix = np.empty((len(table), len(columns)), np.float32, order="F")
        for out, i, is_category in zip(matrix.T, columns, categorical):
            out[:] = (_numbered if is_category else _centred)(table.values[i], n_search)
        return cls(matrix, categorical)

    def extended(self, new: np.ndarray) -> Design:
        matrix = np.hstack([self.matrix, new.astype(np.float32)])
        return Design(matrix, np.append(self.categorical, np.zeros(new.shape[1], bool)))


@dataclass(frozen=True)
class Guidance:
    out_of_fold: np.ndarray  # (search rows, classes) chances; NaN for rows that no fold tests.
    held_out: np.ndarray  # The mean of the folds' models.
    importances: np.ndarray  # By column; they sum to 1.


# Takes a fold's train and test rows and the rows to predict; gives chances and importances.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def guide(
    model: str, design: Design, target: Target, folds: list[Pair], seed: int, pace: Pace
) -> Guidance:
    learner = {"lightgbm": _booster, "random_forest": _forest, "linear": _linear}[model]
    learn = learner(design, target, seed)
    held_out = np.arange(len(target), len(design.matrix))

    def fit(fold: Pair) -> tuple[np.ndarray, np.ndarray]:
        train, test = fold
        rows = np.append(test, held_out)
        if np.ptp(target.labels[train]) == 0 or not design.matrix.shape[1]:
            return np.tile(target.shares(), (len(rows), 1)), np.zeros(design.matrix.shape[1])
        return learn(train, test, rows)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # A rough fit is all that is wanted.
        fits = pace.map(fit, folds)
    out_of_fold = np.full((len(target), len(target.classes)), np.nan)
    for (_, test), (chances, _) in zip(folds, fits):
        out_of_fold[test] = chances[: len(test)]
    later = np.mean([chances[len(test) :] for (_, test), (chances, _) in zip(folds, fits)], axis=0)
    importances = np.sum([importance for _, importance in fits], axis=0) + 1e-12
    return Guidance(out_of_fold, later, importances / importances.sum())


def _booster(design: Design, target: Target, seed: int) -> Learner:
    classes = len(target.classes)
    params = {
        "objective": "binary", "learning_rate": RATE, "max_bin": 63, "feature_fraction": 0.7,
        "num_leaves": int(np.clip(len(target) // 200, 6, 31)), "lambda_l2": 1.0,
        "min_data_in_leaf": int(np.clip(len(target) // 30, 3, 20)), "min_gain_to_split": 0.1,
        "feature_pre_filter": False, "bin_construct_sample_cnt": 4_000, "force_col_wise": True,
        "num_threads": 1, "deterministic": True, "seed": seed, "verbose": -1,
    }  # fmt: skip
    if classes > 2:
        params.update(objective="multiclass", num_class=classes, learning_rate=1.5 * RATE)
    data = lightgbm.Dataset(
        design.matrix[: len(target)],
        target.labels,
        weight=target.weights,
        categorical_feature=np.flatnonzero(design.categorical).tolist(),
        params=params,
    ).construct()

    def learn(train: np.ndarray, test: np.ndarray, rows: np.ndarray) -> tuple:
        booster = lightgbm.Booster(params, data.subset(train.tolist()))
        booster.add_valid(data.subset(test.tolist()), "test")
        losses: list[float] = []
        while len(losses) < MAX_ROUNDS and (len(losses) - np.argmin(losses or 0)) <= PATIENCE:
            booster.update()
            losses.append(booster.eval_valid()[0][2])
        best = int(np.argmin(losses)) + 1
        chances = booster.predict(design.matrix[rows], num_iteration=best, num_threads=1)
        chances = chances if classes > 2 else np.column_stack([1 - chances, chances])
        return chances, booster.feature_importance("gain", best)

    return learn


def _forest(design: Design, target: Target, seed: int) -> Learner:
    # Older forests accept no NaN. Below every value, missing ones can still be split off.
    matrix = np.clip(design.matrix, -1e30, 1e30)
    matrix[np.isnan(matrix)] = -2e30

    def learn(train: np.ndarray, test: np.ndarray, rows: np.ndarray) -> tuple:
        forest = RandomForestClassifier(TREES, min_samples_leaf=3, max_samples=0.7, random_state=seed)
        forest.fit(matrix[train], target.labels[train], target.weights[train])
        votes = _all_classes(forest.predict_proba(matrix[rows]), forest.classes_, target)
        return 0.99 * votes + 0.01 * target.shares(), forest.feature_importances_

    return learn


def _linear(design: Design, target: Target, seed: int) -> Learner:
    parts = [
        _one_hot(column, len(target)) if is_category else _standardised(column, len(target))
        for column, is_category in zip(design.matrix.T, design.categorical)
    ]
    owners = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    matrix = np.hstack([np.zeros((len(design.matrix), 0)), *parts])

    def learn(train: np.ndarray, test: np.ndarray, rows: np.ndarray) -> tuple:
        regression = LogisticRegression(max_iter=60)
        regression.fit(matrix[train], target.labels[train], target.weights[train])
        chances = _all_classes(regression.predict_proba(matrix[rows]), regression.classes_, target)
        effects = np.abs(regression.coef_).sum(axis=0) * matrix[train].std(axis=0)
        return chances, np.bincount(owners, effects, len(parts))

    return learn


def _all_classes(chances: np.ndarray, seen: np.ndarray, target: Target) -> np.ndarray:
    full = np.zeros((len(chances), len(target.classes)))
    full[:, seen] = chances
    return full


def _numbered(values: np.ndarray, n_search: int) -> np.ndarray:
    values = np.fmin(values, np.inf)
    levels, counts = np.unique(values[:n_search], return_counts=True)
    at, found = find(levels, values)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.where(found, np.minimum(ranks[at], MAX_LEVELS), min(len(levels), MAX_LEVELS))


def _centred(values: np.ndarray, n_search: int) -> np.ndarray:
    """Large values with small differences would merge in float32."""
    low, middle, high = quantiles(values[:n_search:8], [0.05, 0.5, 0.95])
    return np.clip(values - middle, -1e38, 1e38) if abs(middle) > 1e3 * (high - low) else values


def _standardised(column: np.ndarray, n_search: int) -> np.ndarray:
    values = np.where(np.isnan(column), quantiles(column[:n_search], 0.5), column).astype(float)
    return ((values - values[:n_search].mean()) / (values[:n_search].std() or 1))[:, None]


def _one_hot(column: np.ndarray, n_search: int) -> np.ndarray:
    return column[:, None] == np.arange(min(column[:n_search].max() + 1, ONE_HOT_LEVELS))
