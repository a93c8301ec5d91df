"""The components inside auto-sklearn's own pipelines, without a search around them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from autosklearn.pipeline.classification import SimpleClassificationPipeline
from autosklearn.pipeline.regression import SimpleRegressionPipeline
from ConfigSpace.util import deactivate_inactive_hyperparameters
from sklearn.preprocessing import scale

from lfe_plugins import LFEError, LFETransformer
from lfe_plugins.adapters.autosklearn import (
    LFEDataPreprocessor,
    LFEFeaturePreprocessor,
    register,
    unregister,
)

KINDS = {"category": "categorical", "string": "string"}


def fit_pipeline(X, y, step, component, **settings):
    arguments = {
        "feat_type": {name: KINDS.get(kind.name, "numerical") for name, kind in X.dtypes.items()},
        "include": {
            "data_preprocessor": ["feature_type"],
            "feature_preprocessor": ["no_preprocessing"],
            "classifier": ["decision_tree"],
            step: [component],
        },
        "random_state": 1,
    }
    space = SimpleClassificationPipeline(**arguments).config_space
    values = space.get_default_configuration().get_dictionary()
    values.update({f"{step}:{component}:{name}": value for name, value in settings.items()})
    config = deactivate_inactive_hyperparameters(values, space)
    return SimpleClassificationPipeline(config=config, **arguments).fit(X, y)


@pytest.mark.parametrize(
    ("step", "component", "settings"),
    [
        ("data_preprocessor", "LFEDataPreprocessor", {"model": "linear"}),
        ("data_preprocessor", "LFEDataPreprocessor", {"strategy": "paper"}),
        ("feature_preprocessor", "LFEFeaturePreprocessor", {"model": "random_forest"}),
        ("feature_preprocessor", "LFEFeaturePreprocessor", {"strategy": "paper"}),
    ],
)
def test_settings_reach_the_search_and_the_classifier_sees_its_columns(
    loans, step, component, settings
):
    X, y, X_test, _ = loans
    register()
    pipeline = fit_pipeline(X, y, step, component, **settings)
    lfe = pipeline[step].choice.lfe_
    assert {name: getattr(lfe, name) for name in settings} == settings
    assert lfe.random_state == pipeline.random_state == 1
    matrix = pipeline["feature_preprocessor"].transform(
        pipeline["data_preprocessor"].transform(X_test)
    )
    plain = fit_pipeline(X, y, "data_preprocessor", "feature_type")["data_preprocessor"]
    assert matrix.shape[1] == plain.transform(X_test).shape[1] + len(lfe.recipe_.names)
    assert np.isfinite(matrix).all()


def test_data_preprocessor_finds_what_the_transformer_finds_on_raw_columns(loans):
    X, y, X_test, _ = loans
    register()
    ours = fit_pipeline(X, y, "data_preprocessor", "LFEDataPreprocessor")["data_preprocessor"]
    direct = LFETransformer(random_state=1).fit(X, y)
    assert direct.recipe_.names
    pd.testing.assert_frame_equal(ours.choice.lfe_.transform(X_test), direct.transform(X_test))


@pytest.mark.parametrize("step", ["data_preprocessor", "feature_preprocessor"])
def test_rows_are_kept_and_neighbour_rates_tuned_only_if_asked(loans, step):
    component = {"d": "LFEDataPreprocessor", "f": "LFEFeaturePreprocessor"}[step[0]]
    register()
    pipeline = fit_pipeline(*loans[:2], step, component)
    assert f"{step}:{component}:transformations" not in pipeline.config
    assert not pipeline[step].choice.lfe_.keep_rows

    register(keep_rows=True)
    pipeline = fit_pipeline(*loans[:2], step, component, transformations="formulas")
    unregister()
    lfe = pickle.loads(pickle.dumps(pipeline)).fit(*loans[2:])[step].choice.lfe_
    assert (lfe.keep_rows, lfe.transformations) == (True, "formulas")


@pytest.mark.parametrize("keep_rows", [False, True])
def test_our_part_of_a_pickle_lists_rare_keys_only_if_asked(keep_rows):
    random = np.random.default_rng(0)
    team, extra = random.integers(60, size=1_500), random.normal(size=1_500)
    email = [f"secret{i // 2}" if i < 100 else f"team{key}" for i, key in enumerate(team)]
    amount = random.normal(0, 100, 60)[team] + extra
    X = pd.DataFrame({"email": pd.Categorical(email), "amount": amount})
    register(warm_start=True, **({"keep_rows": True} if keep_rows else {}))
    pipeline = fit_pipeline(X, 1 * (extra > 0), "data_preprocessor", "feature_type")
    component = vars(pipeline["data_preprocessor"].choice)
    ours = pickle.dumps({name: part for name, part in component.items() if name != "preprocessor"})
    assert b"team7" in ours and (b"secret" in ours) == keep_rows


@pytest.mark.parametrize("limits", [{"exclude": ["debt"]}, {"combine": [["debt"], ["income"]]}])
def test_exclude_and_combine_reach_every_search(loans, limits):
    register(warm_start=True, **limits)
    for component in "feature_type", "LFEDataPreprocessor":
        pipeline = fit_pipeline(*loans[:2], "data_preprocessor", component)
        lfe = pipeline["data_preprocessor"].choice.lfe_
        assert not any("debt" in name and "income" in name for name in lfe.recipe_.names)
    with pytest.raises(ValueError, match=r"'LFEFeaturePreprocessor' .* is not valid"):
        fit_pipeline(*loans[:2], "feature_preprocessor", "LFEFeaturePreprocessor")


def test_table_of_only_categories_and_text_with_integer_names():
    random = np.random.default_rng(0)
    first, second = random.integers(12, size=(2, 2_000))
    y = random.integers(2, size=(12, 12))[first, second]
    notes = pd.array([f"note number{i} word{i % 7}" for i in range(2_000)], "string")
    X = pd.DataFrame({7: pd.Categorical(first), 3: notes, 5: pd.Categorical(second)})
    register()
    step = fit_pipeline(X, y, "data_preprocessor", "LFEDataPreprocessor")["data_preprocessor"]
    features = step.choice.lfe_.recipe_.features(X)
    assert features.shape[1] > 0
    after_one_hot = step.transform(X)[:, 24 : 24 + features.shape[1]]
    filled = np.where(np.isnan(features), np.nanmean(features, axis=0), features)
    np.testing.assert_allclose(after_one_hot, scale(filled), atol=1e-6)


def test_warm_start_can_be_switched_off_by_the_search(loans):
    X, y, X_test, _ = loans
    plain = fit_pipeline(X, y, "data_preprocessor", "feature_type")
    register(warm_start=True)
    off = fit_pipeline(X, y, "data_preprocessor", "feature_type", strategy="off")
    np.testing.assert_array_equal(*(p["data_preprocessor"].transform(X_test) for p in (plain, off)))


@pytest.mark.parametrize(
    ("pipeline", "properties"),
    [
        (SimpleRegressionPipeline, {"multioutput": True}),
        (SimpleClassificationPipeline, {"multilabel": True}),
        (SimpleClassificationPipeline, {"sparse": True}),
    ],
)
def test_other_tasks_get_the_built_in_data_preprocessor(pipeline, properties):
    def settings():
        space = pipeline(dataset_properties=dict(properties)).config_space
        return {n for n in space.get_hyperparameter_names() if n.startswith("data_preprocessor:")}

    before = settings()
    register(warm_start=True)
    assert settings() == before


def test_regression_is_told_to_the_search_and_never_gets_the_papers_strategy(loans):
    X = loans[0][["income", "debt"]].to_numpy()
    y = (20 * X[:, 1] / X[:, 0]).round()  # So few whole numbers could pass for classes.
    register(warm_start=True)
    include = {"regressor": ["decision_tree"], "data_preprocessor": ["feature_type"]}
    include["feature_preprocessor"] = ["LFEFeaturePreprocessor"]
    pipeline = SimpleRegressionPipeline(include=include, random_state=0).fit(X, y)
    for step in ("data_preprocessor", "feature_preprocessor"):
        assert pipeline[step].choice.lfe_.recipe_.classes == ()
    assert "paper" not in str(pipeline.config_space)


def test_many_classes_are_not_taken_for_a_number():
    X, y = np.random.default_rng(0).normal(size=(240, 2)), np.arange(240.0) % 60
    assert len(LFEFeaturePreprocessor().fit(X, y).lfe_.recipe_.classes) > 1


def test_unregister_restores_the_search_space():
    before = SimpleClassificationPipeline().config_space
    register(warm_start=True)
    during = SimpleClassificationPipeline().config_space
    for step, component in [("data", LFEDataPreprocessor), ("feature", LFEFeaturePreprocessor)]:
        choices = during.get_hyperparameter(f"{step}_preprocessor:__choice__").choices
        assert component.__name__ in choices
    unregister()
    assert SimpleClassificationPipeline().config_space == before


def test_feature_preprocessor_refuses_features_with_gaps():
    with pytest.raises(LFEError, match="random_forest, linear"):
        LFEFeaturePreprocessor(model="lightgbm").fit(np.eye(4), [0, 0, 1, 1])
