"""Fitted shapes of one number."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.base import unbracketed
from lfe_plugins.transformations.state import (
    Floats,
    Stored,
    require,
    require_array,
    require_ordered,
)
from lfe_plugins.transformations.statistics import LEAST_ROWS, are_moderate, blurred, quantiles
from lfe_plugins.transformations.unary import Unary

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

ROWS_PER_BIN = 20
MAX_BINS = 32


@dataclass(frozen=True, eq=False)
class Curve(Unary):
    """Straight lines between knots, level beyond them. Fitted jointly, by the search."""

    name = "curve"
    reads_label = True
    meaning = (
        "A number, bent by a few fitted straight lines so that a linear model can use it. "
        "With several classes, the one that it is fitted to comes last."
    )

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

    @property
    def sql_is_in_range(self) -> bool:
        with np.errstate(all="ignore"):
            steps = np.diff(self.knots)
            slopes = np.diff(self.heights)[steps > 0] / steps[steps > 0]
        return are_moderate(self.heights, self.missing, slopes)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        towards = f"; {classes[self.label]}" if len(classes) > 2 else ""
        return f"{self.name}({unbracketed(inputs[0])}{towards})"

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        require_ordered(self.knots, "knots")
        require_array(self.heights, "heights", self.knots.shape)
        require(0 <= self.label < max(classes, 1), "label is not one of the classes")


class Isotonic(Curve):
    """The monotone fit of a class's rate, over bins too large to memorise a row."""

    name = "isotonic"
    meaning = "A class's rate along a number, fitted to only rise or only fall."

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Isotonic:
        from sklearn.isotonic import isotonic_regression

        label = settings.get("label", len(target.classes) - 1)
        prior = float(target.means()[label])
        known = ~np.isnan(inputs[0]) & (target.weights > 0)
        x, hits, weights = inputs[0][known], target.labels[known] == label, target.weights[known]
        count = np.clip(len(x) // ROWS_PER_BIN, 2, MAX_BINS)
        bins = np.searchsorted(np.unique(quantiles(x, np.arange(1, count) / count)), x)
        large = np.bincount(bins) >= LEAST_ROWS
        if not large.any():
            return cls(np.zeros(1), np.array([prior]), prior, label)
        mass = np.bincount(bins, weights)[large]
        centres, rates = (np.bincount(bins, weights * v)[large] / mass for v in (x, hits))
        fits = [
            isotonic_regression(rates, sample_weight=mass, increasing=up) for up in (True, False)
        ]
        heights = min(fits, key=lambda fit: mass @ (fit - rates) ** 2)
        knots, first = np.unique(blurred(centres, x), return_index=True)
        return cls(knots, heights[first], prior, label)
