"""A bounded sample of a table that arrives in parts: count the classes, then pick the rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from lfe_plugins.target.gate import check_class_count, factorize_labels
from lfe_plugins.target.strata import Ranks

SAMPLE_BYTES = 80_000_000
FEWEST_ROWS, MOST_ROWS = 2_000, 500_000


def sample_size(width: int, row_bytes: int = 0) -> int:
    """How many such rows a fit holds in memory."""
    rows = SAMPLE_BYTES // max(8 * width, row_bytes, 1)
    return int(np.clip(rows, FEWEST_ROWS, MOST_ROWS))


def count_labels(labels: np.ndarray) -> Counter:
    codes, classes = factorize_labels(labels)
    return Counter(dict(zip(classes, np.bincount(codes).tolist())))


def total_counts(parts: Iterable[Counter]) -> Counter:
    total: Counter = Counter()
    for part in parts:
        total.update(part)
        check_class_count(len(total))
    return total


class ClassSample:
    """`Ranks`, for parts whose labels are not yet numbered."""

    def __init__(self, counts: Mapping[Any, int], size: int, seed: int) -> None:
        self._numbers = {label: i for i, label in enumerate(sorted(counts, key=str))}
        self._ranks = Ranks(self._in_order(counts), size, seed)
        self.complete = sum(counts.values()) <= size

    def pick(self, labels: np.ndarray, before: Counter) -> tuple[np.ndarray, np.ndarray]:
        """One part's chosen rows, in order, and their weights. `before` counts earlier parts."""
        codes, classes = factorize_labels(labels)
        strata = np.array([self._numbers[label] for label in classes], np.intp)[codes]
        return self._ranks.pick(strata, self._in_order(before))

    def _in_order(self, counts: Mapping[Any, int]) -> np.ndarray:
        return np.array([counts[label] for label in self._numbers], np.int64)
