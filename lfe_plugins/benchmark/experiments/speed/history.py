"""History features of ten million events of a million customers."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lfe_plugins import LFETransformer, Recipe
from lfe_plugins.benchmark.experiments.costs import cost_of, median_seconds
from lfe_plugins.benchmark.experiments.speed.rows import Row, Setup, check, versus
from lfe_plugins.history.aggregates import UNITS, Aggregate
from lfe_plugins.history.model import History
from lfe_plugins.recipe import Output, Step
from lfe_plugins.table import Column, to_table
from lfe_plugins.transformations import Itself

DAY, ROWS_PER_CUSTOMER = UNITS["day"], 10
BY = ("customer",)
# Fixed, so that the timing does not depend on what a search picks.
TEN = (
    Aggregate("count", by=BY),
    Aggregate("count", by=BY, span=7 * DAY),
    Aggregate("since_last", by=BY),
    Aggregate("mean", "amount", by=BY, rows=1),
    Aggregate("mean", "amount", by=BY, span=30 * DAY),
    Aggregate("sum", "amount", by=BY, span=7 * DAY),
    Aggregate("max", "amount", by=BY),
    Aggregate("mean", "label", "True", by=BY),
    Aggregate("mean", "label", "True", by=BY, rows=3),
    Aggregate("count", by=(*BY, "shop")),
)


def events(setup: Setup) -> Iterator[Row]:
    rows = setup.size(10_000_000, least=20_000)
    seconds: list[tuple[float, float]] = []
    for size in (rows // 10, rows):
        X, y = _purchases(size)
        lfe = LFETransformer(time="at", entities=list(BY), label_delay="1 day", n_jobs=1)
        recipe = _ten_features(X)
        if not seconds:  # Compiled code is loaded once.
            lfe.fit(X[:10_000], y[:10_000])
        fit = cost_of(lfe.fit, X, y)
        transform = cost_of(_transform, recipe, X, y)
        seconds.append((fit.cpu, transform.cpu))
    work = f"{rows:,} events of {rows // ROWS_PER_CUSTOMER:,} customers"
    yield versus(f"Fit {work}", fit.cpu, "a minute", 60, at_most=1)
    yield check("It finds features of their past", lfe.recipe_.history is not None)
    yield versus("Transform them, 10 features", transform.cpu, "a µs a row", rows / 1e6, at_most=1)
    table = X.memory_usage().sum() / 1e6
    for name, cost in (("fit", fit), ("transform, its result included", transform)):
        memory = cost.extra_megabytes
        yield versus(f"Extra memory to {name}", memory, "the table", table, "MB", at_most=3)
    for name, small, large in zip(("Fit", "Transform"), *seconds):
        yield versus(f"{name} all the rows", large, "a tenth of them", small, at_most=12)
    past, row = X[:100].assign(customer=0), {**X.iloc[100].to_dict(), "customer": 0}
    one = median_seconds(
        lambda: recipe.transform(row, history=past, history_labels=y[:100]), repeats=50
    )
    yield {"work": "Transform a dict against 100 past rows", "ours": f"{1e3 * one:.2g} ms"}


def _transform(recipe: Recipe, X: pd.DataFrame, y: np.ndarray) -> int:
    return len(recipe.transform(X, 1, history=X, history_labels=y))


def _purchases(rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A year of them, in no order. Those that are large for their customer are often fraud."""
    random, customers = np.random.default_rng(0), rows // ROWS_PER_CUSTOMER
    customer, excess = random.integers(0, customers, rows), random.normal(size=rows)
    usual, risk = random.normal(size=(2, customers))
    columns = {
        "at": np.datetime64("2024", "s") + random.integers(0, 365 * DAY, rows),
        "customer": random.integers(0, 2**40, customers)[customer],
        "shop": random.integers(0, 20, rows),
        "amount": np.exp(3 + usual[customer] + 0.3 * excess),
        "items": random.poisson(3, rows),
    }
    return pd.DataFrame(columns, copy=False), excess + risk[customer] > 3 + random.logistic(
        size=rows
    )


def _ten_features(X: pd.DataFrame) -> Recipe:
    columns, count = to_table(X[:10]).columns, len(TEN)
    label = Column("label", "category", ("False", "True"), loose=True)
    history = History(columns[0], 1e6, label, DAY, (), columns).only(TEN)
    slots = range(len(columns), len(columns) + count)
    steps = tuple(Step(Itself(), (slot,)) for slot in slots)
    outputs = (Output(f"f{i}", c.name, i + count) for i, c in zip(slots, history.derived))
    return Recipe(columns, True, label.levels, steps, tuple(outputs), history=history)
