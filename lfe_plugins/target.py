"""The labels and weights of the training rows, checked once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from lfe_plugins.errors import InputError

MAX_CLASSES = 1_000


@dataclass(frozen=True)
class Target:
    labels: np.ndarray  # Each row's position in `classes`.
    classes: tuple[str, ...]
    weights: np.ndarray  # Mean 1.

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> Target:
        return Target(self.labels[rows], self.classes, self.weights[rows])

    def shares(self) -> np.ndarray:
        """Each class's share of the weight."""
        return np.bincount(self.labels, self.weights, len(self.classes)) / self.weights.sum()

    def sample(self, size: int, seed: int = 0) -> tuple[np.ndarray, Target]:
        """At most `size` rows, in order, with their target.

        Rare classes keep more than their share, and the weights make up for it.
        """
        if len(self) <= size:
            return np.arange(len(self)), self
        counts = np.bincount(self.labels, minlength=len(self.classes))
        reserved = np.minimum(counts, size // (4 * len(counts)))
        spare = counts - reserved
        kept = reserved + (spare * (size - reserved.sum())) // spare.sum()
        random = np.random.default_rng(seed)
        by_class = np.split(np.argsort(self.labels, kind="stable"), np.cumsum(counts)[:-1])
        rows = np.sort(
            np.concatenate([random.choice(r, k, replace=False) for r, k in zip(by_class, kept)])
        )
        weights = self.weights[rows] * (counts / np.maximum(kept, 1))[self.labels[rows]]
        return rows, Target(self.labels[rows], self.classes, weights / weights.mean())


def to_target(y: Any, n_rows: int, sample_weight: Any = None) -> Target:
    import pandas as pd

    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    cells = per_row(y, n_rows, "y")
    if pd.isna(cells).any():
        raise InputError(
            f"y has {pd.isna(cells).sum()} missing labels (NaN or None). Drop those rows."
        )
    labels, classes = pd.factorize(cells, sort=True)
    if any(isinstance(c, (float, np.floating)) and not float(c).is_integer() for c in classes):
        raise InputError(
            "Unknown label type: y is continuous (it holds fractions or infinity), but features "
            "are learnt for classification. Cut it into classes first."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes and the limit is {MAX_CLASSES:,}. "
            "If it is a quantity, cut it into classes first."
        )
    weights = _weights(sample_weight, n_rows)
    if np.count_nonzero(np.bincount(labels, weights)) < 2:
        among = "" if sample_weight is None else " among the rows of non-zero weight"
        raise InputError(f"y has only 1 class{among}; at least two classes are needed.")
    return Target(labels, tuple(map(str, classes)), weights)


def per_row(cells: Any, n_rows: int, name: str) -> np.ndarray:
    """`cells` as an array with one entry for each row of X."""
    array = np.asarray(cells)
    if array.dtype.kind in "US" and not isinstance(cells, np.ndarray):
        array = np.asarray(cells, dtype=object)  # Or a NaN among strings would become "nan".
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} should be a 1d array, but its shape is {array.shape}.")
    if len(array) != n_rows:
        raise InputError(
            f"X and {name} have inconsistent numbers of samples: {n_rows} and {len(array)} rows."
        )
    return array


def _weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_rows)
    cells = per_row(sample_weight, n_rows, "sample_weight")
    try:
        weights = cells.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}.") from error
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError("sample_weight holds missing, infinite or negative values.")
    if not weights.any():
        raise InputError("sample_weight is zero for every row; some weights must be non-zero.")
    return weights / weights.mean()
