"""Weighted sums of several numbers, which trees can only approximate by many splits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.state import Floats, Ints, Stored, require, require_array
from lfe_plugins.transformations.statistics import are_moderate, landmarks, rounded

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

FIT_ROWS = 50_000
RIDGE = 0.3


@dataclass(frozen=True, eq=False)
class WeightedSum(Transformation):
    """Inputs are clipped and centred, and a missing one adds nothing. The search sets weights."""

    name = "weighted_sum"
    takes = ("number",)
    variadic = True
    symmetric = True
    reads_label = True
    meaning = (
        "In a fitted sum, inputs are centred and outliers are clipped, so its values differ from "
        "the formula's by a constant. A missing input adds nothing."
    )
    output_axes: ClassVar[Mapping[str, int]] = {"weights": 0}

    lows: Floats
    centres: Floats
    highs: Floats
    weights: Floats  # (outputs, inputs)

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> WeightedSum:
        lows, centres, highs = _ranges(inputs)
        return cls(lows, centres, highs, rounded([settings["weights"]], 3))

    def apply(self, *inputs: np.ndarray) -> np.ndarray:
        # A running sum, not a matrix product, whose rounding would depend on the batch.
        centred = _centred(inputs, self.lows, self.centres, self.highs)
        score = np.zeros((self.width, centred.shape[1]))
        for weights, column in zip(self.weights.T, centred):
            score += weights[:, None] * column
        return score

    def sql(self, query: Query, *inputs: str) -> list[str]:
        ranges = (map(query.number, v) for v in (self.lows, self.centres, self.highs))
        clipped = [
            query.derived(x, f"LEAST(GREATEST(COALESCE({x}, {centre}), {low}), {high})", "clipped")
            for x, low, centre, high in zip(inputs, *ranges)
        ]
        terms = (list(map(query.scaled, clipped, w, self.centres)) for w in self.weights)
        return [query.complete(query.total(each)) for each in terms]

    @property
    def sql_is_in_range(self) -> bool:
        return are_moderate(self.lows, self.centres, self.highs, self.weights)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        terms = (
            f" {'-' if weight < 0 else '+'} {f'{abs(weight):g} * ' * (abs(weight) != 1)}{name}"
            for weight, name in zip(self.weights[output].tolist(), inputs)
        )
        text = "".join(terms)
        return f"({text[1].strip('+')}{text[3:]})"

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        require_array(self.weights, "weights", (None, inputs))
        for name in ("lows", "centres", "highs"):
            require_array(getattr(self, name), name, (inputs,))
        require((self.lows <= self.highs).all(), "lows must not be above highs")
        are_between = (self.lows <= self.centres) & (self.centres <= self.highs)
        require(are_between.all(), "centres must lie between lows and highs")


@dataclass(frozen=True, eq=False)
class LinearScore(WeightedSum):
    """The weighted sum that a linear model fits for a class, or for the label."""

    name = "linear_score"
    meaning = (
        "A weighted sum that rises with the label, or with the chance of a class. Its inputs are "
        "centred, and outliers are clipped."
    )
    output_axes: ClassVar[Mapping[str, int]] = {"weights": 0, "labels": 0}

    labels: Ints

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> LinearScore:
        rows, target = target.sample(FIT_ROWS, settings.get("seed", 0))
        inputs, labels = [column[rows] for column in inputs], np.array(settings["variants"])
        lows, centres, highs = _ranges(inputs)
        scores, scales = standardised(inputs)
        weights = [target.fit_scores(scores.T, label, RIDGE) for label in labels]
        return cls(lows, centres, highs, rounded(weights / scales, 3), labels)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        terms = super().formula(inputs, output, classes)[1:-1]
        return f"score({classes[self.labels[output]]}: {terms})" if classes else f"score({terms})"

    def check(self, inputs: int, classes: int) -> None:
        super().check(inputs, classes)
        require_array(self.labels, "labels", (self.width,), 0, max(classes - 1, 0))


def standardised(inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The inputs as a score sees them, divided by their scales; and those scales."""
    centred = _centred(inputs, *_ranges(inputs))
    scales = centred.std(axis=1)
    scales[scales == 0] = 1
    return centred / scales[:, None], scales


def _ranges(inputs: Sequence[np.ndarray]) -> np.ndarray:
    return np.transpose(list(map(_range, inputs)))


def _range(column: np.ndarray) -> tuple[float, float, float]:
    """The median, and limits that only wild outliers pass."""
    least, low, centre, high, most = np.sort(landmarks(column, [0, 0.01, 0.5, 0.99, 1]))
    if low == high:
        return least, centre, most
    return low - (high - low) / 2, centre, high + (high - low) / 2


def _centred(
    inputs: Sequence[np.ndarray], lows: np.ndarray, centres: np.ndarray, highs: np.ndarray
) -> np.ndarray:
    centred = np.minimum(np.maximum(np.array(inputs), lows[:, None]), highs[:, None])
    centred -= centres[:, None]
    centred[np.isnan(centred)] = 0
    return centred
