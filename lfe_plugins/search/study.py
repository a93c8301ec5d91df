"""Everything that comes before the screen: splits, the guide and its residual."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lfe_plugins.limits import Limits
from lfe_plugins.pace import Pace
from lfe_plugins.search.design import Design
from lfe_plugins.search.guide import Guidance, Guide
from lfe_plugins.search.residual import Residual
from lfe_plugins.search.scene import Scene
from lfe_plugins.search.shortlist import shortlist
from lfe_plugins.search.splits import Splits
from lfe_plugins.table import Table
from lfe_plugins.target import Target

MAX_CLASSES = 10
LEAST_CLASS_ROWS = 8
TRUST = {"lightgbm": 0.4, "random_forest": 0.15, "linear": 1.0}


@dataclass(frozen=True)
class Request:
    model: str = "lightgbm"
    limits: Limits = field(default_factory=Limits)
    max_features: int | None = None
    weights: Any = None
    seed: int = 0


@dataclass(frozen=True)
class Study:
    request: Request
    splits: Splits
    rows: Table  # The search rows, then the held-out rows.
    design: Design
    guide: Guide
    baseline: Guidance
    scene: Scene

    @classmethod
    def of(cls, table: Table, splits: Splits, request: Request, pace: Pace) -> Study:
        target = splits.search.target
        rows = table.take(np.append(splits.search.positions, splits.held_out.positions))
        searched = rows.take(slice(len(target)))
        columns = shortlist(searched, target)
        design = Design.of(rows, columns, len(target))
        guide = Guide(request.model, target, splits.folds, request.seed, pace)
        baseline = guide.fit(lambda _: design)
        importances = dict(zip(columns, baseline.importances))
        scene = Scene.of(
            searched, target, splits.blocks, importances, request.limits, request.seed, pace
        )
        return cls(request, splits, rows, design, guide, baseline, scene)

    def residual(self) -> Residual:
        chances = self.baseline.out_of_fold[self.scene.order]
        return Residual(chances, self.scene.target, TRUST[self.request.model])


def main_classes(target: Target) -> Target:
    """The commonest classes, with the others as one. Too few others to learn from get no weight."""
    counts = np.bincount(target.labels[target.weights > 0], minlength=len(target.classes))
    size = max(int((counts >= LEAST_CLASS_ROWS).sum()), 2)
    if size == len(counts) <= MAX_CLASSES:
        return target
    kept = np.sort(np.argsort(-counts, kind="stable")[: min(size, MAX_CLASSES - 1)])
    classes = tuple(target.classes[label] for label in kept)
    renumbered = np.full(len(counts), len(kept))
    renumbered[kept] = np.arange(len(kept))
    labels = renumbered[target.labels]
    if counts.sum() - counts[kept].sum() >= LEAST_CLASS_ROWS:
        return Target(labels, (*classes, "any other class"), target.weights)
    return Target(labels % len(kept), classes, target.weights * (labels < len(kept)))
