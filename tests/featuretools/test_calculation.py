"""The engine's matrix is Featuretools' own: values, dtypes, defaults, index and schema."""

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("featuretools.synthesis")

import featuretools as ft
from featuretools import primitives
from woodwork import init_series

from lfe_plugins.adapters.featuretools import LFEPrimitive, calculate_feature_matrix
from lfe_plugins.adapters.featuretools.calculation import clock, matrix, support
from lfe_plugins.adapters.featuretools.calculation.aggregations import AGGREGATIONS

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::RuntimeWarning")
START = pd.Timestamp("2024")
THEIRS = ft.calculate_feature_matrix


def club(seed=0, numeric=False, late_keys=False):
    """Towns, members, visits and purchases of products, with ties, gaps and keys that dangle."""
    random = np.random.default_rng(seed)

    def days(size, most=30):
        counts = random.integers(most, size=size)
        return counts if numeric else START + pd.to_timedelta(counts, "D")

    def gapped(values, dtype=None):
        return pd.Series(values, dtype=dtype).mask(random.random(len(values)) < 0.2)

    towns = pd.DataFrame({"town": list("abc"), "wealth": [1.5, np.nan, -2]})
    products = pd.DataFrame({"product": range(4), "launched": days(4, 12), "stock": range(4)})
    members = pd.DataFrame(
        {
            "member": [f"m{i}" for i in range(9)],
            "town": gapped(random.choice(list("abcz"), 9)),
            "joined": days(9, 14),
            "age": random.integers(18, 80, 9),
        }
    )
    visits = pd.DataFrame(
        {
            "visit": random.permutation(40),
            "member": random.choice([*members["member"][1:], "gone"], 40),
            "arrived": days(40),
            "rated": gapped(days(40, 40)),
            "stars": gapped(random.normal(size=40)),
            "door": gapped(random.choice(["west", "east", "north"], 40)),
            "mood": pd.Categorical.from_codes(random.integers(2, size=40), ["glad", "cross"]),
            "paid": gapped(random.random(40) < 0.5, "boolean"),
        }
    )
    purchases = pd.DataFrame(
        {
            "purchase": range(150),
            "visit": random.integers(42, size=150),
            "product": random.integers(5, size=150),
            "bought": days(150),
            "price": gapped(random.lognormal(size=150)),
            "units": gapped(random.integers(3, size=150), "Int64"),
            "gift": random.random(150) < 0.4,
        }
    )
    entityset = ft.EntitySet("club")
    for name, table, time in [
        ("town", towns, None),
        ("product", products, "launched"),
        ("member", members, "joined"),
        ("visit", visits, "arrived"),
        ("purchase", purchases, "bought"),
    ]:
        types = dict.fromkeys(table.select_dtypes(object), "Categorical")
        types.update(dict.fromkeys(table.select_dtypes(float), "Double"))
        late = {"rated": ["stars", "door", *["member"] * late_keys]} if name == "visit" else None
        entityset.add_dataframe(
            table, f"{name}s", name, types, time_index=time, secondary_time_index=late
        )
    for parent, child in [
        ("town", "members"),
        ("member", "visits"),
        ("visit", "purchases"),
        ("product", "purchases"),
    ]:
        entityset.add_relationship(f"{parent}s", parent, child, parent)
    entityset.add_interesting_values(dataframe_name="visits", values={"door": ["east"]})
    entityset.add_interesting_values(dataframe_name="purchases", values={"gift": [True]})
    return entityset


def cutoffs_for(entityset, target, days=(0, 9, 10, 17, 29), **columns):
    """Most instances at each time, whether they exist yet or not, in no order."""
    times = days if entityset.time_type == "numeric" else START + pd.to_timedelta(days, "D")
    ids = entityset[target].index.tolist()[:20]
    keys = pd.MultiIndex.from_product([ids, times], names=["instance_id", "time"])
    return keys.to_frame(index=False).sample(frac=0.8, random_state=0).assign(**columns)


def listed(entityset, target, aggregations, transforms=(), every=1, **settings):
    return ft.dfs(
        entityset=entityset,
        target_dataframe_name=target,
        agg_primitives=list(aggregations),
        trans_primitives=list(transforms),
        features_only=True,
        **settings,
    )[::every]


