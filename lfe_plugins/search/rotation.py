"""One turn of the search: find features on some rows, and try them on the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from lfe_plugins.build import Builder
from lfe_plugins.recipe import Recipe
from lfe_plugins.search.families import Families, Screen, Shared
from lfe_plugins.search.problem import Problem
from lfe_plugins.search.screen.greedy import Choice
from lfe_plugins.search.shaping import shape_for_model
from lfe_plugins.search.splits.pairs import Pair
from lfe_plugins.transformations import ARITHMETIC, Feature
from lfe_plugins.transformations.feature import parts_of


class Refitter:
    """The guide on one split, with features whose state is learnt from its train part alone."""

    def __init__(self, problem: Problem, pair: Pair) -> None:
        self.problem, self.pair = problem, pair
        self._shaped: dict[tuple[Choice, ...], list[Feature]] = {}
        self._predictions: dict[tuple[Choice, ...], np.ndarray] = {}
        if any(pair is fold for fold in problem.splits.guide_folds):
            self._predictions[()] = problem.out_of_fold[pair[1]]

    @cached_property
    def builder(self) -> Builder:
        return self.problem.builder(self.pair[0])

    def features(self, picks: Sequence[Choice]) -> list[Feature]:
        """What the picks become for this kind of model."""
        if tuple(picks) not in self._shaped:
            builder = self.builder
            builder.add(pick.feature for pick in picks)
            shaped = shape_for_model(picks, self.problem, builder.fitting_values, builder.target)
            self._shaped[tuple(picks)] = list(shaped)
        return self._shaped[tuple(picks)]

    def recipe(self, picks: Sequence[Choice]) -> Recipe:
        """Of the train part, and fit to be stored."""
        builder, limits = self.builder, self.problem.request.limits
        features = self.features(picks)
        kinds = (p.transformation for f in features for p in parts_of(f) if isinstance(p, Feature))
        if builder.limits.least_rows < limits.least_rows and any(
            k not in ARITHMETIC for k in kinds
        ):
            builder = builder.unfitted(limits)
        return builder.recipe(features, self.problem.request.fills)

    def predict(self, picks: Sequence[Choice]) -> np.ndarray:
        """For the test rows."""
        if tuple(picks) not in self._predictions:
            new = list(map(self.builder.values, self.features(picks)))
            design = self.problem.design.extended(new)
            self._predictions[tuple(picks)] = self.problem.guide.fit(design, self.pair)[0]
        return self._predictions[tuple(picks)]


class Rotation(Refitter):
    def __init__(
        self, problem: Problem, pair: Pair, shared: Shared, wanted: Collection[str]
    ) -> None:
        """Screen the train part for the `wanted` families."""
        super().__init__(problem, pair)
        screen = Screen(*problem.space(pair[0]), problem.request, shared)
        self.families: Families = screen.families(wanted)
        self.tally: Counter[str] = screen.tally

    def picks(self, names: Sequence[str]) -> list[Choice]:
        """Those of these families, as far as the limit on features allows."""
        picks = [pick for name in names for pick in self.families.get(name, ())]
        return picks[: self.problem.request.limit]
