"""One search, from a table to a recipe and its verdict."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from lfe_plugins.build import Builder, Feature, build_recipe, columns_of
from lfe_plugins.recipe import Recipe
from lfe_plugins.recommender import load_weights
from lfe_plugins.search.curves import fit_curves
from lfe_plugins.search.greedy import Choice
from lfe_plugins.search.guide import Design, guide
from lfe_plugins.search.pace import Pace
from lfe_plugins.search.pairs import SKETCH, Pairs
from lfe_plugins.search.residual import Residual, tasks_of
from lfe_plugins.search.scene import Scene
from lfe_plugins.search.screen import screen
from lfe_plugins.search.shortlist import shortlist
from lfe_plugins.search.splits import make_splits
from lfe_plugins.search.verify import verify
from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.verdict import Findings, Pick, Verdict

MAX_ROWS = 32_000
LEAST_ROWS = 40
TRUST = {"lightgbm": 0.5, "random_forest": 0.5, "linear": 1.0}
LIMIT = 24
FORCE = False
DEBUG = {}


@dataclass(frozen=True)
class Request:
    model: str
    allowed: frozenset[str]
    max_features: int | None
    weights: Any
    seed: int


@dataclass(frozen=True)
class Result:
    recipe: Recipe
    trial_recipe: Recipe
    verdict: Verdict
    findings: Findings


def search(
    table: Table, target: Target, request: Request, cv: Any, groups: Any, pace: Pace
) -> Result:
    model = request.model
    splits = make_splits(target, cv, groups, MAX_ROWS, request.seed)
    rows, held_out = splits.search, splits.held_out
    nothing = build_recipe([], table, target, model)
    if len(rows.positions) < LEAST_ROWS or len(held_out.positions) < 10 or not splits.folds:
        return Result(nothing, nothing, Verdict(False, "Too few rows."), Findings())
    both = table.take(np.append(rows.positions, held_out.positions))
    searched = table.take(rows.positions)
    columns = shortlist(searched, rows.target)
    if not columns:
        return Result(nothing, nothing, Verdict(False, "No columns."), Findings())
    design = Design.of(both, columns, len(searched))
    before = guide(model, design, rows.target, splits.folds, request.seed, pace)
    importances = dict(zip(columns, before.importances))
    scene = Scene.of(searched, rows.target, splits.blocks, importances, request.allowed, pace)
    residual = Residual(before.out_of_fold[scene.order], scene.target, TRUST[model])

    def recommender(pairs: Pairs) -> np.ndarray:
        try:
            return load_weights("verified", model, request.weights, sketch=SKETCH).networks[0].logits(pairs.sketch())
        except ValueError:
            imp = np.array([o.importance for o in pairs.operands])
            return np.repeat((imp[pairs.first] * imp[pairs.second])[:, None], 13, 1)

    limit = LIMIT if request.max_features is None else request.max_features
    choices, tally = screen(scene, residual, recommender, model == "linear", limit)
    if not choices:
        return Result(nothing, nothing, Verdict(False, "No picks."), Findings())
    trial, builder = finish(choices, searched, rows.target, model, list(scene.importances))
    new = trial.compute(dict(enumerate(both.values)), len(both))
    after = guide(model, design.extended(new), rows.target, splits.folds, request.seed, pace)
    verdict = verify(before.held_out, after.held_out, held_out.target, splits.clusters)
    DEBUG.update(before=before, after=after, choices=choices, target=rows.target)
    recipe = nothing
    if verdict.helped or FORCE:
        recipe = finish(choices, table, target, model, list(scene.importances))[0]
    return Result(recipe, trial, verdict, Findings((), tuple(tally.items())))


def finish(choices, table, target, model, columns):
    builder = Builder(table, target)
    features = [choice.feature for choice in choices]
    if model == "linear":
        labels = tasks_of(target)
        wanted = [(c.feature, int(labels[task])) for c in choices for task in np.flatnonzero(c.gains > c.gains.max() / 3)]
        features = fit_curves(builder, wanted, columns)
    builder.add(features)
    return builder.recipe(features, model), builder
