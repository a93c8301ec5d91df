"""A feature reads only what its formula names, and never shows a training row its own label."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import feature, recipe_of
from sklearn.metrics import roc_auc_score
from texts import titles

from lfe_plugins import LFETransformer

MODELS = ("lightgbm", "random_forest", "linear")


def visits(rows, seed, users=450):
    """Each user has an effect of their own, and so does each small area of x and z."""
    random = np.random.default_rng(seed)
    user, x, z = random.integers(0, users, rows), *random.normal(size=(2, rows))
    effect = np.random.default_rng(99).normal(0, 1.6, users)[user]
    X = pd.DataFrame(
        {
            "user": [f"u{i}" for i in user],
            "x": x,
            "z": z,
            "fee": random.gamma(3, 20, rows),
            "sex": random.choice(["f", "m"], rows),
            "note": random.choice(["red", "green", "blue"], rows),
        }
    )
    logits = effect + 2.5 * np.sin(3 * x) * np.sin(3 * z)
    return X, (logits > random.logistic(size=rows)).astype(int)


def named_columns(formula, X):
    return set(re.findall(r"\w+", formula)).intersection(X)


@pytest.fixture(scope="module", params=[(m, k) for m in MODELS for k in (False, True)], ids=str)
def fitted(request):
    model, keep_rows = request.param
    lfe = LFETransformer(model, keep_rows=keep_rows).fit(*visits(6_000, 0))
    rates = {step.transformation.name for step in lfe.recipe_.steps}
    assert rates & ({"neighbour_rate", "target_rate"} if keep_rows else {"target_rate"})
    return lfe


def test_a_column_that_a_formula_does_not_name_has_no_say(fitted):
    (X, _), (other, _) = visits(6_000, 0), visits(6_000, 1)
    for recipe in (fitted.recipe_, fitted.recipe_.for_new_rows()):
        before = recipe.features(X[:1_000])
        for column in X:
            after = recipe.features(X.assign(**{column: other[column]})[:1_000])
            unnamed = [column not in named_columns(o.formula, X) for o in recipe.outputs]
            assert_array_equal(after[:, unnamed], before[:, unnamed])
        named = set().union(*(named_columns(o.formula, X) for o in recipe.outputs))
        assert {recipe.columns[i].name for i in recipe.used_columns} == named


def through_csv(X, **options):
    return pd.read_csv(io.StringIO(X.to_csv(index=False, **options)))


SAVED_AGAIN = {
    "as it was": lambda X: X,
    "two decimals": lambda X: X.round(2),
    "one decimal": lambda X: X.round(1),
    "one column rounded": lambda X: X.round({"x": 2}),
    "four digits": lambda X: through_csv(X, float_format="%.4g"),
    "three digits": lambda X: through_csv(X, float_format="%.3g"),
    "float32": lambda X: X.astype(dict.fromkeys(["x", "z", "fee"], "float32")),
    "rounded float32": lambda X: X.round(1).astype(dict.fromkeys(["x", "z", "fee"], "float32")),
    "padded": lambda X: X.assign(**{c: " " + X[c] + "  " for c in ("user", "sex", "note")}),
    "edited": lambda X: X.assign(note="grey", sex=X.sex.to_numpy()[::-1]),
}


def optimism(recipe, X, y, fresh, y_fresh):
    """For each feature, how much better it ranks the training rows than fresh ones."""
    training, new = (
        np.array([roc_auc_score(labels, column) for column in np.nan_to_num(features).T])
        for features, labels in ((recipe.features(X), y), (recipe.features(fresh), y_fresh))
    )
    return np.abs(training - 0.5) - np.abs(new - 0.5)


@pytest.mark.parametrize("form", SAVED_AGAIN)
def test_training_rows_saved_again_do_no_better_than_fresh_ones(fitted, form):
    (X, y), fresh = visits(6_000, 0), visits(8_000, 1)
    found = optimism(fitted.recipe_, SAVED_AGAIN[form](X), y, *fresh)
    assert found.max() < 0.05
    assert found.mean() < 0.025


NEAR = {"stretch": (1, 1), "categorical": (False, False)}


@pytest.mark.parametrize("form", SAVED_AGAIN)
@pytest.mark.parametrize(
    ("rate", "users", "keep_rows"),
    [
        (feature("target_rate", 0, variant=1), 700, False),
        (feature("target_rate", 0, variant=1), 40, False),
        (feature("target_rate", 0, variant=1), 2_000, True),
        (feature("neighbour_rate", 1, 2, variant=(1, 8, 6, 20.0, 0.01), **NEAR), 5, True),
    ],
    ids=["small cells", "large cells", "rare keys", "neighbours"],
)
def test_a_rate_of_chance_labels_ranks_the_training_rows_by_chance(rate, users, keep_rows, form):
    X, y = visits(6_000, 0, users)[0], np.random.default_rng(5).integers(0, 2, 6_000)
    recipe = recipe_of(X, rate, y=y, keep_rows=keep_rows)
    assert recipe.features(X).std() > 0.01
    assert roc_auc_score(y, recipe.features(SAVED_AGAIN[form](X))[:, 0]) < 0.53
    # The check can fail: plain lookups do show training rows their labels.
    assert roc_auc_score(y, recipe.for_new_rows().features(X)[:, 0]) > 0.53


@pytest.mark.parametrize("keep_rows", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_rows_label_reaches_neither_it_nor_its_duplicate(seed, keep_rows):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(200, 2)), columns=["a", "b"])
    X["key"] = random.integers(0, 20, 200)
    X.iloc[1], X.iloc[-1] = X.iloc[0], [9.0, 9.0, 99]
    y = np.r_[0, 1, random.integers(0, 2, 197), 1]
    flipped = y.copy()
    flipped[[0, -1]] = 1, 0  # The overall rate stays as it was.
    rates = [feature("neighbour_rate", 0, 1, variant=(1, 5, 2, 100.0, 0.1), **NEAR)] * keep_rows
    for rate, columns in (
        *((r, "a b") for r in rates),
        (feature("target_rate", 1, variant=1), "a key"),
    ):
        rows = X[columns.split()]
        before, after = (
            recipe_of(rows, rate, y=labels, keep_rows=keep_rows).features(rows)
            for labels in (y, flipped)
        )
        assert before[0] == before[1] == after[0] == after[1]
        assert (before != after).any()


def test_large_cells_need_no_folds_and_small_ones_name_theirs():
    X, y = visits(6_000, 0)
    y = np.where(X.sex == "f", y, 0)
    rates = feature("target_rate", 4, variant=1), feature("target_rate", 0, variant=1)
    recipe = recipe_of(X, *rates, y=y)
    assert [output.formula for output in recipe.outputs] == [
        "rate(1 by sex)",
        "rate(1 by user; folds by fee)",
    ]
    plain = recipe.for_new_rows()
    assert (plain.names, plain.outputs[1].formula) == (recipe.names, "rate(1 by user)")
    totals = pd.Series(y).groupby(X.user).transform
    expected = (totals("sum") + 4 * y.mean()) / (totals("size") + 4)
    expected[totals("size") < 5] = y.mean()
    np.testing.assert_allclose(plain.features(X[["user", "sex"]])[:, 1], expected, rtol=0.005)


def test_two_columns_of_few_values_share_the_folds():
    X, y = visits(6_000, 0)
    recipe = recipe_of(X[["user", "sex", "note"]], feature("target_rate", 0, variant=1), y=y)
    assert recipe.outputs[0].formula == "rate(1 by user; folds by note, sex)"


@pytest.mark.parametrize("beside", ["nothing", "the user's own age", "a tiny number"])
def test_without_a_column_for_folds_only_large_cells_are_listed(beside):
    random = np.random.default_rng(0)
    user = np.where(
        random.random(6_000) < 0.5, random.integers(0, 2, 6_000), -random.integers(1, 400, 6_000)
    )
    other = {
        "nothing": 0.0,
        "the user's own age": user * 7 % 60,
        "a tiny number": random.random(6_000) / 1e3,
    }
    X = pd.DataFrame({"user": user, "other": other[beside]})
    y = random.random(6_000) < np.where(user == 1, 0.8, 0.4)
    recipe = recipe_of(X, feature("target_rate", 0, variant=1), y=y)
    assert recipe.outputs[0].formula == "rate(True by user)"
    assert recipe.steps[0].transformation.cells.ravel().tolist() == [0, 1]


def test_folds_avoid_a_column_whose_gaps_may_be_filled():
    X, y = visits(6_000, 0, 700)[0], np.random.default_rng(5).integers(0, 2, 6_000)
    X = X[["user", "fee"]].assign(fee=X.fee.mask(X.index % 3 == 0), floor=X.index % 6)
    recipe = recipe_of(X, feature("target_rate", 0, variant=1), y=y)
    assert roc_auc_score(y, recipe.features(X.fillna({"fee": X.fee.median()}))[:, 0]) < 0.53


TEXT_SAVED_AGAIN = {
    "as it was": lambda title: title,
    "padded": lambda title: " " + title.str.replace(" ", "\xa0 ") + "\t",
    "in capitals": lambda title: title.str.upper(),
}


@pytest.mark.parametrize("form", TEXT_SAVED_AGAIN)
@pytest.mark.parametrize("keep_rows", [False, True])
@pytest.mark.parametrize("score", ["word_score", "letter_score"])
def test_a_score_of_chance_labels_ranks_the_training_rows_by_chance(score, keep_rows, form):
    X = pd.concat([titles(2_000, 0, 1_500)[0]] * 2)  # Nor may its copy show a row its label.
    y = np.tile(np.random.default_rng(5).integers(0, 2, 2_000), 2)
    recipe = recipe_of(X, feature(score, 0, variant=1), y=y, keep_rows=keep_rows)
    saved = X.assign(title=TEXT_SAVED_AGAIN[form](X.title))
    assert abs(roc_auc_score(y, recipe.features(saved)[:, 0]) - 0.5) < 0.04
    # The check can fail: one more letter takes a text to points that were learnt from it.
    assert roc_auc_score(y, recipe.features(X.assign(title=X.title + "x"))[:, 0]) > 0.7


@pytest.mark.parametrize("score", ["word_score", "letter_score"])
def test_the_labels_of_a_texts_own_fold_do_not_reach_its_score(score):
    X, effects = titles(600, 0, 200)
    y, own = (effects > 0).astype(int), (X.title.str.len() % 5 == 2).to_numpy()
    shuffled = y.copy()
    shuffled[own] = y[own][::-1]
    before, after = (
        recipe_of(X, feature(score, 0, variant=1), y=labels).features(X) for labels in (y, shuffled)
    )
    assert_array_equal(before[own], after[own])
    assert (before[~own] != after[~own]).mean() > 0.9


@pytest.mark.parametrize("form", ["as it was", "two decimals", "float32"])
@pytest.mark.parametrize(
    "key",
    [feature("map_cell", 1, 2, degrees=0.2), feature("part", 0, separator=",", place=1)],
    ids=["map cell", "part"],
)
def test_rates_by_cell_or_part_rank_the_training_rows_by_chance(key, form):
    X, y = visits(6_000, 0, 700)[0], np.random.default_rng(5).integers(0, 2, 6_000)
    X["user"] += [f", visit {i}" for i in range(6_000)]
    recipe = recipe_of(X, feature("target_rate", key, variant=1), y=y)
    assert roc_auc_score(y, recipe.features(SAVED_AGAIN[form](X))[:, 0]) < 0.53
    assert roc_auc_score(y, recipe.for_new_rows().features(X)[:, 0]) > 0.6


def test_small_cells_of_a_key_that_all_but_gives_the_class_hide_a_rows_label():
    random = np.random.default_rng(0)
    key = random.integers(0, 400, 3_000)
    X = pd.DataFrame({"key": key, "fee": random.uniform(0, 100, 3_000)})
    y, rate = (key % 2 == 0) ^ (random.random(3_000) < 0.005), feature("target_rate", 0, variant=1)
    before, after = (
        recipe_of(X, rate, y=y ^ (flip & (X.index == 0))).features(X)[0, 0]
        for flip in (False, True)
    )
    assert after == pytest.approx(before, abs=0.02)
