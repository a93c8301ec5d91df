"""AutoGluon's TabPrep, as its August 2026 portfolio configures it, after its usual clean-up."""

from __future__ import annotations

import numpy as np
import pandas as pd
from autogluon.features.generators import AutoMLPipelineFeatureGenerator
from autogluon.tabular.configs.zeroshot.zeroshot_portfolio_commercial_2026_08_05 import (
    hyperparameter_portfolio_commercial_2026_08_05 as PORTFOLIO,
)
from autogluon.tabular.models import LGBModel


def generate(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    labels = pd.Series(y)
    problem_type, metric = "binary" if labels.nunique() == 2 else "multiclass", "log_loss"
    if y.dtype.kind == "f":
        problem_type, metric = "regression", "root_mean_squared_error"
    clean_up = AutoMLPipelineFeatureGenerator(verbosity=0)
    train, test = clean_up.fit_transform(train, labels), clean_up.transform(test)

    model = LGBModel(path="", name="prep", problem_type=problem_type, eval_metric=metric)
    settings = PORTFOLIO["GBM"][0]["ag.model_specific_feature_generator_kwargs"]
    prep = model.get_preprocessor(settings)
    new_train = prep.fit_transform(
        train, labels, feature_metadata_in=clean_up.feature_metadata, problem_type=problem_type
    )
    return new_train, prep.transform(test)
