"""Columns that an earlier stage computed, which the model has only if they are picked."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lfe_plugins.search.candidates import singles
from lfe_plugins.search.candidates.extracts import Extracts
from lfe_plugins.search.candidates.operands import feature_operand
from lfe_plugins.search.screen.greedy import Choice, choose, least_gain, repeats
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations import Feature, Itself

OPERANDS = 6
ROUNDS, LEAST_ROUNDS = 60, 20  # For all the goals, and for each.
# A tree sees few of the candidates, so that near twins share the credit, as they will in the model.
SEEN_SHARE, LEAST_SEEN = 0.15, 12
BOOSTER = {
    "objective": "regression", "metric": "None", "learning_rate": 0.15, "num_leaves": 8,
    "min_data_in_leaf": 30, "bagging_fraction": 0.5, "bagging_freq": 1, "max_bin": 31,
    "bin_construct_sample_cnt": 2_000, "feature_pre_filter": False, "enable_bundle": False,
    "force_col_wise": True, "num_threads": 1, "deterministic": True, "verbose": -1,
}  # fmt: skip


def derived_columns(space: SearchSpace, residual: Residual, offered: Sequence[Feature]) -> Extracts:
    """Each as it is, and the `offered` formulas of them. The best few also join pairs."""
    candidates = [
        Candidate(Feature(Itself, (i,)), residual.bins(space.table.values[i]))
        for i in space.table.derived()
    ]
    best = choose(residual.copy(), candidates, [], OPERANDS, least_gain(residual) / 2)
    features = [pick.feature for pick in best if isinstance(pick.feature, Feature)]
    candidates += singles.built(space, residual, list(offered))
    return Extracts(candidates, [feature_operand(space, feature) for feature in features])


def choose_together(
    residual: Residual, offered: list[Candidate], known: list[Candidate], limit: int, seed: int
) -> list[Choice]:
    """Those that small trees make most use of, beside what is `known`.

    One at a time will not do for trees: windows of several lengths help together, and a mean says
    most beside its count.
    """
    if not offered:
        return []
    gains, least = (
        _tree_gains(residual, offered + known, seed)[: len(offered)],
        least_gain(residual),
    )
    choices: list[Choice] = []
    for i in np.argsort(-gains.sum(axis=1), kind="stable"):
        if len(choices) >= limit or gains[i].sum() < least:
            break
        if not repeats(offered[i].bins, choices):
            choices.append(Choice(offered[i], gains[i]))
    return choices


def _tree_gains(residual: Residual, candidates: list[Candidate], seed: int) -> np.ndarray:
    """By candidate and goal, on the scale of the screen's gains."""
    import lightgbm

    counted = np.flatnonzero(residual.weights)
    bins = np.array([candidate.bins[counted] for candidate in candidates], np.float32).T
    seen = min(max(SEEN_SHARE, LEAST_SEEN / len(candidates)), 0.7)
    params, weights = {**BOOSTER, "seed": seed, "feature_fraction": seen}, residual.weights[counted]
    rounds, gains = max(ROUNDS // len(residual.labels), LEAST_ROUNDS), []
    for gradients in residual.gradients:
        errors = gradients[counted] / weights
        data = lightgbm.Dataset(bins, errors, weight=weights, params=params)
        gain = lightgbm.train(params, data, rounds).feature_importance("gain")
        gains.append(gain / max(np.average(errors**2, weights=weights), 1e-12) * residual.noise())
    return np.transpose(gains)
