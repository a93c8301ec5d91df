"""History features as window functions, on both databases."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from event_tables import event_table, purchases, recipe_of
from queries import DOUBLE

from lfe_plugins import LFETransformer
from lfe_plugins.history.aggregates import Aggregate
from lfe_plugins.table import Column

TYPES = ["INT", "TIMESTAMP", "TEXT", "TEXT", DOUBLE, DOUBLE, DOUBLE, "TEXT"]


def assert_equals_python(database, recipe, table, types, label=None):
    database.load("t", table, types)
    found = database.rows(recipe.to_sql("t", database.dialect, label))
    assert list(found) == [*table, *recipe.names]
    if database.dialect == "postgres":  # DuckDB must keep the order by itself.
        found = found.sort_values("id")
    expected = recipe.features(table, history=table, history_labels=label)
    np.testing.assert_allclose(found[recipe.names].astype(float), expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("types", [TYPES, ["INT"] + ["TEXT"] * 7], ids=["typed", "text"])
def test_every_aggregate(database, types):
    assert_equals_python(database, recipe_of(), event_table(), types)


def test_a_time_zone_and_a_label_of_another_name(database):
    table = event_table().rename(columns={"label": "y"})
    table["at"] = (table["at"] + pd.Timedelta(days=20)).dt.tz_localize("UTC")
    recipe = recipe_of(time=Column("at", "datetime", zone="Europe/Berlin"))
    recipe = recipe.select(["f1", "f9", "f15"])
    assert_equals_python(database, recipe, table, ["INT", "TIMESTAMPTZ", *TYPES[2:]], "y")


def test_a_numeric_time_and_keys_as_people_write_them(database):
    count = Aggregate("count", by=("user",))
    aggregates = [count, replace(count, span=0.3), replace(count, statistic="since_last")]
    keys = ["17", " 17", "17.0", "017", "NULL", "", "it's", "a  b", "a b", "A B"]
    users = np.random.default_rng(0).choice(keys, 80)
    table = pd.DataFrame({"id": range(80), "at": np.arange(80) * 0.1, "user": users, "amount": 1.0})
    recipe = recipe_of(aggregates, Column("at", "number"))
    assert_equals_python(database, recipe, table, ["INT", DOUBLE, "TEXT", DOUBLE])


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_a_fitted_recipe(database, model):
    X, y = purchases(1_200, customers=60)
    recipe = (
        LFETransformer(model, time="at", entities="customer", label_delay="1h").fit(X, y).recipe_
    )
    assert recipe.history
    table = X.assign(fraud=y, id=X.index)
    types = ["TIMESTAMP", "TEXT", DOUBLE, DOUBLE, "BOOLEAN", "INT"]
    assert_equals_python(database, recipe, table, types)
