"""The default strategy finds what is planted, and nothing where there is nothing."""

import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from lfe_plugins import LFETransformer
from lfe_plugins._utils import runtime
from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.build import Builder
from lfe_plugins.models import MODELS, kind_of
from lfe_plugins.search.columns import choose_columns
from lfe_plugins.search.problem import Request
from lfe_plugins.search.verified import search
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformations.limits import Limits


def noise(rows, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return pd.DataFrame(values).add_prefix("x")


def labels(logits, seed=1):
    return np.asarray(logits > np.random.default_rng(seed).logistic(size=len(logits)), int)


def best_match(lfe, X, truth):
    new = lfe.transform(X)[lfe.recipe_.names]
    return new.corrwith(pd.Series(truth), method="spearman").abs().max()


@pytest.mark.parametrize("model", MODELS)
def test_finds_a_product(model):
    X = noise(2_000, 6)
    lfe = LFETransformer(model).fit(X, labels(5 * X.x0 * X.x1 + 0.5 * X.x2))
    assert lfe.verdict_.helped
    assert lfe.verdict_.low < lfe.verdict_.gain < lfe.verdict_.high
    assert best_match(lfe, X, X.x0 * X.x1) > 0.95


def test_finds_a_small_difference_of_large_values():
    X = noise(1_500, 3)
    X["start"] = 1.7e9 + 3e7 * X.pop("x0")
    X["end"] = X.start + (gap := X.pop("x1"))
    lfe = LFETransformer(max_features=1).fit(X, labels(4 * gap))
    assert lfe.recipe_.outputs[0].formula in ("end - start", "start - end")


def test_finds_a_difference_among_many_columns():
    X = noise(1_500, 400)
    gap = X.x300.copy()
    X["x300"] = X.x7 + 0.05 * gap
    assert best_match(LFETransformer().fit(X, labels(3 * gap)), X, gap) > 0.95


def test_finds_the_days_between_dates():
    X, random = noise(1_500, 2), np.random.default_rng(2)
    days = random.integers(0, 30, 1_500)
    X["ordered"] = pd.to_datetime(random.integers(0, 9_000, 1_500), unit="D")
    X["shipped"] = X.ordered + pd.to_timedelta(days, unit="D")
    lfe = LFETransformer().fit(X, labels((days - 15) / 3))
    assert lfe.findings_.picks[0].transformation == "days_between"


def test_finds_a_cross_of_keys():
    X, random = noise(3_000, 2), np.random.default_rng(3)
    shop, item = random.integers(0, 12, (2, 3_000))
    X = X.assign(shop=shop.astype(str), item=item.astype(str)).replace({"shop": {"0": "main"}})
    effect = random.choice([-3, 3], (12, 12))[shop, item]
    lfe = LFETransformer("linear", transformations="formulas").fit(X, labels(effect))
    assert best_match(lfe, X, effect) > 0.8


def test_features_that_read_alike_each_get_a_pick(monkeypatch):
    """Two neighbour metrics over the same columns differ only in weights that no formula shows."""
    monkeypatch.setattr(Builder, "formulas", lambda self, terms: ["alike"] * len(terms))
    X = noise(1_500, 4)
    lfe = LFETransformer(combine=[[0, 1], [2, 3]]).fit(X, labels(5 * X.x0 * X.x1 + 5 * X.x2 * X.x3))
    assert sum(not pick.dropped for pick in lfe.findings_.picks) == len(lfe.recipe_.names) > 1


def test_finds_a_neighbourhood_and_ignores_noise_columns():
    X = noise(3_000, 6)
    lfe = LFETransformer(transformations=["neighbour_rate"])
    lfe.fit(X, labels(6 * np.sin(3 * X.x0 + 2 * X.x1) * np.cos(3 * X.x1 - X.x0)))
    assert set(lfe.findings_.picks[0].columns[:2]) == {"x0", "x1"}
    assert len(lfe.findings_.picks[0].columns) <= 3


@pytest.mark.parametrize("classes", [3, 25])
def test_a_linear_model_gains_with_many_classes(classes):
    X = noise(3_000, 4)
    y = pd.qcut(X.x0 * X.x1, classes, labels=False).map("class {}".format)
    new = LFETransformer("linear").fit(X[:2_000], y[:2_000]).transform(X)
    assert np.isfinite(new.to_numpy()).all()
    before, after = (
        LogisticRegression(max_iter=500).fit(t[:2_000], y[:2_000]).score(t[2_000:], y[2_000:])
        for t in (X, new)
    )
    assert after > 2 * before


def test_a_curve_keeps_the_order_of_rows_beyond_the_training_range():
    X = noise(3_000, 2).clip(-2, 2)
    lfe = LFETransformer("linear", transformations=["curve"])
    lfe.fit(X, labels(3 * np.abs(X.x0) - 2.5 + X.x1))
    beyond = pd.DataFrame({"x0": [2.0, 2.3, 2.6, -2.0, -2.3, -2.6], "x1": 0.0})
    model = LogisticRegression().fit(lfe.transform(X), labels(3 * np.abs(X.x0) - 2.5 + X.x1))
    logits = model.decision_function(lfe.transform(beyond)).reshape(2, 3)
    np.testing.assert_allclose(np.diff(logits) / 0.3, 3, rtol=0.5)


def test_no_feature_has_a_constant_or_repeated_term():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"lat": random.integers(0, 60, 3_000) / 4, "lot": random.normal(size=3_000)})
    for name in ("a", "b"):
        X[name] = pd.to_datetime(random.integers(0, 900, 3_000), unit="D")
    y = labels(3 * np.sin(X.lat + 2 * X.lot) + np.sin((X.a - X.b).dt.days / 50))
    picks = [pick for model in MODELS for pick in LFETransformer(model).fit(X, y).findings_.picks]
    assert len(picks) > 10
    for pick in picks:
        formula = pick.formula.partition("; folds")[0]
        allowed = 2 if pick.transformation == "group_offset" else 1
        assert "hour" not in formula and "(lat by lat" not in formula
        assert max(formula.count("lat"), formula.count("lot")) <= allowed, formula


