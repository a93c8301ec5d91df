"""How the label varies along one column, in bins too large to reveal a row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins.report.numbers import told_apart
from lfe_plugins.table import Column
from lfe_plugins.target import Target
from lfe_plugins.transformations.statistics import rounded_like

BINS = 8
LEAST_ROWS = 10  # No bin holds fewer.


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    bins: tuple[str, ...]
    rows: np.ndarray  # Sampled rows in each bin.
    shares: np.ndarray  # (bins, classes): each class's share of a bin; or one column of means.
    separation: float  # The share of the variation that the bins explain, beyond chance.


@dataclass(frozen=True)
class Bins:
    column: str
    names: list[str]
    of_rows: np.ndarray

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> Bins:
        values = np.asarray(values)
        missing = np.isnan(values)
        names, bins = (_by_level if column.is_categorical else _by_range)(column, values, missing)
        return cls(column.name, [*names, "(missing)"], np.where(missing, len(names), bins))

    def profile(self, target: Target) -> Profile:
        if not target.classes:
            return self.means(target.truth(0), target.weights)
        count, classes = len(self.names), len(target.classes)
        cells = np.bincount(self.of_rows * classes + target.labels, target.weights, count * classes)
        return self._summed(cells.reshape(count, classes), target.weights, target.weights)

    def means(self, values: np.ndarray, weights: np.ndarray) -> Profile:
        """Rounded, or two plots' means would differ by one row's value."""
        centre = weights @ values / weights.sum()
        gaps = values - centre
        sums = np.bincount(self.of_rows, weights * gaps, len(self.names))[:, None]
        found = self._summed(sums, weights * gaps**2, weights)
        means = rounded_like(found.shares + centre, values[:: 1 + len(values) // 500])
        return Profile(found.name, found.bins, found.rows, means, found.separation)

    def _summed(self, sums: np.ndarray, squares: np.ndarray, weights: np.ndarray) -> Profile:
        """`sums` is (bins, outputs). `squares` are each row's, summed over the outputs."""
        rows, mass, squares = (
            np.bincount(self.of_rows, each, len(self.names))
            for each in (weights > 0, weights, squares)
        )
        shown = np.flatnonzero(rows >= LEAST_ROWS)
        rows, mass, sums = rows[shown].astype(int), mass[shown, None], sums[shown]
        separation = 0.0
        if len(shown) > 1:
            total, count = squares[shown].sum(), rows.sum()
            before = total - (sums.sum(axis=0) ** 2).sum() / mass.sum()
            after = (total - (sums**2 / mass).sum()) * (count - 1) / (count - len(shown))
            separation = max(1 - after / before, 0.0) if before > 1e-9 * total else 0.0
        names = tuple(self.names[i] for i in shown)
        return Profile(self.column, names, rows, sums / mass, float(separation))


def _by_level(column: Column, values: np.ndarray, missing: np.ndarray) -> tuple[list, np.ndarray]:
    """The commonest levels, and one bin for the rest."""
    levels, counts = np.unique(values[~missing], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: BINS - (len(levels) > BINS)]
    levels = np.sort(levels[commonest[counts[commonest] >= LEAST_ROWS]])
    names = [column.levels[int(v)] if column.levels else f"{v:.15g}" for v in levels]
    bins = np.where(np.isin(values, levels), np.searchsorted(levels, values), len(levels))
    return [*names, "(others)"], bins


def _by_range(column: Column, values: np.ndarray, missing: np.ndarray) -> tuple[list, np.ndarray]:
    """Bins of about equal size. The ends are open, as the extremes belong to single rows."""
    ordered = np.sort(values[~missing])
    starts = _starts(ordered)
    texts = _texts(column, ordered[starts]) if len(ordered) else []
    names = []
    for start, end, text in zip(starts, [*starts[1:], len(ordered)], texts):
        if ordered[start] == ordered[end - 1]:
            names.append(text)
        elif start:
            names.append(f"from {text}")
        else:
            names.append(f"under {texts[1]}" if len(texts) > 1 else "(any)")
    return names, np.searchsorted(ordered[starts[1:]], values, side="right")


def _starts(ordered: np.ndarray) -> list[int]:
    """Where each bin starts. Equal values stay together."""
    changes = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    changes = changes[changes <= len(ordered) - LEAST_ROWS]
    starts = [0]
    for left in range(BINS, 1, -1):
        options = changes[changes.searchsorted(starts[-1] + LEAST_ROWS) :]
        if not len(options):
            break
        even = starts[-1] + (len(ordered) - starts[-1]) / left
        starts.append(int(options[0 if len(options) < left else np.abs(options - even).argmin()]))
    return starts


def _texts(column: Column, values: np.ndarray) -> list[str]:
    """As coarse as still tells the values apart."""
    if column.kind != "datetime":
        return told_apart(values.tolist())
    for unit in "Dms":
        texts = values.astype("datetime64[s]").astype(f"M8[{unit}]").astype(str).tolist()
        if len(set(texts)) == len(texts):
            break
    return texts
