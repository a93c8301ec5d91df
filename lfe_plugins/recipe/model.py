"""The fitted result: plain data that turns rows into features."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lfe_plugins._utils.atomic import atomic_path
from lfe_plugins._utils.checks import thread_count
from lfe_plugins.errors import InputError, RecipeError
from lfe_plugins.history.model import History
from lfe_plugins.history.partitioned import transform_lazily
from lfe_plugins.history.past import fill_from_past, require_past
from lfe_plugins.history.rows import RowReader
from lfe_plugins.recipe import codec
from lfe_plugins.recipe.notice import Notice
from lfe_plugins.recipe.steps import Output, Plan, Step
from lfe_plugins.table import Column, Gate, in_range
from lfe_plugins.table.frames import Frame, listed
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
    history : History or None
        What the features need of each row's past, which `transform` then takes as `history=`.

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
    history: History | None = None

    def __post_init__(self) -> None:
        # Levels are the user's data, so only those that a step needs are kept.
        plan = Plan(self.columns, self.steps)
        used, texts = set(plan.used_columns), plan.text_columns
        columns = (
            c.as_text() if i in texts else c if i in used else c.without_levels()
            for i, c in enumerate(self.columns)
        )
        object.__setattr__(self, "columns", tuple(columns))

    @cached_property
    def plan(self) -> Plan:
        """Its columns are those of the table, and then the history's aggregates."""
        return Plan(self.columns + (self.history.derived if self.history else ()), self.steps)

    @property
    def names(self) -> list[str]:
        """The new columns' names."""
        return [output.name for output in self.outputs]

    @property
    def used_columns(self) -> list[int]:
        """The positions of the columns that are read in the rows to transform."""
        keys = [self.history.time.name, *self.history.keys] if self.history else []
        read = {i for i, column in enumerate(self.columns) if column.name in keys}
        return sorted(read.union(self._read_by_steps))

    @property
    def stored(self) -> list[str]:
        """What the recipe, its SQL and its pickle keep of the training rows, in sentences."""
        return self._notice.sentences()

    @property
    def holds_rows(self) -> bool:
        """Whether a training row, or a value that few rows share, might be read from it."""
        return self._notice.may_hold_rows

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
        history, fall = self.history, 0
        if history:
            plan, kept, fall = plan.without_spare_derived()
            history = history.only([history.aggregates[i] for i in kept]) if kept else None
        outputs = (replace(by_name[name], slot=slot - fall) for name, slot in zip(wanted, slots))
        return replace(self, steps=plan.steps, outputs=tuple(outputs), history=history)

    def for_new_rows(self) -> Recipe:
        """The same features as plain lookups, for serving. Never apply it to training rows.

        It has no folds, so it is smaller, reads fewer columns and uses every training row. A
        training row would see its own label.
        """
        plan = self.plan.for_new_rows()
        formulas = plan.formulas(self.classes)
        outputs = tuple(replace(output, formula=formulas[output.slot]) for output in self.outputs)
        return replace(self, steps=plan.steps, outputs=outputs).select(self.names)

    def transform(
        self,
        X: Any,
        n_jobs: int | None = None,
        *,
        complete: bool = False,
        history: Any = None,
        history_labels: Any = None,
    ) -> Any:
        """X's original columns, then the new ones, as the same kind of table.

        Parameters
        ----------
        X : table or dict
            A dict is one row. A Dask DataFrame is transformed lazily.
        n_jobs : int or None
            Threads, which share the chunks of a long table.
        complete : bool
            Require every column that `fit` saw, and not only those that the features read.
        history : table or None
            The whole past, for features that sum it up. X's rows count only if they are in it.
        history_labels : array-like, str or None
            A label for each row of `history`, missing where it is not yet known; or the name of
            its column that holds them. By default, that is the name that y had at fit.
        """
        if is_partitioned(X):
            self._gate.open(X._meta, complete)
            if not self.history:
                return map_lazily(self.transform, X)
            require_past(self.history, history)
            return transform_lazily(self.past_reader, X, history, history_labels, self._appended)
        frame, order = self._gate.open(X, complete)
        new = self._features(X, frame, order, n_jobs, history, history_labels)
        return self._gate.append(frame, order, self.names, new)

    def features(
        self, X: Any, n_jobs: int | None = None, *, history: Any = None, history_labels: Any = None
    ) -> np.ndarray:
        """Only the new columns, as a (rows, outputs) array."""
        return self._features(X, *self._gate.open(X), n_jobs, history, history_labels)

    def features_given(
        self, X: Any, aggregates: Sequence[np.ndarray] | np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """`features`, where the rows' values of `history.aggregates` are known already."""
        frame, order = self._gate.open(X)
        values = {**self._gate.read(frame, order), **dict(enumerate(aggregates, len(self.columns)))}
        return self.compute(values, frame.shape[0], n_jobs)

    def compute(
        self, values: Mapping[int, Any], n_rows: int, n_jobs: int | None = None
    ) -> np.ndarray:
        """The new columns, (rows, outputs), from the values of the plan's used columns."""
        return self._compute_into(np.empty((len(self.outputs), n_rows)), values, n_jobs)

    @cached_property
    def past_reader(self) -> RowReader:
        assert self.history
        return RowReader(self.history, self.columns, self.named)

    def _features(
        self, X: Any, frame: Frame, order: Sequence[int], n_jobs: int | None, past: Any, labels: Any
    ) -> np.ndarray:
        values, new = self._gate.read(frame, order), np.empty((len(self.outputs), frame.shape[0]))
        if self.history:
            # The aggregates wait in the result's own memory, until their chunk is computed.
            count = len(self.history.aggregates)
            aggregates = [*new[:count], *np.empty((max(count - len(new), 0), frame.shape[0]))]
            fill_from_past(self.past_reader, X, past, labels, aggregates, thread_count(n_jobs))
            values.update(enumerate(aggregates, len(self.columns)))
        return self._compute_into(new, values, n_jobs)

    def _appended(self, X: Any, aggregates: np.ndarray) -> Any:
        return self._gate.append(
            *self._gate.open(X), self.names, self.features_given(X, aggregates)
        )

    def _compute_into(
        self, new: np.ndarray, values: Mapping[int, Any], n_jobs: int | None
    ) -> np.ndarray:
        size = self._chunk_rows
        chunks = [slice(start, start + size) for start in range(0, new.shape[1], size)]
        threads = min(thread_count(n_jobs), len(chunks)) if len(chunks) > 1 else 1
        if threads == 1:
            for rows in chunks:
                self._compute_chunk(values, new, rows)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(partial(self._compute_chunk, values, new), chunks))
        return new.T

    def _compute_chunk(self, values: Mapping[int, Any], new: np.ndarray, rows: slice) -> None:
        columns = {i: values[i][rows] for i in self._read_by_steps}
        for i in range(len(self.columns), len(self.plan.columns)):
            columns[i] = in_range(values[i][rows].copy())
        slots = self.plan.walk(columns, lambda fitted, inputs: fitted.evaluate(inputs))
        for column, output in zip(new[:, rows], self.outputs):
            column[:] = slots[output.slot]
            if output.fill is not None:
                column[np.isnan(column)] = output.fill

    @cached_property
    def _read_by_steps(self) -> list[int]:
        return [i for i in self.plan.used_columns if i < len(self.columns)]

    @cached_property
    def _chunk_rows(self) -> int:
        slots = len(self.plan.used_columns) + sum(step.transformation.width for step in self.steps)
        return int(np.clip(CHUNK_CELLS // max(slots, 1), *CHUNK_ROWS))

    @cached_property
    def _gate(self) -> Gate:
        return Gate(
            self.columns,
            self.named,
            self._read_by_steps,
            self.plan.listed_keys(),
            self.plan.worded_columns,
        )

    @property
    def _notice(self) -> Notice:
        notice, aggregates = Notice.of(self.plan, self.keep_rows), self.history
        named = (
            [column.name for column in aggregates.columns if column.levels] if aggregates else []
        )
        return replace(notice, keys=list(dict.fromkeys(notice.keys + named)))

    def to_sql(
        self,
        table: str,
        dialect: str = "duckdb",
        label: str | None = None,
        *,
        types: Mapping[str, Any] | str | None = None,
        side_tables: str | os.PathLike | None = None,
    ) -> str:
        """One SELECT that gives all of a table's columns, then the new ones.

        Parameters
        ----------
        table : str
            "name", "schema.name" or "database.schema.name". For history, it is its own past.
        dialect : "duckdb", "postgres" or "spark"
        label : str or None
            For history, the column of past labels. By default, the name that y had at fit.
        types : dict, "any" or None
            Columns' types in the database, such as `{"price": "TEXT"}`. By default, numbers and
            datetimes are expected where fit saw them. With "any", the query tests each type.
        side_tables : path or None
            A folder. Large lookups are written there, with a script that loads them.
        """
        from lfe_plugins.recipe.sql import to_sql

        recipe = self.plan, self.outputs, self.classes, self.history
        return to_sql(*recipe, table, dialect, label, types, side_tables)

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
