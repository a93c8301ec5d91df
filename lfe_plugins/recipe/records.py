"""Dataclasses to and from JSON values, by their fields' annotations."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, get_type_hints

import msgspec
import numpy as np

from lfe_plugins.errors import RecipeError
from lfe_plugins.transformations.state import Ints, require

Record = TypeVar("Record")


def to_plain(value: Any) -> Any:
    """As JSON holds it. A record's fields that have their default are left out."""
    if isinstance(value, (np.ndarray, np.generic, float)):
        return _plain_array(np.asarray(value))
    if isinstance(value, (list, tuple)):
        return [to_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if is_dataclass(value):
        plain = ((field, to_plain(getattr(value, field.name))) for field in fields(value))
        return {f.name: item for f, item in plain if item != to_plain(_default(f))}
    return value


def read_record(cls: type[Record], value: Any, place: str) -> Record:
    """`place` says where in the file the value is."""
    required = [f.name for f in fields(cls) if _default(f) is MISSING]  # type: ignore[arg-type]
    hints = _hints(cls)  # type: ignore[arg-type]
    check_keys(value, place, required, hints)
    return cls(**{k: read_value(hints[k], v, f"{place}.{k}") for k, v in value.items()})


def read_value(hint: Any, value: Any, place: str) -> Any:
    try:
        if hint == Ints:
            return _read_array(np.ndarray, value, np.int64)
        require(value not in (np.inf, -np.inf), "it is infinite")
        return msgspec.convert(value, hint, dec_hook=_read_array, str_keys=True)
    except (msgspec.ValidationError, ValueError, TypeError, OverflowError) as error:
        raise RecipeError(f"{place} is wrong: {error}") from None


def check_keys(value: Any, place: str, required: Collection[str], known: Collection[str]) -> None:
    require(isinstance(value, dict), f"{place} must be an object")
    for key in required:
        require(key in value, f"{place} lacks {key!r}")
    for key in value:
        require(key in known, f"{place} has an unknown entry {key!r}")


@cache
def _hints(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in fields(cls)}


def _default(field: Field) -> Any:
    return field.default if field.default_factory is MISSING else field.default_factory()


def _plain_array(array: np.ndarray) -> Any:
    cells = array.astype(object)
    if array.dtype.kind == "f":
        whole = (array == np.floor(array)) & (np.abs(array) < 2**53)
        cells[whole] = array[whole].astype(np.int64)
        cells[np.isnan(array)] = None
    return cells.tolist()


def _read_array(hint: type, value: Any, dtype: type = np.float64) -> np.ndarray:
    require(hint is np.ndarray, f"a recipe cannot hold a {hint}")
    types = {int} if dtype is np.int64 else {int, float, type(None)}
    cells = np.array(value, object)
    is_array = isinstance(value, list) and set(map(type, cells.ravel())) <= types
    require(is_array, f"expected a rectangular list of {'whole ' * (dtype is np.int64)}numbers")
    array: np.ndarray = cells.astype(dtype)
    require(not np.isinf(array).any(), "it holds an infinite number")
    return array
