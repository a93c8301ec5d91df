"""autofeat's features of the numeric columns, beside the original columns."""

from __future__ import annotations

import numpy as np
import pandas as pd
from autofeat import AutoFeatClassifier, AutoFeatRegressor


def generate(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    # autofeat refuses gaps and infinities, and crashes on categories and constant columns.
    numbers = train.select_dtypes("number").replace([np.inf, -np.inf], np.nan)
    medians = numbers.loc[:, numbers.nunique() > 1].median()
    if medians.empty:
        return train, test

    def usable(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[medians.index].replace([np.inf, -np.inf], np.nan).fillna(medians)

    np.random.seed(0)  # noqa: NPY002 (autofeat has no seed of its own, and this process is its alone)
    kind = AutoFeatRegressor if y.dtype.kind == "f" else AutoFeatClassifier
    model = kind(n_jobs=1).fit(usable(train), y)

    def extended(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.join(model.transform(usable(rows))[model.new_feat_cols_].astype(float))

    return extended(train), extended(test)