@pytest.mark.parametrize("model", MODELS)
def test_shuffled_labels_add_nothing(model):
    X = noise(600, 5).assign(town=np.random.default_rng(0).choice(list("abcdefghijkl"), 600))
    fits = [LFETransformer(model).fit(X, labels(np.zeros(600), seed)) for seed in range(20)]
    assert sum(bool(lfe.recipe_.names) for lfe in fits) <= 1
    assert str(fits[0].verdict_).startswith("Nothing helped")


def test_weights_decide_whose_pattern_counts():
    X = noise(3_000, 4)
    first = np.arange(3_000) % 2 == 0
    y = labels(6 * np.where(first, X.x0 * X.x1, X.x2 * X.x3))
    for heavy, columns in ((first, {"x0", "x1"}), (~first, {"x2", "x3"})):
        lfe = LFETransformer(max_features=1).fit(X, y, sample_weight=np.where(heavy, 50, 1))
        assert set(lfe.findings_.picks[0].columns) == columns


def mixed(rows, seed):
    X, random = noise(rows, 5, seed), np.random.default_rng(seed)
    town = random.integers(0, 250, rows)
    effect = np.random.default_rng(9).normal(size=250)[town]
    y = labels(3 * np.sin(3 * X.x0) * np.sin(3 * X.x1) + X.x2 * X.x3 + 1.5 * effect, seed + 1)
    return X.assign(town=[f"town {i}" for i in town]), y


@pytest.fixture(scope="module", params=MODELS)
def fitted(request):
    return LFETransformer(request.param, keep_rows=True).fit(*mixed(4_000, 0))


def test_a_row_alone_gets_its_values_in_a_batch(fitted):
    X, _ = mixed(4_000, 0)
    alone = pd.concat(fitted.transform(X.iloc[[i]]) for i in range(0, 4_000, 200))
    pd.testing.assert_frame_equal(alone, fitted.transform(X)[::200], check_exact=True)


def test_threads_and_fit_transform_change_nothing(fitted):
    X, y = mixed(4_000, 0)
    again = LFETransformer(fitted.model, n_jobs=2, keep_rows=True)
    pd.testing.assert_frame_equal(again.fit_transform(X, y), fitted.transform(X), check_exact=True)
    assert again.recipe_ == fitted.recipe_


