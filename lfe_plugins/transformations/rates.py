"""Lookups that must not count a training row itself: class rates, and counts of rare values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lfe_plugins.target import Target
from lfe_plugins.transformations.folds import Runs
from lfe_plugins.transformations.keyed import Cells, Lookup
from lfe_plugins.transformations.state import Floats, Ints, require_array
from lfe_plugins.transformations.statistics import LEAST_ROWS, rounded, rounded_like

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

RATE_SMOOTHING = 4.0  # Rows' worth of the overall rate that each cell starts with.
MAX_OPTIMISM = 0.01  # The AUC that training rows may owe to their own labels in a plain rate.
# The same share of the squared error, as a strong key leaves AUC no room to rise. These allow cells
# of about 15 and 100 rows.
MAX_SQUARED_OPTIMISM = {"classification": 0.1, "regression": 0.02}
OPTIMISM_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class FoldedLookup(Lookup):
    """`values` is (cells + 1, folds, outputs). With one fold it is plain, and takes no fold."""

    takes = ("key",)
    symmetric = True
    output_axes: ClassVar[Mapping[str, int]] = {"values": 2, "plain": 1}

    # (cells + 1, outputs), from all the rows.
    plain: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    def __post_init__(self) -> None:
        if not self.plain.size and self.values.ndim == 3:  # Format 1 has none.
            object.__setattr__(self, "plain", self._plain_from_folds())

    @property
    def is_folded(self) -> bool:
        return self.values.ndim == 3 and self.values.shape[1] > 1

    def apply(self, *inputs: np.ndarray) -> np.ndarray:
        if not self.is_folded:
            return self.values[self.locate(inputs), 0].T
        fold = inputs[0].astype(np.int64) % self.values.shape[1]
        return self.values[self.locate(inputs[1:]), fold].T

    def sql(self, query: Query, *inputs: str) -> list[str]:
        if not self.is_folded:
            return self.look_up_sql(query, inputs, *self.values[:, 0].T)
        cells, folds, _ = self.values.shape
        [first] = self.look_up_sql(query, inputs[1:], np.arange(cells) * folds)
        at = query.let(f"{first} + CAST({query.named(inputs[0])} AS INT) % {folds}", "place")
        return [query.element(self.values[:, :, i].ravel(), at) for i in range(self.width)]

    def for_new_rows(self) -> FoldedLookup:
        return replace(self, values=self.plain[:, None])

    def check(self, inputs: int, classes: int) -> None:
        self.check_cells(inputs)
        require_array(self.values, "values", (len(self.cells) + 1, None, None))
        require_array(self.plain, "plain", self.values.shape[::2])

    def keys_text(self, inputs: Sequence[str]) -> str:
        folds = f"; folds by {inputs[0]}" if self.is_folded else ""
        return ", ".join(inputs[self.is_folded :]) + folds

    def _plain_from_folds(self) -> np.ndarray:
        return rounded(self.values.mean(axis=1), 3)


class Repeats(FoldedLookup):
    """A plain count includes a training row itself but not a new row, which matters when it is
    small. So one is taken off wherever the row might be among those counted."""

    name = "repeats"
    needs_rows = True
    expects_known = False
    meaning = "How many other training rows have the same value."

    @classmethod
    def wants_folds(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> bool:
        return True

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Repeats:
        cells, folds = Cells.of(inputs, 1), settings.get("folds")
        counts = cells.totals()[:, None]
        own = True if folds is None else Runs(cells.of_rows, len(counts), folds, 1, 0).guarded
        return cells.lookup(cls, np.maximum(counts - own, 0)[:, :, None], plain=counts)

    def check(self, inputs: int, classes: int) -> None:
        super().check(inputs, classes)
        require_array(self.values, "values", self.values.shape, low=0)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        return f"repeats({self.keys_text(inputs)})"

    def _plain_from_folds(self) -> np.ndarray:
        return self.values.max(axis=1, initial=0)


@dataclass(frozen=True, eq=False)
class TargetRate(FoldedLookup):
    """A class's smoothed rate, or the label's mean, among the training rows that share the keys.

    Where cells are small enough for a row's own label to show, the rows of its fold are left out.
    If no column can give folds, only cells that are large enough are listed.
    """

    name = "target_rate"
    reads_label = True
    meaning = (
        "The share of a class, or the label's mean, among the training rows with the same values. "
        "With folds, rows in the same range of the fold's column are left out, so that no row "
        "sees its own label."
    )
    output_axes: ClassVar[Mapping[str, int]] = {**FoldedLookup.output_axes, "labels": 0}

    labels: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def wants_folds(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> bool:
        cells = Cells.of(inputs, settings.get("least_rows", LEAST_ROWS))
        return _shows_own_labels(cells, target, settings["variants"])

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> TargetRate:
        cells = Cells.of(inputs, settings.get("least_rows", LEAST_ROWS))
        labels, folds = np.array(settings["variants"]), settings.get("folds")
        while folds is None and _shows_own_labels(cells, target, labels):
            cells = Cells.of(inputs, max(2 * cells.least_rows, LEAST_ROWS))

        def rates(totals: Any, decoys: Any = lambda values: 0) -> np.ndarray:
            weights = target.weights * (cells.of_rows < len(cells.listed))
            mass = totals(weights) + RATE_SMOOTHING
            hits = [
                totals(weights * target.truth(label))
                - decoys(target.weights * (target.truth(label) - share))
                + RATE_SMOOTHING * share
                for label, share in zip(labels, target.means()[labels])
            ]
            means = np.stack(hits, axis=-1) / mass[..., None]
            if target.classes:
                return rounded(means, 3).clip(0, 1)
            return rounded_like(means, target.truth(0))

        plain = rates(cells.totals)
        values = plain[:, None]
        if folds is not None:
            runs = Runs(cells.of_rows, len(plain), folds, cells.least_rows)
            values = rates(runs.others, runs.decoys)
        return cells.lookup(cls, values, plain=plain, labels=labels)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        if not classes:
            return f"label_mean({self.keys_text(inputs)})"
        return f"rate({classes[self.labels[output]]} by {self.keys_text(inputs)})"

    def check(self, inputs: int, classes: int) -> None:
        super().check(inputs, classes)
        require_array(self.labels, "labels", (self.width,), 0, max(classes - 1, 0))
        if classes:
            require_array(self.values, "values", self.values.shape, 0, 1)


def _shows_own_labels(cells: Cells, target: Target, labels: Any) -> bool:
    """Whether a plain rate ranks the training rows better than it would without their labels."""
    rows = target.sample(OPTIMISM_ROWS)[0]
    cell = cells.of_rows[rows]
    own = target.weights[rows] * (cell < len(cells.listed))
    mass = cells.totals(target.weights)[cell] + RATE_SMOOTHING
    for label in labels:
        truth = target.truth(label)
        sums = cells.totals(target.weights * truth)[cell] + RATE_SMOOTHING * target.means()[label]
        left_out = (sums - own * truth[rows]) / (mass - own)
        seen, unseen = (
            target.weights[rows] @ (truth[rows] - means) ** 2 for means in (sums / mass, left_out)
        )
        if seen < (1 - MAX_SQUARED_OPTIMISM[target.task]) * unseen:
            return True
        hits = target.side(label)[rows]
        if hits.all() or not hits.any():
            continue
        # Leaving a row out ranks it wrongly against its own cell, where a new row would tie.
        sides = [np.bincount(cell[s], own[s] > 0, len(cells.listed) + 1) for s in (hits, ~hits)]
        ties = sides[0] @ sides[1] / hits.sum() / (~hits).sum() / 2
        without = _auc(left_out, hits) + ties
        if _auc(sums / mass, hits) - without > MAX_OPTIMISM:
            return True
    return False


def _auc(scores: np.ndarray, hits: np.ndarray) -> float:
    others, own = np.sort(scores[~hits]), np.sort(scores[hits])
    below = sum(np.searchsorted(others, own, side).mean() for side in ("left", "right"))
    return float(below / 2 / len(others))
