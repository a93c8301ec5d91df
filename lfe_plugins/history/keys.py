"""Keys as 64-bit numbers that are the same in every table, so that no list of them is needed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.table import Column
from lfe_plugins.table.cells import Cells, distinct, typed_values
from lfe_plugins.table.kinds import reader_of
from lfe_plugins.table.scalars import MISSING_WORDS, is_missing, number_of, text_of, tidy

NO_KEY = np.iinfo(np.int64).min
# 17 and 17.0 are one key, as a column of integers with gaps is often saved so. 017 is another.
WHOLE = re.compile(r"(0|-?[1-9][0-9]*)(?:\.0*)?")


def read_keys(cells: Cells, column: Column) -> np.ndarray:
    """A whole number is its own key, and anything else is hashed. Perhaps a view of the cells."""
    if column.kind == "datetime":
        return of_numbers(reader_of(column).read(cells)[:])
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biu":
        return typed_values(cells).astype(np.int64, copy=False)
    if cells.dtype.kind == "f":
        return of_numbers(typed_values(cells).astype(float, copy=False))
    found = distinct(cells)
    meant: list[Any] = [_meaning(cell, column) for cell in found.values]
    converters: dict[type, Any] = {int: _of_integers, float: of_numbers, str: _of_texts}
    keys = np.full(len(meant) + 1, NO_KEY)
    for kind, convert in converters.items():
        if places := [i for i, each in enumerate(meant) if type(each) is kind]:
            keys[places] = convert([meant[i] for i in places])
    return keys[found.codes]


def of_numbers(numbers: Any) -> np.ndarray:
    numbers = np.asarray(numbers)
    is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < 2.0**63)
    keys = np.where(is_whole, numbers, 0).astype(np.int64)
    others = numbers[~is_whole]
    keys[~is_whole] = np.where(np.isnan(others), NO_KEY, scrambled(others.view(np.int64)))
    return keys


def combined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """One key for several. It is missing if any of them is."""
    keys = parts[0]
    for part in parts[1:]:
        keys = np.where((keys == NO_KEY) | (part == NO_KEY), NO_KEY, scrambled(keys) ^ part)
    return keys


def scrambled(keys: np.ndarray) -> np.ndarray:
    """One to one, with every bit spread over all."""
    return pd.util.hash_array(keys ^ 0x5BD1E9955BD1E995).view(np.int64)


def _meaning(cell: Any, column: Column) -> int | float | str | None:
    if type(cell) is not str:
        if isinstance(cell, (Integral, np.bool_)) and not isinstance(cell, np.timedelta64):
            return int(cell) if -(2**63) < int(cell) < 2**64 else str(cell)
        if is_missing(cell):
            return None
        cell = format(cell, "f") if isinstance(cell, Decimal) else text_of(cell)
    text = tidy(cell)
    if whole := WHOLE.fullmatch(text):
        return _meaning(int(whole[1]), column) if len(whole[1]) <= 20 else whole[1]
    if column.kind in ("number", "code"):
        try:
            return number_of(text, column.decimal)
        except ValueError:
            return text
    return None if text in MISSING_WORDS and text not in column.levels else text


def _of_integers(integers: list[int]) -> np.ndarray:
    return np.array([integer % 2**64 for integer in integers], np.uint64).view(np.int64)


def _of_texts(texts: list[str]) -> np.ndarray:
    return pd.util.hash_array(np.array(texts, object), categorize=False).view(np.int64)
