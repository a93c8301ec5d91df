"""The fitted result: plain data that turns rows into features."""

from __future__ import annotations

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lfe_plugins.errors import RecipeError
from lfe_plugins.files import atomic_path
from lfe_plugins.options import thread_count
from lfe_plugins.partitioned import is_partitioned, transform_lazily
from lfe_plugins.table import Column, Gate
from lfe_plugins.transformations import Transformation

# Long tables are computed in chunks, which bounds memory and keeps the work in cache.
CHUNK_CELLS = 2**22
CHUNK_ROWS = (1_024, 16_384)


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
            column if i in used else column.without_levels()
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

    def transform(self, X: Any, n_jobs: int | None = None, *, complete: bool = False) -> Any:
        """X's original columns, then the new ones, as the same kind of table.

        A dict is one row. A Dask DataFrame is transformed lazily. Columns that no feature reads
        may be absent, unless X must be `complete`.
        """
        if is_partitioned(X):
            self._gate.open(X._meta, complete)
            return transform_lazily(self, X)
        frame, order = self._gate.open(X, complete)
        new = self.compute(self._gate.read(frame, order), frame.shape[0], n_jobs)
        return self._gate.append(frame, order, self.names, new)

    def features(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """Only the new columns, as a (rows, outputs) array."""
        frame, order = self._gate.open(X)
        return self.compute(self._gate.read(frame, order), frame.shape[0], n_jobs)

    def compute(
        self, values: Mapping[int, Any], n_rows: int, n_jobs: int | None = None
    ) -> np.ndarray:
        """The new columns, (rows, outputs), from the used columns' values."""
        new = np.empty((len(self.outputs), n_rows))
        size = self._chunk_rows
        chunks = [slice(start, start + size) for start in range(0, n_rows, size)]
        threads = min(thread_count(n_jobs), len(chunks)) if len(chunks) > 1 else 1
        if threads == 1:
            for rows in chunks:
                self._compute_chunk(values, new, rows)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(partial(self._compute_chunk, values, new), chunks))
        return new.T

    def _compute_chunk(self, values: Mapping[int, Any], new: np.ndarray, rows: slice) -> None:
        slots, free = {i: values[i][rows] for i in self.used_columns}, len(self.columns)
        for step in self.steps:
            for result in step.transformation.evaluate([slots[i] for i in step.inputs]):
                slots[free], free = result, free + 1
        for column, output in zip(new[:, rows], self.outputs):
            column[:] = slots[output.slot]
            if output.fill is not None:
                column[np.isnan(column)] = output.fill

    @cached_property
    def _chunk_rows(self) -> int:
        slots = len(self.used_columns) + sum(step.transformation.width for step in self.steps)
        return int(np.clip(CHUNK_CELLS // max(slots, 1), *CHUNK_ROWS))

    @cached_property
    def _gate(self) -> Gate:
        return Gate(self.columns, self.named, self.used_columns)

    def to_sql(self, table: str, dialect: str = "duckdb") -> str:
        """One query for "duckdb" or "postgres": all of the table's columns, then the new ones."""
        from lfe_plugins.recipe.sql import to_sql

        return to_sql(self, table, dialect)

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
