"""Transformations of one number."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.base import Floats, Transformation, present, quantiles, unbracketed

if TYPE_CHECKING:
    from lfe_plugins.sql import Query


class Unary(Transformation):
    takes = ("number",)


class Log(Unary):
    name = "log"
    template = "log(abs({}))"

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.log(np.abs(x))

    def sql(self, query: Query, x: str) -> str:
        return f"LN(NULLIF(ABS({x}), 0))"


class SquareRoot(Unary):
    name = "sqrt"
    template = "sqrt(abs({}))"

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.sqrt(np.abs(x))

    def sql(self, query: Query, x: str) -> str:
        return f"SQRT(ABS({x}))"


class Square(Unary):
    name = "square"

    def apply(self, x: np.ndarray) -> np.ndarray:
        return x * x

    def sql(self, query: Query, x: str) -> str:
        return query.times(x, x)


class Round(Unary):
    """Halves round up: databases disagree about their own round()."""

    name = "round"

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.floor(x + 0.5)

    def sql(self, query: Query, x: str) -> str:
        return f"FLOOR({x} + 0.5)"


class Tanh(Unary):
    name = "tanh"

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.tanh(x)

    def sql(self, query: Query, x: str) -> str:
        return f"TANH({x})"


class Sigmoid(Unary):
    name = "sigmoid"

    def apply(self, x: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-x))

    def sql(self, query: Query, x: str) -> str:
        # PostgreSQL raises an error where EXP overflows or underflows.
        return f"CASE WHEN {x} < -709.78 THEN 0 WHEN {x} > 700 THEN 1 ELSE 1 / (1 + EXP(-{x})) END"


class LogOdds(Unary):
    """A rate's log-odds, to the nearest half and within ±7."""

    name = "log_odds"
    least = 0.001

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
    centre: float
    scale: float

    def apply(self, x: np.ndarray) -> np.ndarray:
        return (x - self.centre) / self.scale

    def sql(self, query: Query, x: str) -> str:
        scale = f"CAST({query.number(self.scale)} AS DOUBLE PRECISION)"
        return query.over(query.shifted(x, self.centre), scale)


class ZScore(Rescaling):
    name = "zscore"

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> ZScore:
        known = present(inputs[0])
        return cls(float(known.mean()), float(known.std()) or 1.0)


class Normalize(Rescaling):
    """Maps the training range to [-1, 1]."""

    name = "normalize"

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Normalize:
        known = present(inputs[0])
        low, high = float(known.min()), float(known.max())
        return cls((low + high) / 2, (high - low) / 2 or 1.0)


@dataclass(frozen=True, eq=False)
class Curve(Unary):
    """Straight lines between knots, level beyond them. Fitted jointly, by the search."""

    name = "curve"
    reads_label = True

    knots: Floats
    heights: Floats
    missing: float  # The height of a missing value.
    label: int  # The class that it leans towards.

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Curve:
        knots, heights = np.array(settings["knots"]), np.array(settings["heights"])
        return cls(knots, heights, settings["missing"], settings["label"])

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(x), self.missing, np.interp(x, self.knots, self.heights))

    def sql(self, query: Query, x: str) -> str:
        return query.interpolate(x, self.knots, self.heights, self.missing)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        towards = f"; {classes[self.label]}" if len(classes) > 2 else ""
        return f"{self.name}({unbracketed(inputs[0])}{towards})"


class Isotonic(Curve):
    """The monotone fit of a class's rate, over bins too large to memorise a row."""

    name = "isotonic"

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Isotonic:
        from sklearn.isotonic import isotonic_regression

        label = settings.get("label", len(target.classes) - 1)
        prior = float(target.shares()[label])
        known = ~np.isnan(inputs[0]) & (target.weights > 0)
        x, hits, weights = inputs[0][known], target.labels[known] == label, target.weights[known]
        if not len(x):
            return cls(np.zeros(1), np.array([prior]), prior, label)
        edges = np.unique(quantiles(x, np.linspace(0, 1, np.clip(len(x) // 20, 2, 32) + 1)))
        bins = np.searchsorted(edges[:-1], x)
        mass = np.bincount(bins, weights)
        knots, rates = (
            np.bincount(bins, weights * v)[mass > 0] / mass[mass > 0] for v in (x, hits)
        )
        mass = mass[mass > 0]
        fits = [
            isotonic_regression(rates, sample_weight=mass, increasing=up) for up in (True, False)
        ]
        return cls(knots, min(fits, key=lambda fit: mass @ (fit - rates) ** 2), prior, label)


@dataclass(frozen=True, eq=False)
class Band(Unary):
    """How many edges lie below a number: it makes a key of a continuous column."""

    name = "band"

    edges: Floats

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Band:
        levels = np.unique(present(inputs[0]))
        below = np.unique(quantiles(inputs[0], np.linspace(0, 1, settings["bands"] + 1)[1:-1]))
        at = np.unique(np.minimum(np.searchsorted(levels, below), len(levels) - 2).clip(0))
        return cls((levels[at] + levels[np.minimum(at + 1, len(levels) - 1)]) / 2)

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(x), np.nan, np.searchsorted(self.edges, x))

    def sql(self, query: Query, x: str) -> str:
        bands = (f"WHEN {x} <= {query.number(edge)} THEN {i}" for i, edge in enumerate(self.edges))
        return f"CASE WHEN {x} IS NULL THEN NULL {' '.join(bands)} ELSE {len(self.edges)} END"
