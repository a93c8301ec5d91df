"""What a query takes for granted about types, and what happens where that is wrong."""

import re

import numpy as np
import pandas as pd
import pytest
from queries import DOUBLE, assert_equals_python, recipe_of

from lfe_plugins import LFEError, Recipe
from lfe_plugins import transformations as t
from lfe_plugins.cli import main
from lfe_plugins.files.delimited import CsvOptions
from lfe_plugins.files.opening import open_source
from lfe_plugins.files.training import Roles, read_training_rows
from lfe_plugins.transformations import Feature

FRAME = pd.DataFrame({
    "x": [0.5, 2, 3] * 5,
    "flag": [True, False, True] * 5,
    "wait": pd.to_timedelta([90, 86_461.5, 0] * 5, unit="s"),
    "at": pd.date_range("2024", periods=15, freq="7h"),
    "member": ["yes", "no", "yes"] * 5,
    "size": ["1", "2.5", "10+"] * 5,
})  # fmt: skip
TYPES = dict(zip(FRAME, [DOUBLE, "BOOLEAN", "INTERVAL", "TIMESTAMP", "TEXT", "TEXT"]))
KINDS = [t.Square, t.Square, t.Square, t.Hour, t.Count, t.Count]
RECIPE = Recipe.from_json(
    recipe_of([Feature(k, (i,)) for i, k in enumerate(KINDS)], FRAME).to_json()
)


def of(column):
    return RECIPE.select(RECIPE.names[list(FRAME).index(column)])


def in_doubt_in(query):
    return set(re.findall(r'TYPEOF\((?:COALESCE\()?["`](\w+)', query))


def test_types_are_tested_only_where_they_are_in_doubt(database):
    database.load("t", FRAME, TYPES.values())
    doubts = [(None, {"size"}), (TYPES, set()), ("any", {"x", "flag", "at", "size"})]
    for types, in_doubt in doubts:
        assert in_doubt_in(RECIPE.to_sql("t", database.dialect, types=types)) == in_doubt
        assert_equals_python(database, RECIPE, FRAME, types=types)


def test_a_database_may_load_a_files_marked_cells_as_text(duckdb, save):
    rows = (f"{i / 4},{'NA' if i % 5 else i / 2},${i}.5,{i % 2}" for i in range(20))
    path = save("\n".join(["plain,gaps,price,label", *rows]))
    X = read_training_rows(open_source(path, CsvOptions()), Roles("label")).X
    recipe = recipe_of([Feature(t.Square, (i,)) for i in range(3)], X)
    assert in_doubt_in(recipe.to_sql("t")) == {"gaps", "price"}
    duckdb.connection.execute("CREATE OR REPLACE TABLE t AS FROM READ_CSV(?)", [str(path)])
    found = duckdb.rows(recipe.to_sql("t"))[recipe.names]
    np.testing.assert_array_equal(found.astype(float), recipe.features(X))


@pytest.mark.parametrize(
    ("column", "kind", "cells"),
    [
        ("x", "TEXT", [" 2.5", "1e3", None]),
        ("x", "NUMERIC(38, 20)", [1.99, -7]),
        ("flag", "TEXT", ["Yes", "FALSE", "1", None]),
        ("flag", DOUBLE, [1.0, 0.0]),
        ("at", "TIMESTAMPTZ", [pd.Timestamp("2024-07-04 09:00+09:00")]),
        ("member", "BOOLEAN", [True, False, None]),
        ("member", DOUBLE, [1.0, 0.0, 0.5, np.nan]),
        ("size", "REAL", [1.0, 2.5, 10.0]),
    ],
)
def test_other_types_that_give_the_right_value(database, column, kind, cells):
    frame = pd.DataFrame({column: cells}, dtype=object)
    database.load("t", frame, [kind])
    assert_equals_python(database, of(column), frame)


@pytest.mark.parametrize(
    ("column", "given", "kind", "cell"),
    [
        ("x", None, "TEXT", "1,5"),
        ("x", None, "DATE", "2024-01-01"),
        ("x", "TEXT", "REAL", 1.1),
        ("flag", None, "INT", 2),
        ("wait", None, "TIMESTAMP", "2024-01-01"),
        ("at", None, "TEXT", "2024-07-04T09:00+09:00"),
        ("at", None, "BIGINT", 1_700_000_000),
        ("at", None, "INTERVAL", "1 hour"),
        ("at", "TEXT", "TIMESTAMPTZ", "2024-07-04T09:00:00+09:00"),
        ("size", "TEXT", DOUBLE, 2.5),
        ("size", "INT", "TEXT", "2.5"),
    ],
)
def test_other_types_that_are_an_error(database, column, given, kind, cell):
    database.load("t", pd.DataFrame({column: [cell]}), [kind])
    query = of(column).to_sql("t", database.dialect, types=given and {column: given})
    with pytest.raises(database.error):
        database.rows(query)


def test_text_with_a_decimal_comma_is_never_cast(database):
    column = RECIPE.to_json().replace('"name":"x",', '"name":"x","decimal":",",')
    recipe = Recipe.from_json(column).select(RECIPE.names[0])
    database.load("t", pd.DataFrame({"x": ["2.838"]}), ["TEXT"])
    assert database.rows(recipe.to_sql("t", database.dialect)).iloc[0, 1] == 2838**2
    with pytest.raises(database.error):
        database.rows(recipe.to_sql("t", database.dialect, types={"x": DOUBLE}))


@pytest.mark.parametrize("types", [None, "any"])
def test_durations_that_parquet_holds_as_whole_numbers_are_refused(duckdb, tmp_path, types):
    FRAME.to_parquet(tmp_path / "t.parquet")
    duckdb.connection.execute(
        "CREATE OR REPLACE TABLE t AS FROM READ_PARQUET(?)", [str(tmp_path / "t.parquet")]
    )
    with pytest.raises(duckdb.error, match=r"(?s)BIGINT -> INTERVAL.*wait"):
        duckdb.rows(of("wait").to_sql("t", types=types))


@pytest.mark.parametrize(
    ("types", "cause"),
    [
        ({"wait": "BIGINT"}, "'wait' held durations at fit, and as BIGINT it has no unit"),
        ({"x": "flaot"}, "'x' is given the unknown type 'flaot'"),
        ({"X": "TEXT"}, "given for 'X', but the recipe's columns are 'x'"),
        ("TEXT", "must be a dict"),
    ],
)
def test_bad_types(types, cause):
    with pytest.raises(LFEError, match=cause):
        RECIPE.to_sql("t", types=types)


def test_command(tmp_path, capsys):
    RECIPE.save(tmp_path / "recipe.json")
    command = ["sql", str(tmp_path / "recipe.json"), "--table", "t"]
    for options, types in [(["--any-types"], "any"), (["--type", "x=TEXT"], {"x": "TEXT"})]:
        assert main(command + options) == 0
        assert capsys.readouterr().out == RECIPE.to_sql("t", types=types) + ";\n"
        assert RECIPE.to_sql("t", types=types) != RECIPE.to_sql("t")
