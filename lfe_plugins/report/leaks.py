"""How nearly one column gives the label away."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lfe_plugins.table import LARGEST, Column
from lfe_plugins.target import Target

# For a number this is an R² of about 0.99, which honest columns such as a diamond's weight miss.
SUSPICIOUS = {"classification": 0.82, "regression": 0.9}
LEAST_EVIDENCE = 15  # Changes of label that chance would give. With fewer, anything looks perfect.


class Giveaway:
    """How little the label changes between rows that are next to each other in a column.

    It needs no bins, so it sees sharp thresholds, codes of many levels and telling gaps alike. A
    change of class counts as 1, and one of amount as the share of the rows that lie between.
    """

    def __init__(self, target: Target) -> None:
        self._are_classes = bool(target.classes)
        self._labels, self._unavoidable = target.labels, len(np.unique(target.labels)) - 1.0
        if not self._are_classes:
            self._labels = pd.Series(target.labels).rank(pct=True).to_numpy()
            self._unavoidable = float(np.ptp(self._labels))

    def __call__(self, column: Column, values: np.ndarray) -> float:
        """From 0 for chance to 1 for perfect."""
        order = np.argsort(values, kind="stable")
        before, after = self._labels[order[:-1]], self._labels[order[1:]]
        unavoidable = self._unavoidable
        if column.is_categorical:  # Levels have no order, so only rows of one level are compared.
            same = np.diff(np.nan_to_num(values[order], nan=2 * LARGEST)) == 0
            before, after, unavoidable = before[same], after[same], 0
        if len(after) < len(values) / 2:
            return 0.0
        by_chance = self._by_chance(after) - unavoidable
        if by_chance < LEAST_EVIDENCE:
            return 0.0
        changes = before != after if self._are_classes else np.abs(before - after)
        return float(1 - (changes.sum() - unavoidable) / by_chance)

    def _by_chance(self, labels: np.ndarray) -> float:
        count = len(labels)
        if self._are_classes:
            counts = np.bincount(labels)
            return float(count - counts @ counts / count)
        return float(2 * np.sort(labels) @ np.arange(1 - count, count, 2) / count)
