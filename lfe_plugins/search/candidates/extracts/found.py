"""What the extracts add to a search."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lfe_plugins.search.candidates.operands import Operand, codes_of, feature_operand
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations import Feature, Transformation
from lfe_plugins.transformations.feature import Term, columns_of, parts_of


@dataclass(frozen=True)
class Extracts:
    candidates: list[Candidate] = field(default_factory=list)  # They may be picked as they are.
    operands: list[Operand] = field(default_factory=list)  # They join the columns in pairs.

    def __add__(self, other: Extracts) -> Extracts:
        return Extracts(self.candidates + other.candidates, self.operands + other.operands)


def feature_of(transformation: type[Transformation], *inputs: Term, **settings: Any) -> Feature:
    return Feature(transformation, inputs, tuple(settings.items()))


def usable(space: SearchSpace, features: list[Feature]) -> list[Feature]:
    """Those that the user allows, and that vary."""

    def is_allowed(feature: Feature) -> bool:
        kinds = (part.transformation for part in parts_of(feature) if isinstance(part, Feature))
        return all(map(space.allows, kinds)) and space.limits.may_read(columns_of(feature))

    features = list(filter(is_allowed, features))
    space.builder.add(features)
    return list(filter(space.builder.varies, features))


def key_operand(space: SearchSpace, feature: Feature) -> Operand:
    """It enters lookups, and no arithmetic."""
    operand = feature_operand(space, feature)
    return replace(operand, number=None, keys=(feature,), codes=codes_of(operand.values))


def standing_out(sums: np.ndarray, sizes: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """For sets of rows, from their (goals, sets) sums of `gradients`: the greatest squared z."""
    rows = gradients.shape[1]
    gaps = sums - gradients.mean(axis=1, keepdims=True) * sizes
    spread = gradients.var(axis=1, keepdims=True) * sizes * (1 - sizes / rows)
    return (gaps**2 / (spread + 1e-12)).max(axis=0)
