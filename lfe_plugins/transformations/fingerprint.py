"""A number that stands for a row, so that no feature shows a training row its own label."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.base import (
    Floats,
    Ints,
    Transformation,
    flushed,
    present,
    quantiles,
)

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

PRIME = 1_000_003
MAX_STEPS = 2**20
LEAST_SIZE = 2.0**-120  # Smaller values count as 0: PostgreSQL refuses to underflow.
GRID_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Fingerprint(Transformation):
    """A weighted sum of bin numbers, modulo PRIME: a pure function of the row's values.

    Whatever learns from labels serves a row from training rows with other fingerprints. So a
    training row is treated like a new one, and so are its duplicates.
    """

    name = "fingerprint"
    takes = ("any",)
    variadic = True

    origins: Floats
    steps: Floats
    multipliers: Ints

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Fingerprint:
        # The fewer the columns, the finer the bins must be to tell rows apart.
        bins = np.clip(2 ** (30 / len(inputs)), 32, 4096)
        origins, steps = np.transpose([_grid(column, bins) for column in inputs])
        multipliers = [pow(48_271, i + 2, PRIME) for i in range(len(inputs))]
        return cls(origins, steps, np.array(multipliers))

    def apply(self, *inputs: np.ndarray) -> np.ndarray:
        # Read as float32, so that a training row stored that way keeps its fingerprint.
        values = np.array(inputs, np.float32)
        values[np.abs(values) < np.float32(LEAST_SIZE)] = 0
        bins = np.floor((values - self.origins[:, None]) / self.steps[:, None])
        # Missing values share bin 0 with values far below the training range.
        bins = np.minimum(np.fmax(bins, 0), MAX_STEPS)
        return (self.multipliers @ bins.astype(np.int64) % PRIME).astype(float)

    def sql(self, query: Query, *inputs: str) -> str:
        terms = []
        for x, origin, step, multiplier in zip(inputs, self.origins, self.steps, self.multipliers):
            number = query.number
            # The least double that rounds up to LEAST_SIZE.
            x = f"CASE WHEN ABS({x}) < {number(LEAST_SIZE * (1 - 2**-25))} THEN 0 ELSE {x} END"
            x = query.let(f"CAST(CAST({x} AS REAL) AS DOUBLE PRECISION)")
            # Clipped before the division, which then cannot overflow or underflow.
            gap = query.shifted(x, origin)
            terms.append(
                f"{multiplier} * CASE WHEN {gap} >= {number(step * MAX_STEPS)} THEN {MAX_STEPS} "
                f"WHEN {gap} >= {number(step)} THEN FLOOR({gap} / {number(step)}) ELSE 0 END"
            )
        return f"CAST({query.total(terms)} AS BIGINT) % {PRIME}"


def _grid(values: np.ndarray, bins: float) -> tuple[float, float]:
    """An origin and a step whose edges avoid the observed values, so rounding moves no row."""
    levels = np.unique(flushed(present(values[:: 1 + len(values) // GRID_ROWS])))
    low, high = quantiles(levels, [0.05, 0.95])
    step = float(high - low) / bins or 1.0
    gap = float(np.median(np.diff(levels))) if len(levels) > 1 else 1.0
    if (levels == np.floor(levels)).all() and gap == 1 and levels[-1] - levels[0] < MAX_STEPS / 2:
        return float(levels[0]) - 1.5, 1.0
    origin = max(levels[0], low - step * MAX_STEPS / 2) - 2 * step
    offsets = np.sort((levels - origin) / step % 1)
    gaps = np.diff(offsets, append=offsets[0] + 1)
    return float(origin + step * ((offsets + gaps / 2)[gaps.argmax()] % 1)), step
