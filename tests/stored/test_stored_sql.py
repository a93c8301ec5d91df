"""Format 1 recipes give the values that the release gave, on real databases."""

import pytest
from deployment.conftest import database, duckdb, postgres  # noqa: F401
from released import assert_recorded, recorded_rows, stored
from test_stored_recipes import NAMES

from lfe_plugins import Recipe

TYPES = ["INT", *["DOUBLE PRECISION"] * 7, "TEXT", "TIMESTAMPTZ", "TIMESTAMP"]


@pytest.mark.parametrize("name", NAMES)
def test_query(name, database):  # noqa: F811
    recipe = Recipe.from_json(stored(f"recipes/{name}.json"))
    database.load("orders", recorded_rows().reset_index(names="id"), TYPES)
    query = recipe.to_sql("orders", database.dialect)
    found = database.rows(f"SELECT * FROM ({query}) AS result ORDER BY id")
    assert_recorded(found[recipe.names], name)
