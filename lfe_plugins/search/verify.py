"""Measuring what features do for a model, on rows that did not choose them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from lfe_plugins.target import Target

INTERVAL = 1.645  # Standard errors each side of a 90% interval.
LEAST_UNITS = 5


@dataclass(frozen=True)
class Gain:
    share: float  # Of the loss, removed.
    error: float
    before: float  # The mean loss.

    @classmethod
    def of(cls, old: np.ndarray, new: np.ndarray, target: Target, units: np.ndarray) -> Gain:
        """From two sets of predictions. Rows of one unit count as one piece of evidence."""
        losses = target.row_losses(old), target.row_losses(new)
        share, error = share_removed(*losses, target.weights, independent(units))
        return cls(share, error, float(np.average(losses[0], weights=target.weights)))


def independent(units: np.ndarray) -> np.ndarray:
    """The units numbered from 0, or the rows if there are too few units for an interval."""
    units = np.unique(units, return_inverse=True)[1]
    return units if units.max() + 1 >= LEAST_UNITS else np.arange(len(units))


def share_removed(
    old: np.ndarray, new: np.ndarray, weights: np.ndarray, clusters: np.ndarray
) -> tuple[float, float]:
    """The share of the old loss that is gone, and its standard error by the delta method."""
    total = max(weights @ old, 1e-100)
    left = weights @ new / total
    deviations = np.bincount(clusters, weights * (new - left * old))
    variance = deviations @ deviations * len(deviations) / max(len(deviations) - 1, 1)
    # A cluster with most of the weight sets the estimate, so it hardly deviates from it. The
    # error is then at least the change that leaving that cluster out would make.
    others = np.maximum(1 - np.bincount(clusters, weights) / weights.sum(), 1e-15)
    variance = max(variance, np.max(np.abs(deviations) * others.mean() / others) ** 2)
    return float(1 - left), float(np.sqrt(variance) / total)


def ranking_gain(before: np.ndarray, after: np.ndarray, target: Target) -> Gain:
    """The share of 1 - AUC that is removed, with DeLong's error. A class counts by its rows, up to
    a hundred, so that the noise of a tiny one does not drown the others.

    For a number it is the share of the absolute error, which large errors sway as little.
    """
    if not target.classes:
        old, new = (np.sqrt(target.row_losses(side)) for side in (before, after))
        share, error = share_removed(old, new, target.weights, np.arange(len(target)))
        return Gain(share, error + 1e-9, float(old.mean()))
    rise, left, influence = 0.0, 1e-9, np.zeros(len(target))
    for goal in target.goals():
        truth = target.truth(goal)
        if truth.all() or not truth.any():
            continue
        old, new = _placements(before[:, goal], truth), _placements(after[:, goal], truth)
        weight, change = min(truth.sum() / 100, 1) ** 2, new - old
        rise, left = rise + weight * change[truth].mean(), left + weight * (1 - old[truth].mean())
        for side in (truth, ~truth):
            influence[side] += weight * (change[side] - change[side].mean()) / side.sum()
    return Gain(float(rise / left), float(np.linalg.norm(influence) / left + 1e-9), float(left))


def _placements(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each row, the share of the other side's rows against which it is ranked rightly."""
    placements = rankdata(scores)
    for side in (truth, ~truth):
        placements[side] = (placements[side] - rankdata(scores[side])) / (~side).sum()
    return np.where(truth, placements, 1 - placements)
