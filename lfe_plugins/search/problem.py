"""Everything that comes before the screen: the sampled rows, the guide and its residual."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.build import Builder
from lfe_plugins.models import KINDS, ModelKind, accepts_missing
from lfe_plugins.models.design import Design
from lfe_plugins.recipe.folding import FoldRatings
from lfe_plugins.search.guide import Guide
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
    offered: tuple[Feature, ...] = ()  # Formulas of derived columns that are worth a try.

    @property
    def limit(self) -> int:
        return self.model.max_features if self.max_features is None else self.max_features

    @property
    def fills(self) -> bool:
        """Whether a missing result must be filled in."""
        return not accepts_missing(self.model.name if self.estimator is None else self.estimator)


@dataclass(frozen=True)
class Problem:
    request: Request
    splits: Splits
    rows: Table
    design: Design
    guide: Guide
    out_of_fold: np.ndarray  # The guide's predictions without any feature.
    importances: dict[int, float]  # Of the columns that the guide sees, most important first.
    fold_ratings: FoldRatings

    @classmethod
    def of(cls, table: Table, splits: Splits, request: Request, runtime: Runtime) -> Problem:
        rows = table.take(splits.positions)
        columns = shortlist(rows, splits.target)
        design = Design.of(rows, columns)
        guide = Guide(request.model, splits.target, request.seed, runtime)
        out_of_fold, importances = guide.out_of_fold(design, splits.guide_folds)
        ranked = dict(sorted(zip(columns, importances), key=lambda item: -item[1]))
        return cls(
            request,
            splits,
            rows,
            design,
            guide,
            out_of_fold,
            ranked,
            FoldRatings(rows, splits.target),
        )

    def builder(self, train: np.ndarray) -> Builder:
        """It learns from the `train` rows, and gives values for all."""
        # A key that will have enough rows in the recipe must count as having them here.
        limits = replace(self.request.limits, share_of_rows=len(train) / len(self.rows))
        target, seed = self.splits.target.take(train), self.request.seed
        return Builder(self.rows, target, limits, seed, train, self.fold_ratings)

    def space(self, rows: np.ndarray | None = None) -> tuple[SearchSpace, Residual]:
        """These rows, or all, arranged for the screen."""
        rows = np.arange(len(self.rows)) if rows is None else rows
        order = rows[np.argsort(self.splits.blocks[rows], kind="stable")]
        blocks, limits = self.splits.blocks[order].astype(np.int32), self.builder(rows).limits
        table, target = self.rows.take(order), self.splits.target.take(order)
        builder = Builder(table, target, limits, self.request.seed)
        starts = np.append(0, np.cumsum(np.bincount(blocks)))
        space = SearchSpace(builder, order, blocks, starts, self.importances, self.guide.runtime)
        return space, self.residual(order)

    def residual(self, rows: Any = slice(None), counted: Any = None) -> Residual:
        """Of these rows. If only some are `counted`, the others follow along without a say."""
        target, trust = self.splits.target.take(rows), self.request.model.trust
        return Residual(self.out_of_fold[rows], target, trust, self.splits.target.goals(), counted)
