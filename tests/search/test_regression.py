"""The search and its verdict, where the label is a number."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import mean_squared_error

from lfe_plugins import LFEError, LFETransformer, recommend
from lfe_plugins.target import to_target

MODELS = ("lightgbm", "random_forest", "linear")


def table(rows=2_000, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(rows, 5))).add_prefix("x"), random


def with_outliers(signal, random):
    y = signal + random.normal(0, 0.5, len(signal))
    y[random.choice(len(y), 4)] = [1e6, 3e5, -1e5, 1e4]
    return y


SHAPES = {
    "plain": lambda signal, random: signal + random.normal(0, 0.5, len(signal)),
    "far from zero": lambda signal, random: 1e9 + signal + random.normal(0, 0.5, len(signal)),
    "tiny": lambda signal, random: 1e-12 * (signal + random.normal(0, 0.5, len(signal))),
    "long tail": lambda signal, random: np.exp(signal + random.normal(0, 0.3, len(signal))),
    "many zeros": lambda signal, random: random.poisson(np.exp(1.5 * np.tanh(signal) - 1.5)),
    "outliers": with_outliers,
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_planted_product_is_found_whatever_the_shape_of_the_label(shape, model):
    X, random = table()
    y = SHAPES[shape]((X.x0 * X.x1).to_numpy(), random)
    lfe = LFETransformer(model, task="regression").fit(X, y)
    assert lfe.verdict_.helped and "squared error" in str(lfe.verdict_)
    assert any({"x0", "x1"} == set(pick.columns) for pick in lfe.findings_.picks[:3])
    assert ("capped" in str(lfe.verdict_)) == (shape in ("long tail", "outliers"))


@pytest.mark.parametrize("model", MODELS[:2])
@pytest.mark.parametrize("seed", range(3))
def test_trees_get_the_plain_formula_behind_a_label_that_is_a_sum(model, seed):
    X, random = table(800, seed)
    noise = random.normal(0, 0.1, len(X))
    ratio = LFETransformer(model).fit(np.exp(X), X.x0 - X.x1 + noise)
    assert ratio.findings_.picks[0].formula in ("x0 / x1", "x1 / x0") and ratio.verdict_.helped
    total = LFETransformer(model).fit(X, X.x0 + 2 * X.x1 - X.x2 + noise)
    (pick,) = (pick for pick in total.findings_.picks if not pick.dropped)
    assert set(pick.columns) == {"x0", "x1", "x2"} and pick.held_out > 0.2


def test_a_summary_follows_the_weights_and_may_be_the_users_own():
    X, random = table(1_500)
    y, counts = X.x0 + 2 * X.x1 - X.x2 + random.normal(0, 0.1, len(X)), X.index % 2 == 0
    mixed = y.where(counts, 5 * X.x3 + 5 * X.x4)
    lfe = LFETransformer().fit(X, mixed, sample_weight=np.where(counts, 1, 1e-4))
    assert lfe.verdict_.helped and set(lfe.findings_.picks[0].columns) == {"x0", "x1", "x2"}
    lfe = LFETransformer(suggestions=["x0 + 2 * x1 - x2 + 0.2 * x0 * x1"])
    lfe.fit(X, y + 0.2 * X.x0 * X.x1)
    assert lfe.verdict_.helped and "0.2" in lfe.recipe_.outputs[0].formula
    assert lfe.findings_.picks[0].transformation != "linear_score"


def test_a_summary_keeps_to_the_limits():
    X, random = table(800)
    y = X.x0 + 2 * X.x1 - 0.15 * X.x2 + random.normal(0, 0.1, len(X))
    assert "x2" in LFETransformer().fit(X, y).findings_.picks[0].columns
    for limit in ({"exclude": ["x2"]}, {"combine": [["x0", "x1"], ["x2", "x3"]]}):
        picks = LFETransformer(**limit).fit(X, y).findings_.picks
        assert picks and not any({"x1", "x2"} <= set(pick.columns) for pick in picks)
    picks = LFETransformer(transformations=["product"]).fit(X, y).findings_.picks
    assert {pick.transformation for pick in picks} <= {"product"}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shape", ["plain", "long tail", "many zeros", "outliers"])
def test_nothing_is_added_for_a_shuffled_label(shape, model):
    X, random = table(seed=1)
    X["shop"] = pd.Categorical(random.integers(0, 100, len(X)))
    y = random.permutation(SHAPES[shape]((X.x0 * X.x1).to_numpy(), random))
    assert LFETransformer(model, task="regression").fit(X, y).recipe_.names == []


def test_one_wild_row_does_not_hide_a_linear_models_gain():
    X, random = table()
    y = X.x0 * X.x1 + X.x2 + random.normal(0, 0.5, len(X))
    X.loc[0, "x2"] = 1e5
    verdict = LFETransformer("linear").fit(X, y).verdict_
    assert verdict.helped and verdict.loss_before < 3


def test_the_interval_holds_the_gain_on_fresh_rows():
    (X, random), fresh = table(3_000), table(20_000, 1)[0]
    y, y_fresh = (p.x0 * p.x1 + p.x2 + random.normal(size=len(p)) for p in (X, fresh))
    lfe = LFETransformer("linear").fit(X, y)
    before, after = (
        mean_squared_error(y_fresh, Ridge().fit(widen(X), y).predict(widen(fresh)))
        for widen in (lambda part: part, lfe.transform)
    )
    assert 0.4 < lfe.verdict_.low < 1 - after / before < lfe.verdict_.high < 0.65
    assert lfe.verdict_.loss_before == pytest.approx(before, rel=0.1)


def test_a_linear_model_finds_a_weak_effect_beside_a_strong_one():
    X, random = table(3_000)
    y = 30 * np.tanh(2 * X.x0) + 0.6 * X.x1 * X.x2 + random.normal(size=len(X))
    picks = LFETransformer("linear").fit(X, y).findings_.picks
    assert any({"x1", "x2"} == set(pick.columns) and not pick.dropped for pick in picks)


def test_your_own_regressor_and_scorer_decide():
    X, random = table()
    y = random.poisson(np.exp(np.tanh(X.x0 * X.x1) + 3))
    lfe = LFETransformer(PoissonRegressor(), scoring="neg_mean_absolute_error").fit(X, y)
    assert lfe.verdict_.model == "PoissonRegressor" and lfe.verdict_.score_low > 0


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([0.5, 1.0, 2.0], "regression"),
        ([Decimal("0.5"), Decimal(1), Decimal(2)], "regression"),
        ([1.0, 2.0, 3.0], "classification"),
        (["0.5", "1", "2"], "classification"),
        (np.arange(100) // 2, "classification"),
    ],
)
def test_fractions_are_regression(y, task):
    assert to_target(y, len(y), task="auto").task == task


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        (np.arange(200) % 51, {}, 'Pass task="regression" or task="classification"'),
        (np.arange(200) / 3, {"task": "classification"}, "y is continuous"),
        (np.arange(200) / 3, {"strategy": "paper"}, "method for classification"),
        (np.arange(200) / 3, {"model": LogisticRegression(), "task": "regression"}, "is for class"),
        (np.arange(200) / 3, {"task": "ranking"}, "task must be"),
        (np.full(200, 0.5), {}, "only 1 value"),
        (np.full(200, 0.3), {}, "only 1 value"),
        (np.r_[np.arange(199) / 3, np.nan], {}, "missing labels"),
        (np.r_[np.arange(199) / 3, np.inf], {}, "infinity"),
        (["a", "b"] * 100, {"task": "regression"}, "plain numbers"),
        (pd.date_range("2024", periods=200), {"task": "regression"}, "plain numbers"),
    ],
)
def test_a_label_that_cannot_be_used_is_named(y, options, cause):
    with pytest.raises(LFEError, match=cause):
        LFETransformer(**options).fit(table(200)[0], y)


def test_the_papers_recommendations_say_that_they_are_for_classes():
    X = table(200)[0]
    with pytest.raises(LFEError, match="method for classification"):
        recommend(X, X.x0)
