"""AutoGluon's TabPrep, as its August 2026 portfolio configures it, after its usual clean-up."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from autogluon.features.generators import AutoMLPipelineFeatureGenerator
from autogluon.tabular.configs.zeroshot.zeroshot_portfolio_commercial_2026_08_05 import (
    hyperparameter_portfolio_commercial_2026_08_05 as PORTFOLIO,
)
from autogluon.tabular.models import LGBModel
from sklearn.model_selection import KFold, StratifiedKFold

SLOT = "ag.model_specific_feature_generator_kwargs"
TABPREP = PORTFOLIO["GBM"][0][SLOT]
BOOSTER = {name: value for name, value in PORTFOLIO["GBM"][0].items() if not name.startswith("ag")}


def problem_of(y: np.ndarray) -> dict[str, str]:
    if y.dtype.kind == "f":
        return {"problem_type": "regression", "eval_metric": "root_mean_squared_error"}
    return {"problem_type": "binary" if y.max() == 1 else "multiclass", "eval_metric": "log_loss"}


def generate(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    train, test, metadata = _cleaned(train, y, test)
    model = LGBModel(path="", name="prep", **problem_of(y))
    prep = model.get_preprocessor(TABPREP)
    new_train = prep.fit_transform(
        train, pd.Series(y), feature_metadata_in=metadata, problem_type=model.problem_type
    )
    return new_train, prep.transform(test)


def predict(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, has_tabprep: bool
) -> tuple[np.ndarray, int]:
    """Three of its own boosters, each stopped on another fifth of the rows, as in our judge."""
    train, test, metadata = _cleaned(train, y, test)
    settings = {**BOOSTER, SLOT: TABPREP} if has_tabprep else BOOSTER
    splitter = KFold if y.dtype.kind == "f" else StratifiedKFold
    labels, votes = pd.Series(y), []
    for learn, watch in list(splitter(5, shuffle=True, random_state=7).split(train, y))[:3]:
        model = LGBModel(path="", name="prep", hyperparameters=settings, **problem_of(y))
        model.fit(
            X=train.iloc[learn],
            y=labels.iloc[learn],
            X_val=train.iloc[watch],
            y_val=labels.iloc[watch],
            feature_metadata=metadata,
            num_cpus=1,
            num_gpus=0,
        )
        votes.append(model.predict_proba(test))
    mean = np.mean(votes, axis=0)
    is_binary = model.problem_type == "binary"
    return np.column_stack([1 - mean, mean]) if is_binary else mean, model.model.num_feature()


def _cleaned(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, Any]:
    clean_up = AutoMLPipelineFeatureGenerator(verbosity=0)
    train = clean_up.fit_transform(train, pd.Series(y))
    return train, clean_up.transform(test), clean_up.feature_metadata
