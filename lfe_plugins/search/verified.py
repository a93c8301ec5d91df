"""One search, from a table to a recipe and its verdict."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.build import Builder
from lfe_plugins.models import accepts_missing, title_of
from lfe_plugins.models.base import Outcome
from lfe_plugins.models.estimator import UsersModel
from lfe_plugins.recipe import Recipe
from lfe_plugins.search import settings
from lfe_plugins.search.candidates.pairs import Recommender, learned_recommender
from lfe_plugins.search.families import Screen, searched
from lfe_plugins.search.problem import Problem, Request
from lfe_plugins.search.screen.greedy import Choice
from lfe_plugins.search.screen.space import Candidate
from lfe_plugins.search.select import Selection, select
from lfe_plugins.search.shaping import shape_for_model
from lfe_plugins.search.splits import Splits, make_splits, weighed_rows
from lfe_plugins.search.verify import verify
from lfe_plugins.table import Table
from lfe_plugins.table.frames import own_rows
from lfe_plugins.target import Target
from lfe_plugins.transformations.feature import Feature, columns_of
from lfe_plugins.verdict import Findings, Pick, Verdict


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
    runtime: Runtime,
    recommender: Recommender | None = None,
    budget: int = settings.PAIR_BUDGET,
) -> Result:
    """Ablations replace the `recommender`, or the `budget` of candidates that it chooses."""
    recommender = recommender or learned_recommender(request.model.name, request.weights)
    limit = request.model.max_features if request.max_features is None else request.max_features
    rows, target, cv, groups = weighed_rows(target, cv, groups)
    table = table if len(rows) == len(table) else table.take(rows)
    target = target.simplified()
    if request.scoring:
        request.scoring.check(target)
    splits = make_splits(target, cv, groups, _sample_size(table, runtime), request.seed)
    nothing = Builder(table, target).recipe([])
    obstacle = _obstacle(table, splits, request, limit)
    if obstacle:
        return Result(
            nothing, nothing, Verdict(False, f"Nothing was added: {obstacle}."), Findings()
        )

    runtime.begin("guide")
    problem = Problem.of(table, splits, request, runtime)
    runtime.begin("screen")
    screen = Screen(problem.space, problem.residual(), recommender, budget, request.suggestions)
    families = screen.for_linear(limit) if request.model.is_additive else screen.for_trees(limit)
    tally = screen.tally
    runtime.begin("refit")
    selection = select(problem, families, limit)
    if not selection.kept:
        cause = "in the time allowed" if runtime.screen_is_over() else "on the search rows"
        verdict = Verdict(False, f"Nothing helped: no feature improved the model {cause}.")
        return Result(nothing, nothing, verdict, _findings(problem, selection, [], tally))

    runtime.begin("verify")
    start = runtime.elapsed()
    trial, _ = _recipe(selection.kept, problem, problem.space.table, problem.space.target)
    seconds = runtime.elapsed() - start + 1e-9
    before, after = (Outcome.of(g.held_out) for g in (problem.baseline, selection.guidance))
    if request.estimator is not None:
        before, after = _users_outcomes(problem, trial, rows)
    verdict = verify(before, after, splits.held_out.target, splits.clusters, request.scoring)
    if request.estimator is not None:
        verdict = replace(verdict, model=title_of(request.estimator))
    runtime.begin("recipe")
    if not verdict.helped:
        return Result(nothing, trial, verdict, _findings(problem, selection, [], tally))
    affordable = len(problem.space.table) * runtime.left(0.95) / seconds
    rows = np.flatnonzero(target.weights)
    kept, target = target.take(rows).sample(
        int(np.clip(affordable, len(problem.rows), len(rows))), request.seed
    )
    table = table if len(kept) == len(table) else table.take(rows[kept])
    recipe, features = _recipe(selection.kept, problem, table, target)
    formulas = [(output.formula, c) for output, c in zip(recipe.outputs, features.values())]
    return Result(recipe, trial, verdict, _findings(problem, selection, formulas, tally))


def _sample_size(table: Table, runtime: Runtime) -> int:
    cells = settings.CELLS_PER_SECOND * runtime.seconds
    return int(np.clip(cells / np.clip(len(table.columns), 10, 200), 500, settings.MAX_ROWS))


def _obstacle(table: Table, splits: Splits, request: Request, limit: int) -> str:
    if not limit:
        return "max_features is 0"
    if not request.suggestions and not any(map(request.limits.allows, searched(request.model))):
        return "the verified strategy tries none of the given transformations by itself"
    if not table.readable():
        return "every column is an ID, free text or empty"
    if not request.limits.divide(table.readable()):
        return "exclude and combine leave no column for a feature to read"
    if not splits.are_enough():
        return "there are too few rows, or groups, to search on some and verify on others"
    return ""


def _recipe(
    choices: list[Choice], problem: Problem, table: Table, target: Target
) -> tuple[Recipe, dict[Feature, Choice]]:
    request = problem.request
    builder = Builder(table, target, request.limits, request.seed)
    builder.add(choice.feature for choice in choices)
    rows, sample = target.sample(settings.MAX_ROWS, problem.request.seed)
    features = shape_for_model(choices, problem, builder.on(rows).values, sample)
    builder.add(features)
    fill = not accepts_missing(
        request.model.name if request.estimator is None else request.estimator
    )
    return builder.recipe(list(features), fill), features


def _users_outcomes(problem: Problem, trial: Recipe, rows: np.ndarray) -> list[Outcome]:
    """What the user's estimator says of the held-out rows, without and with the features."""
    request, parts = problem.request, (problem.splits.search, problem.splits.held_out)
    own = own_rows(request.X, rows[np.concatenate([part.positions for part in parts])])
    target = replace(
        parts[0].target,
        labels=np.concatenate([part.target.labels for part in parts]),
        weights=np.concatenate([part.target.weights for part in parts]),
    )
    train, test = np.split(np.arange(len(target)), [len(parts[0].target)])
    new = trial.compute(dict(enumerate(problem.rows.values)), len(target))
    model = UsersModel(request.estimator, request.model, request.seed)
    return [
        model.outcome(own, problem.design, added, target, train, test)
        for added in ({}, dict(zip(trial.names, new.T)))
    ]


def _findings(
    problem: Problem, selection: Selection, kept: list[tuple[str, Choice]], tally: Counter[str]
) -> Findings:
    dropped = dict(selection.dropped)
    if not kept:
        dropped.update(dict.fromkeys(selection.kept, "The set did not hold up on held-out rows."))
    builder, copies = problem.space.builder, Counter(choice for _, choice in kept)
    total = sum(choice.gain for choice in (copies or dropped)) or 1.0

    def pick(formula: str, choice: Choice) -> Pick:
        return Pick(
            formula,
            choice.candidate.transformation.name,
            tuple(problem.rows.columns[i].name for i in columns_of(choice.feature)),
            choice.gain / total / max(copies[choice], 1),
            dropped.get(choice, ""),
        )

    picks = [pick(formula, choice) for formula, choice in kept]
    picks += map(pick, builder.formulas([choice.feature for choice in dropped]), dropped)
    tried = {choice.feature for choice in (*copies, *dropped)}
    for feature in (each for each in problem.request.suggestions if each not in tried):
        unpicked = Choice(Candidate(feature, np.zeros(0)), np.zeros(1))
        dropped[unpicked] = "You suggested it, but it added too little to the columns and picks."
        picks.append(pick(builder.formulas([feature])[0], unpicked))
    return Findings(tuple(picks), tuple((+tally).items()))
