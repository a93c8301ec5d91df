"""The one train and test split on which every method is measured."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split

from lfe_plugins.errors import InputError
from lfe_plugins.training.corpus import CorpusTable, task_of
from lfe_plugins.training.judges import dates_as_days, judge

MAX_TEST_ROWS = 20_000
MAX_CLASSES = 5
MIN_CLASS_ROWS = 8  # Two thirds of these still reach each of the LightGBM judge's five folds.


@dataclass(frozen=True)
class Split:
    """The training rows, in the order in which methods get them, then the test rows."""

    rows: pd.DataFrame
    y_train: np.ndarray  # Classes are 0, 1, 2 and so on. Amounts are floats.
    y_test: np.ndarray
    drawn: np.ndarray  # The training rows' positions, in the order in which they were drawn.

    @property
    def X_train(self) -> pd.DataFrame:
        return self.rows.iloc[: len(self.y_train)]

    @property
    def task(self) -> str:
        return task_of(self.y_train)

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
    """Two thirds of the rows train: a draw within each class, or a `time_ordered` table's first."""

    seed: int = 0
    max_train_rows: int = 8_000
    time_ordered: tuple[str, ...] = ()  # Tables' names.
    shuffle: bool = False  # Methods get the training rows as drawn, not in the file's order.
    task: str = "classification"  # As `CorpusTable.load` takes it.

    def load(self, source: CorpusTable) -> Split:
        return self.split(*source.load(task=self.task), by_time=source.name in self.time_ordered)

    def split(self, X: pd.DataFrame, labels: ArrayLike, by_time: bool = False) -> Split:
        y = np.asarray(labels)
        are_amounts = self.task != "classification" and task_of(y) == "regression"
        kept, y = (np.isfinite(y), y[np.isfinite(y)]) if are_amounts else _commonest_classes(y)
        n_train = min(self.max_train_rows, 2 * len(y) // 3)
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
        return Split(rows, y[train], y[test], pd.Index(train).get_indexer(drawn))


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
