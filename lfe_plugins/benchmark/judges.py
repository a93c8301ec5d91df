"""The models that say how good a set of columns is. Each runs on one thread."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import ParameterSampler, StratifiedKFold
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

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


@dataclass(frozen=True)
class Problem:
    """What a judge may see: float32 matrices, with categories as codes, and the training labels."""

    train: np.ndarray
    y: np.ndarray
    test: np.ndarray
    categorical: np.ndarray

    @classmethod
    def from_frames(cls, train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> Problem:
        rows = pd.concat([train, test], ignore_index=True)
        categorical = np.array([not pd.api.types.is_numeric_dtype(kind) for kind in train.dtypes])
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


class _Boosting:
    """Early-stopped boosters on folds of one binned copy of the training rows."""

    def __init__(self, problem: Problem, **binning: Any) -> None:
        n_classes = int(problem.y.max()) + 1
        self.settings: dict[str, Any] = {
            "objective": "binary" if n_classes == 2 else "multiclass",
            "num_class": 1 if n_classes == 2 else n_classes,
            "learning_rate": 0.05 if n_classes == 2 else 0.1,
            "num_leaves": 31,
            "max_bin": 127,
            "feature_fraction": 0.7,
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "num_threads": 1,
            "verbose": -1,
            **binning,
        }
        self.test = problem.test
        self.rows = lightgbm.Dataset(
            problem.train,
            problem.y,
            categorical_feature=np.flatnonzero(problem.categorical).tolist(),
            params=self.settings,
        ).construct()
        splitter = StratifiedKFold(5, shuffle=True, random_state=7)
        self.folds = list(splitter.split(problem.train, problem.y))

    def fit(self, fold: int, changes: dict[str, Any]) -> lightgbm.Booster:
        learn, watch = (self.rows.subset(rows) for rows in self.folds[fold])
        return lightgbm.train(
            {**self.settings, **changes},
            learn,
            num_boost_round=1500,
            valid_sets=[watch],
            callbacks=[lightgbm.early_stopping(40, verbose=False)],
        )

    def validation_loss(self, changes: dict[str, Any]) -> float:
        # The last fold is one that none of the three averaged boosters stops on.
        (loss,) = self.fit(-1, changes).best_score["valid_0"].values()
        return loss

    def probabilities(self, changes: dict[str, Any]) -> np.ndarray:
        boosters = (self.fit(fold, changes) for fold in range(3))
        votes = [np.asarray(booster.predict(self.test, num_threads=1)) for booster in boosters]
        mean = np.mean(votes, axis=0)
        return np.column_stack([1 - mean, mean]) if mean.ndim == 1 else mean


def _lightgbm(problem: Problem) -> np.ndarray:
    return _Boosting(problem).probabilities({})


def _tuned_lightgbm(problem: Problem) -> np.ndarray:
    boosting = _Boosting(problem, feature_pre_filter=False)  # Lets min_data_in_leaf vary.
    drawn = ParameterSampler(TUNING_SPACE, TUNING_TRIALS - 2, random_state=0)
    trials = [{}, SMALL_EXTRA_TREES, *drawn]
    return boosting.probabilities(min(trials, key=boosting.validation_loss))


def _random_forest(problem: Problem) -> np.ndarray:
    # The forest sums float32 values to look for gaps, and refuses a sum that overflows.
    train, test = (np.clip(values, -1e30, 1e30) for values in (problem.train, problem.test))
    forest = RandomForestClassifier(n_estimators=200, random_state=0)
    return forest.fit(train, problem.y).predict_proba(test)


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
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The cap is part of the protocol.
        return LogisticRegression(max_iter=300).fit(train, problem.y).predict_proba(test)


def _standardise(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill gaps with the training median, then scale by the training mean and deviation."""
    medians = pd.DataFrame(train).median().fillna(0).to_numpy()
    train, test = (np.where(np.isnan(values), medians, values) for values in (train, test))
    centre, spread = train.mean(axis=0), train.std(axis=0) + 1e-12
    return (train - centre) / spread, (test - centre) / spread


JUDGES: dict[str, Callable[[Problem], np.ndarray]] = {
    "lightgbm": _lightgbm,
    "random_forest": _random_forest,
    "linear": _linear,
    "tuned_lightgbm": _tuned_lightgbm,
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


def judge(
    name: str, train: pd.DataFrame, y_train: np.ndarray, test: pd.DataFrame, y_test: np.ndarray
) -> dict[str, float]:
    """Fit the judge `name`; return its test scores and its CPU time as `model_seconds`."""
    problem = Problem.from_frames(train, y_train, test)
    with threadpool_limits(1):
        start = time.process_time()
        probabilities = JUDGES[name](problem)
        seconds = time.process_time() - start
    return {**score(np.asarray(y_test), probabilities), "model_seconds": seconds}
