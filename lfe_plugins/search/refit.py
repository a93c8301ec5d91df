"""Choosing among families of picks by refitting the guide with them, on the search rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins.pace import REFITS_END
from lfe_plugins.recipe.builder import Builder
from lfe_plugins.search.design import Design
from lfe_plugins.search.finish import finish
from lfe_plugins.search.greedy import Choice
from lfe_plugins.search.guide import Guidance
from lfe_plugins.search.study import Study
from lfe_plugins.search.verify import row_losses, share_removed
from lfe_plugins.transformations import KEYED, NeighbourRate

# Standard errors by which a family must lower the out-of-fold loss. Formulas were chosen on these
# very rows, which flatters them. Lookups and neighbours improve with the rows that a fold lacks.
FORMULA_MARGINS = {"lightgbm": 1.0, "random_forest": 0.3, "linear": 1.0}
LOOKUP_MARGIN = -0.3
LOOKUPS = (*KEYED, NeighbourRate)


@dataclass(frozen=True)
class Selection:
    kept: list[Choice]
    guidance: Guidance  # With the kept picks.
    dropped: dict[Choice, str]


class Refitter:
    """Each fold learns the features' state from its own training rows, as a recipe would."""

    def __init__(self, study: Study) -> None:
        self.study, target = study, study.guide.target
        self.builders = [
            Builder(study.rows, target.take(train), study.request.limits, study.request.seed, train)
            for train, _ in study.guide.folds
        ]

    def fit(self, choices: list[Choice]) -> Guidance:
        def design_of(fold: int) -> Design:
            builder = self.builders[fold]
            builder.add(choice.feature for choice in choices)
            features = finish(choices, self.study, builder.fitting_values, builder.target)
            return self.study.design.extended([builder.values(feature) for feature in features])

        return self.study.guide.fit(design_of)

    def improvement(self, old: Guidance, new: Guidance) -> tuple[float, float]:
        """The share of the out-of-fold loss removed, and its standard error."""
        tested = np.flatnonzero(~np.isnan(old.out_of_fold[:, 0]))
        target = self.study.guide.target.take(tested)
        before, after = (row_losses(each.out_of_fold[tested], target) for each in (old, new))
        return share_removed(before, after, target.weights, np.arange(len(tested)))


def select(study: Study, families: list[list[Choice]], limit: int) -> Selection:
    """Add each family in turn, and keep it if the out-of-fold loss allows."""
    refitter, pace = Refitter(study), study.guide.pace
    kept: list[Choice] = []
    dropped: dict[Choice, str] = {}
    best, seconds = study.baseline, 0.0
    for family in families:
        room = limit - len(kept)
        dropped.update(dict.fromkeys(family[room:], "Past the limit on features."))
        family = family[:room]
        if not family or pace.left(REFITS_END) < seconds:
            dropped.update(dict.fromkeys(family, "No time was left to try it."))
            continue
        start = pace.elapsed()
        guidance = refitter.fit(kept + family)
        seconds = pace.elapsed() - start
        gain, error = refitter.improvement(best, guidance)
        is_lookup = all(choice.candidate.transformation in LOOKUPS for choice in family)
        if gain > (LOOKUP_MARGIN if is_lookup else FORMULA_MARGINS[study.request.model]) * error:
            kept, best = kept + family, guidance
        else:
            dropped.update(dict.fromkeys(family, "The model did no better when these were added."))
    return Selection(kept, best, dropped)
