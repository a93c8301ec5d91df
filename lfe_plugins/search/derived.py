"""Columns that an earlier stage computed, which the model has only if they are picked."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from lfe_plugins.search.candidates import singles
from lfe_plugins.search.candidates.extracts import Extracts
from lfe_plugins.search.candidates.extracts.dates import date_extracts
from lfe_plugins.search.candidates.operands import feature_operand
from lfe_plugins.search.history.lines import Lines
from lfe_plugins.search.screen.greedy import Choice, choose, least_gain
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations import Cycle, Feature, Itself, LinearScore
from lfe_plugins.transformations.feature import Term, columns_of

OPERANDS = 3
SCORES = 3  # With more classes, only the commonest get one.
OWN_FAVOUR = 2.0  # Or `x - mean(x by key)` would be picked for no more than being like x.
# A seasonal feature is missing until a season has passed, so the latest rows get a fit of their
# own. A term must remove this share of their error.
LATEST_SHARE, LATEST_GAIN = 1 / 3, 0.05
# High, as two forecasts of one series differ little, and yet one may be much the better.
ALIKE = 0.995
# Copies that are moved in time show what trees gain by chance, also by telling a lucky day from the
# others, which shuffled copies could not. A pick must gain this many times the best few.
DECOYS, BEST_DECOYS, ABOVE_CHANCE = 20, 5, 1.5
ROUNDS, LEAST_ROUNDS = 60, 20  # For all the goals, and for each.
# A tree sees few of the candidates, so that near twins share the credit, as they will in the model.
SEEN_SHARE, LEAST_SEEN, MOST_SEEN = 0.15, 12, 0.7
BOOSTER = {
    "objective": "regression", "metric": "None", "learning_rate": 0.15, "num_leaves": 8,
    "min_data_in_leaf": 30, "bagging_fraction": 0.5, "bagging_freq": 1, "max_bin": 31,
    "bin_construct_sample_cnt": 2_000, "feature_pre_filter": False, "enable_bundle": False,
    "force_col_wise": True, "num_threads": 1, "deterministic": True, "verbose": -1,
}  # fmt: skip


def derived_columns(
    space: SearchSpace, residual: Residual, offered: Sequence[Feature], is_additive: bool
) -> Extracts:
    """Each as it is, and the `offered` formulas of them. The best few also join pairs."""
    bare = [
        Candidate(Feature(Itself, (i,)), residual.bins(space.table.values[i]))
        for i in space.table.derived()
    ]
    best = choose(residual.copy(), bare, [], OPERANDS, least_gain(residual) / 2)
    features = [pick.feature for pick in best if isinstance(pick.feature, Feature)]
    found = bare + singles.built(space, residual, list(offered))
    if found and not is_additive:
        scores = _scores(space, residual, [each.feature for each in found])
        found += singles.built(space, residual, scores)
    if found:  # The calendar often shows only once an entity's level is known.
        dates = date_extracts(space, residual).candidates
        found += [each for each in dates if each.transformation is not Cycle]
    return Extracts(found, [feature_operand(space, feature) for feature in features])


def choose_together(
    residual: Residual,
    offered: list[Candidate],
    known: list[Candidate],
    limit: int,
    seed: int,
    values: Callable[[Term], np.ndarray],
) -> list[Choice]:
    """The terms of a linear fit, the scores, and what small trees then make most use of.

    One at a time will not do for trees: windows of several lengths help together, and a mean says
    most beside its count. `values` are those of the residual's rows, which are in time order.
    """
    had = {each.feature for each in known}
    scores = [c for c in offered if c.transformation is LinearScore]
    offered = [c for c in offered if c.feature not in had and c not in scores]
    if not offered:
        return []
    rows, pool = np.flatnonzero(residual.weights), offered + known
    fits, random = _Fits(residual, offered, known, values), np.random.default_rng(seed)
    bins = [candidate.bins[rows] for candidate in pool]
    shifts = random.integers(len(rows) // 4, 3 * len(rows) // 4 + 1, DECOYS)
    bins += [np.roll(bins[random.integers(len(offered))], shift) for shift in shifts]
    gains = np.pad(fits.gains, ((0, DECOYS), (0, 0)))
    is_term = gains.any(axis=1)
    gains += _tree_gains(bins, fits.errors, residual.weights[rows], seed)
    totals, taken = gains.sum(axis=1), list(range(len(offered), len(pool)))
    chance = np.sort(totals[-DECOYS:])[-BEST_DECOYS:].mean()
    is_good = is_term | (totals >= max(least_gain(residual), ABOVE_CHANCE * chance))
    for i in np.lexsort((-totals, ~is_term)):
        if i < len(offered) and is_good[i] and fits.whole.likeness(i, taken) < ALIKE:
            taken.append(i)
    choices = [Choice(offered[i], gains[i]) for i in taken[len(known) :]]
    if choices:  # Of the scores for one goal, the last was found on the most rows.
        last = {getattr(score.feature, "variant", None): score for score in scores}
        choices[1:1] = [Choice(score, choices[0].gains) for score in last.values()]
    return choices[:limit]


def choose_terms(
    residual: Residual,
    offered: list[Candidate],
    known: list[Candidate],
    limit: int,
    values: Callable[[Term], np.ndarray],
) -> list[Choice]:
    """For a linear model: only the terms. Bins would find effects that last for one period."""
    if not offered:
        return []
    gains = _Fits(residual, offered, known, values).gains[: len(offered)]
    ranked = np.argsort(-gains.sum(axis=1), kind="stable")[:limit]
    return [Choice(offered[i], gains[i]) for i in ranked if gains[i].any()]


class _Fits:
    """For each goal, a linear fit on all the rows that have a say, and one on the latest."""

    def __init__(
        self,
        residual: Residual,
        offered: list[Candidate],
        known: list[Candidate],
        values: Callable[[Term], np.ndarray],
    ) -> None:
        rows, pool = np.flatnonzero(residual.weights), offered + known
        late = rows[int((1 - LATEST_SHARE) * len(rows)) :]
        favours = np.where(np.arange(len(pool)) < len(offered), 1, OWN_FAVOUR)
        self.whole, latest = (
            Lines.of((values(c.feature)[some] for c in pool), residual.weights[some], favours)
            for some in (rows, late)
        )
        self.gains = np.zeros((len(pool), len(residual.labels)))  # On the screen's scale.
        self.errors: list[np.ndarray] = []  # Likewise.
        for truth, gains in zip(residual.truth, self.gains.T):
            terms, errors = self.whole.fit(truth[rows])
            variance = max(np.average(errors**2, weights=residual.weights[rows]), 1e-12)
            for i, gain in [*terms.items(), *latest.fit(truth[late], LATEST_GAIN)[0].items()]:
                gains[i] += gain * residual.noise() / variance
            self.errors.append(errors * np.sqrt(residual.noise() / variance))


def _scores(space: SearchSpace, residual: Residual, derived: list[Term]) -> list[Feature]:
    """Weighted sums of a few derived and own columns. Trees need many rows to add things up."""
    if not space.allows(LinearScore):
        return []
    own = dict.fromkeys(term for terms in singles.score_inputs(space) for term in terms)
    terms, rows = [*derived, *own], np.flatnonzero(residual.weights)
    favours = np.where(np.arange(len(terms)) < len(derived), 1, OWN_FAVOUR)
    lines = Lines.of(
        (space.builder.values(t)[rows] for t in terms), residual.weights[rows], favours
    )

    def may_join(some: list[int]) -> bool:
        return space.limits.may_read([i for term in some for i in columns_of(terms[term])])

    scores = []
    for goal in np.argsort(-residual.truth.mean(axis=1), kind="stable")[:SCORES]:
        chosen = list(lines.fit(residual.truth[goal, rows], may_join=may_join)[0])
        if len(chosen) > 1 and min(chosen) < len(derived):
            inputs, label = tuple(terms[i] for i in chosen), int(residual.labels[goal])
            scores.append(Feature(LinearScore, inputs, variant=label))
    return scores


def _tree_gains(
    bins: list[np.ndarray], errors: list[np.ndarray], weights: np.ndarray, seed: int
) -> np.ndarray:
    """By candidate and goal."""
    import lightgbm

    seen = min(max(SEEN_SHARE, LEAST_SEEN / len(bins)), MOST_SEEN)
    params = {**BOOSTER, "seed": seed, "feature_fraction": seen}
    matrix, rounds = np.array(bins, np.float32).T, max(ROUNDS // len(errors), LEAST_ROUNDS)
    data = (lightgbm.Dataset(matrix, some, weight=weights, params=params) for some in errors)
    return np.transpose(
        [lightgbm.train(params, d, rounds).feature_importance("gain") for d in data]
    )
