"""The one train and test split on which every method is measured."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split

from lfe_plugins.benchmark.manifest import Events
from lfe_plugins.errors import InputError
from lfe_plugins.table import to_table
from lfe_plugins.training.corpus import CorpusTable, task_of
from lfe_plugins.training.judges import dates_as_days, judge, score, score_amounts

MAX_TEST_ROWS = 20_000
MAX_CLASSES = 5
LONG_TAIL_SKEW = 3  # Beyond it, a few rows would decide the squared error.
MIN_CLASS_ROWS = 8  # Two thirds of these still reach each of the LightGBM judge's five folds.


@dataclass(frozen=True)
class Split:
    """The training rows, in the order in which methods get them, then the test rows."""

    rows: pd.DataFrame
    y_train: np.ndarray  # Classes are 0, 1, 2 and so on. Amounts are floats.
    y_test: np.ndarray
    drawn: np.ndarray  # The training rows' positions, in the order in which they were drawn.
    is_logged: bool = False  # The labels are log(1 + amount).
    roles: Mapping[str, Any] = field(default_factory=dict)  # An event table's time and so on.

    @property
    def X_train(self) -> pd.DataFrame:
        return self.rows.iloc[: len(self.y_train)]

    @property
    def task(self) -> str:
        return task_of(self.y_train)

    @property
    def facts(self) -> dict[str, Any]:
        """What a reader of its results needs to know."""
        return {
            "task": self.task,
            "events": bool(self.roles),
            "log_label": self.is_logged,
            "train_rows": len(self.y_train),
            "test_rows": len(self.y_test),
        }

    def score(self, predictions: np.ndarray) -> dict[str, float]:
        """Score another model's probabilities or amounts for the test rows."""
        return (score_amounts if self.task == "regression" else score)(self.y_test, predictions)

    def judge(self, name: str, rows: pd.DataFrame) -> dict[str, float]:
        """Score `rows`, which are these rows with any features.

        The judge always learns in the order drawn, so the raw error does not depend on `shuffle`.
        """
        train, test = rows.iloc[self.drawn], rows.iloc[len(self.drawn) :]
        return judge(name, train, self.y_train[self.drawn], test, self.y_test)

    def plain(self) -> Split:
        """Only floats and categories, under names without punctuation: other tools need that."""
        rows = dates_as_days(self.rows).rename(columns=lambda c: f"c{self.rows.columns.get_loc(c)}")
        text = rows.select_dtypes(exclude="number")
        return replace(self, rows=rows.astype(dict.fromkeys(text, "category")))


@dataclass(frozen=True)
class Protocol:
    """Two thirds of the rows train: a draw within each class, or the first of a table in time."""

    seed: int = 0
    max_train_rows: int = 8_000
    time_ordered: tuple[str, ...] = ()  # Tables' names.
    shuffle: bool = False  # Methods get the training rows as drawn, not in the file's order.
    task: str = "classification"  # As `CorpusTable.load` takes it.
    events: Mapping[str, Events] = field(default_factory=dict)  # By the table's name.
    max_event_rows: int = 32_000  # History needs a longer past.
    min_train_rows: int = 0

    def is_by_time(self, name: str) -> bool:
        return name in self.time_ordered or name in self.events

    def load(self, source: CorpusTable) -> Split:
        X, y = source.load(task=self.task)
        events = self.events.get(source.name)
        if str(source.location).lower().endswith(".csv"):
            X = _with_dates(X, list(X))  # Left as text, they would make the raw columns look weak.
        elif events and events.time in X:
            X = _with_dates(X, [events.time])
        if not events:
            return self.split(X, y, self.is_by_time(source.name))
        order, longer = events.order(X), replace(self, max_train_rows=self.max_event_rows)
        split = longer.split(X.iloc[order], y[order], by_time=True)
        return replace(split, roles=events.parameters(X))

    def split(self, X: pd.DataFrame, labels: ArrayLike, by_time: bool = False) -> Split:
        y = np.asarray(labels)
        are_amounts = self.task != "classification" and task_of(y) == "regression"
        kept, y = (np.isfinite(y), y[np.isfinite(y)]) if are_amounts else _commonest_classes(y)
        n_train = min(self.max_train_rows, 2 * len(y) // 3)
        if n_train < self.min_train_rows:
            raise InputError(f"It can train on {n_train:,} rows, not {self.min_train_rows:,}.")
        if is_logged := bool(are_amounts and y.min() >= 0 and pd.Series(y).skew() > LONG_TAIL_SKEW):
            y = np.log1p(y)
        drawn, test = train_test_split(
            np.arange(len(y)),
            train_size=n_train,
            test_size=min(MAX_TEST_ROWS, len(y) - n_train),
            shuffle=not by_time,
            stratify=None if by_time or are_amounts else y,
            random_state=self.seed,
        )
        if are_amounts and not (np.ptp(y[drawn]) and np.ptp(y[test])):
            raise InputError("The label has only one value in the training rows or the test rows.")
        if not are_amounts and not set(y[drawn]) == set(y[test]) == set(y):
            raise InputError("A class is missing from the training rows or from the test rows.")
        train = drawn if self.shuffle else np.sort(drawn)
        rows = X[kept].iloc[np.append(train, test)].reset_index(drop=True)
        rows = rows.astype({c: float for c in rows if pd.api.types.is_numeric_dtype(rows[c])})
        return Split(rows, y[train], y[test], pd.Index(train).get_indexer(drawn), is_logged)


def _with_dates(X: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """X, with timestamps in those of the named columns that hold dates as text."""
    text = X[names].select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
    if text.empty:
        return X
    table, X = to_table(text), X.copy(deep=False)
    for name, column, seconds in zip(text, table.columns, table.values):
        if column.kind == "datetime":
            X[name] = pd.to_datetime(seconds, unit="s")
    return X


def _commonest_classes(labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of the rows to keep, and those rows' class numbers."""
    codes = pd.factorize(np.asarray(labels), sort=True)[0]
    counts = np.bincount(codes[codes >= 0])
    commonest = np.argsort(-counts, kind="stable")[:MAX_CLASSES]
    classes = np.sort(commonest[counts[commonest] >= MIN_CLASS_ROWS])
    if len(classes) < 2:
        raise InputError(f"The label needs two classes of at least {MIN_CLASS_ROWS} rows each.")
    kept = np.isin(codes, classes)
    return kept, np.searchsorted(classes, codes[kept])
