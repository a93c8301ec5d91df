"""The folds of recipe format 1, which no fit makes any more."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.state import Floats, Ints, Stored, require_array

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

PRIME = 1_000_003
MAX_STEPS = 2**20
LEAST_SIZE = 2.0**-120  # Smaller values count as 0: PostgreSQL refuses to underflow.


@dataclass(frozen=True, eq=False)
class Fingerprint(Transformation):
    """A weighted sum of the row's bin numbers in up to 16 columns, modulo PRIME."""

    name = "fingerprint"
    takes = ("any",)
    variadic = True
    gives = "fold"
    is_internal = True
    sql_is_in_range = True

    origins: Floats
    steps: Floats
    multipliers: Ints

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
                f"{number(multiplier)} * "
                f"CASE WHEN {gap} >= {number(step * MAX_STEPS)} THEN {MAX_STEPS} "
                f"WHEN {gap} >= {number(step)} THEN FLOOR({gap} / {number(step)}) ELSE 0 END"
            )
        return query.double(f"CAST({query.total(terms)} AS BIGINT) % {PRIME}")

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        require_array(self.origins, "origins", (inputs,))
        require_array(self.steps, "steps", (inputs,), low=math.ulp(0))
        require_array(self.multipliers, "multipliers", (inputs,), 0, PRIME)
