"""A regression recipe's query gives Python's values, on real databases."""

import numpy as np
import pandas as pd
import pytest
from queries import DOUBLE, ODD, assert_equals_python
from samples import feature

from lfe_plugins import LFETransformer, Recipe
from lfe_plugins.build import build_recipe
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformations.limits import Limits

TYPES = ["INT", "TEXT", "TEXT", DOUBLE, DOUBLE, DOUBLE]
USER, PLAN, X, Z, FEE = range(5)
NEAR = {"stretch": (1, 2, 1), "categorical": (False, False, True)}
BAND = feature("band", X, bands=4)
CURVE = {"knots": (-1, 0.3, 2), "heights": (2e4, -1e3, 5e4), "missing": 7.0, "label": 0}
NEAREST = "label_mean(8 nearest by"
CASES = {
    "label_mean(plan)": feature("target_rate", PLAN, variant=0),
    "label_mean(user; folds by": feature("target_rate", USER, variant=0),
    "label_mean(band(x": feature("target_rate", BAND, PLAN, variant=0),
    "curve(x)": feature("curve", X, **CURVE),
    "score(": feature("linear_score", X, Z, FEE, variant=0),
    NEAREST: feature("neighbour_rate", X, Z, PLAN, variant=(0, 8, 2, 100.0, 0.1), **NEAR),
}


def visits(rows, seed, users):
    random = np.random.default_rng(seed)
    user, plan = random.integers(0, users, rows), random.integers(0, 3, rows)
    x, z = random.normal(size=(2, rows))
    frame = pd.DataFrame({
        "user": np.array([*ODD, *(f"u{i}" for i in range(users))], object)[user],
        "plan": np.array(["free", "it's", None], object)[plan],
        "x": np.where(random.random(rows) < 0.05, np.nan, x),
        "z": z,
        "fee": random.gamma(3, 20, rows),
    })  # fmt: skip
    return frame, user % 7 + 8 * plan + 3 * np.sin(2 * x) + x * z + random.normal(size=rows)


TRAINING, LABELS = visits(1_200, 0, 120)


@pytest.fixture
def rows(database):
    """Training rows, new rows with new users, and values far outside the training range."""
    frame = pd.concat([TRAINING[:150], visits(100, 1, 200)[0]], ignore_index=True)
    frame.loc[246:, "x"] = [1e30, -1e30, np.inf, 1e-300]
    frame.insert(0, "id", range(len(frame)))
    database.load("t", frame, TYPES)
    return frame


@pytest.mark.parametrize(
    "labels",
    [LABELS - 12, 1.7e9 + LABELS, 1e-12 * LABELS, 1e20 * np.exp(LABELS / 3)],
    ids=["both signs", "far from zero", "tiny", "huge and skewed"],
)
def test_each_feature_that_reads_the_label(database, rows, labels):
    table, target = to_table(TRAINING), to_target(labels, len(labels), task="regression")
    for keep_rows in (False, True):
        cases = {text: each for text, each in CASES.items() if keep_rows or text != NEAREST}
        limits = Limits(keep_rows=keep_rows)
        recipe = build_recipe(list(cases.values()), table, target, "lightgbm", limits)
        recipe = Recipe.from_json(recipe.to_json())
        for text, output in zip(cases, recipe.outputs):
            assert output.formula.startswith(text)
        # Rounding must keep the differences between labels, whatever their size.
        assert recipe.features(TRAINING)[:, 0].std() > 0.1 * target.truth(0).std()
        assert_equals_python(database, recipe, rows)
        assert_equals_python(database, recipe.for_new_rows(), rows)


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_a_fitted_recipe(database, rows, model):
    recipe = LFETransformer(model).fit(TRAINING, 1_000 * LABELS).recipe_
    assert any("label_mean" in output.formula for output in recipe.outputs)
    assert_equals_python(database, recipe, rows)
