"""The fitted result: plain data that turns rows into features."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lfe_plugins._utils.atomic import atomic_path
from lfe_plugins._utils.checks import thread_count
from lfe_plugins.errors import InputError, RecipeError
from lfe_plugins.recipe import codec
from lfe_plugins.recipe.notice import Notice
from lfe_plugins.recipe.steps import Output, Plan, Step
from lfe_plugins.table import Column, Gate
from lfe_plugins.table.frames import listed
from lfe_plugins.table.partitioned import is_partitioned, map_lazily

# Long tables are computed in chunks, which bounds memory and keeps the work in cache.
CHUNK_CELLS = 2**22
CHUNK_ROWS = (1_024, 16_384)


@dataclass(frozen=True, eq=False, repr=False)
class Recipe:
    """Fitted features, as plain data that gives the same values for one row or for any table.

    Two recipes are equal if they would be saved as the same text.

    Attributes
    ----------
    outputs : tuple of Output
        Each new column's `name` and whole `formula`.
    columns : tuple of Column
        The columns that `fit` saw, with the `name` and `kind` of each.
    keep_rows : bool
        Whether it was allowed to store rows and rare keys. `stored` says what it does store.

    Examples
    --------
    >>> import numpy as np
    >>> from lfe_plugins import LFETransformer, Recipe
    >>> X = np.random.default_rng(0).lognormal(size=(1_000, 2))
    >>> lfe = LFETransformer(suggestions=["x0 / x1"]).fit(X, X[:, 0] / X[:, 1] > 1.5)
    >>> lfe.recipe_.select("x0/x1").save("recipe.json")
    >>> Recipe.load("recipe.json").features([[900.0, 600.0]])
    array([[1.5]])
    """

    columns: tuple[Column, ...]
    named: bool
    classes: tuple[str, ...]
    steps: tuple[Step, ...]
    outputs: tuple[Output, ...]
    keep_rows: bool = False

    def __post_init__(self) -> None:
        # Levels are the user's data, so only those that a step needs are kept.
        used = set(Plan(self.columns, self.steps).used_columns)
        columns = (c if i in used else c.without_levels() for i, c in enumerate(self.columns))
        object.__setattr__(self, "columns", tuple(columns))

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.columns, self.steps)

    @property
    def names(self) -> list[str]:
        """The new columns' names."""
        return [output.name for output in self.outputs]

    @property
    def used_columns(self) -> list[int]:
        return self.plan.used_columns

    @property
    def stored(self) -> list[str]:
        """What the recipe, its SQL and its pickle keep of the training rows, in sentences."""
        return Notice.of(self.plan, self.keep_rows).sentences()

    @property
    def holds_rows(self) -> bool:
        """Whether a training row, or a value that few rows share, might be read from it."""
        return Notice.of(self.plan, self.keep_rows).may_hold_rows

    def select(self, names: str | Iterable[str]) -> Recipe:
        """A smaller recipe with only these outputs, and none of the state that the others needed.

        Parameters
        ----------
        names : str or list of str
            From `names`, in the order wanted.
        """
        by_name = dict(zip(self.names, self.outputs))
        wanted = list(dict.fromkeys([names] if isinstance(names, str) else names))
        if unknown := [name for name in wanted if name not in by_name]:
            raise InputError(
                f"The recipe has no feature named {listed(unknown)}. "
                f"Its features are {listed(self.names, 30) or 'none'}."
            )
        plan, slots = self.plan.only([by_name[name].slot for name in wanted])
        outputs = (replace(by_name[name], slot=slot) for name, slot in zip(wanted, slots))
        return replace(self, steps=plan.steps, outputs=tuple(outputs))

    def for_new_rows(self) -> Recipe:
        """The same features as plain lookups, for serving. Never apply it to training rows.

        It has no folds, so it is smaller, reads fewer columns and uses every training row. A
        training row would see its own label.
        """
        plan = self.plan.for_new_rows()
        formulas = plan.formulas(self.classes)
        outputs = tuple(replace(output, formula=formulas[output.slot]) for output in self.outputs)
        return replace(self, steps=plan.steps, outputs=outputs).select(self.names)

    def transform(self, X: Any, n_jobs: int | None = None, *, complete: bool = False) -> Any:
        """X's original columns, then the new ones, as the same kind of table.

        Parameters
        ----------
        X : table or dict
            A dict is one row. A Dask DataFrame is transformed lazily.
        n_jobs : int or None
            Threads, which share the chunks of a long table.
        complete : bool
            Require every column that `fit` saw, and not only those that the features read.
        """
        if is_partitioned(X):
            self._gate.open(X._meta, complete)
            return map_lazily(self.transform, X)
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
        columns = {i: values[i][rows] for i in self.used_columns}
        slots = self.plan.walk(columns, lambda fitted, inputs: fitted.evaluate(inputs))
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
        return Gate(self.columns, self.named, self.used_columns, self.plan.listed_keys())

    def to_sql(self, table: str, dialect: str = "duckdb") -> str:
        """One SELECT that gives all of a table's columns, then the new ones.

        Parameters
        ----------
        table : str
            "name", "schema.name" or "database.schema.name".
        dialect : "duckdb" or "postgres"
        """
        from lfe_plugins.recipe.sql import to_sql

        return to_sql(self.plan, self.outputs, table, dialect)

    def to_json(self) -> str:
        """The text that `save` writes."""
        return codec.encode(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> Recipe:
        """Read and check the text of a saved recipe."""
        return cls(**codec.decode(text))

    def save(self, path: str | os.PathLike) -> None:
        """Write a JSON file. An existing one is replaced only once the new one is whole."""
        with atomic_path(path) as temporary:
            temporary.write_bytes(self.to_json().encode())

    @classmethod
    def load(cls, path: str | os.PathLike) -> Recipe:
        """Read and check a saved recipe. It is only data: nothing in it is ever run."""
        try:
            codec.check_size(Path(path).stat().st_size, str(path))
            return cls(**codec.decode(Path(path).read_bytes(), str(path)))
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
