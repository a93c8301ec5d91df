"""One search, from a table to a recipe and its verdict."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lfe_plugins._utils.runtime import OutOfTime, Runtime
from lfe_plugins.build import Builder
from lfe_plugins.models import title_of
from lfe_plugins.recipe import Recipe
from lfe_plugins.search import settings
from lfe_plugins.search.candidates.pairs import Recommender, learned_recommender
from lfe_plugins.search.decide import (
    ONLY_NEARBY,
    UNUSED,
    Forecaster,
    decide,
    learned_forecaster,
    measured_forecaster,
)
from lfe_plugins.search.evidence import Evidence, Profile, check_on_runs, gather
from lfe_plugins.search.families import Shared, searched
from lfe_plugins.search.findings import findings_of
from lfe_plugins.search.guesses import Guesses
from lfe_plugins.search.guide import rough_fits
from lfe_plugins.search.learning import final_recipe
from lfe_plugins.search.pooling import Pooled, pool
from lfe_plugins.search.problem import Problem, Request
from lfe_plugins.search.select import select
from lfe_plugins.search.splits import Splits, make_splits
from lfe_plugins.search.splits.given import weighed_rows
from lfe_plugins.search.verify import Gain
from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.verdict import Findings, Verdict

OUT_OF_TIME = "Nothing was added: no feature was verified in the time allowed."
NONE_FOUND = "Nothing helped: no feature improved the model on the rows searched."
IN_RUNS = "in whole runs of neighbours"


@dataclass(frozen=True)
class Result:
    recipe: Recipe
    trial_recipe: Recipe
    verdict: Verdict
    findings: Findings
    evidence: Evidence | None = None
    guesses: Guesses | None = None


def search(
    table: Table,
    target: Target,
    request: Request,
    cv: Any,
    groups: Any,
    runtime: Runtime,
    recommender: Recommender | None = None,
    budget: int = settings.PAIR_BUDGET,
    forecaster: Forecaster | None = None,
) -> Result:
    """Training and ablations replace the `recommender`, the `budget` of candidates that it
    chooses, or the `forecaster`."""
    learnt = request.model.name, request.weights, target.task
    shared = Shared(recommender or learned_recommender(*learnt), budget)
    if request.estimator is not None:
        forecaster = measured_forecaster
    forecaster = forecaster or learned_forecaster(*learnt)
    rows, target, cv, groups = weighed_rows(target.simplified(), cv, groups)
    table = table if len(rows) == len(table) else table.take(rows)
    if request.scoring:
        request.scoring.check(target)
    splits = make_splits(table, target, cv, groups, _sample_size(table, runtime), request.seed)
    nothing = Builder(table, target).recipe([])
    if obstacle := _obstacle(table, splits, request):
        verdict = Verdict(False, f"Nothing was added: {obstacle}.")
        return Result(nothing, nothing, verdict, Findings())
    try:
        runtime.begin("guide")
        problem = Problem.of(table, splits, request, runtime)
        with rough_fits():
            result = _search(problem, shared, forecaster, table, target, rows, nothing)
    except OutOfTime:
        return Result(nothing, nothing, Verdict(False, OUT_OF_TIME), Findings())
    model = "" if request.estimator is None else title_of(request.estimator)
    how, noticed, evidence = splits.how, splits.noticed + splits.target.remarks(), result.evidence
    if evidence and ONLY_NEARBY in result.verdict.reason:
        how, model = IN_RUNS, ""
        noticed += (f"With rows held out {splits.how}, the gain was {evidence.loss.share:.1%}.",)
    elif evidence and evidence.in_runs:
        noticed += (f"With rows held out {IN_RUNS}, the gain was {evidence.in_runs.share:.1%}.",)
    if model and UNUSED in result.verdict.reason:
        noticed += ("A pipeline that lists its columns must pass on the others, with remainder=.",)
    verdict = replace(
        result.verdict, model=model, held_out=how, noticed=noticed, loss_name=target.loss_name
    )
    guesses = Guesses(rows[splits.positions], splits.target, problem.out_of_fold)
    return replace(result, verdict=verdict, guesses=guesses)


def _search(
    problem: Problem,
    shared: Shared,
    forecaster: Forecaster,
    table: Table,
    target: Target,
    rows: np.ndarray,
    nothing: Recipe,
) -> Result:
    request, runtime = problem.request, problem.guide.runtime
    if _is_solved(problem):
        reason = (
            "Nothing was added: the model is all but perfect without features. Is there a leak?"
        )
        return Result(nothing, nothing, Verdict(False, reason), Findings())
    runtime.begin("screen")
    selection = select(problem, shared)
    rotations = selection.rotations
    # If nothing is kept, the verdict still says how the best features fared.
    names = selection.kept or selection.tried
    if not names:
        verdict = Verdict(False, OUT_OF_TIME if runtime.screen_is_over() else NONE_FOUND)
        return Result(nothing, nothing, verdict, findings_of(problem, rotations))

    runtime.begin("verify")
    if not selection.kept:
        names = names[:1]
    evidence, pooled = gather(problem, selection, names, rows), Pooled([], {}, {})
    if evidence.scores or evidence.loss.share > 0:
        pooled = pool(problem, rotations, names)
        evidence = replace(evidence, profile=Profile.of(problem, pooled) if pooled.kept else None)
    scoring = request.scoring.name if request.scoring else ""
    verdict = decide(evidence, forecaster, scoring)
    if verdict.helped and problem.splits.runs:
        evidence = check_on_runs(problem, pooled.kept, evidence)
        verdict = decide(evidence, forecaster, scoring)
    first = rotations[0]
    trial = first.recipe(first.picks(names))
    if not verdict.helped:
        reasons = dict.fromkeys(first.picks(names), verdict.reason)
        return Result(
            nothing, trial, verdict, findings_of(problem, rotations, (), reasons), evidence
        )

    recipe, features = final_recipe(pooled.kept, problem, table, target)
    kept = [(output.formula, pick) for output, pick in zip(recipe.outputs, features.values())]
    findings = findings_of(problem, rotations, kept, pooled.dropped, pooled.support)
    return Result(recipe, trial, verdict, findings, evidence)


def _sample_size(table: Table, runtime: Runtime) -> int:
    cells = settings.CELLS_PER_SECOND * runtime.seconds
    return int(np.clip(cells / np.clip(len(table.columns), 10, 200), 500, settings.MAX_ROWS))


def _obstacle(table: Table, splits: Splits, request: Request) -> str:
    if not request.limit:
        return "max_features is 0"
    is_offered = request.suggestions or table.derived()
    if not is_offered and not any(map(request.limits.allows, searched(request.model))):
        return "the verified strategy tries none of the given transformations by itself"
    if not table.readable() + table.derived():
        return "every column is an ID or empty"
    if not request.limits.divide(table.readable() + table.derived() + table.positions("text")):
        return "exclude and combine leave no column for a feature to read"
    if not splits.are_enough():
        return "there are too few rows, or groups, to search on some and verify on others"
    if not np.ptp(splits.target.labels[np.concatenate([test for _, test in splits.rotations])]):
        return f"the rows held out {splits.how} all have one label, so they cannot judge a feature"
    return ""


def _is_solved(problem: Problem) -> bool:
    tested = np.flatnonzero(~np.isnan(problem.out_of_fold[:, 0]))
    target = problem.splits.target.take(tested)
    signal = Gain.of(target.blind(), problem.out_of_fold[tested], target, tested)
    return signal.share > settings.SOLVED[target.task]
