"""Candidates made of two operands: the recommender ranks them and the kernel screens the best."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Callable

import numpy as np

from lfe_plugins import transformations as t
from lfe_plugins.recommender import load_weights
from lfe_plugins.recommender.pair_sketch import sketch_pairs
from lfe_plugins.search import settings
from lfe_plugins.search.candidates.operands import Operand
from lfe_plugins.search.screen import kernels
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations.feature import Feature, columns_of
from lfe_plugins.transformations.keyed import MEAN_SMOOTHING
from lfe_plugins.transformations.limits import Limits
from lfe_plugins.transformations.rates import RATE_SMOOTHING

SKETCH = "pairs-1"  # Names the recommender's inputs. Change it with them.
COLUMN_INPUTS = 38  # How many describe each operand. The last is the root of its importance.
SKETCH_ROWS = 8_000
RATE_GOALS = 3
CHUNK = 256


@dataclass(frozen=True)
class Form:
    """A transformation of a pair, in the order given or reversed, and its kernel."""

    transformation: type[t.Transformation]
    kernel: int
    factor: float = 0.0
    reversed: bool = False

    @property
    def name(self) -> str:
        return self.transformation.name + "_reversed" * self.reversed


FORMS = (
    Form(t.Sum, kernels.ADD, 1),
    Form(t.Difference, kernels.ADD, -1),
    Form(t.ScaledSum, kernels.ADD, 1),
    Form(t.ScaledDifference, kernels.ADD, -1),
    Form(t.Product, kernels.MULTIPLY),
    Form(t.Ratio, kernels.DIVIDE),
    Form(t.Ratio, kernels.DIVIDE, reversed=True),
    Form(t.Count, kernels.COUNT),
    Form(t.TargetRate, kernels.RATE, RATE_SMOOTHING),
    Form(t.GroupMean, kernels.MEAN, MEAN_SMOOTHING),
    Form(t.GroupMean, kernels.MEAN, MEAN_SMOOTHING, reversed=True),
    Form(t.GroupOffset, kernels.OFFSET, MEAN_SMOOTHING),
    Form(t.GroupOffset, kernels.OFFSET, MEAN_SMOOTHING, reversed=True),
)
_KERNELS = np.array([form.kernel for form in FORMS])
_FACTORS = np.array([form.factor for form in FORMS], float)
_REVERSED = np.array([form.reversed for form in FORMS])
_SCALED = np.array([issubclass(form.transformation, t.ScaledSum) for form in FORMS])


class Pairs:
    """Every pair of operands, of which at least one is among the first `leading`."""

    def __init__(
        self,
        space: SearchSpace,
        residual: Residual,
        operands: list[Operand],
        leading: int | None = None,
    ) -> None:
        self.space, self.residual, self.operands = space, residual, operands
        first, second = np.triu_indices(len(operands), 1)
        wanted = first < (len(operands) if leading is None else leading)
        wanted &= _may_pair(space.limits, operands)[first, second]
        self.first, self.second = first[wanted], second[wanted]
        self.values = np.array([operand.values for operand in operands])
        self.codes = np.array([operand.codes for operand in operands])
        self.levels = self.codes.max(axis=1) + 1
        self.spreads = np.array([1.0 if o.number is None else o.spread() for o in operands])
        self.goals = np.argsort(-np.abs(residual.gradients).sum(axis=1), kind="stable")[:RATE_GOALS]

    @cached_property
    def applicable(self) -> np.ndarray:
        """(pairs, forms): which candidates exist."""
        number = np.array([operand.number is not None for operand in self.operands])
        key = np.array([operand.is_key for operand in self.operands])
        keys = np.array([len(operand.keys) for operand in self.operands])
        # A stored mean of history features would hold later rows' labels, and a row's own.
        derived = set(self.space.table.derived())
        plain = np.array(
            [
                o.number is not None and derived.isdisjoint(columns_of(o.number))
                for o in self.operands
            ]
        )
        mask = np.zeros((len(self.first), len(FORMS)), bool)
        for column, form in zip(mask.T, FORMS):
            a, b = (self.second, self.first) if form.reversed else (self.first, self.second)
            if form.kernel <= kernels.DIVIDE:
                column[:] = number[a] & number[b]
            elif form.kernel == kernels.COUNT:
                column[:] = key[a] & key[b]
            elif form.kernel == kernels.RATE:
                column[:] = (keys[a] > 0) & (keys[b] > 0)
            else:  # A mean over a few levels only renames them.
                least = 12 if form.kernel == kernels.MEAN else 2
                column[:] = plain[a] & key[b] & (keys[b] == 1) & (self.levels[b] >= least)
            column &= self.space.allows(form.transformation)
        return mask

    def sketch(self) -> np.ndarray:
        """The recommender's input for each pair."""
        residual, rows = self.residual, slice(None, None, -(-len(self.space.table) // SKETCH_ROWS))
        truth, gradients = residual.sides[self.goals], residual.gradients[self.goals]
        values = self.values[:, rows].copy()
        for column, operand in zip(values, self.operands):
            if operand.number is None:  # Levels have no order, so their class rates lend them one.
                sizes = np.bincount(operand.codes)
                rates = (np.bincount(operand.codes, truth[0]) + 10 * truth[0].mean()) / (sizes + 10)
                column[:] = rates[operand.codes[rows]]
        importances = np.array([operand.importance for operand in self.operands])
        facts = [
            [operand.number is not None for operand in self.operands],
            [operand.is_key for operand in self.operands],
            np.log(self.levels),
            np.log(self.levels / len(self.space.table)),
            np.log(importances / importances.max() + 1e-3),
            np.sqrt(importances),
        ]
        sketch = sketch_pairs(values, np.transpose(facts), truth[:, rows], gradients[:, rows])
        return sketch.inputs(self.first, self.second)

    def screen(self, pairs: np.ndarray, forms: np.ndarray) -> np.ndarray:
        """These candidates' gains; a rate's is that of its best class."""
        owners, plans, factors = self._plans(pairs, forms)

        def run(start: int) -> np.ndarray:
            some = slice(start, start + CHUNK)
            if self.space.runtime.screen_is_over():
                return np.zeros(len(plans[some]))
            operands = self.values, self.codes
            return self.space.screen(self.residual, plans[some], factors[some], *operands)[0]

        gains = np.concatenate([[], *self.space.runtime.map(run, range(0, len(plans), CHUNK))])
        best = np.full(len(pairs), -np.inf)
        np.maximum.at(best, owners, gains)
        return best

    def candidates(self, pairs: np.ndarray, forms: np.ndarray) -> list[Candidate]:
        owners, plans, factors = self._plans(pairs, forms)
        bins = self.space.screen(self.residual, plans, factors, self.values, self.codes, True)[1]
        return [
            Candidate(self._feature(FORMS[forms[owner]], *plan[1:]), row, int(plan[3]))
            for owner, plan, row in zip(owners, plans, bins)
        ]

    def _plans(self, pairs: np.ndarray, forms: np.ndarray) -> tuple[np.ndarray, ...]:
        is_rate = _KERNELS[forms] == kernels.RATE
        owners = np.repeat(np.arange(len(pairs)), np.where(is_rate, len(self.goals), 1))
        pairs, forms = pairs[owners], forms[owners]
        goals = np.full(len(owners), kernels.ANY_GOAL)
        goals[is_rate[owners]] = np.tile(self.goals, is_rate.sum())
        ends = self.first[pairs], self.second[pairs]
        a, b = np.where(_REVERSED[forms], ends[::-1], ends)
        factors = _FACTORS[forms] * np.where(_SCALED[forms], self.spreads[a] / self.spreads[b], 1)
        return owners, np.column_stack([_KERNELS[forms], a, b, goals]), factors

    def _feature(self, form: Form, first: int, second: int, goal: int) -> Feature:
        a, b = self.operands[first], self.operands[second]
        if form.kernel in (kernels.COUNT, kernels.RATE):
            label = int(self.residual.labels[goal]) if form.kernel == kernels.RATE else None
            keys = sorted(dict.fromkeys(a.keys + b.keys), key=columns_of)
            return Feature(form.transformation, tuple(keys), (), label)
        inputs = (a.number, b.number if form.kernel <= kernels.DIVIDE else b.keys[0])
        return Feature(form.transformation, tuple(part for part in inputs if part is not None))


def _may_pair(limits: Limits, operands: list[Operand]) -> np.ndarray:
    """(operands, operands): they repeat no term, and one feature may read all their columns."""
    numbers = {term: i for i, term in enumerate({term for o in operands for term in o.terms})}
    holds = np.zeros((len(operands), len(numbers)), np.float32)
    for row, operand in zip(holds, operands):
        row[[numbers[term] for term in operand.terms]] = 1
    allowed = holds @ holds.T == 0
    if limits.lists is not None:
        columns = [[i for term in o.terms for i in columns_of(term)] for o in operands]
        within = np.array([[each.issuperset(own) for each in limits.lists] for own in columns])
        allowed &= within @ within.T
    return allowed


# Scores each pair's forms, (pairs, forms), without building them.
Recommender = Callable[[Pairs], np.ndarray]


def learned_recommender(model: str, weights: Any, task: str = "classification") -> Recommender:
    names = [form.name for form in FORMS]
    trained = load_weights("verified", model, weights, task=task, sketch=SKETCH, outputs=names)
    return lambda pairs: trained.networks[0].logits(pairs.sketch())


def propose(
    pairs: Pairs, recommender: Recommender, budget: int, tally: Counter[str]
) -> list[Candidate]:
    """Screen the `budget` best-recommended candidates, and return the best of those."""
    chosen = np.flatnonzero(pairs.applicable)
    if len(chosen) > budget:
        scores = recommender(pairs).ravel()[chosen]
        chosen = chosen[np.argsort(-scores, kind="stable")[:budget]]
    which, forms = np.divmod(chosen, len(FORMS))
    for form, count in zip(FORMS, np.bincount(forms)):
        tally[form.transformation.name] += int(count)
    gains = pairs.screen(which, forms)
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
    is_formula = _KERNELS[forms[order]] <= kernels.DIVIDE
    best = np.append(
        order[is_formula][: settings.KEPT_FORMULAS], order[~is_formula][: settings.KEPT_LOOKUPS]
    )
    return pairs.candidates(which[best], forms[best]) if len(best) else []
