"""Telling a spreadsheet's row of totals from data, whatever word it is marked with."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

LEAST_SUMMED = 10  # Of fewer numbers, one may well be the sum of the others.
ROUNDING = 1e-3  # A sheet shows rounded cells, but adds up the exact ones.


@dataclass
class RunningSum:
    """Of a column that comes a part at a time."""

    total: float = 0.0
    summed: int = 0  # Zeros aside.
    largest: float = 0.0
    last: float = math.nan

    def add(self, numbers: np.ndarray) -> None:
        if len(numbers):
            above = np.nan_to_num(np.append(self.last, numbers[:-1]))
            with np.errstate(over="ignore", invalid="ignore"):
                self.total += float(above.sum())
            self.summed += int(np.count_nonzero(above))
            self.largest = max(self.largest, float(np.abs(above).max()))
            self.last = float(numbers[-1])

    @property
    def ends_in_total(self) -> bool:
        stands_out = self.summed >= LEAST_SUMMED and abs(self.last) > self.largest
        return stands_out and math.isclose(self.last, self.total, rel_tol=ROUNDING)
