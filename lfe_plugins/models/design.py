"""A table's columns as a model takes them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins.table import Table
from lfe_plugins.transformations.keyed import find
from lfe_plugins.transformations.statistics import quantiles

MAX_LEVELS = 1_000
ONE_HOT_LEVELS = 30


@dataclass(frozen=True)
class Design:
    """The search rows, then the held-out rows, from which nothing is learnt."""

    matrix: np.ndarray  # float32. Categories are numbered from the commonest.
    categorical: np.ndarray
    n_search: int

    @classmethod
    def of(cls, table: Table, columns: list[int], n_search: int) -> Design:
        categorical = np.array([table.columns[i].is_categorical for i in columns], bool)
        matrix = np.empty((len(table), len(columns)), np.float32)
        for out, i, is_category in zip(matrix.T, columns, categorical):
            out[:] = (_numbered if is_category else _centred)(table.values[i], n_search)
        return cls(matrix, categorical, n_search)

    def extended(self, new: list[np.ndarray]) -> Design:
        matrix = np.column_stack([self.matrix, *(column.astype(np.float32) for column in new)])
        return Design(matrix, np.append(self.categorical, np.zeros(len(new), bool)), self.n_search)

    def linear(self) -> tuple[np.ndarray, np.ndarray]:
        """Standardised numbers and one-hot categories, and the column behind each."""
        parts = [
            (_one_hot if is_category else _standardised)(column, self.n_search)
            for column, is_category in zip(self.matrix.T, self.categorical)
        ]
        owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return np.vstack(parts).T, owners


def _numbered(values: np.ndarray, n_search: int) -> np.ndarray:
    values = np.fmin(values, np.inf)
    levels, counts = np.unique(values[:n_search], return_counts=True)
    at, found = find(levels, values)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.where(found, np.minimum(ranks[at], MAX_LEVELS), min(len(levels), MAX_LEVELS))


def _centred(values: np.ndarray, n_search: int) -> np.ndarray:
    """Large values with small differences would merge in float32."""
    low, middle, high = quantiles(values[:n_search:8], [0.05, 0.5, 0.95])
    return np.clip(values - middle, -1e38, 1e38) if abs(middle) > 1e3 * (high - low) else values


def _standardised(column: np.ndarray, n_search: int) -> np.ndarray:
    values, missing = column.astype(float), np.isnan(column)
    if missing.any():
        values[missing] = quantiles(values[:n_search], 0.5)
    scores = (values - values[:n_search].mean()) / (values[:n_search].std() or 1)
    return scores.clip(-1e6, 1e6).astype(np.float32)[None]


def _one_hot(column: np.ndarray, n_search: int) -> np.ndarray:
    levels = np.arange(min(column[:n_search].max() + 1, ONE_HOT_LEVELS))
    return (column == levels[:, None]).astype(np.float32)
