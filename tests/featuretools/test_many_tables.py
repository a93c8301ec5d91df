import numpy as np
import pandas as pd
import pytest

pytest.importorskip("featuretools.synthesis")

import featuretools as ft

from lfe_plugins import LFEError
from lfe_plugins.adapters.featuretools import LFEPrimitiveSelector, examples, pruned_dfs
from lfe_plugins.adapters.featuretools.leaks import columns_read

JULY = pd.Timestamp("2024-07-01")
AGGREGATIONS = ["mean", "max", "count"]


def run(entityset, y, **arguments):
    arguments = {"agg_primitives": AGGREGATIONS, "trans_primitives": [], **arguments}
    return pruned_dfs(entityset=entityset, target_dataframe_name="customers", y=y, **arguments)


def per_customer(entityset, values, rows=slice(None)):
    means = values[rows].groupby(entityset["orders"]["customer"], observed=True).mean()
    return means.reindex(entityset["customers"].index).rename(None)


def noisy_sign(values):
    return values.fillna(0) + np.random.default_rng(0).normal(0, 0.05, len(values)) > 0


def test_aggregation_and_direct_feature(shop, assert_replays):
    entityset = shop()
    price = per_customer(entityset, entityset["orders"]["price"])
    wealth = entityset["customers"]["region"].map(entityset["regions"]["wealth"])
    y = noisy_sign(price + 0.4 * wealth)
    matrix, features = run(entityset, y)
    np.testing.assert_allclose(matrix["MEAN(orders.price)"], price)
    np.testing.assert_allclose(matrix["regions.wealth"], wealth)
    assert len(features) <= 8
    assert_replays(matrix, features, entityset)

    chooser = LFEPrimitiveSelector().fit(
        entityset, "customers", y, agg_primitives=AGGREGATIONS, trans_primitives=[]
    )
    own, _ = ft.dfs(None, None, entityset, "customers", **chooser.dfs_arguments())
    pd.testing.assert_frame_equal(own, matrix)


def test_aggregation_of_a_transform_is_found_among_several_batches(shop, assert_replays):
    random = np.random.default_rng(2)
    entityset = shop(**{f"noise{i}": random.normal(size=8_000) for i in range(24)})
    orders = entityset["orders"]
    y = noisy_sign(per_customer(entityset, orders["price"] * orders["weight"]))
    chooser = LFEPrimitiveSelector(max_features=1).fit(
        entityset,
        "customers",
        y,
        agg_primitives=AGGREGATIONS,
        trans_primitives=["multiply_numeric"],
    )
    assert chooser.n_screened_ > examples.ENGINE_BATCH
    assert [feature.get_name() for feature in chooser.chosen_] == ["MEAN(orders.price * weight)"]


def test_transform_of_aggregations(shop, assert_replays):
    entityset = shop()
    price, weight = (per_customer(entityset, entityset["orders"][c]) for c in ("price", "weight"))
    y = noisy_sign(price - weight)
    matrix, features = run(entityset, y, trans_primitives=None, transformations=["difference"])
    pair = {"MEAN(orders.price)", "MEAN(orders.weight)"}
    assert pair in [{base.get_name() for base in f.base_features} for f in features]
    assert max(feature.get_depth() for feature in features) == 2
    assert_replays(matrix, features, entityset)


def test_an_output_of_many_brings_its_feature(shop, assert_replays):
    entityset = shop(kind=pd.Categorical(np.random.default_rng(3).choice(list("abc"), 8_000)))
    y = noisy_sign(per_customer(entityset, entityset["orders"]["kind"] == "a") - 0.4)
    matrix, features = run(entityset, y, agg_primitives=["n_most_common"], max_depth=1)
    assert "N_MOST_COMMON(orders.kind)[0]" in matrix
    assert_replays(matrix, features, entityset)


@pytest.mark.parametrize("per_row", [False, True])
def test_cutoffs_are_honoured_while_choosing(per_row, shop, assert_replays):
    """Refunds, which follow the label, all come after the cutoff."""
    entityset = shop()
    orders = entityset["orders"]
    early = orders["placed"] <= JULY
    y = noisy_sign(per_customer(entityset, orders["price"], early))
    refund = orders["customer"].map(y).astype(float) * ~early * np.abs(orders["weight"])
    entityset = shop(refund=refund.sort_index().to_numpy())
    assert any("refund" in feature.get_name() for feature in run(entityset, y)[1])

    cutoff = JULY
    if per_row:
        times = JULY - pd.to_timedelta(np.arange(len(y)) % 3, "D")
        cutoff = pd.DataFrame({"customer": y.index, "time": times})
    matrix, features = run(entityset, y, cutoff_time=cutoff)
    assert "MEAN(orders.price)" in matrix
    assert not any("refund" in name for name in matrix)
    assert_replays(matrix, features, entityset, cutoff_time=cutoff)


