"""Dataclass fields to and from JSON values, by their annotations."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import MISSING, fields
from typing import Any, TypeVar, get_args

import numpy as np

from lfe_plugins.errors import RecipeError
from lfe_plugins.table import Kind

Record = TypeVar("Record")
Reader = Callable[[Any, str], Any]  # Takes a JSON value and its place in the file.


def to_plain(value: Any) -> Any:
    """As JSON holds it. A record's fields that have their default are left out."""
    if isinstance(value, np.ndarray):
        return _plain_array(value)
    if isinstance(value, (list, tuple)):
        return [to_plain(item) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        pairs = ((field, getattr(value, field.name)) for field in fields(value))
        return {f.name: to_plain(v) for f, v in pairs if f.default is MISSING or v != f.default}
    if isinstance(value, (float, np.number)):
        return _plain_array(np.array([value]))[0]
    return value


def _plain_array(array: np.ndarray) -> list:
    cells = array.astype(object)
    if array.dtype.kind == "f":
        whole = (array == np.floor(array)) & (np.abs(array) < 2**53)
        cells[whole] = array[whole].astype(np.int64)
        cells[np.isnan(array)] = None
    return cells.tolist()


def read_record(cls: type[Record], value: Any, place: str) -> Record:
    declared = {field.name: field for field in fields(cls)}  # type: ignore[arg-type]
    required = [name for name, field in declared.items() if field.default is MISSING]
    check_keys(value, place, required, declared)
    return cls(**{k: READERS[str(declared[k].type)](v, f"{place}.{k}") for k, v in value.items()})


def check_keys(value: Any, place: str, required: Collection[str], known: Collection[str]) -> None:
    require(isinstance(value, dict), f"{place} must be an object")
    for key in required:
        require(key in value, f"{place} lacks {key!r}")
    for key in value:
        require(key in known, f"{place} has an unknown entry {key!r}")


def require(holds: Any, problem: str) -> None:
    if not holds:
        raise RecipeError(problem)


def each(read: Reader, collect: type = tuple) -> Reader:
    def read_all(value: Any, place: str) -> Any:
        require(isinstance(value, list), f"{place} must be a list")
        return collect(read(item, f"{place}[{i}]") for i, item in enumerate(value))

    return read_all


def _exactly(kind: type, description: str) -> Reader:
    def read(value: Any, place: str) -> Any:
        require(type(value) is kind, f"{place} must be {description}")
        return value

    return read


def _array(value: Any, place: str, dtype: type, types: set[type], description: str) -> np.ndarray:
    problem = f"{place} must be a rectangular list of {description}"
    require(isinstance(value, list), problem)
    try:
        cells = np.array(value, object)
        require(set(map(type, cells.ravel())) <= types, problem)
        array: np.ndarray = cells.astype(dtype)
    except (ValueError, OverflowError) as error:
        raise RecipeError(problem) from error
    require(not np.isinf(array).any(), f"{place} holds an infinite number")
    return array


def _floats(value: Any, place: str) -> np.ndarray:
    return _array(value, place, np.float64, {int, float, type(None)}, "numbers")


def _ints(value: Any, place: str) -> np.ndarray:
    return _array(value, place, np.int64, {int}, "whole numbers")


def _float(value: Any, place: str) -> float:
    require(type(value) in (int, float) and abs(value) < 1e308, f"{place} must be a number")
    return float(value)


def _kind(value: Any, place: str) -> str:
    require(value in get_args(Kind), f"{place} must be one of {', '.join(get_args(Kind))}")
    return value


_int = _exactly(int, "a whole number")
_str = _exactly(str, "text")

READERS: dict[str, Reader] = {
    "bool": _exactly(bool, "true or false"),
    "int": _int,
    "float": _float,
    "float | None": _float,
    "str": _str,
    "Kind": _kind,
    "Floats": _floats,
    "Ints": _ints,
    "list[Floats]": each(_floats, list),
    "tuple[int, ...]": each(_int),
    "tuple[str, ...]": each(_str),
}
