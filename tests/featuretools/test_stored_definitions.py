"""Definitions and a selector that the release saved (tests/stored) give the same values."""

import pickle

import pandas as pd
from sklearn.base import clone
from stored.released import (
    assert_recorded,
    entity_set,
    orders,
    recorded,
    recorded_rows,
    stored,
    unpickled,
)

from lfe_plugins.adapters.featuretools import LFEPrimitiveSelector


def test_saved_definitions(ft, assert_replays):
    features = ft.load_features(stored("definitions.json").decode())
    entityset = entity_set(recorded_rows())
    matrix = ft.calculate_feature_matrix(features, entityset)
    assert list(matrix) == list(recorded("definitions"))
    assert_recorded(matrix, "definitions")
    assert_replays(matrix, features, entityset)


def test_pickled_primitives(ft):
    """A pickled selector or list of definitions can hold any of them."""
    saved = ft.load_features(stored("definitions.json").decode())
    for primitives in unpickled("primitives"), pickle.loads(pickle.dumps(unpickled("primitives"))):
        features = [ft.Feature(f.base_features, primitive=p) for f, p in zip(saved, primitives)]
        matrix = ft.calculate_feature_matrix(features, entity_set(recorded_rows()))
        assert list(matrix) == list(recorded("definitions"))
        assert_recorded(matrix, "definitions")


def test_pickled_selector_is_whole(ft, assert_replays):
    new, entityset = LFEPrimitiveSelector("linear", max_features=3), entity_set(recorded_rows())
    for old in unpickled("selector"), pickle.loads(pickle.dumps(unpickled("selector"))):
        matrix, features = ft.dfs(
            entityset=entityset, target_dataframe_name="orders", **old.dfs_arguments()
        )
        assert_recorded(matrix[list(recorded("selector"))], "selector")
        assert_replays(matrix, features, entityset)
        assert old.verdict_.helped and "90% interval" in str(old.verdict_)
        assert old.get_params() == clone(old).get_params() == new.get_params()
        assert repr(old) == repr(new)

    X, labels = orders(300)
    for selector in old, new:
        selector.fit(entity_set(X), "orders", pd.Series(labels["margin"]))
    assert [f.get_name() for f in old.chosen_] == [f.get_name() for f in new.chosen_] != []
