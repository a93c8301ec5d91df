"""Cheap out-of-fold fits of the kind of model that the features are for."""

from __future__ import annotations

import time
import warnings
from dataclasses import dataclass
from typing import Callable

import lightgbm
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from lfe_plugins.pace import Pace
from lfe_plugins.search.design import Design
from lfe_plugins.search.splits import Pair
from lfe_plugins.target import Target

MAX_ROUNDS = 300
RATE = 0.15
PATIENCE = 6
TREES = 20


@dataclass(frozen=True)
class Guidance:
    out_of_fold: np.ndarray  # (search rows, classes) chances; NaN for rows that no fold tests.
    held_out: np.ndarray  # The mean of the folds' models.
    importances: np.ndarray  # By column; they sum to 1.


@dataclass(frozen=True)
class Fold:
    design: Design
    target: Target
    train: np.ndarray
    test: np.ndarray
    seed: int
    deadline: float

    def rows(self) -> np.ndarray:
        """Those to predict: the fold's test rows, then the held-out rows."""
        return np.append(self.test, np.arange(self.design.n_search, len(self.design.matrix)))

    def is_late(self) -> bool:
        return time.monotonic() > self.deadline


Fit = tuple[np.ndarray, np.ndarray]  # Chances for the fold's rows, and the columns' importances.


@dataclass(frozen=True)
class Guide:
    model: str
    target: Target
    folds: list[Pair]
    seed: int
    pace: Pace

    def fit(self, design_of: Callable[[int], Design]) -> Guidance:
        """One model for each fold, on the design that `design_of` gives for that fold."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # A rough fit is all we want.
            fits = self.pace.map(lambda i: self._fit_fold(design_of(i), i), range(len(self.folds)))
        out_of_fold, later = np.full((len(self.target), len(self.target.classes)), np.nan), []
        for (_, test), (chances, _) in zip(self.folds, fits):
            out_of_fold[test] = chances[: len(test)]
            later.append(chances[len(test) :])
        importances = np.sum([importance for _, importance in fits], axis=0) + 1e-12
        return Guidance(out_of_fold, np.mean(later, axis=0), importances / importances.sum())

    def _fit_fold(self, design: Design, index: int) -> Fit:
        deadline = time.monotonic() + self.pace.fold_seconds(len(self.folds))
        fold = Fold(design, self.target, *self.folds[index], self.seed, deadline)
        columns = design.matrix.shape[1]
        if not columns or np.ptp(self.target.labels[fold.train]) == 0:
            return np.tile(self.target.shares(), (len(fold.rows()), 1)), np.zeros(columns)
        return {"lightgbm": _booster, "random_forest": _forest, "linear": _linear}[self.model](fold)


def _booster(fold: Fold) -> Fit:
    target, matrix, classes = fold.target, fold.design.matrix, len(fold.target.classes)
    # Barely regularised, like users' boosters: a guide that underfits flatters every feature.
    params = {
        "objective": "binary", "learning_rate": RATE, "max_bin": 127, "feature_fraction": 0.7,
        "num_leaves": int(np.clip(len(target) // 200, 6, 31)), "lambda_l2": 0.1,
        "min_data_in_leaf": int(np.clip(len(target) // 30, 3, 20)), "feature_pre_filter": False,
        "bin_construct_sample_cnt": 2_000, "force_col_wise": True, "enable_bundle": False,
        "num_threads": 1, "deterministic": True, "seed": fold.seed, "verbose": -1,
    }  # fmt: skip
    if classes > 2:
        params.update(objective="multiclass", num_class=classes, learning_rate=1.5 * RATE)

    def data(rows: np.ndarray, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        return lightgbm.Dataset(
            matrix[rows], target.labels[rows], reference, target.weights[rows], params=params,
            categorical_feature=np.flatnonzero(fold.design.categorical).tolist(),
        )  # fmt: skip

    train = data(fold.train)
    booster = lightgbm.Booster(params, train).add_valid(data(fold.test, train), "test")
    best, least = 0, np.inf
    for done in range(1, MAX_ROUNDS + 1):
        booster.update()
        loss = booster.eval_valid()[0][2]
        if loss < least:
            best, least = done, loss
        if done - best >= PATIENCE or fold.is_late():
            break
    chances = np.asarray(booster.predict(matrix[fold.rows()], num_iteration=best, num_threads=1))
    chances = chances if classes > 2 else np.column_stack([1 - chances, chances])
    return chances, booster.feature_importance("gain", best)


def _forest(fold: Fold) -> Fit:
    # Older forests accept no NaN. Below every value, missing ones can still be split off.
    matrix = np.nan_to_num(np.clip(fold.design.matrix, -1e30, 1e30), nan=-2e30)
    # Users' forests get categories in an arbitrary order, which does not tell how common they are.
    matrix[:, fold.design.categorical] = matrix[:, fold.design.categorical] * 389 % 1_009
    train = fold.target.take(fold.train)
    forest = RandomForestClassifier(warm_start=True, random_state=fold.seed)
    for trees in range(TREES // 2, TREES + 1, TREES // 2):
        forest.set_params(n_estimators=trees).fit(matrix[fold.train], train.labels, train.weights)
        if fold.is_late():
            break
    votes = _all_classes(forest.predict_proba(matrix[fold.rows()]), forest.classes_, fold.target)
    # So few trees are too often unanimous: two votes for the class shares temper them.
    chances = (trees * votes + 2 * fold.target.shares()) / (trees + 2)
    return chances, forest.feature_importances_


def _linear(fold: Fold) -> Fit:
    (matrix, owners), train = fold.design.linear(), fold.target.take(fold.train)
    regression = LogisticRegression(max_iter=60).fit(
        matrix[fold.train], train.labels, train.weights
    )
    chances = regression.predict_proba(matrix[fold.rows()])
    effects = np.abs(regression.coef_).sum(axis=0) * matrix[fold.train].std(axis=0)
    return _all_classes(chances, regression.classes_, fold.target), np.bincount(owners, effects)


def _all_classes(chances: np.ndarray, seen: np.ndarray, target: Target) -> np.ndarray:
    full = np.zeros((len(chances), len(target.classes)))
    full[:, seen] = chances
    return full
