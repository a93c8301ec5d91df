"""One column's cells, from any library, in one of two forms: typed, or distinct objects."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Union

import numpy as np
import pandas as pd

from lfe_plugins.table.scalars import is_missing, to_seconds

Cells = Union[pd.Series, np.ndarray]


@dataclass(frozen=True)
class Distinct:
    """Row i holds `values[codes[i]]`, or is missing if its code is -1."""

    cells: Any  # An array or an index.
    codes: np.ndarray

    @cached_property
    def values(self) -> list[Any]:
        return self.cells.tolist()


class Instants(np.ndarray):
    """datetime64 values in UTC, from a column that has a time zone."""

    zone = "UTC"


def from_arrow(array: Any) -> Cells:
    import pyarrow as pa

    if pa.types.is_date(array.type) or pa.types.is_timestamp(array.type):
        moments = np.asarray(array)  # pandas 1 would refuse dates such as 9999-12-31.
        if getattr(array.type, "tz", None):
            instants = moments.view(Instants)
            instants.zone = array.type.tz
            return instants
        return moments
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    return array.to_pandas(types_mapper=exact.get)


def time_zone(cells: Cells) -> Any:
    """A name or a tzinfo, or None if the cells' type has no zone."""
    return cells.zone if isinstance(cells, Instants) else getattr(cells.dtype, "tz", None)


def typed_values(cells: Cells) -> np.ndarray:
    """The numbers, or seconds, of cells with a numeric or temporal dtype. Perhaps a view."""
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        cells = pd.DatetimeIndex(cells).tz_convert(None)
    if cells.dtype.kind in "mM":
        return to_seconds(np.asarray(cells))
    if isinstance(cells, np.ndarray):
        return cells
    if isinstance(cells.dtype, np.dtype):
        return cells.to_numpy()
    return cells.to_numpy(float, na_value=np.nan)


def distinct(cells: Cells) -> Distinct:
    if cells.dtype == object or (isinstance(cells, np.ndarray) and cells.dtype.kind in "SUT"):
        cells = np.asarray(cells, object)
    else:
        cells = pd.Series(cells)  # Its dates then come out as objects, not as integers.
    try:
        codes, values = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # Lists, dicts and the like have no hash.
        missing = [is_missing(cell) for cell in cells]
        return Distinct(np.asarray(cells, object), np.where(missing, -1, np.arange(len(cells))))
    return Distinct(values, codes.astype(np.min_scalar_type(-1 - len(values))))
