"""Databases read text as Python does."""

from dataclasses import replace

import pandas as pd
import pytest
from queries import assert_equals_python
from samples import feature, recipe_of
from texts import scrambled, text_features

from lfe_plugins.transformations import NumberIn


def loaded(database, rows):
    rows.insert(0, "id", range(len(rows)))
    database.load("t", rows, ["INT", "TEXT"])
    return rows


@pytest.mark.parametrize("kind", ["text", "category"])
def test_every_feature_of_scrambled_text(database, kind):
    X = scrambled(900, 0) if kind == "text" else pd.concat([scrambled(400, 0)] * 3)
    X = X.drop_duplicates() if kind == "text" else X
    features = text_features() + [feature("count", 0)] * (kind == "category")
    recipe = recipe_of(X, *features, y=X.x.str.contains("red", na=False).to_numpy())
    assert recipe.columns[0].kind == kind
    assert_equals_python(database, recipe, loaded(database, scrambled(1_500, 0)))


@pytest.mark.parametrize("notation", [NumberIn(1, ","), NumberIn(2, ","), NumberIn(1, ".", True)])
def test_each_notation(database, notation):
    recipe = recipe_of(scrambled(50, 0), feature("number_in", 0))
    recipe = replace(recipe, steps=(replace(recipe.steps[0], transformation=notation),))
    assert_equals_python(database, recipe, loaded(database, scrambled(3_000, 1)))


def test_amounts_in_a_column_that_held_plain_numbers(database):
    recipe = recipe_of(pd.DataFrame({"x": [0.5, 2, 3]}), feature("square", 0))
    cells = ["$12", "12%", "(3.5)", "1 200", "−4", "12 €", "5-", "1e3", "-inf", "?"]
    rows = loaded(database, pd.DataFrame({"x": cells}))
    assert_equals_python(database, recipe, rows, types={"x": "TEXT"})
    assert_equals_python(database, recipe, rows, types="any")


def test_a_score_whose_terms_hold_many_backslashes_and_every_mark(database):
    paths = [f"c:\\{i % 90}\\{i % 71}|;~^#\\{i}{'x' * (i % 9)}" for i in range(900)]
    for X in (pd.DataFrame({"x": paths}), pd.DataFrame({"x": [p.replace("#", "") for p in paths]})):
        recipe = recipe_of(X, feature("letter_score", 0, variant=1))
        assert "".join(recipe.steps[0].transformation.terms).count("\\") > 100
        assert_equals_python(database, recipe, loaded(database, X[:50].copy()))
