"""scikit-learn's untuned splines of each numeric column, beside the original columns."""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.preprocessing import SplineTransformer


def generate(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    def finite(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.select_dtypes("number").replace([np.inf, -np.inf], np.nan)

    numbers = finite(train)
    medians = numbers.loc[:, numbers.nunique() > 2].median()  # Two values need no curve.
    if medians.empty:
        return train, test
    splines = SplineTransformer().set_output(transform="pandas")
    splines.fit(numbers[medians.index].fillna(medians))

    def extended(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.join(splines.transform(finite(rows)[medians.index].fillna(medians)))

    return extended(train), extended(test)