def test_findings_match_the_recipe(fitted):
    kept = [pick for pick in fitted.findings_.picks if not pick.dropped]
    assert [pick.formula for pick in kept] == [output.formula for output in fitted.recipe_.outputs]
    assert sum(pick.contribution for pick in kept) == pytest.approx(1)


@pytest.mark.parametrize("model", MODELS)
def test_only_the_listed_transformations_are_used(model):
    lfe = LFETransformer(model, transformations=["product", "sum"], max_features=2)
    X = noise(1_500, 4)
    lfe.fit(X, labels(4 * X.x0 * X.x1))
    assert 1 <= len(lfe.recipe_.names) <= 2
    assert {step.transformation.name for step in lfe.recipe_.steps} <= {"product", "sum"}


@pytest.mark.parametrize("model", MODELS)
def test_awkward_values_give_features_that_fit_float32(model):
    X = noise(1_200, 4)
    y = labels(5 * X.x0 * X.x1)
    X = X.assign(constant=1.0, empty=np.nan, zeros=X.x2.round(), huge=1e300, big=X.x3 * 1e37)
    X.loc[::7, "x2"], X.loc[::11, "x3"], X.loc[::50, "x0"] = np.inf, np.nan, 0
    lfe = LFETransformer(model).fit(X, y)
    new = lfe.recipe_.features(X).astype(np.float32)
    assert new.shape[1] and not np.isinf(new).any()
    assert model == "lightgbm" or not np.isnan(new).any()


@pytest.mark.parametrize(
    ("X", "reason"),
    [(noise(20, 3), "too few rows"), (pd.DataFrame({"id": np.arange(200)}), "an ID")],
)
def test_says_why_nothing_was_tried(X, reason):
    assert reason in str(LFETransformer().fit(X, np.arange(len(X)) % 2).verdict_)


def test_a_spent_budget_adds_nothing_unverified():
    X = noise(2_000, 4)
    lfe = LFETransformer(time_budget=1e-6).fit(X, labels(5 * X.x0 * X.x1))
    assert (lfe.recipe_.names, "time" in str(lfe.verdict_)) == ([], True)


def test_any_budget_gives_few_features_and_no_flattered_gain(monkeypatch):
    """On a clock that ticks whenever it is read, so that every stage is cut short in some fit."""
    X = noise(2_400, 8)
    y = labels(3 * X.x0 * X.x1 + 3 * X.x2 * X.x3)
    whole, ticks, counts = LFETransformer().fit(X, y), itertools.count(), set()
    monkeypatch.setattr(runtime, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    for budget in range(50, 1_200, 100):
        start, lfe = next(ticks), LFETransformer(time_budget=budget).fit(X, y)
        assert next(ticks) - start < budget + 10
        assert not lfe.verdict_.helped or lfe.verdict_.low < whole.verdict_.high
        counts.add(len(lfe.recipe_.names))
    assert {0, len(whole.recipe_.names)} <= counts <= set(range(6))


@pytest.mark.parametrize("model", MODELS)
def test_the_shipped_recommender_finds_a_pair_that_random_choice_misses(model):
    X = noise(2_000, 40)
    X["x21"] = X.x8 + 0.05 * X.x21
    table, target = to_table(X), to_target(labels(60 * (X.x21 - X.x8)), 2_000)
    request = Request(kind_of(model), Limits(frozenset({"sum", "difference", "product", "ratio"})))
    random = np.random.default_rng(0)

    def picked(recommender):
        result = search(table, target, request, None, None, Runtime(), recommender, budget=20)
        return {frozenset(pick.columns) for pick in result.findings.picks}

    assert {"x8", "x21"} in picked(None)
    assert {"x8", "x21"} not in picked(lambda pairs: random.random(pairs.applicable.shape))


def test_chooses_among_columns_built_elsewhere():
    base, offered = noise(1_500, 2), noise(1_500, 40, seed=3)
    assert choose_columns(base, offered, labels(base.x0 + 2 * offered.x17))[0] == 17
    assert choose_columns(base[[]], offered, labels(np.zeros(1_500))) == []
