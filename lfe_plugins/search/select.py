"""Choosing among families of picks by refitting the guide with them, on the search rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins._utils.runtime import REFITS_END
from lfe_plugins.build import Builder
from lfe_plugins.models.design import Design
from lfe_plugins.search import settings
from lfe_plugins.search.guide import Guidance
from lfe_plugins.search.problem import Problem
from lfe_plugins.search.screen.greedy import Choice
from lfe_plugins.search.shaping import shape_for_model
from lfe_plugins.search.verify import share_removed
from lfe_plugins.transformations import KEYED, NeighbourRate

LOOKUPS = (*KEYED, NeighbourRate)


@dataclass(frozen=True)
class Selection:
    kept: list[Choice]
    guidance: Guidance  # With the kept picks.
    dropped: dict[Choice, str]


class Refitter:
    """Each fold learns the features' state from its own training rows, as a recipe would."""

    def __init__(self, problem: Problem) -> None:
        self.problem, target = problem, problem.guide.target
        self.builders = [
            Builder(
                problem.rows,
                target.take(train),
                problem.request.limits,
                problem.request.seed,
                train,
            )
            for train, _ in problem.guide.folds
        ]

    def fit(self, choices: list[Choice]) -> Guidance:
        def design_of(fold: int) -> Design:
            builder = self.builders[fold]
            builder.add(choice.feature for choice in choices)
            features = shape_for_model(
                choices, self.problem, builder.fitting_values, builder.target
            )
            return self.problem.design.extended([builder.values(feature) for feature in features])

        return self.problem.guide.fit(design_of)

    def improvement(self, old: Guidance, new: Guidance) -> tuple[float, float]:
        """The share of the out-of-fold loss removed, and its standard error."""
        tested = np.flatnonzero(~np.isnan(old.out_of_fold[:, 0]))
        target = self.problem.guide.target.take(tested)
        before, after = (target.row_losses(each.out_of_fold[tested]) for each in (old, new))
        return share_removed(before, after, target.weights, np.arange(len(tested)))


def select(problem: Problem, families: list[list[Choice]], limit: int) -> Selection:
    """Add each family in turn, and keep it if the out-of-fold loss allows."""
    refitter, runtime = Refitter(problem), problem.guide.runtime
    kept: list[Choice] = []
    dropped: dict[Choice, str] = {}
    best, seconds = problem.baseline, 0.0
    for family in families:
        room = limit - len(kept)
        dropped.update(dict.fromkeys(family[room:], "Past the limit on features."))
        family = family[:room]
        if not family or runtime.left(REFITS_END) < seconds:
            dropped.update(dict.fromkeys(family, "No time was left to try it."))
            continue
        start = runtime.elapsed()
        guidance = refitter.fit(kept + family)
        seconds = runtime.elapsed() - start
        gain, error = refitter.improvement(best, guidance)
        is_lookup = all(choice.candidate.transformation in LOOKUPS for choice in family)
        if (
            gain
            > (settings.LOOKUP_MARGIN if is_lookup else problem.request.model.formula_margin)
            * error
        ):
            kept, best = kept + family, guidance
        else:
            dropped.update(dict.fromkeys(family, "The model did no better when these were added."))
    return Selection(kept, best, dropped)
