"""The one keep-or-drop decision, on rows that chose nothing."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from lfe_plugins.models.base import Outcome
from lfe_plugins.search.scoring import Scoring
from lfe_plugins.target import Target
from lfe_plugins.verdict import Verdict

INTERVAL = 1.645  # Standard errors each side of a 90% interval.
KEEP = 0.5  # Standard errors that the gain must pass, and that the AUC may not fall by.
SIGNAL = 2.0  # The model must also beat the class shares by this many, which noise rarely does.
LEAST_CLUSTERS = 5


def verify(
    before: Outcome,
    after: Outcome,
    target: Target,
    clusters: np.ndarray,
    scoring: Scoring | None = None,
) -> Verdict:
    """Compare what a model said of the held-out rows without and with the features."""
    clusters = np.unique(clusters, return_inverse=True)[1]
    if clusters.max() + 1 < LEAST_CLUSTERS:  # Too few groups for an interval: use their rows.
        clusters = np.arange(len(target))
    old, new = target.row_losses(before.predictions), target.row_losses(after.predictions)
    gain, error = share_removed(old, new, target.weights, clusters)
    blind = target.row_losses(target.blind())
    signal, signal_error = share_removed(blind, new, target.weights, clusters)
    verdict = Verdict(
        False,
        "",
        rows=len(target),
        loss_before=float(np.average(old, weights=target.weights)),
        loss_after=float(np.average(new, weights=target.weights)),
        gain=gain,
        low=gain - INTERVAL * error,
        high=min(gain + INTERVAL * error, 1.0),
    )
    if scoring:
        scores = scoring.compare(before, after, target, clusters)
        gain, error = scores.after - scores.before, scores.error
        verdict = replace(
            verdict, scoring=scoring.name, score_before=scores.before, score_after=scores.after,
            score_low=gain - INTERVAL * error, score_high=gain + INTERVAL * error,
        )  # fmt: skip
    objection = ""
    if np.array_equal(old, new):
        objection = "the model made no use of the new columns"
    elif not gain > KEEP * error:
        objection = "the best features found did not hold up"
    elif not signal > SIGNAL * signal_error:
        objection = "even with the best features, the model was not clearly better than guessing"
    elif not scoring and not _ranking_change(before.predictions, after.predictions, target) > -KEEP:
        objection = "the best features lowered log loss but made the AUC worse"
    if objection:
        return replace(verdict, reason=f"Nothing helped: {objection}, so none was added.")
    if gain > INTERVAL * error:
        return replace(verdict, helped=True, reason="The features helped.")
    reason = "The features probably helped, though the interval includes no gain."
    return replace(verdict, helped=True, reason=reason)


def share_removed(
    old: np.ndarray, new: np.ndarray, weights: np.ndarray, clusters: np.ndarray
) -> tuple[float, float]:
    """The share of the old loss that is gone, and its standard error by the delta method."""
    total = max(weights @ old, 1e-12)
    left = weights @ new / total
    deviations = np.bincount(clusters, weights * (new - left * old))
    variance = deviations @ deviations * len(deviations) / max(len(deviations) - 1, 1)
    # A cluster with most of the weight sets the estimate, so it hardly deviates from it. The
    # error is then at least the change that leaving that cluster out would make.
    others = np.maximum(1 - np.bincount(clusters, weights) / weights.sum(), 1e-15)
    variance = max(variance, np.max(np.abs(deviations) * others.mean() / others) ** 2)
    return float(1 - left), float(np.sqrt(variance) / total)


def _ranking_change(before: np.ndarray, after: np.ndarray, target: Target) -> float:
    """The rise in one-against-rest AUC, in DeLong's standard errors."""
    rise, influence = 0.0, np.zeros(len(target))
    for label in np.unique(target.labels):
        truth = target.truth(label)
        if truth.all():
            return 0.0
        change = _placements(after[:, label], truth) - _placements(before[:, label], truth)
        rise += change[truth].mean()
        for side in (truth, ~truth):
            influence[side] += (change[side] - change[side].mean()) / side.sum()
    return float(rise / (np.linalg.norm(influence) + 1e-12))


def _placements(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For each row, the share of the other side's rows against which it is ranked rightly."""
    placements = rankdata(scores)
    for side in (truth, ~truth):
        placements[side] = (placements[side] - rankdata(scores[side])) / (~side).sum()
    return np.where(truth, placements, 1 - placements)
