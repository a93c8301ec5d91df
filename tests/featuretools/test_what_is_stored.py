"""By default, nothing that is saved holds a row or a rare key."""

import pickle

import pandas as pd
import pytest

pytest.importorskip("featuretools.synthesis")

import featuretools as ft

from lfe_plugins.adapters.featuretools import LFEPrimitiveSelector


def test_definitions_and_pickles_hold_none_of_the_entity_set(shop):
    entityset = shop(
        customers=400,
        courier=pd.Categorical(["rare courier"] + ["post", "van", "bike"] * 1_066 + ["van"]),
    )
    orders = entityset["orders"]
    mean = orders.groupby("customer", observed=True)["price"].mean()
    y = (mean > 0).reindex(entityset["customers"].index, fill_value=False).rename(None)
    seed = ft.Feature(entityset["regions"].ww["wealth"], "customers")
    selector = LFEPrimitiveSelector().fit(
        entityset, "customers", y, agg_primitives=["mean"], seed_features=[seed]
    )
    assert {"MEAN(orders.price)", "regions.wealth"} <= {f.get_name() for f in selector.features_}

    planted = [b"rare courier", b"c399", orders["price"].to_numpy()[7].tobytes()]
    assert all(each in pickle.dumps([seed]) for each in planted)  # As Featuretools' own do.
    for saved in pickle.dumps(selector), ft.save_features(selector.features_).encode():
        assert [each for each in planted if each in saved] == []
    assert "rare courier" in entityset["orders"]["courier"].cat.categories
    assert ft.Feature(orders.ww["price"]).entityset is entityset
