import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def ft():
    pytest.importorskip("featuretools.synthesis")  # This folder's name alone would be importable.
    import featuretools

    return featuretools


@pytest.fixture(scope="session")
def entityset_of(ft):
    """Makes an entity set of one table, `loans`, whose index column is `id`."""

    def make(table, **settings):
        return ft.EntitySet("loans").add_dataframe(table.copy(), "loans", "id", **settings)

    return make


@pytest.fixture(scope="session")
def loans():
    """A table and its label, by id. The label follows debt / income, which neither reveals."""
    random, rows = np.random.default_rng(0), 1_200
    income = random.lognormal(10, 1.5, rows)
    table = pd.DataFrame(
        {
            "id": random.permutation(rows) + 5_000,
            "region": pd.Categorical(random.choice(["north", "south", "east"], rows)),
            "income": income,
            "debt": income * random.lognormal(0, 0.1, rows),
            "age": np.where(random.random(rows) < 0.1, np.nan, random.uniform(18, 80, rows)),
        }
    )
    risky = table["debt"] / table["income"] + random.normal(0, 0.02, rows) > 1
    return table, risky.set_axis(table["id"]).rename("risky")


@pytest.fixture(scope="session")
def shop(ft):
    """Makes regions, their customers, and those customers' orders over 2024."""

    def make(customers=1_000, **order_columns):
        random, count = np.random.default_rng(1), 8 * customers
        regions = pd.DataFrame({"region": range(200), "wealth": random.normal(size=200)})
        people = pd.DataFrame(
            {
                "customer": [f"c{i}" for i in range(customers)],
                "region": random.integers(200, size=customers),
                "age": random.uniform(18, 80, customers),
            }
        )
        orders = pd.DataFrame(
            {
                "order": range(count),
                "customer": random.choice(people["customer"], count),
                "placed": pd.Timestamp("2024")
                + pd.to_timedelta(random.uniform(0, 365, count), "D"),
                "price": random.normal(size=count),
                "weight": random.normal(size=count),
            }
        ).assign(**order_columns)
        tables = {
            "regions": (regions, "region"),
            "customers": (people, "customer"),
            "orders": (orders, "order", "placed"),
        }
        links = [
            ("regions", "region", "customers", "region"),
            ("customers", "customer", "orders", "customer"),
        ]
        return ft.EntitySet("shop", tables, links)

    return make


@pytest.fixture(scope="session")
def assert_replays(ft):
    """Checks that saved definitions give the same matrix."""

    def check(matrix, features, entityset, **timing):
        loaded = ft.load_features(ft.save_features(features))
        again = ft.calculate_feature_matrix(loaded, entityset, **timing)
        is_engines = isinstance(
            timing.get("cutoff_time"), pd.DataFrame
        )  # It adds in its own order.
        closeness = {"rtol": 1e-12, "atol": 1e-14} if is_engines else {"check_exact": True}
        pd.testing.assert_frame_equal(again, matrix, **closeness)

    return check