@pytest.fixture
def check(monkeypatch):
    """Compares the two, and that Featuretools was left only the features named."""

    def compare(features, entityset, left=(), **arguments):
        asked = []

        def watched(features, **given):
            asked.extend(feature.get_name() for feature in features)
            return THEIRS(features, **given)

        monkeypatch.setattr(ft, "calculate_feature_matrix", watched)
        monkeypatch.setattr(matrix, "FEW_ROWS", 0)
        ours = calculate_feature_matrix(features, entityset, **arguments)
        theirs = THEIRS(features, entityset, **arguments)
        assert asked == list(left)
        # Which unused categories Featuretools lists depends on how its chunks fall.
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9, atol=1e-9, check_categorical=False)
        assert ours.ww.schema == theirs.ww.schema

    return compare


def test_every_primitive_with_and_without_where(check):
    entityset = club()
    features = listed(
        entityset,
        "members",
        AGGREGATIONS,
        where_primitives=list(AGGREGATIONS),
        ignore_dataframes=["purchases", "towns"],
        return_types="all",
    )
    assert {type(f.primitive) for f in features if getattr(f, "where", None)} == set(AGGREGATIONS)
    check(features, entityset, cutoff_time=cutoffs_for(entityset, "members", label=1.5))


@pytest.mark.parametrize(
    ("seed", "target", "timing"),
    [
        (1, "members", {}),
        (2, "members", {"include_cutoff_time": False, "cutoff_time_in_index": True}),
        (3, "members", {"training_window": "8 days"}),
        (4, "visits", {"training_window": pd.Timedelta("7D"), "include_cutoff_time": False}),
        (5, "purchases", {"training_window": "1 month"}),
        (6, "towns", {}),
    ],
)
def test_stacked_and_direct_features(check, seed, target, timing):
    entityset = club(seed, late_keys=seed % 2 == 0)
    entityset.add_last_time_indexes()
    features = listed(entityset, target, AGGREGATIONS, ["weekday"], where_primitives=["count"])
    features = features[:: 1 + len(features) // 60]
    # Featuretools itself fails on some of these while a table is still empty.
    cutoffs = cutoffs_for(entityset, target, (13, 14, 20, 29))
    check(features, entityset, cutoff_time=cutoffs, **timing)


@pytest.mark.parametrize("most", [clock.MOST_MOMENTS, 10])
def test_features_that_go_up_and_down_again(check, monkeypatch, most):
    monkeypatch.setattr(clock, "MOST_MOMENTS", most)
    entityset = club(7)
    deep = listed(entityset, "members", ["mean", "count"], max_depth=3)
    deep = [feature for feature in deep if feature.get_depth() == 3]
    price = ft.Feature(entityset["purchases"].ww["price"])
    usual = ft.Feature(price, parent_dataframe_name="products", primitive=primitives.Mean)
    dearer = price - ft.Feature(usual, "purchases")
    deep = [
        *deep[::3],
        ft.Feature(dearer, parent_dataframe_name="members", primitive=primitives.Sum),
    ]
    check(deep, entityset, cutoff_time=cutoffs_for(entityset, "members"))


def test_every_transform_that_the_engine_takes(check):
    entityset = club(8)
    visits = entityset["visits"]
    for name, cells, kind in [
        ("note", ["a b", "c", None, "d e f"], "NaturalLanguage"),
        ("from", [(1.0, 2.0), (50.0, 3.0)], "LatLong"),
        ("to", [(9.0, 2.0), (0.0, 3.0)], "LatLong"),
        ("guests", [0, 1, 2, 5], "Integer"),
        ("wet", [True, False], "Boolean"),
    ]:
        column = pd.Series(cells * (len(visits) // len(cells)), visits.index)
        visits.ww[name] = init_series(column, kind)
    entityset = ft.EntitySet("visits").add_dataframe(visits)
    kinds = (support.TOTAL | support.PARTIAL | support.OF_COLUMNS) - {LFEPrimitive}
    cutoffs = cutoffs_for(entityset, "visits")
    features = listed(entityset, "visits", [], kinds, max_depth=1)
    features = list({type(f.primitive): f for f in features[::-1]}.values())
    assert {type(feature.primitive) for feature in features} >= kinds
    check(features, entityset, cutoff_time=cutoffs)


def test_arithmetic_below_and_above_an_aggregation(check):
    entityset = club(8)
    features = listed(
        entityset,
        "visits",
        ["mean", "sum", "std"],
        ["divide_numeric", "natural_logarithm", LFEPrimitive("square")],
        ignore_columns={"purchases": ["units"]},
        every=3,
    )
    check(features, entityset, cutoff_time=cutoffs_for(entityset, "visits"))


@pytest.mark.parametrize("spelt", [str, lambda time: time.tz_localize("Asia/Tokyo")])
def test_the_default_features_of_featuretools_own_example(check, spelt):
    entityset = ft.demo.load_mock_customer(return_entityset=True)
    features = ft.dfs(entityset=entityset, target_dataframe_name="customers", features_only=True)
    times = pd.to_datetime(["2014-01-01 04:00"] * 3 + ["2014-01-01 07:00"] * 2)
    cutoffs = pd.DataFrame({"customer_id": [3, 1, 2, 1, 5], "time": map(spelt, times)})
    check(features, entityset, cutoff_time=cutoffs, cutoff_time_in_index=True)


def test_numeric_times(check):
    entityset = club(9, numeric=True)
    features = listed(entityset, "members", ["sum", "count", "last"], every=2)
    check(features, entityset, cutoff_time=cutoffs_for(entityset, "members"))
    check(features, entityset)


@pytest.mark.parametrize(
    "timing",
    [
        {},
        {"cutoff_time": "2024-01-08", "cutoff_time_in_index": True},
        {
            "cutoff_time": START + pd.Timedelta("8D"),
            "instance_ids": pd.Series(["m5", "m0", "zz", "m7"], dtype="category"),
        },
    ],
)
def test_one_cutoff_or_none(check, timing):
    entityset = club()
    check(listed(entityset, "members", ["sum", "mode"]), entityset, **timing)


def test_a_window_of_its_own_and_one_without_last_times(check):
    entityset = club(10)
    price = ft.Feature(entityset["purchases"].ww["price"])
    recent = ft.Feature(
        price, parent_dataframe_name="visits", primitive=primitives.Sum, use_previous="5 days"
    )
    stacked = ft.Feature(
        recent, parent_dataframe_name="members", primitive=primitives.Max, use_previous="1 month"
    )
    cutoffs = cutoffs_for(entityset, "members")
    check([stacked], entityset, cutoff_time=cutoffs)
    with pytest.warns(UserWarning, match="last_time_index is not set"):
        calculate_feature_matrix([stacked], entityset, cutoffs, training_window="9 days")

    with pytest.warns(UserWarning):
        check([stacked], entityset, cutoff_time=cutoffs, training_window="9 days")


def test_featuretools_computes_the_others_beside_them(check):
    class Own(primitives.Mean):
        name = "own"

        def get_function(self):
            return lambda values: len(values)

    entityset = club()
    units, stars = (
        ft.Feature(entityset[t].ww[c]) for t, c in [("purchases", "units"), ("visits", "stars")]
    )

    def of(base, primitive, **settings):
        return ft.Feature(base, parent_dataframe_name="members", primitive=primitive, **settings)

    others = [
        of(stars, Own),
        of(stars, primitives.Mean(skipna=False)),
        of(stars, primitives.Max, use_previous="2 observations"),
        of(ft.Feature(stars, primitive=primitives.CumSum), primitives.Max),
        of(units / (units + units), primitives.Mean),
        of(units, primitives.Max) > 1,
        of(ft.Feature(entityset["visits"].ww["door"]), primitives.NMostCommon(2)),
    ]
    features = [others[0], of(stars, primitives.Sum), *others[1:]]
    cutoffs = cutoffs_for(entityset, "members", (17, 29), label="x")
    check(features, entityset, [f.get_name() for f in others], cutoff_time=cutoffs)


def test_so_it_does_where_later_cutoffs_look_further_back(check):
    entityset = club()
    entityset.add_last_time_indexes()
    (feature,) = listed(entityset, "towns", ["count"], max_depth=1, drop_exact=["wealth"])
    times = pd.to_datetime(["2024-03-30 12:00", "2024-03-31 01:00"])
    timing = {"cutoff_time": pd.DataFrame({"town": "a", "time": times}), "training_window": "1 mo"}
    check([feature], entityset, [feature.get_name()], **timing)
