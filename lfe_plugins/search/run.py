"""One search, from a table to a recipe and its verdict."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from lfe_plugins.pace import Pace
from lfe_plugins.recipe import Recipe
from lfe_plugins.recipe.builder import Builder
from lfe_plugins.search.finish import finish
from lfe_plugins.search.greedy import Choice
from lfe_plugins.search.pairs import Recommender, learned_recommender
from lfe_plugins.search.refit import Selection, select
from lfe_plugins.search.screen import BUDGET, Screen, searched
from lfe_plugins.search.splits import Splits, make_splits, weighed_rows
from lfe_plugins.search.study import Request, Study, main_classes
from lfe_plugins.search.verify import verify
from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.transformations.feature import Feature, columns_of
from lfe_plugins.verdict import Findings, Pick, Verdict

MAX_ROWS = 32_000  # Searched and held out together.
CELLS_PER_SECOND = 150_000  # Of a time budget; it only sizes the sample.
AUTO_FEATURES = {"lightgbm": 30, "random_forest": 30, "linear": 25}


@dataclass(frozen=True)
class Result:
    recipe: Recipe
    trial_recipe: Recipe
    verdict: Verdict
    findings: Findings


def search(
    table: Table,
    target: Target,
    request: Request,
    cv: Any,
    groups: Any,
    pace: Pace,
    recommender: Recommender | None = None,
    budget: int = BUDGET,
) -> Result:
    """Ablations replace the `recommender`, or the `budget` of candidates that it chooses."""
    recommender = recommender or learned_recommender(request.model, request.weights)
    limit = AUTO_FEATURES[request.model] if request.max_features is None else request.max_features
    rows, target, cv, groups = weighed_rows(target, cv, groups)
    table = table if len(rows) == len(table) else table.take(rows)
    target = main_classes(target)
    splits = make_splits(target, cv, groups, _sample_size(table, pace), request.seed)
    nothing = Builder(table, target).recipe([])
    obstacle = _obstacle(table, splits, request, limit)
    if obstacle:
        return Result(
            nothing, nothing, Verdict(False, f"Nothing was added: {obstacle}."), Findings()
        )

    pace.begin("guide")
    study = Study.of(table, splits, request, pace)
    pace.begin("screen")
    screen = Screen(study.scene, study.residual(), recommender, budget)
    families = screen.for_linear(limit) if request.model == "linear" else screen.for_trees(limit)
    tally = screen.tally
    pace.begin("refit")
    selection = select(study, families, limit)
    if not selection.kept:
        cause = "in the time allowed" if pace.screen_is_over() else "on the search rows"
        verdict = Verdict(False, f"Nothing helped: no feature improved the model {cause}.")
        return Result(nothing, nothing, verdict, _findings(study, selection, [], tally))

    pace.begin("verify")
    before, after = study.baseline.held_out, selection.guidance.held_out
    verdict = verify(before, after, splits.held_out.target, splits.clusters)
    pace.begin("recipe")
    start = pace.elapsed()
    trial, _ = _recipe(selection.kept, study, study.scene.table, study.scene.target)
    if not verdict.helped:
        return Result(nothing, trial, verdict, _findings(study, selection, [], tally))
    affordable = len(study.scene.table) * pace.left(0.95) / (pace.elapsed() - start + 1e-9)
    rows = np.flatnonzero(target.weights)
    kept, target = target.take(rows).sample(
        int(np.clip(affordable, len(study.rows), len(rows))), request.seed
    )
    table = table if len(kept) == len(table) else table.take(rows[kept])
    recipe, features = _recipe(selection.kept, study, table, target)
    formulas = [(output.formula, c) for output, c in zip(recipe.outputs, features.values())]
    return Result(recipe, trial, verdict, _findings(study, selection, formulas, tally))


def _sample_size(table: Table, pace: Pace) -> int:
    cells = CELLS_PER_SECOND * pace.seconds
    return int(np.clip(cells / np.clip(len(table.columns), 10, 200), 500, MAX_ROWS))


def _obstacle(table: Table, splits: Splits, request: Request, limit: int) -> str:
    if not limit:
        return "max_features is 0"
    if not any(map(request.limits.allows, searched(request.model))):
        return "the verified strategy tries none of the given transformations by itself"
    if not table.readable():
        return "every column is an ID, free text or empty"
    if not request.limits.divide(table.readable()):
        return "exclude and combine leave no column for a feature to read"
    if not splits.are_enough():
        return "there are too few rows, or groups, to search on some and verify on others"
    return ""


def _recipe(
    choices: list[Choice], study: Study, table: Table, target: Target
) -> tuple[Recipe, dict[Feature, Choice]]:
    builder = Builder(table, target, study.request.limits, study.request.seed)
    builder.add(choice.feature for choice in choices)
    rows, sample = target.sample(MAX_ROWS, study.request.seed)
    features = finish(choices, study, builder.on(rows).values, sample)
    builder.add(features)
    return builder.recipe(list(features), study.request.model != "lightgbm"), features


def _findings(
    study: Study, selection: Selection, kept: list[tuple[str, Choice]], tally: Counter[str]
) -> Findings:
    dropped = dict(selection.dropped)
    if not kept:
        dropped.update(dict.fromkeys(selection.kept, "The set did not hold up on held-out rows."))
    builder, copies = study.scene.builder, Counter(choice for _, choice in kept)
    total = sum(choice.gain for choice in (copies or dropped)) or 1.0

    def pick(formula: str, choice: Choice) -> Pick:
        return Pick(
            formula,
            choice.candidate.transformation.name,
            tuple(study.rows.columns[i].name for i in columns_of(choice.feature)),
            choice.gain / total / max(copies[choice], 1),
            dropped.get(choice, ""),
        )

    picks = [pick(formula, choice) for formula, choice in kept]
    picks += map(pick, builder.formulas([choice.feature for choice in dropped]), dropped)
    return Findings(tuple(picks), tuple((+tally).items()))
