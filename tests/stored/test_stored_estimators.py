"""Estimators that the release pickled open whole, though their classes have changed since."""

import json
import pickle

import numpy as np
import pytest
from released import (
    FOLDER,
    assert_recorded,
    orders,
    plain_columns,
    recorded,
    recorded_rows,
    unpickled,
)
from sklearn.base import clone

from lfe_plugins import LFETransformer
from lfe_plugins.adapters.lightgbm import LFELGBMClassifier

BOOSTER = {"n_estimators": 8, "num_leaves": 6, "verbose": -1}
# The label that each was fitted on, and its parameters.
TRANSFORMERS = {
    "verified": ("keys", {"model": "linear", "max_features": 3}),
    "nothing-helped": ("noise", {}),
    "paper": ("bend", {"model": "linear", "strategy": "paper", "max_features": 4}),
}
CLASSIFIERS = {
    "lightgbm-plain": ("margin", BOOSTER),
    "lightgbm-categories": ("keys", {**BOOSTER, "transformations": "formulas"}),
    "lightgbm-monotone": ("margin", {**BOOSTER, "monotone_constraints": [0, 0, 1, 0, -1, 0]}),
}


def as_stored_and_pickled_again(name):
    return unpickled(name), pickle.loads(pickle.dumps(unpickled(name)))


def assert_attributes(found, expected):
    np.testing.assert_equal({name: getattr(found, name) for name in expected}, expected)


def assert_search_is_whole(lfe, name, rows):
    names = list(recorded(name))[:-1]
    assert list(lfe.get_feature_names_out()) == list(lfe.transform(rows))
    assert_recorded(lfe.transform(rows)[names].assign(row=range(len(rows))), name)

    account = json.loads((FOLDER / "expected" / f"{name}.json").read_text())
    assert_attributes(lfe.verdict_, account["verdict"])
    assert account["verdict"]["reason"] in str(lfe.verdict_)
    assert len(lfe.findings_.picks) == len(account["picks"])
    for pick, expected in zip(lfe.findings_.picks, account["picks"]):
        assert_attributes(pick, expected)

    report = lfe.report()
    assert report.to_frame().query("kept")["name"].tolist() == names
    assert report.to_frame("verdict")["reason"].item() == account["verdict"]["reason"]
    assert len(report.to_frame("plots")) > 0 and report.warnings == []
    assert "</html>" in report.to_html() and account["verdict"]["reason"] in repr(report)


def assert_parameters_are_todays(old, new):
    assert old.get_params() == new.get_params() == clone(old).get_params()
    assert repr(old) == repr(new)


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_transformer_is_whole(name):
    for lfe in as_stored_and_pickled_again(name):
        assert list(lfe.transform(recorded_rows()))[:10] == list(recorded_rows())
        assert_search_is_whole(lfe, name, recorded_rows())
        assert_parameters_are_todays(lfe, LFETransformer(**TRANSFORMERS[name][1]))


def test_the_trial_recipe_is_still_there():
    account = json.loads((FOLDER / "expected" / "nothing-helped.json").read_text())
    assert unpickled("nothing-helped").trial_recipe_.names == account["trial"] != []


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_transformer_refits_like_a_new_one(name):
    (X, labels), (label, parameters) = orders(300), TRANSFORMERS[name]
    refitted = unpickled(name).fit(X, labels[label])
    assert refitted.recipe_ == LFETransformer(**parameters).fit(X, labels[label]).recipe_


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier_is_whole(name):
    rows = plain_columns(recorded_rows(), categories="categories" in name)
    for model in as_stored_and_pickled_again(name):
        assert_recorded(model.predict_proba(rows), f"{name}-chances")
        assert_recorded(model.predict_proba(rows.iloc[:, ::-1]), f"{name}-chances")
        assert_search_is_whole(model.lfe_, name, rows)
        assert model.verdict_.helped and list(model.feature_names_in_) == list(rows)
        assert len(model.importances_) == rows.shape[1] + len(model.recipe_.names)
        assert_parameters_are_todays(model, LFELGBMClassifier(**CLASSIFIERS[name][1]))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier_boosts_on_and_refits_like_a_new_one(name):
    (X, labels), (label, parameters) = orders(300), CLASSIFIERS[name]
    X, y = plain_columns(X, categories="categories" in name), labels[label]
    longer = clone(unpickled(name)).fit(X, y, init_model=unpickled(name))
    assert longer.booster_.num_trees() == 16 and longer.recipe_ == unpickled(name).recipe_
    np.testing.assert_array_equal(
        unpickled(name).fit(X, y).predict_proba(X),
        LFELGBMClassifier(**parameters).fit(X, y).predict_proba(X),
    )
