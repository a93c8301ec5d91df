"""Transforming with a fitted recipe: one row, and a million."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from lfe_plugins import LFETransformer, Recipe
from lfe_plugins.benchmark.experiments.costs import cost_of, median_seconds
from lfe_plugins.benchmark.experiments.speed.rows import Row, Setup, check, versus
from lfe_plugins.benchmark.tables import planted_table, pypi_table, shape
from lfe_plugins.build import build_recipe
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformations import Difference, Feature, NeighbourRate, Product, Ratio, Sum
from lfe_plugins.transformations.limits import Limits
from lfe_plugins.transformations.neighbours import MAX_POINTS

FORMULAS = {Sum: np.add, Difference: np.subtract, Product: np.multiply, Ratio: np.divide}
PAIRS = [(0, 1), (2, 3), (4, 5), (6, 7), (8, 9)]
NEIGHBOUR_COLUMNS = 8


def one_row(setup: Setup) -> Iterator[Row]:
    real, labels = pypi_table("hpc_data")
    real = real.astype(dict.fromkeys(real.select_dtypes(exclude="number"), "category"))
    tables = {"hpc_data": (real, labels), "a generated table": planted_table(8_000, 26, 4, seed=7)}
    for name, (X, y) in tables.items():
        # What the search chose, kept or not, since an empty recipe would be quick for nothing.
        lfe = LFETransformer(keep_rows=True).fit(X, y)
        recipe = lfe.recipe_ if lfe.recipe_.names else lfe.trial_recipe_
        model = LGBMClassifier(n_jobs=1, verbose=-1).fit(X, y)
        row = X.iloc[[0]]
        calls = (model.predict_proba, row), (recipe.transform, row)
        theirs, frame, values = (
            1e3 * median_seconds(*call, repeats=setup.size(300, least=20))
            for call in (*calls, (recipe.transform, row.iloc[0].to_dict()))
        )
        work = f"Transform one pandas row of {name} ({len(recipe.names)} features)"
        yield versus(work, frame, "LightGBM's predict_proba", theirs, "ms", at_most=1)
        yield versus("The same row as a dict", values, "the pandas row", frame, "ms", at_most=1)


def bulk(setup: Setup) -> Iterator[Row]:
    X, y = planted_table(setup.size(1_000_000, least=10_000), 30, seed=8)
    train, y_train = X.iloc[:MAX_POINTS], y[:MAX_POINTS]
    yield from _neighbour_rates(X, train, y_train)

    features = [Feature(formula, pair) for formula in FORMULAS for pair in PAIRS]
    recipe = _recipe(features, train, y_train)
    ours = median_seconds(recipe.transform, X, repeats=3)
    theirs = median_seconds(_by_hand, X, repeats=3)
    work = f"Transform {shape(X)}, {len(features)} formulas"
    yield versus(work, ours, "NumPy by hand", theirs, at_most=1.5)
    head = X.head(1_000)
    yield check("The values are the same", np.allclose(recipe.transform(head), _by_hand(head)))


def _neighbour_rates(X: pd.DataFrame, train: pd.DataFrame, y: np.ndarray) -> Iterator[Row]:
    settings = {"stretch": (1.0,) * NEIGHBOUR_COLUMNS, "categorical": (False,) * NEIGHBOUR_COLUMNS}
    inputs = tuple(range(NEIGHBOUR_COLUMNS))
    variants = [(1, count, 2, 500.0, 1.0) for count in (8, 32)]
    features = [Feature(NeighbourRate, inputs, tuple(settings.items()), v) for v in variants]
    recipe = _recipe(features, train, y)
    model = LGBMClassifier(n_estimators=500, n_jobs=1, verbose=-1).fit(train, y)
    recipe.transform(train)
    ours = cost_of(recipe.transform, X)
    # Prediction takes the same time for every row, so a tenth of them tells the whole.
    theirs = 10 * cost_of(model.predict_proba, X.iloc[: len(X) // 10]).cpu
    work = f"Transform {shape(X)}, rates among {len(train):,} stored rows"
    yield versus(work, ours.cpu, "500-tree LightGBM (10 × a tenth)", theirs, at_most=3)
    table = X.memory_usage().sum() / 1e6
    yield versus("Its extra memory", ours.extra_megabytes, "the table", table, "MB", at_most=3)


def _recipe(features: list[Feature], X: pd.DataFrame, y: np.ndarray) -> Recipe:
    limits = Limits(keep_rows=True)
    return build_recipe(features, to_table(X), to_target(y, len(y)), "lightgbm", limits)


def _by_hand(X: pd.DataFrame) -> pd.DataFrame:
    new = {
        f"{function.__name__}_{a}_{b}": function(X.iloc[:, a].to_numpy(), X.iloc[:, b].to_numpy())
        for function in FORMULAS.values()
        for a, b in PAIRS
    }
    return pd.concat([X, pd.DataFrame(new, X.index)], axis=1)
