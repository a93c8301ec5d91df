"""A bounded sample of a table that arrives in parts: count the classes, then pick the rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from lfe_plugins.target import check_class_count, class_quotas, factorize_labels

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
    """Chooses rows by their rank within their class, so how the table is cut does not matter.

    Rare classes keep more than their share, and the weights make up for it.
    """

    def __init__(self, counts: Mapping[Any, int], size: int, seed: int) -> None:
        labels = sorted(counts, key=str)
        quotas = class_quotas(np.array([counts[label] for label in labels], np.int64), size)
        random = np.random.default_rng(seed)
        self.complete = sum(counts.values()) <= size
        self._ranks = {
            label: np.sort(random.choice(counts[label], quota, replace=False))
            for label, quota in zip(labels, quotas)
        }
        self._weights = {label: counts[label] / max(q, 1) for label, q in zip(labels, quotas)}

    def pick(self, labels: np.ndarray, before: Counter) -> tuple[np.ndarray, np.ndarray]:
        """One part's chosen rows, in order, and their weights. `before` counts earlier parts."""
        codes, classes = factorize_labels(labels)
        weights = np.zeros(len(codes))
        for code, label in enumerate(classes):
            rows, ranks, passed = np.flatnonzero(codes == code), self._ranks[label], before[label]
            start, stop = np.searchsorted(ranks, [passed, passed + len(rows)])
            weights[rows[ranks[start:stop] - passed]] = self._weights[label]
        chosen = np.flatnonzero(weights)
        return chosen, weights[chosen]