def test_an_instance_at_several_times_with_a_window(shop, assert_replays):
    entityset = shop(customers=300)
    entityset.add_last_time_indexes()
    orders, parts = entityset["orders"], []
    for time in pd.date_range("2024-04-01", periods=3, freq="100D"):
        recent = orders["placed"].between(time - pd.Timedelta("90D"), time)
        price = per_customer(entityset, orders["price"], recent)
        parts.append(pd.DataFrame({"time": time, "price": price, "keen": noisy_sign(price)}))
    rows = pd.concat(parts).rename_axis("customer").reset_index().sample(frac=1, random_state=0)
    timing = {
        "cutoff_time": rows.drop(columns="price"),
        "training_window": "90 days",
        "cutoff_time_in_index": True,
    }
    matrix, features = run(entityset, "keen", **timing)
    np.testing.assert_allclose(matrix["MEAN(orders.price)"], rows["price"])
    assert matrix["keen"].tolist() == rows["keen"].tolist()  # Passed through, as by `dfs`.
    assert_replays(matrix, features, entityset, **timing)

    y = rows.set_index(["customer", "time"])["keen"].sort_index()
    pd.testing.assert_frame_equal(run(entityset, y, **timing)[0], matrix)


@pytest.mark.parametrize("approximate", [None, "60 days"])
def test_few_of_many_cutoffs_are_paid_for(approximate, shop):
    times = set()

    class Watched(ft.primitives.Mean):
        name = "watched"
        uses_calc_time = True

        def get_function(self):
            return lambda values, time: times.add(time) or values.mean()

    entityset = shop()
    y = noisy_sign(per_customer(entityset, entityset["orders"]["price"]))
    days = pd.to_timedelta(np.arange(len(y)) % 40, "h")
    cutoffs = pd.DataFrame({"instance_id": y.index, "time": pd.Timestamp("2025") + days})
    features = run(
        entityset,
        y,
        cutoff_time=cutoffs,
        approximate=approximate,
        agg_primitives=[Watched],
        max_depth=1,
        sample_rows=200,
        features_only=True,
    )
    assert "WATCHED(orders.price)" in [feature.get_name() for feature in features]
    assert len(times) <= (40 if approximate else 12)


def test_lookups_are_refused_with_a_cutoff_for_each_row(shop):
    entityset = shop(customers=100)
    y = entityset["customers"]["age"].rename(None) > 50
    cutoffs = pd.DataFrame({"instance_id": y.index, "time": JULY})
    with pytest.raises(LFEError, match="times after its cutoff"):
        run(entityset, y, cutoff_time=cutoffs, transformations=["group_mean"])


def test_a_copy_of_the_label_in_another_table_is_never_read(shop):
    entityset = shop()
    y = noisy_sign(per_customer(entityset, entityset["orders"]["price"]))
    entityset = shop(churned=lambda orders: orders["customer"].map(y).astype(float))
    chooser = LFEPrimitiveSelector().fit(entityset, "customers", y, agg_primitives=AGGREGATIONS)
    assert chooser.label_columns_ == [("orders", "churned")]
    assert ("orders", "price") in set().union(*map(columns_read, chooser.features_))
    assert not any("churned" in feature.get_name() for feature in chooser.features_)


def test_a_label_that_is_a_key_joins_nothing(loans, entityset_of):
    entityset = entityset_of(loans[0])
    entityset.normalize_dataframe("loans", "regions", "region")
    matrix, _ = pruned_dfs(entityset=entityset, target_dataframe_name="loans", y="region")
    assert list(matrix) == ["income", "debt", "age"]

    seed = ft.Feature(entityset["loans"].ww["region"]) == "north"
    with pytest.raises(LFEError, match="reads the label"):
        LFEPrimitiveSelector().fit(entityset, "loans", "region", seed_features=[seed])


def test_nothing_to_return_is_no_error(shop):
    entityset = shop(customers=200)
    y = pd.Series(np.arange(200) % 2, entityset["customers"].index)
    matrix, features = run(entityset, y, ignore_columns={"customers": ["age", "region"]})
    assert features == [] and matrix.shape == (200, 0)


def test_an_excluded_column_stays_but_is_neither_read_nor_joined_by(shop):
    entityset = shop()
    customers = entityset["customers"]
    y = noisy_sign(customers["region"].map(entityset["regions"]["wealth"]).rename(None))
    assert "regions.wealth" in run(entityset, y)[0]
    matrix, features = run(entityset, y, exclude=["region"])
    assert "region" in matrix
    assert [f.get_name() for f in features if ("customers", "region") in columns_read(f)] == [
        "region"
    ]
    with pytest.raises(LFEError, match="exclude names 'wealth', which is not a column"):
        run(entityset, y, exclude=["wealth"])
