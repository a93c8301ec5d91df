"""How fitting scales with threads, rows and columns, and how it keeps to a time budget."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from lfe_plugins import LFETransformer, recommend
from lfe_plugins.benchmark.compare.methods.with_lfe import warm_up
from lfe_plugins.benchmark.experiments.costs import Cost, cost_of
from lfe_plugins.benchmark.experiments.speed.rows import Row, Setup, check, versus
from lfe_plugins.benchmark.tables import planted_table, shape
from lfe_plugins.target import to_target

MEMORY_LIMIT = 2_000
RARE_ROWS = 20


def fit_cost(X: pd.DataFrame, y: np.ndarray, **options: Any) -> Cost:
    return cost_of(LFETransformer(**options).fit, X, y)


def threads(setup: Setup) -> Iterator[Row]:
    warm_up(n_jobs=2)
    X, y = planted_table(setup.size(200_000), 60, categories=6, seed=1)
    one, two = (fit_cost(X, y, n_jobs=n_jobs) for n_jobs in (1, 2))
    work = f"Fit {shape(X)} with n_jobs=2, wall time"
    yield versus(work, two.wall, "one thread", one.wall, at_most=1 / 1.6)
    yield check("The recipes are the same", one.result.recipe_ == two.result.recipe_)


def tall(setup: Setup) -> Iterator[Row]:
    warm_up()
    X, y = planted_table(setup.size(1_000_000, least=3_000), 30, seed=2)
    tenth = len(y) // 10
    # The larger first, as memory that the smaller had freed would hide some of its need.
    large, small = fit_cost(X, y), fit_cost(X.iloc[:tenth], y[:tenth])
    yield versus(f"Fit {shape(X)}", large.cpu, f"{tenth:,} rows", small.cpu, at_most=10)
    table = X.memory_usage().sum() / 1e6
    yield versus("Its extra memory", large.extra_megabytes, "the table", table, "MB", at_most=3)
    y[np.random.default_rng(0).choice(len(y), RARE_ROWS, replace=False)] = 2
    sampled = to_target(y, len(y)).sample(len(y) // 100)[1].labels
    work = f"A class of {RARE_ROWS} rows survives the search's sampler at 1 row in 100"
    yield check(work, bool((sampled == 2).sum() >= RARE_ROWS // 2))


def tallest(setup: Setup) -> Iterator[Row]:
    X, y = planted_table(setup.size(10_000_000, least=3_000), 17, categories=3, seed=7)
    amounts = (X.left * X.right + y).to_numpy()
    for task, model, labels in [
        ("classification", "lightgbm", y),
        ("regression", "linear", amounts),
    ]:
        warm_up(model=model, task=task)
        seconds = fit_cost(X, labels, model=model, task=task).cpu
        yield versus(f"Fit {shape(X)}, {task}, model={model}", seconds, "limit", 20, at_most=1)


def wide(setup: Setup) -> Iterator[Row]:
    warm_up()
    rows, columns = setup.size(5_000, least=1_000), setup.size(2_000, least=100)
    small = fit_cost(*planted_table(rows, columns // 10, seed=3))
    X, y = planted_table(rows, columns, seed=3)
    large = fit_cost(X, y)
    yield versus(f"Fit {shape(X)}", large.cpu, f"{columns // 10} columns", small.cpu, at_most=12)
    yield _peak_memory(large)
    yield check("The planted difference is found", _has_the_difference(large.result, X))

    X, y = planted_table(300, setup.size(10_000), seed=4)
    widest = fit_cost(X, y)
    yield versus(f"Fit {shape(X)}", widest.cpu, "100-tree forest", _forest_seconds(X, y))
    yield _peak_memory(widest)


def budget(setup: Setup) -> Iterator[Row]:
    """Budgets are shares of the unhurried fit, so that they run out in different stages."""
    warm_up()
    for rows, columns in ((setup.size(300_000), 40), (3_000, setup.size(1_000, least=40))):
        X, y = planted_table(rows, columns, categories=4, seed=5)
        unhurried = fit_cost(X, y).wall
        for share in (0.15, 0.4, 0.7):
            seconds = share * unhurried
            cost = fit_cost(X, y, time_budget=seconds)
            kept = len(cost.result.recipe_.names)
            work = f"Fit {shape(X)} in {share:.0%} of its wall time ({kept} features kept)"
            yield versus(work, cost.wall, "time_budget", seconds, at_most=1.2)


def strategies(setup: Setup) -> Iterator[Row]:
    variants = [{"model": "lightgbm"}, {"model": "random_forest"}, {"model": "linear"}]
    variants.append({"strategy": "paper"})
    for options in variants:
        warm_up(**options)
    for rows, columns in ((500, 10), (setup.size(5_000), 50)):
        X, y = planted_table(rows, columns, seed=6)
        forest = _forest_seconds(X, y)
        for options in variants:
            work = f"Fit {shape(X)}, " + ", ".join(f"{k}={v}" for k, v in options.items())
            yield versus(work, fit_cost(X, y, **options).cpu, "100-tree forest", forest)
        seconds = cost_of(recommend, X, y).cpu
        yield versus(f"recommend() on {shape(X)}", seconds, "100-tree forest", forest, at_most=1)
    X, y = planted_table(300, setup.size(10_000), seed=4)
    yield _peak_memory(cost_of(recommend, X, y), f"Peak memory of recommend() on {shape(X)}")


def _forest_seconds(X: pd.DataFrame, y: np.ndarray) -> float:
    return cost_of(RandomForestClassifier(100, random_state=0).fit, X, y).cpu


def _peak_memory(cost: Cost, work: str = "Its peak memory") -> Row:
    return versus(work, cost.peak_megabytes, "limit", MEMORY_LIMIT, "MB", at_most=1)


def _has_the_difference(lfe: LFETransformer, X: pd.DataFrame) -> bool:
    """By value, not by name: a scaled difference or a linear score would serve as well."""
    new = lfe.transform(X)[lfe.recipe_.names]
    return bool((new.corrwith(X["high"] - X["low"], method="spearman").abs() > 0.9).any())
