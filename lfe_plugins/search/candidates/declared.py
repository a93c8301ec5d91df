"""Candidates of users' own transformations, from each one's `candidates`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy.stats import rankdata

from lfe_plugins.build import Builder
from lfe_plugins.errors import InputError
from lfe_plugins.search import settings
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations import TRANSFORMATIONS, Feature, Transformation
from lfe_plugins.transformations.base import is_built_in
from lfe_plugins.transformations.feature import Term

MAX_OPTIMISM = 0.05  # In AUC. A user's transformation gets no folds, so beyond this it is left out.
# The kinds of column that are offered for each kind of input.
OFFERED = {
    "number": ("number",),
    "key": ("code", "category"),
    "datetime": ("datetime",),
    "any": ("number", "code", "category", "datetime"),
}


def declared_candidates(
    space: SearchSpace, residual: Residual, tally: Counter[str]
) -> list[Candidate]:
    """The best few of each. Values are not kept, as there may be thousands."""
    best = []
    for transformation in TRANSFORMATIONS.values():
        if not is_built_in(transformation) and space.allows(transformation):
            found = [
                Candidate(feature, residual.bins(_values(space, feature)), is_users=True)
                for feature in _features(space, transformation)
                if not space.runtime.screen_is_over()
            ]
            tally[transformation.name] += len(found)
            gains = [residual.gains(candidate.bins[None])[0] for candidate in found]
            leaders = [found[i] for i in np.argsort(gains, kind="stable")[-settings.KEPT_LOOKUPS :]]
            best += [each for each in leaders if not memorises(space, each.feature)]
    return best


def memorises(space: SearchSpace, feature: Term) -> bool:
    """Whether it can rank the rows that it learnt from even by shuffled labels."""
    if not (isinstance(feature, Feature) and feature.transformation.reads_label):
        return False
    order = np.random.default_rng(space.builder.seed).permutation(len(space.table))
    shuffled = space.target.take(order)
    values = Builder(space.table, shuffled, space.limits, space.builder.seed).values(feature)
    ranks = rankdata(np.nan_to_num(values)) / len(values)
    for goal in shuffled.goals():
        truth = shuffled.side(goal)
        chance = 3 * np.sqrt(1 / (12 * max(truth.sum(), 1)) + 1 / (12 * max((~truth).sum(), 1)))
        if abs(ranks[truth].mean() - ranks[~truth].mean()) > max(chance, MAX_OPTIMISM):
            return True
    return False


def _features(space: SearchSpace, transformation: type[Transformation]) -> Iterator[Feature]:
    lists = space.column_lists(*OFFERED["any"])
    for columns in lists:
        offered = {
            wanted: [i for i in columns if space.table.columns[i].kind in kinds]
            for wanted, kinds in OFFERED.items()
        }
        tried = islice(transformation.candidates(offered), settings.DECLARED // len(lists))
        yield from (Feature(transformation, tuple(inputs)) for inputs in tried)


def _values(space: SearchSpace, feature: Feature) -> np.ndarray:
    try:
        return space.builder.unfitted().values(feature)
    except Exception as error:
        names = ", ".join(repr(space.table.columns[i].name) for i in feature.inputs)  # type: ignore[index]
        raise InputError(
            f"The transformation {feature.transformation.name!r} failed on {names}: "
            f"{type(error).__name__}: {error}"
        ) from error
