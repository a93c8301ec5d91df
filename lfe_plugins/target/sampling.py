"""A bounded sample of a table that arrives in parts: tally the labels, then pick the rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from lfe_plugins.errors import InputError
from lfe_plugins.target.gate import (
    FEW_CLASSES,
    MAX_CLASSES,
    NUMERIC,
    check_class_count,
    factorize_labels,
)
from lfe_plugins.target.strata import Ranks

SAMPLE_BYTES = 80_000_000
FEWEST_ROWS, MOST_ROWS = 2_000, 500_000


def sample_size(width: int, row_bytes: int = 0) -> int:
    """How many such rows a fit holds in memory."""
    rows = SAMPLE_BYTES // max(8 * width, row_bytes, 1)
    return int(np.clip(rows, FEWEST_ROWS, MOST_ROWS))


@dataclass(frozen=True)
class Tally:
    """What a column of labels holds, in bounded memory, for either task. Tallies add up."""

    classes: Counter = field(default_factory=Counter)  # Cut short just past the limit.
    zeros: Counter = field(default_factory=Counter)  # Rows, by whether their number is 0.
    others: int = 0  # Rows that hold no number.
    fractions: bool = False

    @classmethod
    def of(cls, labels: np.ndarray | None, numbers: np.ndarray) -> Tally:
        """`numbers` has a row for each way to read the labels, with NaN where that fails."""
        classes: Counter = Counter()
        if labels is not None and (np.isnan(numbers).all() or pd.isna(labels).any()):
            classes = count_labels(labels)  # It refuses gaps, and whatever cannot be a class.
        elif labels is not None:
            codes, values = pd.factorize(labels)
            classes.update(dict(zip(values[: MAX_CLASSES + 1], np.bincount(codes).tolist())))
        fractions = bool((numbers > np.floor(numbers)).any())
        others = int(np.isnan(numbers).all(axis=0).sum())
        return cls(classes, count_labels(are_zero(numbers)), others, fractions)

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            Counter(dict(islice((self.classes + other.classes).items(), MAX_CLASSES + 1))),
            self.zeros + other.zeros,
            self.others + other.others,
            self.fractions or other.fractions,
        )

    @property
    def rows(self) -> int:
        return sum(self.zeros.values())

    def task(self, asked: str) -> str:
        """As `task_of` would say of the whole column."""
        if asked == "auto" and not self.others:
            if self.fractions:
                return "regression"
            if len(self.classes) > FEW_CLASSES:
                raise InputError(
                    f"The label holds over {FEW_CLASSES} different whole numbers, which could be "
                    "amounts or classes. Pass --task regression or --task classification; in "
                    'Python, task="regression" or task="classification".'
                )
        return "classification" if asked == "auto" else asked

    def strata(self, task: str) -> Counter:
        """A sample keeps each class, or the amounts among many zeros."""
        if task == "regression":
            return self.zeros
        check_class_count(len(self.classes))
        return self.classes


def numbers_in(labels: np.ndarray) -> np.ndarray:
    """For `Tally.of`, from labels that have a type."""
    numeric = labels.dtype.kind in "fiub" or infer_dtype(labels, skipna=True) in NUMERIC
    numbers, held = np.full((1, len(labels)), np.nan), ~pd.isna(labels)
    if numeric:
        numbers[0, held] = labels[held]
    return numbers


def are_zero(numbers: np.ndarray) -> np.ndarray:
    return (numbers == 0).any(axis=0)


def count_labels(labels: np.ndarray) -> Counter:
    codes, classes = factorize_labels(labels)
    return Counter(dict(zip(classes, np.bincount(codes).tolist())))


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
