"""The generator inside a real TabularPredictor. Folds are fitted in turn, so nothing listens."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from autogluon.features.generators import AutoMLPipelineFeatureGenerator
from autogluon.tabular import TabularPredictor

from lfe_plugins import LFEError, LFETransformer
from lfe_plugins.adapters.autogluon import LFEFeatureGenerator, predictor_features

SLOT = "ag.model_specific_feature_generator_kwargs"
NAME = "lfe_plugins.adapters.autogluon:LFEFeatureGenerator"
BOOSTER = {"num_boost_round": 60, "learning_rate": 0.15}
BAGGED = {"num_bag_folds": 2, "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"}}


def loans(problem="binary", rows=1_500, seed=0):
    """The label follows the gap between two close columns, which trees cannot see, and a plan."""
    random = np.random.default_rng(seed)
    income, gap = random.normal(100, 30, rows), random.normal(size=rows)
    plan = random.choice(["basic", "plus", "gold"], rows)
    signal = 2 * gap + 2 * (plan == "gold") + random.normal(scale=0.7, size=rows)
    labels = {
        "binary": np.where(signal > 0.5, "late", "paid"),
        "multiclass": np.digitize(signal, [-0.5, 1.5]),
        "regression": (100 * signal).round().astype(int),  # LFETransformer alone would ask.
    }
    table = pd.DataFrame({
        "id": [f"loan{seed}x{row}" for row in range(rows)],
        "net income": income,
        "spending": income + gap,
        "plan": plan,
        "opened": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        "label": labels[problem],
    })  # fmt: skip
    return table.set_axis(random.permutation(rows) + 10)


def fit(path, table, problem="binary", slot=None, models=None, **options):
    metric = {"regression": "rmse", "quantile": None}.get(problem, "log_loss")
    levels = {"quantile_levels": [0.1, 0.9]} if problem == "quantile" else {}
    predictor = TabularPredictor("label", problem, metric, str(path), verbosity=0, **levels)
    booster = {**BOOSTER, SLOT: {"feature_generators": slot}} if slot else BOOSTER
    settings = {"fit_weighted_ensemble": False, "raise_on_model_failure": True, "num_cpus": 1}
    return predictor.fit(
        table, hyperparameters=models or {"GBM": booster}, num_gpus=0, **settings, **options
    )


def loss(predictor, table):
    return -predictor.evaluate(table, auxiliary_metrics=False)[predictor.eval_metric.name]


@pytest.mark.parametrize("problem", ["binary", "multiclass", "regression"])
def test_both_places_lower_the_loss_on_new_rows(tmp_path, problem):
    train, new = loans(problem), loans(problem, seed=1)
    plain = fit(tmp_path / "plain", train, problem)
    whole = fit(tmp_path / "whole", train, problem, feature_generator=LFEFeatureGenerator())
    slot = fit(tmp_path / "slot", train, problem, slot=[(LFEFeatureGenerator, {})])
    assert max(loss(whole, new), loss(slot, new)) < 0.7 * loss(plain, new)
    assert predictor_features(plain).empty
    assert set(predictor_features(whole).model) == {"all"}
    assert set(predictor_features(slot).model) == {"LightGBM"}
    assert set(plain.feature_metadata.get_features()) < set(whole.feature_metadata.get_features())


def test_bagged_predictors_give_the_same_values_in_a_fresh_process(tmp_path):
    train, new = loans(), loans(seed=1).drop(columns=["label", "id"])
    new.iloc[0, new.columns.get_loc("plan")] = "unheard of"
    predictors = {
        "slot": fit(tmp_path / "slot", train, slot=[[[NAME, {"max_features": 1}]]], **BAGGED),
        "whole": fit(tmp_path / "whole", train, feature_generator=LFEFeatureGenerator(), **BAGGED),
    }
    predictors["slot"].refit_full(set_best_to_refit_full=False)
    counts = predictor_features(predictors["slot"]).groupby(["model", "fold"]).size().to_dict()
    bag = "LightGBM_BAG_L1"
    assert counts == {(bag, 0): 1, (bag, 1): 1, (f"{bag}_FULL", 0): 1}

    new.to_pickle(tmp_path / "new.pkl")
    script = """
import pandas as pd
from autogluon.tabular import TabularPredictor
for name in ("slot", "whole"):
    TabularPredictor.load(name).predict_proba(pd.read_pickle("new.pkl")).to_pickle(name + ".pkl")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name, predictor in predictors.items():
        loaded = pd.read_pickle(tmp_path / f"{name}.pkl")
        pd.testing.assert_frame_equal(loaded, predictor.predict_proba(new))
        pd.testing.assert_frame_equal(loaded.iloc[:1], predictor.predict_proba(new.iloc[:1]))


@pytest.mark.parametrize("slot", [[(NAME, {})], [[(NAME, {})]], None], ids=["bare", "stage", "all"])
def test_when_nothing_helps_the_predictions_are_autogluons_own(tmp_path, slot):
    train, new = loans(), loans(seed=1)
    train["label"] = np.random.default_rng(1).permutation(train.label)
    place = {"slot": slot} if slot else {"feature_generator": LFEFeatureGenerator()}
    plain, ours = fit(tmp_path / "plain", train), fit(tmp_path / "ours", train, **place)
    assert predictor_features(ours).empty
    pd.testing.assert_frame_equal(ours.predict_proba(new), plain.predict_proba(new))


