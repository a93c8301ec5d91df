"""From the guide's residual to a few families of picks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from lfe_plugins import transformations as t
from lfe_plugins.models import ModelKind
from lfe_plugins.search import settings
from lfe_plugins.search.candidates import singles
from lfe_plugins.search.candidates.declared import declared_candidates
from lfe_plugins.search.candidates.directions import direction_candidates
from lfe_plugins.search.candidates.extracts import extracts
from lfe_plugins.search.candidates.neighbours import learn_metric, neighbour_candidates
from lfe_plugins.search.candidates.operands import (
    Operand,
    column_operands,
    feature_operand,
)
from lfe_plugins.search.candidates.pairs import Pairs, Recommender, propose
from lfe_plugins.search.candidates.siblings import sibling_candidates
from lfe_plugins.search.candidates.summary import beyond, summary
from lfe_plugins.search.curves import refit_residual
from lfe_plugins.search.derived import choose_terms, choose_together, derived_columns
from lfe_plugins.search.problem import Request
from lfe_plugins.search.screen.greedy import Choice, choose, explain, least_gain
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations.feature import Feature

FAMILIES = "extracts", "history", "summary", "formulas", "neighbours", "lookups"
EXTRACTS, HISTORY, SUMMARY, FORMULAS, NEIGHBOURS, LOOKUPS = FAMILIES

Families = dict[str, list[Choice]]


@dataclass
class Shared:
    """What every rotation's screen has in common."""

    recommender: Recommender
    budget: int = settings.PAIR_BUDGET
    # The first rotation's neighbour features. Their few weights cannot fit the others' test rows.
    metrics: list[list[Feature]] | None = None


