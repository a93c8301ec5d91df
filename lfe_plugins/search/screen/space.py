"""The search rows, arranged for the screen."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.build import Builder
from lfe_plugins.search import settings
from lfe_plugins.search.screen import kernels
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.table import Table
from lfe_plugins.table.calendar import Calendar
from lfe_plugins.target import Target
from lfe_plugins.transformations import Curve, Transformation
from lfe_plugins.transformations.across import Across
from lfe_plugins.transformations.feature import Feature, Term
from lfe_plugins.transformations.limits import Limits


@dataclass(frozen=True)
class SearchSpace:
    """Rows are in order of block. Here a label-reading candidate learns from other blocks only."""

    builder: Builder
    order: np.ndarray  # Each row's position among the sampled rows.
    blocks: np.ndarray
    starts: np.ndarray  # Where each block begins, and the last one ends.
    importances: dict[int, float]  # Of the columns searched, most important first.
    runtime: Runtime

    @property
    def table(self) -> Table:
        return self.builder.table

    @property
    def target(self) -> Target:
        return self.builder.target

    @property
    def limits(self) -> Limits:
        return self.builder.limits

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar.of(self.table, self.order)

    def columns(self, *kinds: str) -> list[int]:
        """Those that a feature may read, the most important first."""
        lasting = (i for i in self.importances if i not in self.calendar.passing)
        readable = (i for i in lasting if self.limits.may_read([i]))
        return [i for i in readable if self.table.columns[i].kind in kinds]

    def column_lists(self, *kinds: str) -> list[list[int]]:
        """The same, in sets that one feature may read together."""
        return self.limits.divide(self.columns(*kinds))

    def is_categorical(self, term: Term) -> bool:
        return not isinstance(term, Feature) and self.table.columns[term].is_categorical

    def screen(
        self,
        residual: Residual,
        plans: np.ndarray,
        factors: np.ndarray,
        values: np.ndarray,
        codes: np.ndarray,
        keep_bins: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Run the kernel: each plan's gain and, if wanted, its bins."""
        bins = np.empty((len(plans) if keep_bins else 1, len(self.table)), np.uint8)
        gains = kernels.screen(
            plans, factors, values, codes, residual.truth, self.target.weights, self.starts,
            residual.probes, residual.packed, residual.units, self.limits.least_rows, bins,
        )  # fmt: skip
        return gains, bins

    def allows(self, transformation: type[Transformation]) -> bool:
        return self.limits.allows(transformation)


@dataclass(frozen=True, eq=False)
class Candidate:
    feature: Feature | int  # A bare column is no new feature, but it can explain the residual.
    bins: np.ndarray
    goal: int = kernels.ANY_GOAL  # A class's rate or score is measured on that class alone.
    is_users: bool = False  # It is a suggestion, or of a user's transformation.
    boost: float = 1.0  # From evidence that its gain does not show.

    @property
    def transformation(self) -> type[Transformation]:
        """A bare column can only become a feature as a curve."""
        return self.feature.transformation if isinstance(self.feature, Feature) else Curve

    @cached_property
    def favour(self) -> float:
        """What its gain is multiplied by when it is compared with others."""
        if self.is_users:
            return self.boost * settings.USERS_FAVOUR
        return self.boost * settings.PLAINNESS ** math.log2(max(_length(self.feature) - 1, 1))


def _length(term: Term) -> int:
    """The columns in it. A summary across siblings is as plain as a pair."""
    if not isinstance(term, Feature):
        return 1
    return 2 if issubclass(term.transformation, Across) else sum(map(_length, term.inputs))
