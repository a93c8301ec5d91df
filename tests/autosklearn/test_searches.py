"""Real searches. They stop at a count of evaluations, so a slow machine changes nothing."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from autosklearn.classification import AutoSklearnClassifier
from autosklearn.regression import AutoSklearnRegressor
from distributed import Client
from loopback import loopback_cluster
from smac.tae import StatusType

from lfe_plugins import LFEError, LFETransformer
from lfe_plugins.adapters.autosklearn import (
    CACHE_VARIABLE,
    LFEDataPreprocessor,
    ensemble_features,
    register,
)


def search(evaluations, estimator=AutoSklearnClassifier, **settings):
    return estimator(
        time_left_for_this_task=900,
        per_run_time_limit=200,
        smac_scenario_args={"runcount_limit": evaluations},
        **settings,
    )


def successful_configurations(automl):
    """`fit` hides failures, so read them from the history."""
    history = automl.automl_.runhistory_
    failures = [run for run in history.data.values() if run.status != StatusType.SUCCESS]
    assert failures == []
    return [history.ids_config[key.config_id] for key in history.data]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setenv(CACHE_VARIABLE, str(folder))
        yield folder


@pytest.fixture(scope="module")
def warm_started(loans, cache):
    X, y, _, _ = loans
    LFETransformer(n_jobs=2).fit(X, y)  # Threads before a fork must not hang the evaluations.
    register(warm_start=True)
    one_member = {"ensemble_size": 1}  # So that the other pipelines are listed with no weight.
    return search(3, initial_configurations_via_metalearning=2, ensemble_kwargs=one_member).fit(
        X, y
    )


def test_warm_start_runs_us_in_every_evaluation_and_searches_once(warm_started, cache):
    configurations = successful_configurations(warm_started)
    assert [c["data_preprocessor:feature_type:strategy"] for c in configurations] == [
        "verified"
    ] * 3
    assert {c.origin for c in configurations} == {"Initial design"}
    assert len(list(cache.rglob("output.pkl"))) == 1


def test_ensemble_features_are_readable_and_help(warm_started, loans):
    assert 0 in warm_started.automl_.ensemble_.weights_
    features = ensemble_features(warm_started)
    assert set(features["model_id"]) == set(warm_started.leaderboard().index)
    assert features.groupby("model_id")["weight"].first().sum() == pytest.approx(1)
    assert any("debt" in formula and "income" in formula for formula in features["formula"])
    assert warm_started.score(*loans[2:]) > 0.95


def test_pickle_predicts_in_a_new_process_without_registering(warm_started, loans, tmp_path):
    (tmp_path / "in.pkl").write_bytes(pickle.dumps((warm_started, loans[2])))
    script = (
        "import pickle, numpy; automl, X = pickle.load(open('in.pkl', 'rb'));"
        "numpy.save('out.npy', automl.predict_proba(X))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), warm_started.predict_proba(loans[2]))


def test_one_row_with_gaps_gets_its_batch_prediction(warm_started, loans):
    rows = loans[2].head(20).copy()
    rows.iloc[0, 2] = np.nan  # auto-sklearn turns a column of only gaps into a category.
    alone = warm_started.predict_proba(rows.head(1).copy())
    np.testing.assert_allclose(alone, warm_started.predict_proba(rows)[:1], atol=1e-6)


def test_refit_searches_the_new_rows(warm_started, loans):
    X, y, X_test, y_test = (part.copy() for part in loans)
    X["debt"], X["age"], X_test["debt"], X_test["age"] = (
        table[name].copy() for table in (X, X_test) for name in ("age", "debt")
    )
    register(warm_start=True)
    automl = pickle.loads(pickle.dumps(warm_started)).refit(X, y)
    formulas = ensemble_features(automl)["formula"]
    assert any("age" in formula and "income" in formula for formula in formulas)
    assert automl.score(X_test, y_test) > 0.95


def test_two_workers_run_both_components_on_an_array_with_folds(loans):
    X, y, _, _ = loans
    X = X.assign(region=X["region"].cat.codes).to_numpy(float)
    register(keep_rows=True)
    cluster = loopback_cluster(processes=False)
    with cluster, Client(cluster) as client:
        automl = search(
            2,
            seed=7,
            dask_client=client,
            n_jobs=2,
            initial_configurations_via_metalearning=0,
            resampling_strategy="cv",
            resampling_strategy_arguments={"folds": 2},
            include={
                "data_preprocessor": ["LFEDataPreprocessor"],
                "feature_preprocessor": ["LFEFeaturePreprocessor"],
                "classifier": ["decision_tree"],
            },
        ).fit(X, y, feat_type=["Categorical", "Numerical", "Numerical", "Numerical"])

    assert len(successful_configurations(automl)) >= 2
    for voters in automl.automl_.cv_models_.values():
        for pipeline in voters.estimators_:
            first, second = (pipeline[f"{s}_preprocessor"].choice for s in ("data", "feature"))
            assert isinstance(first, LFEDataPreprocessor)
            assert first.lfe_.recipe_.columns[0].is_categorical
            assert first.lfe_.random_state == second.lfe_.random_state == 7
            assert first.lfe_.keep_rows and second.lfe_.keep_rows
            assert second.lfe_.n_features_in_ > X.shape[1]
    assert set(ensemble_features(automl)["fold"]) == {0, 1}
    assert pd.Series(automl.predict(X) == y).mean() > 0.9


def test_the_regressor_starts_warm_with_our_features(loans):
    X, _, X_test, _ = loans
    y, y_test = ((1_000 * rows["debt"] / rows["income"]).round() for rows in (X, X_test))
    register(warm_start=True)
    automl = search(2, AutoSklearnRegressor, initial_configurations_via_metalearning=1).fit(X, y)
    configurations = successful_configurations(automl)
    assert {c["data_preprocessor:feature_type:strategy"] for c in configurations} == {"verified"}
    assert {c.origin for c in configurations} == {"Initial design"}
    assert any("debt" in each and "income" in each for each in ensemble_features(automl)["formula"])
    assert automl.score(X_test, y_test) > 0.9


def test_the_regressor_runs_both_components(loans):
    X = loans[0]
    y = X["debt"] / X["income"] + np.random.default_rng(0).normal(0, 0.02, len(X))
    register()
    include = {
        "data_preprocessor": ["LFEDataPreprocessor"],
        "feature_preprocessor": ["LFEFeaturePreprocessor"],
        "regressor": ["decision_tree"],
    }
    automl = search(
        2, AutoSklearnRegressor, initial_configurations_via_metalearning=0, include=include
    ).fit(X, y)
    assert len(successful_configurations(automl)) == 2
    assert automl.score(X, y) > 0.8


def test_a_misspelt_column_is_refused_before_any_evaluation(loans):
    register(warm_start=True, exclude=["dept"])
    with pytest.raises(LFEError, match="exclude names 'dept'"):
        search(1).fit(*loans[:2])


def test_features_of_an_unfitted_search_are_refused():
    with pytest.raises(LFEError, match="Call fit first"):
        ensemble_features(search(1))
