"""With a number as the label, too, no row sees its own label and none can be read back."""

import re
import struct

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import feature
from scipy.stats import rankdata
from test_own_labels import MODELS, NEAR, SAVED_AGAIN, named_columns, visits
from test_privacy import customers, leaks, stored_by

from lfe_plugins import LFETransformer
from lfe_plugins.build import build_recipe
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformations.limits import Limits

CHANCE = {
    "bell": lambda random, rows: random.normal(50, 10, rows),
    "long tail": lambda random, rows: random.lognormal(0, 1.5, rows),
    "mostly zeros": lambda random, rows: random.gamma(2, 500, rows) * (random.random(rows) < 0.07),
}


def recipe_of(X, *features, y, keep_rows=False):
    target = to_target(y, len(X), task="regression")
    return build_recipe(features, to_table(X), target, "lightgbm", Limits(keep_rows=keep_rows))


def spending(rows, seed):
    X = visits(rows, seed)[0]
    effect = np.random.default_rng(99).normal(0, 1.6, 450)[X["user"].str[1:].astype(int)]
    noise = np.random.default_rng(seed + 7).normal(0, 1.5, rows)
    return X, (100 + effect + 2.5 * np.sin(3 * X["x"]) * np.sin(3 * X["z"]) + noise).to_numpy()


def agreement(features, y):
    """For each feature, the larger of its correlations with the label and with its ranks."""
    return np.array([
        max(np.corrcoef(f(column), f(y))[0, 1] for f in (np.asarray, rankdata))
        for column in np.nan_to_num(features).T
    ])  # fmt: skip


@pytest.fixture(scope="module", params=[(m, k) for m in MODELS for k in (False, True)], ids=str)
def fitted(request):
    model, keep_rows = request.param
    lfe = LFETransformer(model, keep_rows=keep_rows).fit(*spending(5_000, 0))
    assert {step.transformation.name for step in lfe.recipe_.steps} & {
        "neighbour_rate",
        "target_rate",
    }
    return lfe.recipe_


def test_a_column_that_a_formula_does_not_name_has_no_say(fitted):
    X, other = spending(5_000, 0)[0][:500], spending(500, 1)[0]
    for recipe in (fitted, fitted.for_new_rows()):
        before = recipe.features(X)
        for column in X:
            after = recipe.features(X.assign(**{column: other[column]}))
            unnamed = [column not in named_columns(o.formula, X) for o in recipe.outputs]
            assert_array_equal(after[:, unnamed], before[:, unnamed])


@pytest.mark.filterwarnings("ignore:Nearly every value of the key")
def test_training_rows_saved_again_do_no_better_than_fresh_ones(fitted):
    (X, y), (fresh, y_fresh) = spending(5_000, 0), spending(8_000, 1)
    expected = np.abs(agreement(fitted.features(fresh), y_fresh))
    for form, saved in SAVED_AGAIN.items():
        assert (np.abs(agreement(fitted.features(saved(X)), y)) - expected).max() < 0.08, form


@pytest.mark.parametrize("shape", CHANCE)
@pytest.mark.parametrize(
    ("mean", "users", "keep_rows"),
    [
        (feature("target_rate", 0, variant=0), 700, False),
        (feature("target_rate", 0, variant=0), 40, False),
        (feature("target_rate", 0, variant=0), 2_000, True),
        (feature("neighbour_rate", 1, 2, variant=(0, 8, 6, 20.0, 0.01), **NEAR), 5, True),
    ],
    ids=["small cells", "large cells", "rare keys", "neighbours"],
)
def test_a_mean_of_chance_labels_tells_training_rows_nothing(mean, users, keep_rows, shape):
    X, y = visits(6_000, 0, users)[0], CHANCE[shape](np.random.default_rng(5), 6_000)
    recipe = recipe_of(X, mean, y=y, keep_rows=keep_rows)
    assert recipe.features(X).std() > 0.01 * y.std()
    for form, saved in SAVED_AGAIN.items():
        assert agreement(recipe.features(saved(X)), y) < 0.05, form
    # The check can fail: plain lookups do show training rows their labels.
    assert agreement(recipe.for_new_rows().features(X), y) > 0.05


