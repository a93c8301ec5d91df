"""Transformations of one number."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.state import Floats, Stored, require, require_ordered
from lfe_plugins.transformations.statistics import LEAST_ROWS, cut_points, landmarks, present

if TYPE_CHECKING:
    from lfe_plugins.sql import Query


class Unary(Transformation):
    takes = ("number",)


class Itself(Unary):
    """It makes an output of a derived column."""

    name = "history"
    meaning = "A summary of earlier rows, as they were known at the row's own time."
    template = "{}"
    is_internal = True
    sql_is_in_range = True

    def apply(self, x: np.ndarray) -> np.ndarray:
        return x

    def sql(self, query: Query, x: str) -> str:
        return x


class Log(Unary):
    name = "log"
    template = "log(abs({}))"
    sql_is_in_range = True

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.log(np.abs(x))

    def sql(self, query: Query, x: str) -> str:
        return f"LN(NULLIF(ABS({x}), 0))"


class SquareRoot(Unary):
    name = "sqrt"
    template = "sqrt(abs({}))"
    sql_is_in_range = True

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.sqrt(np.abs(x))

    def sql(self, query: Query, x: str) -> str:
        return f"SQRT(ABS({x}))"


class Square(Unary):
    name = "square"
    sql_is_in_range = True

    def apply(self, x: np.ndarray) -> np.ndarray:
        return x * x

    def sql(self, query: Query, x: str) -> str:
        return query.product(x, x)


class Round(Unary):
    """Halves round up: databases disagree about their own round()."""

    name = "round"
    sql_is_in_range = True

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.floor(x + 0.5)

    def sql(self, query: Query, x: str) -> str:
        return f"FLOOR({x} + 0.5)"


class Tanh(Unary):
    name = "tanh"
    sql_is_in_range = True

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.tanh(x)

    def sql(self, query: Query, x: str) -> str:
        return f"TANH({x})"


class Sigmoid(Unary):
    name = "sigmoid"
    sql_is_in_range = True

    def apply(self, x: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-x))

    def sql(self, query: Query, x: str) -> str:
        # PostgreSQL raises an error where EXP overflows or underflows.
        return f"CASE WHEN {x} < -709.78 THEN 0 WHEN {x} > 700 THEN 1 ELSE 1 / (1 + EXP(-{x})) END"


class LogOdds(Unary):
    name = "log_odds"
    meaning = "log(rate / (1 − rate)), to the nearest half and within ±7. 0 is an even chance."
    least = 0.001
    sql_is_in_range = True

    def apply(self, x: np.ndarray) -> np.ndarray:
        rate = np.minimum(np.maximum(x, self.least), 1 - self.least)
        return np.floor(2 * np.log(rate / (1 - rate)) + 0.5) / 2

    def sql(self, query: Query, x: str) -> str:
        low, high = query.number(self.least), query.number(1 - self.least)
        rate = query.let(
            f"CASE WHEN {x} < {low} THEN {low} WHEN {x} > {high} THEN {high} ELSE {x} END"
        )
        return f"FLOOR(2 * LN({rate} / (1 - {rate})) + 0.5) / 2"


@dataclass(frozen=True, eq=False)
class Rescaling(Unary):
    sql_is_in_range = True

    centre: float
    scale: float

    def apply(self, x: np.ndarray) -> np.ndarray:
        return (x - self.centre) / self.scale

    def sql(self, query: Query, x: str) -> str:
        return query.quotient(query.shifted(x, self.centre), query.constant(self.scale))

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        require(self.scale > 0, "scale must be above 0")


class ZScore(Rescaling):
    name = "zscore"
    meaning = "A number less its training mean, in standard deviations."

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> ZScore:
        known = present(inputs[0])
        if len(known) < settings.get("least_rows", LEAST_ROWS):
            return cls(0.0, 1.0)
        return cls(float(known.mean()), float(known.std()) or 1.0)


class Normalize(Rescaling):
    """The extremes belong to single rows, so unless rows may be kept they are rounded inwards."""

    name = "normalize"
    meaning = "A number, scaled so that its training values run from about −1 to 1."

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Normalize:
        known = present(inputs[0])
        is_exact = settings.get("least_rows", LEAST_ROWS) == 1
        ends = (known.min(), known.max()) if is_exact else landmarks(known, [0, 1])
        low, high = sorted(map(float, ends))
        return cls((low + high) / 2, (high - low) / 2 or 1.0)


@dataclass(frozen=True, eq=False)
class Band(Unary):
    """How many edges lie below a number: it makes a key of a continuous column."""

    name = "band"
    is_coarse = True
    sql_is_in_range = True
    meaning = "Which of a few ranges a number falls in."

    edges: Floats

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Band:
        edges = cut_points(inputs[0], settings["bands"], fineness=8)
        return cls(edges if len(edges) else np.zeros(1))

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(x), np.nan, np.searchsorted(self.edges, x))

    def sql(self, query: Query, x: str) -> str:
        return query.double(query.band(x, self.edges))

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        require_ordered(self.edges, "edges")
