"""Summaries across several columns of one row. Missing cells are passed over."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from lfe_plugins.transformations.base import Transformation

if TYPE_CHECKING:
    from lfe_plugins.sql import Query


class Across(Transformation):
    takes = ("number",)
    variadic = True
    symmetric = True


class Total(Across):
    name = "total"
    meaning = "The sum of these columns. A missing one adds nothing."

    def apply(self, *inputs: np.ndarray) -> np.ndarray:
        return reduce(np.add, (np.where(np.isnan(x), 0, x) for x in inputs))

    def sql(self, query: Query, *inputs: str) -> str:
        return query.total([f"COALESCE({x}, 0)" for x in inputs])


class Highest(Across):
    name = "highest"
    sql_is_in_range = True
    meaning = "The greatest of these columns, of those that are not missing."

    def apply(self, *inputs: np.ndarray) -> np.ndarray:
        return reduce(np.fmax, inputs)

    def sql(self, query: Query, *inputs: str) -> str:
        return f"GREATEST({', '.join(inputs)})"


class Lowest(Across):
    name = "lowest"
    sql_is_in_range = True
    meaning = "The least of these columns, of those that are not missing."

    def apply(self, *inputs: np.ndarray) -> np.ndarray:
        return reduce(np.fmin, inputs)

    def sql(self, query: Query, *inputs: str) -> str:
        return f"LEAST({', '.join(inputs)})"


class Range(Across):
    name = "range"
    meaning = "The greatest of these columns less the least, of those that are not missing."

    def apply(self, *inputs: np.ndarray) -> np.ndarray:
        return Highest().apply(*inputs) - Lowest().apply(*inputs)

    def sql(self, query: Query, *inputs: str) -> str:
        return f"{Highest().sql(query, *inputs)} - {Lowest().sql(query, *inputs)}"
