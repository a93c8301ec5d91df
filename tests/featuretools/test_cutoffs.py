"""However the cutoff times are given, nothing after them and no label reaches a feature."""

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("featuretools.synthesis")

import featuretools as ft

from lfe_plugins import LFEError
from lfe_plugins.adapters.featuretools import LFEPrimitiveSelector, pruned_dfs

FEBRUARY = pd.Timestamp("2024-02-01")
SPELLINGS = {
    "dates": lambda times: times,
    "text": lambda times: times.dt.strftime("%Y-%m-%d"),
    "text with an offset": lambda times: times.dt.strftime("%Y-%m-%dT01:00:00+01:00"),
    "date objects": lambda times: times.dt.date,
    "seconds": lambda times: times.astype("datetime64[s]"),
    "UTC": lambda times: times.dt.tz_localize("UTC"),
    "another zone": lambda times: times.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    "the day's end": lambda times: times + pd.Timedelta("23h"),
}


def monthly_status(delayed=False, rows=slice(None)):
    """Customers, and whether each lapsed in each of three months."""
    months = pd.MultiIndex.from_product(
        [range(100, 200), pd.date_range("2024", periods=3, freq="MS")], names=["customer", "time"]
    ).to_frame(index=False)
    months["lapsed"] = np.random.default_rng(4).integers(2, size=len(months))
    entityset = ft.EntitySet("club")
    people = pd.DataFrame({"customer": range(100, 200), "age": np.linspace(18, 80, 100)})
    entityset.add_dataframe(people, "customers", "customer")
    entityset.add_dataframe(
        months.assign(row=months.index, known=months["time"] + pd.Timedelta("20D"))[rows].copy(),
        "months",
        "row",
        time_index="time",
        secondary_time_index={"known": ["lapsed"]} if delayed else None,
    )
    return entityset.add_relationship("customers", "customer", "months", "customer"), months


def label_columns(entityset, y, **timing):
    chooser = LFEPrimitiveSelector().fit(
        entityset, "customers", y, agg_primitives=["last"], trans_primitives=[], **timing
    )
    assert not any("lapsed" in feature.get_name() for feature in chooser.features_)
    return chooser.label_columns_


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_label_dated_at_its_cutoff_is_never_read(spelling):
    entityset, months = monthly_status()
    cutoffs = months.assign(time=SPELLINGS[spelling](months["time"]))
    for y in "lapsed", cutoffs.set_index(["customer", "time"])["lapsed"]:
        assert label_columns(entityset, y, cutoff_time=cutoffs) == [("months", "lapsed")]


def test_nor_if_the_ids_are_text_or_some_rows_are_absent():
    entityset, months = monthly_status(rows=np.arange(300) % 7 > 0)
    cutoffs = months.astype({"customer": str})
    assert label_columns(entityset, "lapsed", cutoff_time=cutoffs) == [("months", "lapsed")]


@pytest.mark.parametrize(
    ("month", "timing"),
    [
        ("2024-02-01", {"cutoff_time": FEBRUARY}),
        ("2024-02-01", {"cutoff_time": "2024-02-15"}),
        ("2024-01-01", {"cutoff_time": FEBRUARY, "include_cutoff_time": False}),
        ("2024-03-01", {}),
    ],
)
def test_nor_with_one_cutoff_or_none(month, timing):
    entityset, months = monthly_status()
    y = months[months["time"] == month].set_index("customer")["lapsed"].rename(None)
    assert label_columns(entityset, y, **timing) == [("months", "lapsed")]


@pytest.mark.parametrize("delayed", [True, False])
def test_earlier_labels_are_honest_history(delayed):
    """Either setting hides the row's own label."""
    entityset, months = monthly_status(delayed)
    assert not label_columns(entityset, "lapsed", cutoff_time=months, include_cutoff_time=delayed)


def test_cutoffs_that_featuretools_cannot_use_name_their_cause():
    entityset, months = monthly_status()
    y = months.groupby("customer")["lapsed"].last()
    for cutoff, message in [
        (FEBRUARY.tz_localize("UTC"), "has a time zone"),
        ("soon", "not a date"),
        (months.assign(time=["soon", "later", "never"] * 100), "'soon'.* are not dates"),
        (months.assign(customer="c" + months["customer"].astype(str)), "not values of 'customer'"),
    ]:
        with pytest.raises(LFEError, match=message):
            label_columns(entityset, y, cutoff_time=cutoff)


@pytest.mark.filterwarnings("ignore:Using approximate with a single")
def test_one_approximate_cutoff_is_rounded_while_choosing_too(shop):
    """The label follows the last days' prices, which the rounding hides."""
    timing = {"cutoff_time": pd.Timestamp("2024-12-31"), "approximate": "365 days"}
    rounded = timing["cutoff_time"].floor("365D")
    entityset = shop(rush=lambda orders: orders["price"] * (orders["placed"] > rounded))
    regions = entityset["customers"]["region"]
    orders = entityset["orders"][entityset["orders"]["placed"] <= timing["cutoff_time"]]
    highest = orders["rush"].groupby(orders["customer"].map(regions)).max()
    y = (regions.map(highest) > highest.median()).rename(None)

    def chosen(**timing):
        chooser = LFEPrimitiveSelector().fit(
            entityset, "customers", y, agg_primitives=["max"], trans_primitives=[], **timing
        )
        return [feature.get_name() for feature in chooser.chosen_]

    assert "regions.MAX(orders.rush)" in chosen(cutoff_time=timing["cutoff_time"])
    assert "regions.MAX(orders.rush)" not in chosen(**timing)


def test_pruning_the_aggregations_does_not_lift_approximate_cutoffs():
    """`refund` is known only in September. Featuretools shows it, unless it aggregates too."""
    random, start = np.random.default_rng(0), pd.Timestamp("2024")
    people = pd.DataFrame({"customer": range(200), "refund": random.normal(size=200)})
    entityset = ft.EntitySet("shop").add_dataframe(
        people.assign(joined=start, known=pd.Timestamp("2024-09")),
        "customers",
        "customer",
        time_index="joined",
        secondary_time_index={"known": ["refund"]},
    )
    orders = pd.DataFrame({"order": range(200), "customer": range(200), "placed": start})
    entityset.add_dataframe(orders, "orders", "order", time_index="placed")
    entityset.add_relationship("customers", "customer", "orders", "customer")
    arguments = {
        "entityset": entityset,
        "target_dataframe_name": "customers",
        "cutoff_time": pd.DataFrame({"customer": range(200), "time": FEBRUARY}),
        "approximate": "1 day",
    }
    assert ft.dfs(**arguments)[0]["refund"].isna().all()
    matrix, _ = pruned_dfs(**arguments, y=people["refund"].rename(None) > 0)
    assert list(matrix) == ["refund", "COUNT(orders)"] and matrix["refund"].isna().all()
