"""Each kind of table that users pass, behind one small interface."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError, InputTypeError
from lfe_plugins.table.cells import Cells, from_arrow
from lfe_plugins.table.reader import FEW

_PLAIN_NUMBERS = ("floating", "integer", "mixed-integer-float", "boolean")


class Frame:
    names: list[str] | None = None
    shape: tuple[int, int]

    def cells(self, position: int) -> Cells:
        raise NotImplementedError

    def appended(self, order: Sequence[int], names: Sequence[str], new: np.ndarray) -> Any:
        """The columns in `order`, untouched, then the new ones, as the user's kind of table."""
        raise NotImplementedError


class PandasFrame(Frame):
    def __init__(self, frame: pd.DataFrame, row_by_row: bool) -> None:
        self._frame, self.shape = frame, frame.shape
        self.names: list[str] = unique_names(frame.columns.tolist())
        # One conversion of a few rows costs less than taking out the columns one by one.
        self._objects = _as_objects(frame) if row_by_row and len(frame) <= FEW else None

    def cells(self, position: int) -> Cells:
        if self._objects is not None:
            return self._objects[:, position]
        column = self._frame.iloc[:, position]
        if isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind != "U":
            return from_arrow(column.array.__arrow_array__())
        return column

    def appended(self, order: Sequence[int], names: Sequence[str], new: np.ndarray) -> Any:
        frame = self._frame
        if list(order) != list(range(self.shape[1])):
            frame = frame.iloc[:, list(order)]
        added = pd.DataFrame(new, index=frame.index, copy=False)
        result = pd.concat([frame, added], axis=1, ignore_index=True)
        # All as text: scikit-learn refuses a frame that mixes integer names with ours.
        result.columns = _labels((*(self.names[i] for i in order), *names)).view()
        result.attrs = frame.attrs
        return result


class NarwhalsFrame(Frame):
    """polars, Arrow and whatever else narwhals supports."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.shape = frame, frame.shape
        self.names: list[str] = unique_names(frame.columns)

    def cells(self, position: int) -> Cells:
        import narwhals as nw

        column = self._frame.get_column(self.names[position])
        dtype = column.dtype
        rounds = dtype in (nw.Int64, nw.UInt64) and column.null_count()  # As floats, for its NaN.
        if dtype.is_float() or (dtype.is_integer() and not rounds) or dtype == nw.Object:
            return column.to_numpy()
        return from_arrow(column.to_arrow())

    def appended(self, order: Sequence[int], names: Sequence[str], new: np.ndarray) -> Any:
        import narwhals as nw

        frame = self._frame[:, list(order)]
        if not names:
            return frame.to_native()
        added = nw.from_arrow(arrow_table(names, new), backend=frame.implementation)
        return nw.concat([frame, added], how="horizontal").to_native()


class ArrayFrame(Frame):
    def __init__(self, array: np.ndarray) -> None:
        self._array, self.shape = array, (array.shape[0], array.shape[1])

    def cells(self, position: int) -> Cells:
        return self._array[:, position]

    def appended(self, order: Sequence[int], names: Sequence[str], new: np.ndarray) -> Any:
        array, width = self._array, self.shape[1]
        if array.dtype.kind in "mM":
            array = pd.DataFrame(array).to_numpy(object)
        dtype = np.promote_types(array.dtype, float) if array.dtype.kind in "biuf" else object
        result = np.empty(
            (len(array), width + len(names)), dtype, "F" if np.isfortran(array) else "C"
        )
        result[:, :width], result[:, width:] = array, new
        return result


class RowFrame(Frame):
    """A dict of one row's values."""

    def __init__(self, row: Mapping[Any, Any]) -> None:
        self._items, self.shape = list(row.items()), (1, len(row))
        self.names = unique_names(row)
        self._cells = np.fromiter(row.values(), object, len(row))

    def cells(self, position: int) -> Cells:
        return self._cells[position : position + 1]

    def appended(self, order: Sequence[int], names: Sequence[str], new: np.ndarray) -> Any:
        return dict([*(self._items[i] for i in order), *zip(names, new[0].tolist())])


def open_frame(X: Any, fitting: bool = False) -> Frame:
    if isinstance(X, pd.DataFrame):
        return PandasFrame(X, row_by_row=not fitting)
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(X):
        raise InputTypeError("X is sparse, and sparse input is not supported. Use X.toarray().")
    if isinstance(X, Mapping):
        if fitting or all(isinstance(v, (list, np.ndarray, pd.Series)) for v in X.values()):
            raise InputTypeError(
                "A dict stands for one row to transform. Make a data frame of a dict of columns."
            )
        return RowFrame(X)
    if hasattr(type(X), "columns"):
        return NarwhalsFrame(_eager_frame(X))
    return ArrayFrame(_array(X))


def own_rows(X: Any, rows: np.ndarray) -> pd.DataFrame | np.ndarray:
    """These rows of the user's table, uninterpreted, as a pandas frame if it has names."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[rows].rename(columns=str).reset_index(drop=True)
    return _eager_frame(X)[rows].to_pandas() if hasattr(type(X), "columns") else _array(X)[rows]


def arrow_table(names: Sequence[str], new: np.ndarray) -> Any:
    """The new columns, with nulls where they are missing."""
    import pyarrow as pa

    return pa.table([pa.array(column, from_pandas=True) for column in new.T], list(names))


def unique_names(labels: Iterable[Any], owner: str = "X") -> list[str]:
    names = list(map(str, labels))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"{owner} has duplicate column names: {listed(repeated)}. Rename them.")
    return names


def listed(names: Sequence[str], most: int = 10) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def _as_objects(frame: pd.DataFrame) -> np.ndarray:
    if pd.__version__.startswith("1."):  # It would make integers of a frame of only durations.
        frame = frame.astype(object)
    return frame.to_numpy(object)


@lru_cache(maxsize=16)
def _labels(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def _eager_frame(X: Any) -> Any:
    import narwhals as nw

    unique_names(getattr(X, "column_names", ()))  # Arrow allows duplicates; narwhals does not.
    frame = nw.from_native(X, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or not hasattr(frame, "shape"):
        raise InputTypeError(
            f"X is a {type(X).__name__}, which cannot be read. Collect or convert it to a pandas, "
            "polars or Dask DataFrame or an Arrow Table."
        )
    return frame


def _array(X: Any) -> np.ndarray:
    if X is None or isinstance(X, (str, bytes)) or hasattr(X, "__fspath__"):
        raise InputTypeError(f"X must be a data frame or a 2D array, not {type(X).__name__}.")
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
    if isinstance(X, (list, tuple)):
        # As objects first, or numbers in the company of text would become text.
        array = np.array(X, object)
        if pd.api.types.infer_dtype(array.ravel(), skipna=False) in _PLAIN_NUMBERS:
            array = array.astype(float)
    else:
        array = np.asarray(X)
    if array.ndim != 2:
        raise InputError(
            f"Expected a 2D array with rows of one length, got shape {array.shape}. Reshape your "
            "data: X.reshape(-1, 1) for a single column, or X.reshape(1, -1) for a single row."
        )
    return array
