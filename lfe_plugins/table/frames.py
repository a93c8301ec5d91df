"""Reading columns from pandas frames and arrays, and appending new ones."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.table.model import UNSEEN, Column, Table, in_range


def to_table(X: Any) -> Table:
    """Decide each column's kind, and read it."""
    frame = _frame(X)
    columns = tuple(_describe(str(name), cells) for name, cells in frame.items())
    values = tuple(_read(frame.iloc[:, i], column) for i, column in enumerate(columns))
    return Table(columns, values, named=frame is X)


def read_columns(
    X: Any, columns: Sequence[Column], named: bool, wanted: Collection[int]
) -> tuple[dict[int, np.ndarray], int]:
    """Read the wanted columns as they were read at fit. Also return the number of rows."""
    frame = _arranged(X, columns, named)
    return {i: _read(frame.iloc[:, i], columns[i]) for i in wanted}, len(frame)


def append_columns(
    X: Any, columns: Sequence[Column], named: bool, names: Sequence[str], new: np.ndarray
) -> Any:
    """Return X's fitted columns, untouched and in fit's order, followed by the new ones."""
    if not isinstance(X, pd.DataFrame):
        return np.hstack([np.asarray(X), new])
    added = pd.DataFrame(new, index=X.index, columns=list(names))
    return pd.concat([_arranged(X, columns, named), added], axis=1)


def _frame(X: Any) -> pd.DataFrame:
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X)).add_prefix("x")


def _arranged(X: Any, columns: Sequence[Column], named: bool) -> pd.DataFrame:
    frame = _frame(X)
    if not (named and frame is X):
        return frame
    labels = {str(label): label for label in frame.columns}
    missing = [column.name for column in columns if column.name not in labels]
    if missing:
        raise InputError(f"X lacks columns that fit saw: {missing}.")
    return frame[[labels[column.name] for column in columns]]


def _describe(name: str, cells: pd.Series) -> Column:
    if pd.api.types.is_datetime64_any_dtype(cells):
        return Column(name, "datetime")
    if pd.api.types.is_numeric_dtype(cells):
        return Column(name, "number")
    levels = pd.Index(np.asarray(cells.dropna().unique()))
    if len(levels) > 0.9 * cells.count():
        return Column(name, "other")
    if pd.api.types.is_numeric_dtype(levels):
        return Column(name, "code")
    return Column(name, "category", tuple(sorted(map(str, levels))))


def _read(cells: pd.Series, column: Column) -> np.ndarray:
    if column.kind == "other":
        return np.full(len(cells), np.nan)
    if column.kind == "datetime":
        return (cells - pd.Timestamp(0, tz=cells.dt.tz)).dt.total_seconds().to_numpy(float)
    if column.kind == "category":
        codes, seen = pd.factorize(cells)
        position = {level: float(i) for i, level in enumerate(column.levels)}
        return np.array([position.get(str(level), UNSEEN) for level in seen] + [np.nan])[codes]
    return in_range(np.ascontiguousarray(cells.astype(float).to_numpy()))
