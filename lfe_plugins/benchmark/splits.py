"""The one train and test split on which every method is measured."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split

from lfe_plugins.errors import InputError

MAX_TRAIN_ROWS = 8_000
MAX_TEST_ROWS = 20_000
MAX_CLASSES = 5
MIN_CLASS_ROWS = 8  # Two thirds of these still reach each of the LightGBM judge's five folds.


@dataclass(frozen=True)
class Split:
    """Columns are floats or categories; labels are 0, 1, 2 and so on."""

    X_train: pd.DataFrame
    y_train: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray


def split_table(
    X: pd.DataFrame,
    labels: ArrayLike,
    seed: int = 0,
    max_train_rows: int = MAX_TRAIN_ROWS,
    time_ordered: bool = False,
) -> Split:
    """Give two thirds of the rows to training: stratified, or the earliest if `time_ordered`."""
    kept, y = _commonest_classes(labels)
    X = X[kept].apply(_as_float_or_category)
    n_train = min(max_train_rows, 2 * len(y) // 3)
    train, test = train_test_split(
        np.arange(len(y)),
        train_size=n_train,
        test_size=min(MAX_TEST_ROWS, len(y) - n_train),
        shuffle=not time_ordered,
        stratify=None if time_ordered else y,
        random_state=seed,
    )
    if not set(y[train]) == set(y[test]) == set(y):
        raise InputError("A class is missing from the training rows or from the test rows.")
    X_train, X_test = (X.iloc[rows].reset_index(drop=True) for rows in (train, test))
    return Split(X_train, y[train], X_test, y[test])


def _commonest_classes(labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of the rows to keep, and those rows' class numbers."""
    codes = pd.factorize(np.asarray(labels), sort=True)[0]
    counts = np.bincount(codes[codes >= 0])
    commonest = np.argsort(-counts, kind="stable")[:MAX_CLASSES]
    classes = np.sort(commonest[counts[commonest] >= MIN_CLASS_ROWS])
    if len(classes) < 2:
        raise InputError(f"The label needs two classes of at least {MIN_CLASS_ROWS} rows each.")
    kept = np.isin(codes, classes)
    return kept, np.searchsorted(classes, codes[kept])


def _as_float_or_category(column: pd.Series) -> pd.Series:
    if pd.api.types.is_datetime64_any_dtype(column):
        return (column - column.min()).dt.total_seconds()
    return column.astype(float if pd.api.types.is_numeric_dtype(column) else "category")
