"""Standard candidates are judged on every row, at every cutoff, for classes and for amounts."""

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("featuretools.synthesis")

import featuretools as ft

from lfe_plugins import LFEError
from lfe_plugins.adapters.featuretools import LFEPrimitiveSelector, examples, pruned_dfs
from lfe_plugins.search import columns

DFS = {"target_dataframe_name": "customers", "agg_primitives": ["mean", "max", "count"]}


def mean_before(entityset, column, times):
    orders = entityset["orders"]
    customers = orders["customer"].astype(str)
    seen = orders["placed"] <= customers.map(times)
    return orders[column][seen].groupby(customers).mean().reindex(times.index).rename(None)


def own_cutoffs(entityset):
    ids = entityset["customers"].index.astype(str)
    days = np.random.default_rng(5).uniform(200, 365, len(ids))
    return pd.Series(pd.Timestamp("2024") + pd.to_timedelta(days, "D"), ids)


def fit(entityset, y, **settings):
    return LFEPrimitiveSelector(**settings).fit(entityset, y=y, **DFS)


def noise(size, scale):
    return np.random.default_rng(0).normal(0, scale, size)


def test_a_weak_signal_at_a_cutoff_for_each_row_costs_featuretools_nothing(shop, monkeypatch):
    entityset = shop(customers=3_000)
    times = own_cutoffs(entityset)
    price = mean_before(entityset, "price", times)
    monkeypatch.setattr(ft, "calculate_feature_matrix", None)
    matrix, _ = pruned_dfs(
        entityset=entityset,
        y=price.fillna(0) + noise(len(price), 1.5) > 0,
        cutoff_time=times.rename_axis("customer").reset_index(name="time"),
        sample_rows=20,
        **DFS,
    )
    np.testing.assert_allclose(matrix["MEAN(orders.price)"], price)


def test_the_id_of_the_last_row_is_no_feature():
    customer = np.random.default_rng(0).permutation(np.arange(1_200) // 2)
    placed = pd.date_range("2024", periods=len(customer), freq="h")
    orders = pd.DataFrame({"order": range(len(customer)), "customer": customer, "placed": placed})
    entityset = ft.EntitySet().add_dataframe(
        orders.assign(visit=orders["order"] + noise(len(orders), 100)),
        "orders",
        index="order",
        time_index="placed",
    )
    entityset.normalize_dataframe("orders", "customers", "customer", make_time_index=False)
    y = orders.groupby("customer")["order"].max() > 850
    selector = LFEPrimitiveSelector().fit(entityset, "customers", y, agg_primitives=["last"])
    names = [feature.get_name() for feature in selector.chosen_]
    assert "LAST(orders.visit)" in names
    assert not any("orders.order" in name for name in names)


def test_other_primitives_are_screened_beside_the_standard_ones(shop, monkeypatch):
    class Spread(ft.primitives.Mean):
        name = "spread"

        def get_function(self):
            return lambda values: values.max() - values.min()

    monkeypatch.setattr(examples, "BATCH", 2)
    entityset = shop()
    orders = entityset["orders"].groupby("customer", observed=True)
    y = 2 * orders["price"].mean() + orders["weight"].agg(np.ptp) > 2.8
    _, features = pruned_dfs(
        entityset=entityset, y=y, **{**DFS, "agg_primitives": ["mean", Spread]}, max_depth=1
    )
    assert {"MEAN(orders.price)", "SPREAD(orders.weight)"} <= {f.get_name() for f in features}


def test_the_best_candidate_outlasts_a_full_pool(shop, monkeypatch):
    monkeypatch.setattr(examples, "ENGINE_BATCH", 2)
    monkeypatch.setattr(columns, "POOL_CELLS", 3_000)
    entityset = shop()
    y = entityset["orders"].groupby("customer", observed=True)["price"].mean() > 0
    assert fit(entityset, y).chosen_[0].get_name() == "MEAN(orders.price)"


def test_regression(shop, assert_replays):
    entityset = shop()
    price = mean_before(entityset, "price", own_cutoffs(entityset) + pd.Timedelta("365D")).dropna()
    y = price + noise(len(price), 0.1)
    matrix, features = pruned_dfs(entityset=entityset, y=y, **DFS)
    assert "MEAN(orders.price)" in matrix and len(features) <= 6
    assert_replays(matrix, features, entityset)
    assert not fit(entityset, y.sample(frac=1, random_state=0).set_axis(y.index)).chosen_

    whole = (100 * y).round()
    with pytest.raises(LFEError, match='task="regression"'):
        fit(entityset, whole)
    matrix, _ = pruned_dfs(entityset=entityset, y=whole, task="regression", **DFS)
    assert "MEAN(orders.price)" in matrix


@pytest.mark.parametrize("copy", [lambda y: y, lambda y: -100 * y, np.exp, lambda y: y.round(1)])
def test_a_copy_of_an_amount_is_never_read(shop, copy):
    y = pd.Series(noise(300, 1), [f"c{i}" for i in range(300)])
    entityset = shop(
        customers=300,
        billed=lambda orders: orders["customer"].map(copy(y)).mask(orders["price"] > 1),
        guessed=lambda orders: orders["customer"].map(y + noise(300, 0.3)[::-1]),
    )
    selector = fit(entityset, y)
    assert selector.label_columns_ == [("orders", "billed")]
    assert selector.chosen_ and all("billed" not in f.get_name() for f in selector.features_)


def test_nor_is_an_amount_dated_at_its_cutoff():
    months = pd.MultiIndex.from_product(
        [range(100), pd.date_range("2024", periods=3, freq="MS")], names=["customer", "time"]
    ).to_frame(index=False)
    months["spent"] = noise(300, 1)
    tables = {
        "customers": (pd.DataFrame({"customer": range(100)}), "customer"),
        "months": (months.assign(row=months.index), "row", "time"),
    }
    entityset = ft.EntitySet("club", tables, [("customers", "customer", "months", "customer")])
    selector = LFEPrimitiveSelector().fit(entityset, y="spent", cutoff_time=months, **DFS)
    assert selector.label_columns_ == [("months", "spent")]
