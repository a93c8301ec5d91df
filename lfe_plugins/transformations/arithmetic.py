"""Transformations of two numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.state import Stored
from lfe_plugins.transformations.statistics import rounded, spread

if TYPE_CHECKING:
    from lfe_plugins.sql import Query


class Binary(Transformation):
    takes = ("number", "number")


class Sum(Binary):
    name = "sum"
    template = "({} + {})"
    symmetric = True

    def apply(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a + b

    def sql(self, query: Query, a: str, b: str) -> str:
        return f"{a} + {b}"


class Difference(Binary):
    name = "difference"
    template = "({} - {})"

    def apply(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a - b

    def sql(self, query: Query, a: str, b: str) -> str:
        return f"{a} - {b}"


class Product(Binary):
    name = "product"
    template = "({} * {})"
    sql_is_in_range = True
    symmetric = True

    def apply(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a * b

    def sql(self, query: Query, a: str, b: str) -> str:
        return query.product(a, b)


class Ratio(Binary):
    name = "ratio"
    template = "({} / {})"
    sql_is_in_range = True

    def apply(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a / b

    def sql(self, query: Query, a: str, b: str) -> str:
        return query.quotient(a, b)


@dataclass(frozen=True, eq=False)
class ScaledSum(Binary):
    """A sum in which both columns count alike, whatever their units."""

    name = "scaled_sum"
    sign = 1

    factor: float

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> ScaledSum:
        return cls(cls.sign * float(rounded(spread(inputs[0]) / spread(inputs[1]), 4)))

    def apply(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a + self.factor * b

    def sql(self, query: Query, a: str, b: str) -> str:
        return f"{a} {'-' if self.factor < 0 else '+'} {query.scaled(b, abs(self.factor))}"

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        return f"({inputs[0]} {'-' if self.factor < 0 else '+'} {abs(self.factor):g} * {inputs[1]})"

    def stores(self, inputs: int) -> Stored:
        return Stored()


class ScaledDifference(ScaledSum):
    name = "scaled_difference"
    sign = -1
