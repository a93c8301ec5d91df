"""What columns hold that a model cannot read by itself."""

from __future__ import annotations

from dataclasses import dataclass, field

from lfe_plugins.search.candidates import singles
from lfe_plugins.search.candidates.operands import Operand, date_features, feature_operand
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace


@dataclass(frozen=True)
class Extracts:
    candidates: list[Candidate] = field(default_factory=list)  # They may be picked as they are.
    operands: list[Operand] = field(default_factory=list)  # They join the columns in pairs.

    def __add__(self, other: Extracts) -> Extracts:
        return Extracts(self.candidates + other.candidates, self.operands + other.operands)


def extracts(space: SearchSpace, residual: Residual) -> Extracts:
    dates = date_features(space)
    return Extracts(
        singles.built(space, residual, dates), [feature_operand(space, each) for each in dates]
    )
