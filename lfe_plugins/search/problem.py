"""Everything that comes before the screen: splits, the guide and its residual."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.models import KINDS, ModelKind
from lfe_plugins.models.design import Design
from lfe_plugins.search.guide import Guidance, Guide
from lfe_plugins.search.scoring import Scoring
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import SearchSpace
from lfe_plugins.search.shortlist import shortlist
from lfe_plugins.search.splits import Splits
from lfe_plugins.table import Table
from lfe_plugins.transformations import Feature
from lfe_plugins.transformations.limits import Limits


@dataclass(frozen=True)
class Request:
    model: ModelKind = KINDS["lightgbm"]
    limits: Limits = field(default_factory=Limits)
    max_features: int | None = None
    weights: Any = None
    seed: int = 0
    suggestions: tuple[Feature, ...] = ()
    estimator: Any = None  # The user's own, which then decides. It is fitted on `X`.
    X: Any = None
    scoring: Scoring | None = None


@dataclass(frozen=True)
class Problem:
    request: Request
    splits: Splits
    rows: Table  # The search rows, then the held-out rows.
    design: Design
    guide: Guide
    baseline: Guidance
    space: SearchSpace

    @classmethod
    def of(cls, table: Table, splits: Splits, request: Request, runtime: Runtime) -> Problem:
        target = splits.search.target
        rows = table.take(np.append(splits.search.positions, splits.held_out.positions))
        searched = rows.take(slice(len(target)))
        columns = shortlist(searched, target)
        design = Design.of(rows, columns, len(target))
        guide = Guide(request.model, target, splits.folds, request.seed, runtime)
        baseline = guide.fit(lambda _: design)
        importances = dict(zip(columns, baseline.importances))
        space = SearchSpace.of(
            searched, target, splits.blocks, importances, request.limits, request.seed, runtime
        )
        return cls(request, splits, rows, design, guide, baseline, space)

    def residual(self) -> Residual:
        predictions = self.baseline.out_of_fold[self.space.order]
        return Residual(predictions, self.space.target, self.request.model.trust)