def test_rates_learnt_for_the_whole_predictor_do_not_flatter_its_validation(tmp_path):
    random = np.random.default_rng(0)
    shop, effects = random.integers(0, 300, 9_000), random.normal(scale=1.2, size=300)
    table = pd.DataFrame({"shop": [f"s{i}" for i in shop], "fee": random.lognormal(size=9_000)})
    table["label"] = effects[shop] > random.logistic(size=9_000)
    generator = LFEFeatureGenerator(model="linear")
    predictor = fit(tmp_path, table[:3_000], feature_generator=generator, **BAGGED)
    assert predictor_features(predictor).formula.str.contains("rate").any()
    assert -predictor.leaderboard().score_val[0] > loss(predictor, table[3_000:]) - 0.03


def test_a_linear_model_and_a_forest_get_features_of_their_own(tmp_path):
    train, new = (loans(seed=seed) for seed in (0, 1))
    for table in (train, new):
        table["label"] = (table["net income"] - 100).abs() + 8 * (table.spending % 1) > 24

    def slot(model):
        return {SLOT: {"feature_generators": [(NAME, {"model": model})]}}

    linear = [{"ag_args": {"name": "plain"}}, {"ag_args": {"name": "ours"}, **slot("linear")}]
    models = {"LR": linear, "RF": {"n_estimators": 20, **slot("random_forest")}}
    losses = -fit(tmp_path, train, models=models).leaderboard(new).set_index("model").score_test
    assert max(losses["ours"], losses["RandomForest"]) < 0.5 * losses["plain"]


def test_quantiles_unlabelled_rows_and_the_time_limit(tmp_path):
    train, generator = loans("regression"), LFEFeatureGenerator()
    unlabelled = loans("regression", 200, seed=1).drop(columns="label")
    options = {
        "feature_generator": generator,
        "unlabeled_data": unlabelled,
        "time_limit_preprocessing": 400,
    }
    predictor = fit(tmp_path, train, "quantile", models={"RF": {"n_estimators": 5}}, **options)
    assert generator.lfe_.task == "regression" and generator.lfe_.verdict_.helped
    assert generator.lfe_.time_budget == 300
    assert len(predictor.predict(unlabelled)) == 200


def test_it_joins_autogluons_pipeline_and_importances_cover_the_raw_columns(tmp_path):
    ours = LFEFeatureGenerator(passthrough=False, exclude=["plan"])
    pipeline = AutoMLPipelineFeatureGenerator(custom_feature_generators=[ours])
    for name, generator in {"inside": pipeline, "alone": LFEFeatureGenerator()}.items():
        predictor = fit(tmp_path / name, loans(), feature_generator=generator)
        assert set(predictor_features(predictor).name) < set(predictor.features("transformed"))
        importance = predictor.feature_importance(loans(rows=300, seed=1), num_shuffle_sets=1)
        assert set(importance.index[:2]) == {"net income", "spending"}


def test_shuffled_rows_are_searched_in_their_first_order_and_left_untouched():
    X = loans().sort_index()
    y, order = X.pop("label"), np.random.default_rng(0).permutation(len(X))
    given, generator = X.iloc[order], LFEFeatureGenerator(passthrough=False, verbosity=0)
    new = generator.fit_transform(given, y.iloc[order], problem_type="binary")
    expected = LFETransformer().fit(X, y)
    assert generator.lfe_.verdict_.gain == expected.verdict_.gain > 0
    pd.testing.assert_frame_equal(new, expected.transform(given)[expected.recipe_.names])
    pd.testing.assert_frame_equal(given, X.iloc[order])


def test_joined_files_whose_row_numbers_repeat_keep_their_order(monkeypatch):
    X, seen, real = loans(rows=300).set_axis(np.arange(300) % 100), [], LFETransformer.fit
    monkeypatch.setattr(LFETransformer, "fit", lambda *given: seen.append(given[1]) or real(*given))
    LFEFeatureGenerator(passthrough=False, verbosity=0).fit(X, y=X.pop("label"))
    assert list(seen[0].id) == list(X.id)


def test_parameters_name_a_column_that_lightgbm_renames(tmp_path):
    def formulas(**parameters):
        predictor = fit(tmp_path / next(iter(parameters)), loans(), slot=[(NAME, parameters)])
        assert len(predictor.predict(loans(rows=1))) == 1
        return " ".join(predictor_features(predictor).formula)

    assert "income" not in formulas(exclude=["net income"])
    assert "`net income`" in formulas(combine=[["net income", "spending"]])
    assert "`net income`" in formulas(suggestions=["spending - `net income`"])


def test_what_cannot_work_is_refused_by_name(tmp_path):
    X = loans(rows=50)
    with pytest.raises(LFEError, match="entities cannot be used"):
        LFEFeatureGenerator(time="opened", entities="plan")
    with pytest.raises(TypeError, match="max_feature"):
        LFEFeatureGenerator(max_feature=3)
    with pytest.raises(LFEError, match="no labels"):
        LFEFeatureGenerator().fit_transform(X)
    with pytest.raises(LFEError, match="given softclass"):
        LFEFeatureGenerator().fit_transform(X, X.label, problem_type="softclass")
    with pytest.raises(LFEError, match="Call fit first"):
        predictor_features(TabularPredictor("label", path=str(tmp_path)))


def test_a_fitted_generator_never_sees_the_tuning_rows(tmp_path):
    train, generator = loans(), LFEFeatureGenerator(verbosity=0)
    generator.fit(train.drop(columns="label"), y=train.label, problem_type="binary")
    recipe = generator.lfe_.recipe_
    predictor = fit(tmp_path, train, feature_generator=generator, tuning_data=loans(seed=1))
    assert generator.lfe_.recipe_ is recipe
    assert list(predictor_features(predictor).name) == recipe.names != []
