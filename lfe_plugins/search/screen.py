"""From the guide's residual to a short list of picks."""

from __future__ import annotations

from collections import Counter

import numpy as np

from lfe_plugins import transformations as t
from lfe_plugins.build import Feature
from lfe_plugins.search import singles
from lfe_plugins.search.greedy import Choice, choose, explain
from lfe_plugins.search.metric import neighbour_candidates
from lfe_plugins.search.operands import Operand, column_operands, date_features, feature_operand
from lfe_plugins.search.pairs import Pairs, Recommender, propose
from lfe_plugins.search.residual import Residual
from lfe_plugins.search.scene import Candidate, Scene

BUDGET = 2_000
KEEP = 150
LEAST = 14.0
WINNERS = 6
PARTNERS = 24
MODE = "apart"
METRICS = (0, 1)
SECOND = True


def screen(
    scene: Scene, residual: Residual, recommender: Recommender, linear: bool, limit: int
) -> tuple[list[Choice], Counter[str]]:
    """The picks, and how many candidates of each transformation were measured."""
    tally: Counter[str] = Counter()
    operands = column_operands(scene)
    bare = singles.bare_columns(operands, residual)
    dates = date_features(scene)
    operands += [feature_operand(scene, feature) for feature in dates]
    least = LEAST * residual.noise()
    start = residual.copy()
    if linear:
        curved = [c for c in bare if scene.table.columns[c.feature].kind == "number"]
        choices = choose(residual, curved, [], limit // 2, least)
        known = [c.candidate for c in choices]
    else:
        choices, known = [], bare
        explain(residual, known, least / 2)
    base = residual.copy()

    def counted(candidates: list[Candidate]) -> list[Candidate]:
        tally.update(c.feature.transformation.name for c in candidates)
        return candidates

    fitted = []
    if scene.allows(t.NeighbourRate):
        goals = [[residual.hits, residual.gradients][i] for i in METRICS]
        for found in scene.pace.map(lambda goal: neighbour_candidates(scene, base, goal), goals):
            fitted += counted(found)
    if not linear:
        fitted += counted(singles.score_candidates(scene, residual))
    offered = counted(singles.built(scene, residual, dates))
    offered += counted(singles.key_candidates(scene, residual, operands))
    if len(operands) > 1:
        offered += propose(Pairs(scene, residual, operands), recommender, BUDGET, KEEP, tally)
    first = choose(residual.copy(), offered, known, limit, least)
    winners = _winners(scene, first)
    if winners and SECOND:
        pairs = Pairs(scene, residual, winners + operands[:PARTNERS], len(winners))
        offered += propose(pairs, recommender, BUDGET // 2, KEEP // 2, tally)
        after = residual.copy()
        explain(after, [c.candidate for c in first], 0)
        pairs = Pairs(scene, after, winners + operands[:PARTNERS], len(winners))
        offered += propose(pairs, recommender, BUDGET // 2, KEEP // 2, tally)
    if MODE == "apart" and not linear:
        for kind in (t.NeighbourRate, t.LinearScore):
            some = [c for c in fitted if c.feature.transformation is kind]
            choices += choose(base.copy(), some, known, limit // 3, least)
        choices += choose(residual, offered, known, limit - len(choices), least)
    else:
        choices += choose(residual, offered + fitted, known, limit - len(choices), least)
    return list({c.feature: c for c in choices}.values()), tally


def _winners(scene: Scene, choices: list[Choice]) -> list[Operand]:
    """The best picks that may be combined once more."""
    numbers, crosses = [], []
    for feature in (choice.feature for choice in choices):
        if feature.transformation in (t.Count, t.TargetRate):
            if len(feature.inputs) == 2:
                crosses.append(feature)
        elif not any(isinstance(part, Feature) for part in feature.inputs):
            numbers.append(feature)
    return [feature_operand(scene, feature) for feature in numbers[:WINNERS]] + [
        feature_operand(scene, feature, as_keys=True) for feature in crosses[:WINNERS]
    ]
