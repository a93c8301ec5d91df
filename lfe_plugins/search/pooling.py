"""From each rotation's picks to one set of features, with the evidence for each."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from lfe_plugins.search import settings
from lfe_plugins.search.curves import refit_residual
from lfe_plugins.search.derived import choose_together
from lfe_plugins.search.families import HISTORY, NEIGHBOURS, SUMMARY, family_limit
from lfe_plugins.search.problem import Problem
from lfe_plugins.search.rotation import Rotation
from lfe_plugins.search.screen.greedy import Choice, choose, explain, least_gain
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate
from lfe_plugins.search.shortlist import column_bins
from lfe_plugins.search.verify import Gain
from lfe_plugins.transformations.feature import Term, columns_of

ROUNDS = 2
RODE_ALONG = "It did not help on rows that did not pick it."
OUTDONE = "The features that were kept already say what it does."


@dataclass(frozen=True)
class Support:
    """For a set of columns, in the rotations that picked a feature of them."""

    held_out: float  # The mean share of the residual's loss that it removed from the test rows.
    recurrence: float  # The share of the rotations that picked one.


@dataclass(frozen=True)
class Pooled:
    kept: list[Choice]
    dropped: dict[Choice, str]
    support: dict[Term, Support]


def pool(problem: Problem, rotations: list[Rotation], families: list[str]) -> Pooled:
    """Pick again, on all the rows, among the picks that helped where they were held out."""
    residual = problem.residual()
    known = _known(problem, residual)
    support = _support(problem, rotations, families, known)
    least = least_gain(residual)
    explain(residual, known, least / 2)
    kept: list[Choice] = []
    dropped: dict[Choice, str] = {}
    request = problem.request
    is_additive = request.model.is_additive
    # Trees can use two features that say much the same, so their families are picked apart.
    for names in [families] if is_additive else [[name] for name in families]:
        picks = {
            pick.feature: (pick, rotation)
            for name in names
            # Each metric stores rows of its own, so one rotation's must do.
            for rotation in reversed(rotations[:1] if name == NEIGHBOURS else rotations)
            for pick in rotation.families.get(name, ())
        }
        is_set = names == [HISTORY]  # Those hold up together, or not at all.
        offered, taken = [], {choice.feature for choice in kept}
        for feature, (pick, rotation) in picks.items():
            if feature in taken:
                continue
            stays = is_set or _holds_up(support[feature])
            dropped[pick] = OUTDONE if stays else RODE_ALONG
            if stays:
                bins = residual.bins(rotation.builder.values(feature))
                offered.append(
                    replace(pick.candidate, bins=bins, boost=support[feature].recurrence)
                )
        room = min(family_limit(request, names[0]), request.limit - len(kept))
        if is_set:
            values = rotations[0].builder.values
            chosen = choose_together(residual, offered, known, room, request.seed, values)
        elif names == [SUMMARY]:  # It is not of the residual, so the refits have judged it.
            best = max(offered, key=lambda c: (c.boost, support[c.feature].held_out), default=None)
            chosen = [Choice(best, picks[best.feature][0].gains)][:room] if best else []
        elif is_additive:
            chosen = _choose_curves(problem, residual, offered)
        else:
            chosen = choose(residual.copy(), offered, known, room, least)
        kept += chosen
        for choice in chosen:
            del dropped[picks[choice.feature][0]]
    return Pooled(kept, dropped, support)


def _choose_curves(problem: Problem, residual: Residual, offered: list[Candidate]) -> list[Choice]:
    """For a number, the curves so far are fitted between rounds."""
    chosen: list[Choice] = []
    builder, guided = problem.builder(np.arange(len(problem.rows))), residual.logits[0].copy()
    for _ in range(1 if residual.is_logistic else ROUNDS):
        known, room = [choice.candidate for choice in chosen], problem.request.limit - len(chosen)
        rest = [candidate for candidate in offered if candidate not in known]
        if chosen and rest and room:
            refit_residual(residual, [choice.feature for choice in chosen], builder, guided)
        new = choose(residual, rest, known, room, least_gain(residual), settings.LEFTOVER / 4)
        if not new:
            break
        chosen += new
    return chosen


def _holds_up(support: Support) -> bool:
    return support.held_out > (settings.LEAST_HELD_OUT if support.recurrence < 0.5 else 0)


def _known(problem: Problem, residual: Residual) -> list[Candidate]:
    """What trees can make of single columns by themselves."""
    if problem.request.model.is_additive:
        return []
    return [Candidate(i, column_bins(problem.rows, i, residual)) for i in problem.importances]


def _support(
    problem: Problem, rotations: list[Rotation], families: list[str], known: list[Candidate]
) -> dict[Term, Support]:
    gains: dict[tuple, dict[int, float]] = defaultdict(dict)
    identities: dict[Term, tuple] = {}
    for turn, rotation in enumerate(rotations):
        train, test = rotation.pair
        start = problem.residual(counted=train)
        explain(start, known, least_gain(start) / 2)
        whole = start.loss(test)
        for name in families:
            residual = start if problem.request.model.is_additive else start.copy()
            for pick in rotation.families.get(name, ()):
                before = residual.loss(test)
                bins = residual.bins(rotation.builder.values(pick.feature))
                residual.absorb(bins, pick.candidate.goal)
                gain = (before - residual.loss(test)) / whole
                if name == SUMMARY:
                    gain = _refit_gain(rotation, families[: families.index(name)], name)
                identity = name, frozenset(columns_of(pick.feature))
                identities.setdefault(pick.feature, identity)
                gains[identity][turn] = gains[identity].get(turn, 0.0) + gain
    return {
        feature: Support(
            float(np.mean(list(gains[identity].values()))), len(gains[identity]) / len(rotations)
        )
        for feature, identity in identities.items()
    }


def _refit_gain(rotation: Rotation, earlier: list[str], name: str) -> float:
    """The share of the guide's loss on the test rows that one more family removes."""
    test = rotation.pair[1]
    old, new = (rotation.predict(rotation.picks(some)) for some in (earlier, [*earlier, name]))
    return Gain.of(old, new, rotation.problem.splits.target.take(test), test).share
