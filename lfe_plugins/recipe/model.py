"""The fitted result: plain data that turns rows into features."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lfe_plugins.errors import RecipeError
from lfe_plugins.files import atomic_path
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


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """Fitted features. Two recipes are equal if they would be saved as the same text."""

    columns: tuple[Column, ...]
    named: bool
    classes: tuple[str, ...]
    steps: tuple[Step, ...]
    outputs: tuple[Output, ...]

    def __post_init__(self) -> None:
        # Levels are the user's data, so only those that a step needs are kept.
        used = set(self.used_columns)
        columns = tuple(
            replace(column, levels=()) if column.levels and i not in used else column
            for i, column in enumerate(self.columns)
        )
        object.__setattr__(self, "columns", columns)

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

    def to_json(self) -> str:
        from lfe_plugins.recipe.codec import encode

        return encode(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> Recipe:
        from lfe_plugins.recipe.codec import decode

        return decode(text)

    def save(self, path: str | os.PathLike) -> None:
        with atomic_path(path) as temporary:
            temporary.write_bytes(self.to_json().encode())

    @classmethod
    def load(cls, path: str | os.PathLike) -> Recipe:
        """Read and check a saved recipe. It is only data: nothing in it is ever run."""
        from lfe_plugins.recipe.codec import check_size, decode

        try:
            check_size(Path(path).stat().st_size, str(path))
            return decode(Path(path).read_bytes(), str(path))
        except OSError as error:
            raise RecipeError(f"Cannot read the recipe {path}: {error.strerror}.") from error

    def __reduce__(self) -> tuple:
        return Recipe.from_json, (self.to_json(),)

    def __eq__(self, other: object) -> bool:
        return self.to_json() == other.to_json() if isinstance(other, Recipe) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.outputs)

    def __repr__(self) -> str:
        formulas = "".join(f"\n  {output.formula}" for output in self.outputs)
        return f"<Recipe that adds {len(self.outputs)} to {len(self.columns)} columns{formulas}>"
