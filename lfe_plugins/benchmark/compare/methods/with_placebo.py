"""The same columns in reverse order. Any gain or harm is the judge's own noise."""

from __future__ import annotations

import numpy as np
import pandas as pd


def generate(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    return train.iloc[:, ::-1], test.iloc[:, ::-1]
