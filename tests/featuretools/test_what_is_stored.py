"""By default, nothing that is saved holds a row or a rare key."""

import pickle

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("featuretools.synthesis")

import featuretools as ft

from lfe_plugins.adapters.featuretools import LFEPrimitive, LFEPrimitiveSelector, pruned_dfs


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


def visits():
    """The label says whether an amount is above its address's usual one."""
    random = np.random.default_rng(0)
    team = random.integers(60, size=1_500)
    email = [f"secret{i // 2}" if i < 100 else f"team{key}" for i, key in enumerate(team)]
    extra = random.normal(size=1_500)
    table = pd.DataFrame(
        {
            "id": range(1_500),
            "email": pd.Categorical(email),
            "amount": random.normal(0, 100, 60)[team] + extra,
        }
    )
    return table, pd.Series(extra > 0)


@pytest.mark.parametrize("keep_rows", [False, True])
def test_chosen_lookups_list_rare_keys_only_if_asked(keep_rows, entityset_of):
    table, y = visits()
    settings = {"keep_rows": True} if keep_rows else {}
    _, features = pruned_dfs(
        entityset=entityset_of(table),
        target_dataframe_name="loans",
        y=y,
        transformations=["group_offset"],
        **settings,
    )
    for saved in pickle.dumps(features), ft.save_features(features).encode():
        assert b"team7" in saved and (b"secret" in saved) == keep_rows


@pytest.mark.parametrize("keep_rows", [False, True])
@pytest.mark.parametrize("name", ["count", "frequency", "group_mean", "group_offset"])
def test_a_fitted_primitive_lists_rare_keys_only_if_asked(name, keep_rows):
    table, _ = visits()
    codes = pd.Series(np.where(table.index < 4, 73_019_457, table.index % 7))
    settings = {"keep_rows": True} if keep_rows else {}
    keys = {"73019457": codes} | ({} if name == "frequency" else {"secret": table["email"]})
    for planted, key in keys.items():
        columns = [table["amount"], key] if name.startswith("group") else [key]
        primitive = LFEPrimitive.fit(name, *columns, **settings)
        assert (planted in repr(primitive.get_arguments())) == keep_rows
        assert keep_rows or planted.encode() not in pickle.dumps(primitive)
