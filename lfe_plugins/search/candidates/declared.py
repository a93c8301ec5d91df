"""Candidates of users' own transformations, from each one's `candidates`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.search import settings
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations import TRANSFORMATIONS, Feature, Transformation
from lfe_plugins.transformations.base import is_built_in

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
            best += [found[i] for i in np.argsort(gains, kind="stable")[-settings.KEPT_LOOKUPS :]]
    return best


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
