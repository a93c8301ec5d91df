"""Giving picks the form that suits the model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable

import numpy as np

from lfe_plugins import transformations as t
from lfe_plugins.search.curves import fit_curves
from lfe_plugins.search.problem import Problem
from lfe_plugins.search.screen.greedy import Choice
from lfe_plugins.target import Target
from lfe_plugins.transformations.feature import Feature, Term

RATES = (t.TargetRate, t.NeighbourRate)
CURVES_PER_PICK = 3  # With several classes, a pick may need a curve for each of a few.
AUTO_CURVES = 50


def shape_for_model(
    choices: Sequence[Choice],
    problem: Problem,
    values: Callable[[Term], np.ndarray],
    target: Target,
) -> dict[Feature, Choice]:
    """The features that the picks become. `values` gives any term on the rows of `target`."""
    if not problem.request.model.is_additive or not problem.request.limits.allows(t.Curve):
        return {_coarse(choice.feature, problem): choice for choice in choices}
    labels = problem.splits.target.goals()
    wanted = [
        (choice, int(labels[goal]))
        for rank in range(CURVES_PER_PICK)
        for choice in choices
        for goal in np.argsort(-choice.gains, kind="stable")[rank : rank + 1]
        if choice.gains[goal] >= choice.gains.max() / 3
    ][: problem.request.max_features or AUTO_CURVES]
    columns = {i: problem.rows.columns[i].is_categorical for i in problem.importances}
    curves = fit_curves([(c.feature, label) for c, label in wanted], columns, values, target)
    return {curve: choice for curve, (choice, _) in zip(curves, wanted)}


def _coarse(feature: Term, problem: Problem) -> Feature:
    """Trees overfit a rate's last digits, which mostly tell which fold a row is in."""
    assert isinstance(feature, Feature)  # Bare columns are picked only to be curved.
    request = problem.request
    is_rate = feature.transformation in RATES and bool(problem.splits.target.classes)
    is_for_trees = not request.model.is_additive and request.limits.allows(t.LogOdds)
    return Feature(t.LogOdds, (feature,)) if is_for_trees and is_rate else feature
