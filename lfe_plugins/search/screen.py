"""From the guide's residual to a few families of picks."""

from __future__ import annotations

from collections import Counter

from lfe_plugins import transformations as t
from lfe_plugins.build import Feature
from lfe_plugins.search import singles
from lfe_plugins.search.directions import direction_candidates
from lfe_plugins.search.greedy import Choice, choose, explain, least_gain
from lfe_plugins.search.metric import neighbour_candidates
from lfe_plugins.search.operands import Operand, column_operands, date_features, feature_operand
from lfe_plugins.search.pairs import Pairs, Recommender, propose
from lfe_plugins.search.residual import Residual
from lfe_plugins.search.scene import Candidate, Scene

BUDGET = 2_000
KEEP = 150
WINNERS = 6
PARTNERS = 24
METRICS = (0, 1)
DIRECT = False
DERIVED = 0
WORTH = 0.008


def screen(
    scene: Scene, residual: Residual, recommender: Recommender, model: str, limit: int
) -> tuple[list[list[Choice]], Counter[str]]:
    """The picks, and how many candidates of each transformation were measured."""
    tally: Counter[str] = Counter()
    linear = model == "linear"
    operands = column_operands(scene)
    bare = singles.bare_columns(operands, residual)
    dates = date_features(scene)
    operands += [feature_operand(scene, feature) for feature in dates]
    least = least_gain(residual, BUDGET)
    loss = residual.loss()
    curves = []
    if linear:
        curved = [c for c in bare if scene.table.columns[c.feature].kind == "number"]
        curves = choose(residual, curved, [], limit // 2, least) if scene.allows(t.Curve) else []
        known = [c.candidate for c in curves]
    else:
        known = bare
        explain(residual, known, least / 2)

    def counted(candidates: list[Candidate]) -> list[Candidate]:
        tally.update(c.feature.transformation.name for c in candidates)
        return candidates

    def pick(candidates, limit):
        return choose(residual.copy(), candidates, known, limit, least)

    offered = counted(singles.built(scene, residual, dates))
    offered += counted(singles.key_candidates(scene, residual, operands))
    if len(operands) > 1:
        offered += propose(Pairs(scene, residual, operands), recommender, BUDGET, KEEP, tally)
    is_keyed = lambda c: c.feature.transformation in t.KEYED
    first = pick([c for c in offered if not is_keyed(c)], limit) + pick(list(filter(is_keyed, offered)), limit // 2)
    winners = _winners(scene, first)
    if winners:
        pairs = Pairs(scene, residual, winners + operands[:PARTNERS], len(winners))
        offered += propose(pairs, recommender, BUDGET // 2, KEEP // 2, tally)
    offered = list({c.feature: c for c in offered}.values())
    formulas = [c for c in offered if not is_keyed(c)]
    if DIRECT and scene.allows(t.LinearScore):
        for inputs in singles.score_inputs(scene):
            formulas += counted(direction_candidates(scene, residual, inputs, least))
    arithmetic = pick(formulas, limit // 2)
    near = []
    if scene.allows(t.NeighbourRate):
        extra = [w.number for w in winners if w.number is not None][:DERIVED]
        goals = [[residual.hits, residual.gradients][i] for i in METRICS]
        for found in scene.pace.map(lambda goal: neighbour_candidates(scene, residual, goal, extra), goals):
            near += counted(found)
    if linear:
        plain = curves + choose(residual, offered + near, known, limit - len(curves), least)
        return [plain], tally
    families = [
        arithmetic,
        pick(counted(singles.score_candidates(scene, residual)), limit // 4),
        pick(near, limit // 3),
        pick(list(filter(is_keyed, offered)), limit // 3),
    ]
    families = [f for f in families if sum(c.gain for c in f) > WORTH * loss]
    return families, tally


def _winners(scene: Scene, choices: list[Choice]) -> list[Operand]:
    """The best picks that may be combined once more."""
    numbers, crosses = [], []
    for feature in (choice.feature for choice in choices):
        if feature.transformation in (t.Count, t.TargetRate):
            if len(feature.inputs) == 2:
                crosses.append(feature)
        elif feature.transformation not in t.KEYED and not any(isinstance(part, Feature) for part in feature.inputs):
            numbers.append(feature)
    return [feature_operand(scene, feature) for feature in numbers[:WINNERS]] + [
        feature_operand(scene, feature, as_keys=True) for feature in crosses[:WINNERS]
    ]
