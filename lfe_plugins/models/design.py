"""A table's columns as a model takes them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lfe_plugins.table import Table
from lfe_plugins.transformations.statistics import quantiles

MAX_LEVELS = 10_000
ONE_HOT_LEVELS = 50


@dataclass(frozen=True)
class Design:
    """It is made without the labels, so one serves every split."""

    matrix: np.ndarray  # float32. Categories are numbered from the commonest.
    categorical: np.ndarray
    start: Design | None = None  # The design whose columns come first.

    @classmethod
    def of(cls, table: Table, columns: list[int]) -> Design:
        categorical = np.array([table.columns[i].is_categorical for i in columns], bool)
        matrix = np.empty((len(table), len(columns)), np.float32)
        for out, i, is_category in zip(matrix.T, columns, categorical):
            out[:] = (_numbered if is_category else _centred)(table.values[i])
        return cls(matrix, categorical)

    def extended(self, new: list[np.ndarray]) -> Design:
        matrix = np.column_stack([self.matrix, *(column.astype(np.float32) for column in new)])
        return Design(matrix, np.append(self.categorical, np.zeros(len(new), bool)), self)

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray]:
        """Standardised numbers and one-hot categories, and the column behind each."""
        done, parts = 0, []
        if self.start:
            done, parts = len(self.start.categorical), [self.start.linear]
        for i, column in enumerate(self.matrix.T[done:], done):
            encoded = (_one_hot if self.categorical[i] else _standardised)(column)
            parts.append((encoded.T, np.full(len(encoded), i)))
        matrices, owners = zip(*parts)
        return np.hstack(matrices), np.concatenate(owners)

    @cached_property
    def bins(self) -> np.ndarray:
        """(columns, rows) of up to 256 ordered bins. Missing values are below all others."""
        done = self.start.bins if self.start else np.empty((0, len(self.matrix)), np.uint8)
        columns = zip(self.matrix.T[len(done) :], self.categorical[len(done) :])
        # Users' forests get categories in an order that does not tell how common they are.
        new = (_binned(x * 389 % 10_007 if is_category else x) for x, is_category in columns)
        return np.vstack([done, *new])


def _binned(column: np.ndarray) -> np.ndarray:
    _, codes, counts = np.unique(np.fmax(column, -np.inf), return_inverse=True, return_counts=True)
    if len(counts) > 256:  # Half by rows, and half by values, as one value may fill most rows.
        places = (np.cumsum(counts) - counts) / len(column) + np.arange(len(counts)) / len(counts)
        codes = (places * 128).astype(int)[codes]
    return codes.astype(np.uint8)


def _numbered(values: np.ndarray) -> np.ndarray:
    _, codes, counts = np.unique(np.fmin(values, np.inf), return_inverse=True, return_counts=True)
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable"))[codes], MAX_LEVELS)


def _centred(values: np.ndarray) -> np.ndarray:
    """Large values with small differences would merge in float32."""
    low, middle, high = quantiles(values[::8], [0.05, 0.5, 0.95])
    return np.clip(values - middle, -1e38, 1e38) if abs(middle) > 1e3 * (high - low) else values


def _standardised(column: np.ndarray) -> np.ndarray:
    values, missing = column.astype(float), np.isnan(column)
    if missing.any():
        values[missing] = quantiles(values, 0.5)
    return ((values - values.mean()) / (values.std() or 1)).astype(np.float32)[None]


def _one_hot(column: np.ndarray) -> np.ndarray:
    levels = np.arange(min(column.max() + 1, ONE_HOT_LEVELS))
    return (column == levels[:, None]).astype(np.float32)
