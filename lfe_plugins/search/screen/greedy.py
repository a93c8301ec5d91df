"""Picking candidates one at a time, updating the residual so that picks do not repeat."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins.search import settings
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate
from lfe_plugins.transformations.feature import Term

REFRESH = 12


@dataclass(frozen=True, eq=False)
class Choice:
    candidate: Candidate
    gains: np.ndarray  # By goal.

    @property
    def feature(self) -> Term:
        return self.candidate.feature

    @property
    def gain(self) -> float:
        return float(self.gains.clip(0).sum())


def least_gain(residual: Residual) -> float:
    """A gain that few candidates reach by chance. Refits and verification catch those that do."""
    return settings.STRICTNESS * residual.noise()


def choose(
    residual: Residual,
    offered: list[Candidate],
    known: list[Candidate],
    limit: int,
    least: float,
    leftover: float = settings.LEFTOVER,
) -> list[Choice]:
    """Up to `limit` of the offered candidates, each gaining at least `least`.

    What the model already has (`known`, and each pick once made) explains the residual for free.
    """
    pool = offered + known
    if not offered:
        return []
    bins, goals = np.array([c.bins for c in pool]), np.array([c.goal for c in pool])
    free = np.arange(len(pool)) >= len(offered)
    gains, fresh = residual.gains(bins, goals), np.ones(len(pool), bool)
    favours = np.array([candidate.favour for candidate in pool])
    barred = np.zeros(len(pool), bool)
    choices: list[Choice] = []
    for _ in range(4 * limit + len(pool)):
        favour = np.where(free, 2, favours)
        # Gains mostly shrink as the residual does, so only the leaders need measuring again.
        while True:
            merits = np.where(gains * (1 + free) < least, gains - 1e9, gains * favour)
            best = int(np.argmax(merits))
            if fresh[best]:
                break
            stale = np.argsort(np.where(fresh, np.inf, -merits), kind="stable")[:REFRESH]
            gains[stale], fresh[stale] = residual.gains(bins[stale], goals[stale]), True
        if gains[best] * (1 + free[best]) < least or len(choices) >= limit:
            break
        if not free[best] and repeats(bins[best], choices):
            barred[best], gains[best] = True, -np.inf
            continue
        by_goal = residual.absorb(bins[best], goals[best])
        if not free[best]:
            choices.append(Choice(pool[best], by_goal))
            least = max(least, leftover * choices[-1].gain)
        free[best], fresh = True, barred.copy()
    return choices


def repeats(bins: np.ndarray, choices: list[Choice]) -> bool:
    """Whether a candidate orders the rows almost as an earlier pick does."""
    if not choices:
        return False
    stride = 1 + len(bins) // 2_000
    rows = np.array([bins[::stride], *(c.candidate.bins[::stride] for c in choices)], np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(rows, axis=1)
    return bool((np.abs(rows[1:] @ rows[0]) > settings.ALIKE * lengths[1:] * lengths[0]).any())


def explain(residual: Residual, known: list[Candidate], least: float) -> float:
    """Take out of the residual what these candidates explain, one by one. Return their gain."""
    gain = 0.0
    for candidate in known:
        if residual.gains(candidate.bins[None], np.array([candidate.goal]))[0] > least:
            gain += residual.absorb(candidate.bins, candidate.goal).clip(0).sum()
    return gain