class Screen:
    def __init__(
        self, space: SearchSpace, residual: Residual, request: Request, shared: Shared
    ) -> None:
        self.space, self.residual, self.request, self.shared = space, residual, request, shared
        self.tally: Counter[str] = Counter()  # Candidates measured, by transformation.
        self.least = least_gain(residual)
        self.operands = column_operands(space)
        self.bare = singles.bare_columns(self.operands, residual)
        self.operands = [  # Months and days enter no sum.
            replace(each, number=None) if each.number in space.calendar.keys else each
            for each in self.operands
        ]
        found = extracts(space, residual)
        past = derived_columns(space, residual, request.offered, request.model.is_additive)
        self.extracts, self.past = self._counted(found.candidates), self._counted(past.candidates)
        self.operands += found.operands + past.operands
        suggested = singles.built(space, residual, list(request.suggestions))
        self.suggested = self._counted(replace(each, is_users=True) for each in suggested)
        self.known: list[Candidate] = []  # What the model is taken to have already.

    def families(self, wanted: Collection[str]) -> Families:
        """Those that are wanted and worth a refit, in the order in which to try them."""
        found = (self._for_linear if self.request.model.is_additive else self._for_trees)(wanted)
        return {name: picks for name, picks in found.items() if picks and name in wanted}

    def _for_trees(self, wanted: Collection[str]) -> Families:
        """Families are picked apart: trees can use two features that say much the same."""
        worth = settings.WORTH_A_REFIT * self.residual.loss() * (wanted is FAMILIES)
        is_summed = SUMMARY in wanted and not self.residual.is_logistic
        summed_up = summary(self.space, self.residual, self.suggested) if is_summed else []
        self.known = self.bare
        explain(self.residual, self.known, self.least / 2)
        families = {}
        # These are as good as columns, so all the others go on from them.
        extracted = self._pick(self.extracts if EXTRACTS in wanted else [], self.request.limit)
        if sum(choice.gain for choice in extracted) > worth / 2:
            families[EXTRACTS] = extracted
            self.known = self.bare + [choice.candidate for choice in extracted]
            explain(self.residual, self.known[len(self.bare) :], 0)
        if HISTORY in wanted and self.past:
            room, seed = family_limit(self.request, HISTORY), self.request.seed
            families[HISTORY] = choose_together(
                self.residual, self.past, self.known, room, seed, self.space.builder.values
            )
            picked = [choice.candidate for choice in families[HISTORY]]
            self.known = self.known + picked
            explain(self.residual, picked, self.least / 2)
        if summed_up:
            families[SUMMARY] = summed_up
            self.known = [*self.known, summed_up[0].candidate]
        formulas, keyed = (
            self._formulas_and_lookups() if {FORMULAS, LOOKUPS} & {*wanted} else ([], [])
        )
        if FORMULAS in wanted:
            formulas += self._directions() + self._scores()
        first = self._pick(beyond(summed_up, formulas), family_limit(self.request, FORMULAS))
        # A later family must still gain once the formulas have had their turn.
        rest = self.residual.copy()
        explain(rest, [choice.candidate for choice in first], 0)
        if sum(choice.gain for choice in first) > worth:
            families[FORMULAS] = first
        near = self._neighbours() if NEIGHBOURS in wanted else []
        for name, candidates in ((NEIGHBOURS, near), (LOOKUPS, keyed)):
            family = self._pick(candidates, family_limit(self.request, name))
            if explain(rest.copy(), [choice.candidate for choice in family], 0) > worth:
                families[name] = family
        if self.request.limit < sum(map(len, families.values())) / 2:
            # Few places: the strongest picks get them.
            return dict(sorted(families.items(), key=lambda item: -item[1][0].gain))
        return families

    def _for_linear(self, wanted: Collection[str]) -> Families:
        """A linear model adds its features up, so each pick goes on from the last."""
        picks: list[Choice] = []
        limit, guided = self.request.limit, self.residual.logits.copy()

        def add(candidates: list[Candidate], count: int) -> None:
            taken = {choice.feature for choice in picks}
            fresh = [c for c in candidates if c.feature not in taken and _family(c) in wanted]
            picks.extend(
                choose(self.residual, fresh, self.known, count, self.least, settings.LEFTOVER / 4)
            )
            self.known = [choice.candidate for choice in picks]

        def refit() -> None:
            if picks and not self.residual.is_logistic:
                refit_residual(
                    self.residual, [c.feature for c in picks], self.space.builder, guided[0]
                )
                self.least = least_gain(self.residual)

        if HISTORY in wanted:
            values = self.space.builder.values
            picks += choose_terms(self.residual, self.past, self.bare, limit // 2, values)
            self.known = [choice.candidate for choice in picks]
            explain(self.residual, self.known, 0)
            refit()
        past = list(picks)
        if self.space.allows(t.Curve):
            numbers = [c for c in self.bare if not self.space.is_categorical(c.feature)]
            add(numbers + self.extracts, (limit - len(past)) // 2)
            refit()
        pool = [*(self._neighbours() if NEIGHBOURS in wanted else []), *self._directions()]
        pool += _distinct(self.extracts + self.past)
        for candidates in self._formulas_and_lookups():
            pool += candidates
        add(pool, _share(limit - len(picks), settings.FORMULA_SHARE))
        if picks and len(picks) < limit:
            refit()
            pool += self._pairs([], self.shared.budget) + self._directions()
            add(_distinct(pool), limit - len(picks))
        # Rates come last, so that the rest survives if they turn out only to memorise.
        rest = picks[len(past) :]
        families = {name: [c for c in rest if _family(c.candidate) == name] for name in FAMILIES}
        return {**families, HISTORY: past}

    def _pick(self, candidates: list[Candidate], limit: int) -> list[Choice]:
        return choose(self.residual.copy(), candidates, self.known, limit, self.least)

    def _formulas_and_lookups(self) -> tuple[list[Candidate], list[Candidate]]:
        """Candidates of one or two columns, and the best of them combined once more."""
        found = self._counted(singles.key_candidates(self.space, self.residual, self.operands))
        found += self._counted(singles.repeat_candidates(self.space, self.residual))
        found += self._counted(sibling_candidates(self.space, self.residual))
        found += declared_candidates(self.space, self.residual, self.tally)
        found = _distinct(found + self._pairs([], self.shared.budget) + self.suggested)
        formulas, keyed = _by_kind(found)
        numbers = [f for f in self._features(formulas) if not _is_nested(f)]
        crosses = [f for f in self._features(keyed) if f.transformation.symmetric]
        winners = [feature_operand(self.space, f) for f in numbers[: settings.WINNERS]]
        crosses = [f for f in crosses if len(f.inputs) == 2][: settings.WINNERS]
        winners += [feature_operand(self.space, f, as_keys=True) for f in crosses]
        found += self._counted(singles.group_ratios(self.space, self.residual, keyed))
        if winners:
            found += self._pairs(winners, self.shared.budget // 2)
        return _by_kind(_distinct(found))

    def _features(self, candidates: list[Candidate]) -> list[Feature]:
        picks = (choice.feature for choice in self._pick(candidates, 2 * settings.WINNERS))
        return [pick for pick in picks if isinstance(pick, Feature)]

    def _pairs(self, winners: list[Operand], budget: int) -> list[Candidate]:
        operands = winners + self.operands[: settings.PARTNERS] if winners else self.operands
        if len(operands) < 2 or self.space.runtime.screen_is_over():
            return []
        pairs = Pairs(self.space, self.residual, operands, len(winners) or None)
        return propose(pairs, self.shared.recommender, budget, self.tally)

    def _directions(self) -> list[Candidate]:
        def grow(inputs: list) -> list[Candidate]:
            return direction_candidates(self.space, self.residual, inputs, self.least)

        wanted = singles.score_inputs(self.space) if self.space.allows(t.WeightedSum) else []
        grown = self.space.runtime.map(grow, wanted)
        return self._counted(candidate for some in grown for candidate in some)

    def _scores(self) -> list[Candidate]:
        if self.space.runtime.screen_is_over() or not self.space.allows(t.LinearScore):
            return []
        return self._counted(singles.score_candidates(self.space, self.residual))

    def _neighbours(self) -> list[Candidate]:
        """In a metric learnt for the label, and in one learnt for the residual."""
        space, residual, shared = self.space, self.residual, self.shared
        if not space.allows(t.NeighbourRate) or space.runtime.screen_is_over():
            return []
        if shared.metrics is None:
            lists = space.column_lists("number", "code", "category")
            jobs = product(lists, [residual.truth, residual.gradients])
            shared.metrics = space.runtime.map(
                lambda job: learn_metric(space, residual, *job), jobs
            )
        found = space.runtime.map(partial(neighbour_candidates, space, residual), shared.metrics)
        return self._counted(candidate for some in found for candidate in some)

    def _counted(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        distinct = _distinct(candidates)
        self.tally.update(candidate.transformation.name for candidate in distinct)
        return distinct


def searched(model: ModelKind) -> list[type[t.Transformation]]:
    """The transformations that can be a pick. The others only go inside or around one."""
    helpers: t.Family = (*t.PAPER_UNARY, t.Band, t.LogOdds, t.Itself)
    if not model.is_additive:
        helpers += (t.Curve,)
    return [each for each in t.TRANSFORMATIONS.values() if each not in helpers]


def family_limit(request: Request, name: str) -> int:
    share = settings.FORMULA_SHARE if name == FORMULAS else settings.LOOKUP_SHARE
    share = settings.HISTORY_SHARE if name == HISTORY else share
    is_free = request.model.is_additive or name == EXTRACTS
    return request.limit if is_free else _share(request.limit, share)


def _family(candidate: Candidate) -> str:
    """For a linear model, which takes counts and means as it does any other number."""
    rates = {t.NeighbourRate: NEIGHBOURS, t.TargetRate: LOOKUPS}
    return rates.get(candidate.transformation, FORMULAS)


def _share(limit: int, share: float) -> int:
    """Of the places; a small limit is not divided up."""
    return min(limit, max(round(limit * share), 5))


def _distinct(candidates: Iterable[Candidate]) -> list[Candidate]:
    return list({candidate.feature: candidate for candidate in candidates}.values())


def _by_kind(candidates: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    keyed = [c for c in candidates if c.transformation in t.KEYED]
    return [c for c in candidates if c not in keyed], keyed


def _is_nested(feature: Feature) -> bool:
    return any(isinstance(p, Feature) and p.transformation is not t.Itself for p in feature.inputs)
