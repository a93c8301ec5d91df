"""Giving picks the form that suits the model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable

import numpy as np

from lfe_plugins import transformations as t
from lfe_plugins.search.curves import fit_curves
from lfe_plugins.search.greedy import Choice
from lfe_plugins.search.residual import tasks_of
from lfe_plugins.search.study import Study
from lfe_plugins.target import Target
from lfe_plugins.transformations.feature import Feature, Term

RATES = (t.TargetRate, t.NeighbourRate)
CURVES_PER_PICK = 3  # With several classes, a pick may need a curve for each of a few.
AUTO_CURVES = 50


def finish(
    choices: Sequence[Choice], study: Study, values: Callable[[Term], np.ndarray], target: Target
) -> dict[Feature, Choice]:
    """The features that the picks become. `values` gives any term on the rows of `target`."""
    scene = study.scene
    if study.request.model != "linear" or not scene.allows(t.Curve):
        return {_coarse(choice.feature, study): choice for choice in choices}
    labels = tasks_of(scene.target)
    wanted = [
        (choice, int(labels[task]))
        for rank in range(CURVES_PER_PICK)
        for choice in choices
        for task in np.argsort(-choice.gains, kind="stable")[rank : rank + 1]
        if choice.gains[task] >= choice.gains.max() / 3
    ][: study.request.max_features or AUTO_CURVES]
    columns = {i: scene.table.columns[i].is_categorical for i in scene.importances}
    curves = fit_curves([(c.feature, label) for c, label in wanted], columns, values, target)
    return {curve: choice for curve, (choice, _) in zip(curves, wanted)}


def _coarse(feature: Term, study: Study) -> Feature:
    """Trees overfit a rate's last digits, which mostly tell which fold a row is in."""
    assert isinstance(feature, Feature)  # Bare columns are picked only to be curved.
    is_for_trees = study.request.model != "linear" and study.scene.allows(t.LogOdds)
    is_rate = feature.transformation in RATES
    return Feature(t.LogOdds, (feature,)) if is_for_trees and is_rate else feature
