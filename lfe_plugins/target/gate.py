"""The labels and weights of the training rows, checked once."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from lfe_plugins._utils.checks import one_of
from lfe_plugins.errors import InputError, InputTypeError
from lfe_plugins.table.model import LARGEST
from lfe_plugins.table.scalars import text_of, tidy
from lfe_plugins.target.base import Target
from lfe_plugins.target.classification import Classification
from lfe_plugins.target.regression import Regression

TASKS = ("auto", "classification", "regression")
NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal")
MAX_CLASSES = 1_000
FEW_CLASSES = 50  # Up to this many are believed, however few rows each has.


def to_target(
    y: Any, n_rows: int, sample_weight: Any = None, task: str = "classification"
) -> Target:
    require_labels(y)
    cells = per_row(y, n_rows, "y")
    if one_of("task", task, TASKS) == "auto":
        task = task_of(cells)
    return (_numbers if task == "regression" else _classes)(cells, sample_weight)


def task_of(cells: np.ndarray) -> str:
    """Fractions are regression. Many whole numbers could be either."""
    if cells.dtype.kind == "O" and infer_dtype(cells, skipna=True) in NUMERIC:
        cells = cells[~pd.isna(cells)].astype(float)
    if cells.dtype.kind not in "fiu":
        return "classification"
    if cells.dtype.kind == "f" and (cells > np.floor(cells)).any():
        return "regression"
    if (count := len(pd.unique(cells))) > FEW_CLASSES:
        raise InputError(
            f"y holds {count:,} different whole numbers, which could be amounts or classes. Pass "
            'task="regression" or task="classification" (--task on the command line).'
        )
    return "classification"


def _numbers(cells: np.ndarray, sample_weight: Any) -> Regression:
    _refuse_missing(int(pd.isna(cells).sum()))
    try:
        if cells.dtype.kind in "mMc":
            raise TypeError(f"it holds {cells.dtype} values")
        labels = cells.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"For regression, y must hold plain numbers, but {error}.") from error
    if not (np.abs(labels) <= LARGEST).all():
        raise InputError("y holds infinity, NaN or a value too large for float32. Drop those rows.")
    weights = row_weights(sample_weight, len(labels))
    counted = labels[weights > 0]
    if not (np.ptp(counted) and counted.std()):  # Rounding can give equal values a deviation.
        among = "" if sample_weight is None else " among the rows of non-zero weight"
        raise InputError(f"y has only 1 value{among}, so there is nothing to predict.")
    return Regression.of(labels, weights)


def _classes(cells: np.ndarray, sample_weight: Any) -> Classification:
    n_rows = len(cells)
    labels, classes = factorize_labels(cells)
    tidied = [tidy(label) if isinstance(label, str) else label for label in classes]
    merged, classes = factorize_labels(np.fromiter(tidied, object))
    labels = merged[labels]
    if len(classes) > max(n_rows / 2, FEW_CLASSES):
        raise InputError(
            f"y has {len(classes):,} different values in {n_rows:,} rows, so it looks continuous, "
            "or like an ID. If it is an amount, use regression."
        )
    weights = row_weights(sample_weight, n_rows)
    if np.count_nonzero(np.bincount(labels, weights)) < 2:
        among = "" if sample_weight is None else " among the rows of non-zero weight"
        raise InputError(f"y has only 1 class{among}; at least two classes are needed.")
    return Classification(labels, tuple(map(text_of, classes)), weights, tuple(classes))


def require_labels(y: Any) -> None:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")


def factorize_labels(cells: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Each row's position among the sorted classes, and those classes."""
    try:
        labels, classes = pd.factorize(cells, sort=True)
    except TypeError as error:
        raise InputTypeError(
            f"Unknown label type: y must hold one number or text a row ({error})."
        ) from error
    _refuse_missing(int((labels < 0).sum()))
    fractional = (float, np.floating, Decimal)
    if any(isinstance(c, fractional) and not float(c).is_integer() for c in classes):
        raise InputError(
            "Unknown label type: y is continuous (it holds fractions or infinity), and this is a "
            "method for classification. Cut it into classes, or use one for regression."
        )
    check_class_count(len(classes))
    return labels, list(classes)


def _refuse_missing(count: int) -> None:
    if count:
        raise InputError(f"y has missing labels (NaN or None) in {count:,} rows. Drop those rows.")


def check_class_count(count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"y has at least {count:,} classes and the limit is {MAX_CLASSES:,}. "
            "If it is an amount, use regression."
        )


def per_row(cells: Any, n_rows: int, name: str) -> np.ndarray:
    """`cells` as an array with one entry for each row of X."""
    array = one_column(cells, name)
    check_length(len(array), n_rows, name)
    return array


def one_column(cells: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(cells)
    except ValueError as error:
        raise InputError(f"{name} should be a 1d array, with one value a row: {error}") from error
    if array.dtype.kind in "US" and not isinstance(cells, np.ndarray):
        array = np.asarray(cells, dtype=object)  # Or a NaN among strings would become "nan".
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} should be a 1d array, but its shape is {array.shape}.")
    return array


def check_length(length: int, n_rows: int, name: str) -> None:
    if length != n_rows:
        raise InputError(
            f"X and {name} have inconsistent numbers of samples: {n_rows} and {length} rows."
        )


def row_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    cells = per_row(sample_weight, n_rows, "sample_weight")
    try:
        weights = cells.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}.") from error
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError("sample_weight holds missing, infinite or negative values.")
    if not weights.any():
        raise InputError("sample_weight is zero for every row; some weights must be non-zero.")
    return weights / weights.mean()
