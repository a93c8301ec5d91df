"""The fitted result: plain data that turns rows into features."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lfe_plugins.table import Column, append_columns, read_columns
from lfe_plugins.transformations import Transformation


@dataclass(frozen=True, eq=False)
class Step:
    """Inputs are slots: the table's columns are numbered first, then each step's results."""

    transformation: Transformation
    inputs: tuple[int, ...]


@dataclass(frozen=True)
class Output:
    name: str
    formula: str
    slot: int
    fill: float | None = None  # Replaces a missing result, for models that accept none.


@dataclass(frozen=True, eq=False)
class Recipe:
    columns: tuple[Column, ...]
    named: bool
    classes: tuple[str, ...]
    steps: tuple[Step, ...]
    outputs: tuple[Output, ...]

    @property
    def names(self) -> list[str]:
        """The new columns' names."""
        return [output.name for output in self.outputs]

    @cached_property
    def used_columns(self) -> list[int]:
        slots = {slot for step in self.steps for slot in step.inputs}
        return sorted(slot for slot in slots if slot < len(self.columns))

    def transform(self, X: Any) -> Any:
        """X's original columns, then the new ones."""
        new = self.compute(*read_columns(X, self.columns, self.named, self.used_columns))
        return append_columns(X, self.columns, self.named, self.names, new)

    def compute(self, values: Mapping[int, np.ndarray], n_rows: int) -> np.ndarray:
        """The new columns, (rows, outputs), from the used columns' values."""
        slots, free = dict(values), len(self.columns)
        for step in self.steps:
            for result in step.transformation.evaluate([slots[i] for i in step.inputs]):
                slots[free], free = result, free + 1
        new = np.empty((n_rows, len(self.outputs)), order="F")
        for column, output in zip(new.T, self.outputs):
            column[:] = slots[output.slot]
            if output.fill is not None:
                column[np.isnan(column)] = output.fill
        return new
