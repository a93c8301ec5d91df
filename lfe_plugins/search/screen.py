"""From the guide's residual to a few families of picks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import product

import numpy as np

from lfe_plugins import transformations as t
from lfe_plugins.search import singles
from lfe_plugins.search.directions import direction_candidates
from lfe_plugins.search.finish import RATES
from lfe_plugins.search.greedy import LEFTOVER, Choice, choose, explain, least_gain
from lfe_plugins.search.metric import neighbour_candidates
from lfe_plugins.search.operands import Operand, column_operands, date_features, feature_operand
from lfe_plugins.search.pairs import Pairs, Recommender, propose
from lfe_plugins.search.residual import Residual
from lfe_plugins.search.scene import Candidate, Scene
from lfe_plugins.transformations.feature import Feature

BUDGET = 2_000  # Pair candidates that are built in a round; the recommender chooses which.
WINNERS = 6  # Picks of each kind that are combined once more,
PARTNERS = 24  # with this many of the leading columns.
WORTH_A_REFIT = 0.008  # A family's least gain, as a share of the loss.

Families = list[list[Choice]]


class Screen:
    def __init__(
        self, scene: Scene, residual: Residual, recommender: Recommender, budget: int = BUDGET
    ) -> None:
        self.scene, self.residual = scene, residual
        self.recommender, self.budget = recommender, budget
        self.tally: Counter[str] = Counter()  # Candidates measured, by transformation.
        self.least = least_gain(residual)
        self.operands = column_operands(scene)
        self.bare = singles.bare_columns(self.operands, residual)
        self.dates = date_features(scene)
        self.operands += [feature_operand(scene, feature) for feature in self.dates]
        self.known: list[Candidate] = []  # What the model is taken to have already.

    def for_trees(self, limit: int) -> Families:
        """Families are picked apart: trees can use two features that say much the same."""
        worth = WORTH_A_REFIT * self.residual.loss()
        self.known = self.bare
        explain(self.residual, self.known, self.least / 2)
        formulas, keyed = self._formulas_and_lookups()
        formulas += self._directions() + self._scores()
        first = self._pick(formulas, _share(limit, 0.5))
        # A later family must still gain once the formulas have had their turn.
        rest = self.residual.copy()
        explain(rest, [choice.candidate for choice in first], 0)
        families = [first] if sum(choice.gain for choice in first) > worth else []
        for candidates in (self._neighbours(self.residual.hits), keyed):
            family = self._pick(candidates, _share(limit, 0.27))
            if explain(rest.copy(), [choice.candidate for choice in family], 0) > worth:
                families.append(family)
        if limit < sum(map(len, families)) / 2:  # Few places: the strongest picks get them.
            families.sort(key=lambda family: -family[0].gain)
        return families

    def for_linear(self, limit: int) -> Families:
        """A linear model adds its features up, so each pick goes on from the last."""
        picks: list[Choice] = []

        def add(candidates: list[Candidate], count: int) -> None:
            taken = {choice.feature for choice in picks}
            fresh = [candidate for candidate in candidates if candidate.feature not in taken]
            picks.extend(choose(self.residual, fresh, self.known, count, self.least, LEFTOVER / 4))
            self.known = [choice.candidate for choice in picks]

        if self.scene.allows(t.Curve):
            add([c for c in self.bare if not self.scene.is_categorical(c.feature)], limit // 2)
        pool = [*self._neighbours(self.residual.hits), *self._directions()]
        for candidates in self._formulas_and_lookups():
            pool += candidates
        add(pool, _share(limit - len(picks), 0.5))
        if picks and len(picks) < limit:
            pool += self._pairs([], self.budget) + self._directions() + self._neighbours()
            add(_distinct(pool), limit - len(picks))
        # Rates come last, so that the rest survives if they turn out only to memorise.
        rates = [c for c in picks if c.candidate.transformation in RATES]
        return [family for family in ([c for c in picks if c not in rates], rates) if family]

    def _pick(self, candidates: list[Candidate], limit: int) -> list[Choice]:
        return choose(self.residual.copy(), candidates, self.known, limit, self.least)

    def _formulas_and_lookups(self) -> tuple[list[Candidate], list[Candidate]]:
        """Candidates of one or two columns, and the best of them combined once more."""
        found = self._counted(singles.built(self.scene, self.residual, self.dates))
        found += self._counted(singles.key_candidates(self.scene, self.residual, self.operands))
        found += self._counted(singles.repeat_candidates(self.scene, self.residual))
        found += self._pairs([], self.budget)
        formulas, keyed = _by_kind(found)
        numbers = [f for f in self._features(formulas) if not _is_nested(f)]
        crosses = [f for f in self._features(keyed) if f.transformation.symmetric]
        winners = [feature_operand(self.scene, f) for f in numbers[:WINNERS]]
        crosses = [f for f in crosses if len(f.inputs) == 2][:WINNERS]
        winners += [feature_operand(self.scene, f, as_keys=True) for f in crosses]
        if winners:
            found += self._pairs(winners, self.budget // 2)
        return _by_kind(_distinct(found))

    def _features(self, candidates: list[Candidate]) -> list[Feature]:
        picks = (choice.feature for choice in self._pick(candidates, 2 * WINNERS))
        return [pick for pick in picks if isinstance(pick, Feature)]

    def _pairs(self, winners: list[Operand], budget: int) -> list[Candidate]:
        operands = winners + self.operands[:PARTNERS] if winners else self.operands
        if len(operands) < 2 or self.scene.pace.screen_is_over():
            return []
        pairs = Pairs(self.scene, self.residual, operands, len(winners) or None)
        return propose(pairs, self.recommender, budget, self.tally)

    def _directions(self) -> list[Candidate]:
        def grow(inputs: list) -> list[Candidate]:
            return direction_candidates(self.scene, self.residual, inputs, self.least)

        wanted = singles.score_inputs(self.scene) if self.scene.allows(t.WeightedSum) else []
        grown = self.scene.pace.map(grow, wanted)
        return self._counted(candidate for some in grown for candidate in some)

    def _scores(self) -> list[Candidate]:
        if self.scene.pace.screen_is_over() or not self.scene.allows(t.LinearScore):
            return []
        return self._counted(singles.score_candidates(self.scene, self.residual))

    def _neighbours(self, *goals: np.ndarray) -> list[Candidate]:
        """In a metric learnt for each goal, and in one learnt for the residual."""
        if not self.scene.allows(t.NeighbourRate):
            return []
        found = self.scene.pace.map(
            lambda job: neighbour_candidates(self.scene, self.residual, *job),
            product(
                self.scene.column_lists("number", "code", "category"),
                [*goals, self.residual.gradients],
            ),
        )
        return self._counted(candidate for some in found for candidate in some)

    def _counted(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        distinct = _distinct(candidates)
        self.tally.update(candidate.transformation.name for candidate in distinct)
        return distinct


def searched(model: str) -> list[type[t.Transformation]]:
    """The transformations that can be a pick. The others only go inside or around one."""
    helpers: t.Family = (*t.PAPER_UNARY, t.Band, t.LogOdds)
    if model != "linear":
        helpers += (t.Curve,)
    return [each for each in t.TRANSFORMATIONS.values() if each not in helpers]


def _share(limit: int, share: float) -> int:
    """Of the places; a small limit is not divided up."""
    return min(limit, max(round(limit * share), 5))


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    return list({candidate.feature: candidate for candidate in candidates}.values())


def _by_kind(candidates: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    keyed = [c for c in candidates if c.transformation in t.KEYED]
    return [c for c in candidates if c not in keyed], keyed


def _is_nested(feature: Feature) -> bool:
    return any(isinstance(part, Feature) for part in feature.inputs)
