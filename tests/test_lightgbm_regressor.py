import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.utils.estimator_checks import parametrize_with_checks

from lfe_plugins import LFEError, LFETransformer
from lfe_plugins.adapters.lightgbm import LFELGBMClassifier, LFELGBMRegressor

QUICK = {"n_estimators": 40, "n_jobs": 1, "verbose": -1}
NOT_FOR_US = {
    "check_sample_weight_equivalence": "a weight is not a repeated row, in LightGBM or the search",
    "check_no_attributes_set_in_init": "LightGBM's own constructor sets private ones",
    "check_dtype_object": "a dict in a cell is refused, but not in NumPy's words",
}
if sklearn.__version__.startswith("0."):
    NOT_FOR_US["check_supervised_y_no_nan"] = "it is refused, but not in that release's words"


def claims(rows, seed):
    """Counts with many zeros, whose mean follows a ratio."""
    random = np.random.default_rng(seed)
    income, shift = random.lognormal(10, 1.5, rows), random.normal(0, 0.1, rows)
    region = pd.Categorical(random.choice(["north", "south", "west"], rows))
    X = pd.DataFrame({"income": income, "debt": income * np.exp(shift), "region": region})
    return X, random.poisson(np.exp(10 * shift))


X, y = claims(900, 0)
X_test, y_test = claims(600, 1)


@parametrize_with_checks([LFELGBMRegressor(**QUICK, min_child_samples=1)])
def test_scikit_learns_checks(estimator, check):
    name = getattr(check, "func", check).__name__
    for start, reason in NOT_FOR_US.items():
        if name.startswith(start):
            pytest.skip(reason)
    check(estimator)


def test_equals_lightgbm_on_the_transformers_output():
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    model = LFELGBMRegressor(num_leaves=7, **QUICK).fit(X, y, weights, eval_set=(X_test, y_test))
    lfe = LFETransformer(task="regression").fit(X, y, sample_weight=weights)
    plain = lightgbm.LGBMRegressor(num_leaves=7, **QUICK).fit(lfe.transform(X), y, weights)
    assert model.recipe_.names
    expected = plain.predict(lfe.transform(X_test))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X_test), expected)
    assert model.evals_result_["valid_0"]["l2"][-1] == pytest.approx(
        np.mean((expected - y_test) ** 2)
    )
    assert model.predict(X_test.iloc[0].to_dict()) == expected[0]
    assert clone(model).get_params() == model.get_params()


@pytest.mark.parametrize(
    ("settings", "measure"),
    [
        ({"objective": "poisson"}, "tweedie_deviance"),
        ({"loss": "tweedie", "tweedie_variance_power": 1.2}, "tweedie_deviance"),
        ({"objective": "l1"}, "absolute_error"),
        ({"objective": "quantile", "alpha": 0.8}, "pinball_loss"),
        ({"objective": "poisson", "scoring": "r2"}, "r2"),
    ],
)
def test_the_objectives_own_loss_decides_and_falls(settings, measure):
    model = LFELGBMRegressor(**settings, **QUICK).fit(X, y, eval_set=[(X_test, y_test)])
    plain = clone(model).set_params(max_features=0).fit(X, y, eval_set=[(X_test, y_test)])
    verdict = pickle.loads(pickle.dumps(model)).verdict_
    assert verdict.helped and verdict.scoring.endswith(measure)
    (ours,), (theirs,) = (each.best_score_["valid_0"].values() for each in (model, plain))
    assert ours < theirs


@pytest.mark.parametrize("name", ["mape", "fair", "huber", "quantile", "l1"])
def test_a_measure_is_lightgbms_own_metric(name):
    model = LFELGBMRegressor(objective=name, max_features=0, **QUICK).fit(X, y, eval_set=(X, y))
    (metric,) = model.best_score_["training"].values()
    assert get_scorer(model.lfe_.scoring)(model, X, y) == pytest.approx(-metric)


def test_a_monotone_constraint_holds():
    model = LFELGBMRegressor(monotone_constraints=[0, 1, 0], **QUICK).fit(X, y)
    assert (model.predict(X.assign(debt=X["debt"] * 1.1)) >= model.predict(X)).all()


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({"objective": "poisson"}, y - 1, "needs labels of 0 or more, but y has -1"),
        ({"objective": "gamma"}, y, "needs labels above 0"),
        ({"strategy": "paper"}, y, "for classification"),
        ({}, np.where(y > 0, "some", "none"), "must hold plain numbers"),
    ],
)
def test_bad_arguments_name_their_cause(settings, labels, message):
    with pytest.raises(LFEError, match=message):
        LFELGBMRegressor(**settings, **QUICK).fit(X, labels)


def test_the_classifier_takes_many_whole_numbers_as_classes_and_does_not_continue_a_regressor():
    classifier = LFELGBMClassifier(max_features=0, n_estimators=1, n_jobs=1, verbose=-1)
    assert len(classifier.fit(X, np.arange(len(X)) % 60).classes_) == 60
    with pytest.raises(LFEError, match="must be a fitted LFELGBMRegressor"):
        LFELGBMRegressor(**QUICK).fit(X, y, init_model=classifier)
