"""The models that say how good a set of columns is. Each runs on one thread."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import KFold, ParameterSampler, StratifiedKFold
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

from lfe_plugins.training.corpus import task_of

BOOSTER = {
    "objective": "binary",
    "learning_rate": 0.05,
    "num_leaves": 31,
    "max_bin": 127,
    "feature_fraction": 0.7,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "num_threads": 1,
    "verbose": -1,
}
LOSSES = {"classification": "log_loss", "regression": "squared_error"}
RIDGE_PENALTIES = np.geomspace(0.1, 10_000, 6)
TUNING_TRIALS = 12
TUNING_SPACE = {
    "num_leaves": [4, 7, 15, 31, 63, 127],
    "min_data_in_leaf": [2, 5, 20, 50, 100],
    "feature_fraction": [0.3, 0.5, 0.7, 1.0],
    "lambda_l2": [0.0, 1.0, 10.0],
    "cat_smooth": [1.0, 10.0, 50.0],
    "extra_trees": [False, True],
}
# Small randomised trees are how AutoGluon pairs LightGBM with TabPrep, so they always get a trial.
SMALL_EXTRA_TREES = {
    "extra_trees": True,
    "num_leaves": 7,
    "min_data_in_leaf": 1,
    "feature_fraction": 1.0,
    "lambda_l2": 2.0,
}


def dates_as_days(rows: pd.DataFrame) -> pd.DataFrame:
    """From a recent day, as float32 is finest near zero."""
    rows, start = rows.copy(deep=False), pd.Timestamp("2000", tz="UTC")
    for name in rows.select_dtypes(["datetime", "datetimetz"]):
        rows[name] = (pd.to_datetime(rows[name], utc=True) - start) / pd.Timedelta(days=1)
    return rows


@dataclass(frozen=True)
class Problem:
    """What a judge may see: float32 matrices, with categories as codes, and the training labels."""

    train: np.ndarray
    y: np.ndarray
    test: np.ndarray
    categorical: np.ndarray

    @classmethod
    def from_frames(cls, train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> Problem:
        rows = dates_as_days(pd.concat([train, test], ignore_index=True))
        categorical = np.array([not pd.api.types.is_numeric_dtype(kind) for kind in rows.dtypes])
        values = np.empty(rows.shape, np.float32, order="F")
        for index, (_, column) in enumerate(rows.items()):
            if categorical[index]:
                values[:, index] = pd.factorize(column.astype(object), use_na_sentinel=False)[0]
            else:
                with np.errstate(over="ignore"):
                    values[:, index] = column.to_numpy(float, na_value=np.nan)
        values[np.isinf(values)] = np.nan
        train_values, test_values = map(np.ascontiguousarray, np.split(values, [len(train)]))
        return cls(train_values, np.asarray(y), test_values, categorical)

    @property
    def is_regression(self) -> bool:
        return task_of(self.y) == "regression"


def _lightgbm(problem: Problem, tuned: bool = False) -> np.ndarray:
    """The mean of three boosters, each early-stopped on another fifth of the training rows."""
    # Without the filter, min_data_in_leaf may vary once the rows are binned.
    settings = {**BOOSTER, **_objective(problem), "feature_pre_filter": not tuned}
    keys = np.flatnonzero(problem.categorical).tolist()
    binned = lightgbm.Dataset(problem.train, problem.y, categorical_feature=keys, params=settings)
    binned.construct()
    splitter = KFold if problem.is_regression else StratifiedKFold
    folds = list(splitter(5, shuffle=True, random_state=7).split(problem.train, problem.y))

    def fit(fold: int, changes: dict[str, Any]) -> lightgbm.Booster:
        learn, watch = (binned.subset(rows) for rows in folds[fold])
        stop = lightgbm.early_stopping(40, verbose=False)
        return lightgbm.train({**settings, **changes}, learn, 1500, [watch], callbacks=[stop])

    def loss(changes: dict[str, Any]) -> float:
        """On the last fifth, which none of the three stops on."""
        return min(fit(-1, changes).best_score["valid_0"].values())

    drawn = ParameterSampler(TUNING_SPACE, TUNING_TRIALS - 2, random_state=0)
    best = min([{}, SMALL_EXTRA_TREES, *drawn], key=loss) if tuned else {}
    votes = [np.asarray(fit(fold, best).predict(problem.test, num_threads=1)) for fold in range(3)]
    mean = np.mean(votes, axis=0)
    return np.column_stack([1 - mean, mean]) if settings["objective"] == "binary" else mean


def _objective(problem: Problem) -> dict[str, Any]:
    if problem.is_regression:
        return {"objective": "regression", "learning_rate": 0.1}
    n_classes = int(problem.y.max()) + 1
    multiclass = {"objective": "multiclass", "num_class": n_classes, "learning_rate": 0.1}
    return multiclass if n_classes > 2 else {}


def forest(problem: Problem, trees: int = 200, seed: int = 0) -> np.ndarray:
    # The forest sums float32 values to look for gaps, and refuses a sum that overflows.
    train, test = (np.clip(values, -1e30, 1e30) for values in (problem.train, problem.test))
    if problem.is_regression:  # Its trees grow far deeper, so it gets half as many.
        regressor = RandomForestRegressor(trees // 2, max_features=1 / 3, random_state=seed)
        return regressor.fit(train, problem.y).predict(test)
    model = RandomForestClassifier(trees, random_state=seed)
    return model.fit(train, problem.y).predict_proba(test)


def _linear(problem: Problem) -> np.ndarray:
    parts = (problem.train, problem.test)
    train, test = _standardise(*(part[:, ~problem.categorical].astype(float) for part in parts))
    if problem.categorical.any():
        train_codes, test_codes = (part[:, problem.categorical] for part in parts)
        encoder = OneHotEncoder(
            max_categories=50, handle_unknown="infrequent_if_exist", sparse_output=False
        )
        train = np.hstack([train, encoder.fit_transform(train_codes)])
        test = np.hstack([test, encoder.transform(test_codes)])
    if problem.is_regression:
        return RidgeCV(RIDGE_PENALTIES).fit(train, problem.y).predict(test)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The cap is part of the protocol.
        return LogisticRegression(max_iter=300).fit(train, problem.y).predict_proba(test)


def _standardise(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill gaps with the training median, and standardise. A constant column becomes zeros."""
    medians = pd.DataFrame(train).median().fillna(0).to_numpy()
    train, test = (np.where(np.isnan(values), medians, values) for values in (train, test))
    centre, spread = train.mean(axis=0), np.where(np.ptp(train, axis=0), train.std(axis=0), np.inf)
    return (train - centre) / spread, (test - centre) / spread