@pytest.mark.parametrize("keep_rows", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_rows_label_reaches_neither_it_nor_its_duplicate(seed, keep_rows):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(200, 2)), columns=["a", "b"])
    X["key"] = random.integers(0, 20, 200)
    X.iloc[1], X.iloc[-1] = X.iloc[0], [9.0, 9.0, 99]
    y = np.r_[-1.5, 0.25, random.normal(size=197), 1.5]
    swapped = y[np.r_[199, 1:199, 0]]  # The overall mean stays as it was.
    near = feature("neighbour_rate", 0, 1, variant=(0, 5, 2, 100.0, 0.1), **NEAR)
    means = [(feature("target_rate", 1, variant=0), "a key"), *[(near, "a b")] * keep_rows]
    for mean, columns in means:
        rows = X[columns.split()]
        before, after = (
            recipe_of(rows, mean, y=labels, keep_rows=keep_rows).features(rows)
            for labels in (y, swapped)
        )
        assert before[0] == before[1] == after[0] == after[1]
        assert (before != after).any()


def test_large_cells_need_no_folds_and_small_ones_name_theirs():
    X, y = spending(6_000, 0)
    y = y + 5 * (X["sex"] == "f").to_numpy()
    recipe = recipe_of(X, *(feature("target_rate", key, variant=0) for key in (4, 0)), y=y)
    formulas = [output.formula for output in recipe.outputs]
    assert formulas == ["label_mean(sex)", "label_mean(user; folds by fee)"]
    totals = pd.Series(y).groupby(X["user"]).transform
    expected = (totals("sum") + 4 * y.mean()) / (totals("size") + 4)
    expected[totals("size") < 5] = y.mean()
    found = recipe.for_new_rows().features(X[["user", "sex"]])[:, 1]
    np.testing.assert_allclose(found, expected, atol=0.02 * y.std())


def test_small_cells_of_a_strong_key_do_not_show_a_row_its_label():
    random = np.random.default_rng(0)
    key = random.integers(0, 300, 3_000)
    X = pd.DataFrame({"key": key, "fee": random.uniform(0, 100, 3_000)})
    y = random.normal(0, 5, 300)[key] + random.normal(size=3_000)
    mean = feature("target_rate", 0, variant=0)
    before, after = (
        recipe_of(X, mean, y=y + change * (X.index == 0)).features(X)[0, 0] for change in (0, 3)
    )
    assert after == pytest.approx(before, abs=0.02)


def salaries(helps=True):
    """Each label belongs to one row, and the greatest is far out."""
    X, is_high = customers(helps)
    y = 30_000 * is_high + np.random.default_rng(3).lognormal(10, 0.3, len(X))
    y[-1] = 7_654_321.987
    return X, y


def labels_in(stored, y):
    numbers = np.array([0, *{float(text) for text in re.findall(rb"\d{5,}\.?\d*", stored)}])
    found = y[np.isin(y.round(2), numbers.round(2)) & (y.round(2) != y.round())].tolist()
    found += re.findall(rb"7,?65\d,?\d{3}\b|7\.65\d*(?:e\+?0?6|M)", stored)  # The outlier, rounded.
    ends = np.sort(y)[[0, 1, -2, -1]]
    return found + [v for v in ends for form in ("<d", ">d") if struct.pack(form, v) in stored]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("helps", [True, False], ids=["helped", "nothing helped"])
def test_a_default_fit_stores_no_row_no_label_and_no_rare_key(model, helps):
    X, y = salaries(helps)
    lfe = LFETransformer(model).fit(X, y)
    assert lfe.verdict_.helped == helps
    stored = stored_by(lfe)
    assert leaks(stored, X) == labels_in(stored, y) == []
    assert labels_in(stored + repr(y[5].item()).encode(), y) == [y[5]]  # The check can fail.
    assert not lfe.recipe_.holds_rows


def test_a_cells_mean_does_not_give_away_its_one_far_label():
    X = pd.DataFrame({"key": np.arange(3_000) // 6, "fee": np.arange(3_000) * 7 % 101})
    y = np.random.default_rng(0).normal(100, 10, 3_000)
    means = []
    for y[0] in (1e6, 5e6):
        means.append(recipe_of(X, feature("target_rate", 0, variant=0), y=y).to_json())
    assert means[0] == means[1]


def test_the_difference_between_two_means_tells_no_more_than_a_cell_of_five_rows():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"key": np.arange(6_000) // 8, "fee": random.uniform(0, 100, 6_000)})
    y = random.normal(size=6_000)
    recipe = recipe_of(X, feature("target_rate", 0, variant=0), y=y)
    assert "folds by" in recipe.outputs[0].formula
    difference = recipe.for_new_rows().features(X) - recipe.features(X)
    assert agreement(difference, y) < np.sqrt(1 / 5)
