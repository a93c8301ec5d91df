"""Columns that an earlier stage computed, which the model has only if they are picked."""

from __future__ import annotations

from lfe_plugins.search.candidates.extracts import Extracts
from lfe_plugins.search.candidates.operands import feature_operand
from lfe_plugins.search.screen.greedy import choose, least_gain
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations import Feature, Itself

OPERANDS = 12


def derived_columns(space: SearchSpace, residual: Residual) -> Extracts:
    candidates = [
        Candidate(Feature(Itself, (i,)), residual.bins(space.table.values[i]))
        for i in space.table.derived()
    ]
    best = choose(residual.copy(), candidates, [], OPERANDS, least_gain(residual) / 2)
    features = [pick.feature for pick in best if isinstance(pick.feature, Feature)]
    return Extracts(candidates, [feature_operand(space, feature) for feature in features])