JUDGES: dict[str, Callable[[Problem], np.ndarray]] = {
    "lightgbm": _lightgbm,
    "random_forest": forest,
    "linear": _linear,
    "tuned_lightgbm": partial(_lightgbm, tuned=True),
}


def score(y: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """Return 1 - ROC AUC (mean of one class against the rest), log loss and macro F1."""
    areas = [roc_auc_score(y == label, column) for label, column in enumerate(probabilities.T)]
    of_true_class = probabilities[np.arange(len(y)), y].clip(1e-4, 1 - 1e-4)
    return {
        "error": 1 - float(np.mean(areas)),
        "log_loss": -float(np.log(of_true_class).mean()),
        "f1": float(f1_score(y, probabilities.argmax(axis=1), average="macro")),
    }


def score_amounts(y: np.ndarray, predictions: np.ndarray) -> dict[str, float]:
    """Return the root mean squared error as a share of the labels' deviation, and its square in
    their own units."""
    squared = float(np.mean((predictions - y) ** 2))
    return {"error": float(np.sqrt(squared) / y.std()), "squared_error": squared}


def judge(
    name: str, train: pd.DataFrame, y_train: np.ndarray, test: pd.DataFrame, y_test: np.ndarray
) -> dict[str, float]:
    """Fit the judge `name`; return its test scores and its CPU time as `model_seconds`.

    Labels that are floats ask for regression.
    """
    problem = Problem.from_frames(train, y_train, test)
    with threadpool_limits(1):
        start = time.process_time()
        predictions = JUDGES[name](problem)
        seconds = time.process_time() - start
    scoring = score_amounts if problem.is_regression else score
    return {**scoring(np.asarray(y_test), predictions), "model_seconds": seconds}
