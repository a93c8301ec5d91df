"""A real Spark gives Python's values. Each query costs seconds, so they are few and wide."""

import datetime as dt
import gzip
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import samples
from event_tables import event_table
from event_tables import recipe_of as history_recipe
from queries import DOUBLE, ODD, assert_same, recipe_of
from test_history_sql import TYPES as EVENT_TYPES
from test_sql import CASES, TYPES, banded, fit, rows_to_score
from test_sql_cells import BIG, ISO, WORDS, category, dates
from test_time_zones import in_zone, instants, moments
from texts import scrambled, text_features

from lfe_plugins import LFEError, Recipe
from lfe_plugins import transformations as t
from lfe_plugins.sql import DIALECTS
from lfe_plugins.sql.cells import read
from lfe_plugins.sql.constants import SCRIPT
from lfe_plugins.sql.types import ColumnTypes
from lfe_plugins.table import Column, read_columns
from lfe_plugins.transformations import Feature

STORED = Path(__file__).parents[1] / "stored"
ANSI = "spark.sql.ansi.enabled"


def scored(spark, recipe, rows, table="t", **options):
    found = spark.rows(recipe.to_sql(table, "spark", **options))
    assert list(found) == [*rows, *recipe.names]
    return found.sort_values("id")[recipe.names]


def assert_equals_python(spark, recipe, rows, table="t", **options):
    assert_same(recipe, scored(spark, recipe, rows, table, **options), recipe.transform(rows))


def loaded(spark, frame, types):
    rows = frame.reset_index(drop=True).reset_index(names="id")
    spark.load("t", rows, ["INT", *types])
    return rows


@pytest.fixture(scope="module")
def rows(spark):
    frame = rows_to_score()
    spark.load("scored", frame, list(TYPES.values()))
    return frame


@pytest.mark.parametrize("third", range(3))
def test_every_transformation(spark, rows, third):
    names = sorted(set(CASES) - {"neighbour_rate"})[third::3]
    some = (CASES[name] if name == "expression" else CASES[name][:3] for name in names)
    assert_equals_python(spark, fit([f for each in some for f in each]), rows, "scored")


def test_fills_and_side_tables_without_ansi(spark, rows, tmp_path):
    names = ("count", "target_rate", "word_score", "log", "round")
    recipe = fit([f for name in names for f in CASES[name][-4:]], model="linear")
    recipe.to_sql("scored", "spark", side_tables=tmp_path)
    spark.run_script(tmp_path / SCRIPT)
    with spark.setting(ANSI, False):
        assert_equals_python(spark, recipe, rows, "scored", side_tables=tmp_path)


def test_a_band_holds_its_upper_edge(spark):
    recipe, frame = banded()
    assert_equals_python(spark, recipe, loaded(spark, frame, [DOUBLE]))


def test_neighbour_rates_are_refused_by_name():
    with pytest.raises(LFEError, match=r"Spark SQL cannot compute .* 'neighbour_rate'"):
        fit(CASES["neighbour_rate"]).to_sql("t", "spark")


def test_every_aggregate_of_history(spark):
    recipe, table = history_recipe(), event_table()
    spark.load("t", table, EVENT_TYPES)
    expected = recipe.features(table, history=table)
    np.testing.assert_allclose(scored(spark, recipe, table).astype(float), expected, 1e-12, 1e-12)


def test_text(spark, tmp_path):
    X = scrambled(900, 0).drop_duplicates()
    recipe = samples.recipe_of(X, *text_features(), y=X.x.str.contains("red", na=False).to_numpy())
    amounts = replace(recipe.steps[3], transformation=t.NumberIn(1, ".", multiples=True))
    recipe = replace(recipe, steps=(*recipe.steps[:3], amounts, *recipe.steps[4:]))
    rows = loaded(spark, scrambled(1_500, 0), ["TEXT"])
    assert_equals_python(spark, recipe, rows)
    score = recipe.select(recipe.names[-1])
    assert "COLLECT_LIST" in score.to_sql("t", "spark", side_tables=tmp_path)
    spark.run_script(tmp_path / SCRIPT)
    assert_equals_python(spark, score, rows, side_tables=tmp_path)


def test_time_zones(spark):
    start = pd.Series([*moments(instants()), None], dtype=object)
    frame = pd.DataFrame({"start": start, "end": start.to_numpy()[::-1]}, dtype=object)
    zones = ("UTC", "Australia/Lord_Howe", "Pacific/Apia", "CET", "-03:30")
    recipe = recipe_of([feature for zone in zones for feature in in_zone(zone)], frame)
    assert_equals_python(spark, recipe, loaded(spark, frame, ["TIMESTAMPTZ"] * 2))


LEVELS = category("07", "1.10", "10+", "São Paulo", "yes", "NA", str(BIG))
SHOWN = ["2024-07-04 00:00", "2024-10-27 02:30:00.5", "2024-03-31 02:30", "2024-03-10 02:30"]
NUMBER, BERLIN = Column("c", "number"), dates(zone="Europe/Berlin", date_format="%d %b %y")
CELLS = [
    (
        LEVELS,
        "TEXT",
        ["7.0", " 1.10", "10", "\tSa\u0303o\xa0 Paulo", "TRUE", " NA", r"\N", str(BIG)],
    ),
    (LEVELS, "STRING COLLATE UNICODE_CI_AI", ["São Paulo", "sao paulo", "na"]),
    (LEVELS, "BIGINT", [7, 1, 10, BIG, BIG - 1]),
    (LEVELS, "REAL", [np.float32(1.1), np.float32(7), np.float32(1.2)]),
    (LEVELS, "BOOLEAN", [True, False]),
    (replace(NUMBER, decimal=","), "TEXT", ["2.838", "7,1%", "3-", "(2 €)", *dict(WORDS)]),
    (NUMBER, DOUBLE, [0.1, 1e300, np.nan, -np.inf]),
    (NUMBER, "BOOLEAN", [True, False]),
    (BERLIN, "TEXT", [*dict(ISO), *SHOWN, "4 JUL 24, 1:05 pm", "NA"]),
    (BERLIN, "TIMESTAMP", list(map(pd.Timestamp, SHOWN))),
    (BERLIN, "DATE", [dt.date(2024, 7, 4)]),
]


def test_cells_of_any_type_and_of_a_given_one(spark):
    size = max(len(cells) for _, _, cells in CELLS) + 1
    frame = pd.DataFrame(
        {f"c{i}": cells + [None] * (size - len(cells)) for i, (_, _, cells) in enumerate(CELLS)},
        dtype=object,
    )
    loaded(spark, frame, [kind for _, kind, _ in CELLS])
    query, outputs, expected = DIALECTS["spark"](["t"], []), [], {}
    for name, (column, kind, _) in zip(frame, CELLS):
        column = replace(column, name=name)
        given = ColumnTypes({name: kind.split()[0]}, "spark", [name]).of(column)
        values = [read_columns({name: cell}, [column], True, [0])[0][0][0] for cell in frame[name]]
        for storage in ("any", given):
            outputs.append((f"{name} as {storage}", "", read(query, column, storage)))
            expected[outputs[-1][0]] = values
    found = spark.rows(query.select(outputs)).sort_values("id")
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name].astype(float), values, name)


def test_durations(spark):
    frame = pd.DataFrame({"wait": pd.to_timedelta([90, 86_461.5, -0.000001], unit="s")})
    recipe = recipe_of([Feature(t.Square, (0,))], frame)
    loaded(spark, frame.assign(wait=["90", "86461.5", "-0.000001"]), ["INTERVAL"])
    assert_equals_python(spark, recipe, frame.reset_index(names="id"))
    loaded(spark, frame.assign(wait=[90, 1, 2]), ["BIGINT"])
    with pytest.raises(spark.error, match="wait"):
        spark.rows(recipe.to_sql("t", "spark"))


@pytest.mark.parametrize("ansi", [True, False])
def test_what_cannot_be_read_is_an_error_and_never_null(spark, ansi):
    frame = pd.DataFrame({"x": [0.5, 2, 3], "at": pd.date_range("2024", periods=3)})
    number, hour = (
        recipe_of([Feature(kind, (i,))], frame) for i, kind in enumerate((t.Log, t.Hour))
    )
    loaded(spark, pd.DataFrame({"x": ["1d"], "at": ["2024-02-30"]}), ["TEXT"] * 2)
    with spark.setting(ANSI, ansi):
        for recipe, types, cause in [
            (number, None, r"greatest\(x"),
            (number, {"x": "STRING"}, "Column 'x' held numbers .* 1d"),
            (hour, None, "Column 'at' held dates"),
            (hour, "any", "2024-02-30"),
        ]:
            with pytest.raises(spark.error, match=cause):
                spark.rows(recipe.to_sql("t", "spark", types=types))


def test_names_and_levels_stay_text(spark):
    names = [name for name in ODD if name != "É"] + ["a.b", "tick`", "entry", "user", "edge", "n"]
    levels = [*ODD, "${env:HOME}", "${spark.master}", "ends\\"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, len(names))), columns=names)
    frame["many"], frame["few"] = np.resize(levels, 300), np.resize(levels[2:5] + levels[-3:], 300)
    features = [Feature(t.Tanh, (i,)) for i in range(len(names))]
    features.append(Feature(t.Band, (0,), (("bands", 4),)))
    features += [Feature(t.GroupMean, (0, len(names) + i)) for i in range(2)]
    recipe = recipe_of(features, frame)
    hostile = (replace(o, formula=levels[i % len(levels)]) for i, o in enumerate(recipe.outputs))
    recipe = replace(recipe, outputs=tuple(hostile))
    assert "${" not in recipe.to_sql("t", "spark")
    rows = loaded(spark, frame, [DOUBLE] * len(names) + ["TEXT"] * 2)
    assert_equals_python(spark, recipe, rows)
    with pytest.raises(LFEError, match="variable"):
        recipe.to_sql("${env:HOME}", "spark")


def test_an_absent_column_or_a_present_feature_is_refused(spark):
    recipe = recipe_of([Feature(t.Count, (0,))], pd.DataFrame({"user": ["a", "b"] * 9}))
    for names, cause in [(["other"], "UNRESOLVED_COLUMN"), (["user", *recipe.names], "AMBIGUOUS")]:
        loaded(spark, pd.DataFrame("a", [0], names), ["TEXT"] * len(names))
        with pytest.raises(spark.error, match=cause):
            spark.rows(recipe.to_sql("t", "spark"))


def test_a_recipe_of_format_1(spark):
    recipe = Recipe.from_json(gzip.decompress((STORED / "recipes/rates.json.gz").read_bytes()))
    recipe = recipe.select([o.name for o in recipe.outputs if "nearest" not in o.formula])
    assert "fingerprint" in [step.transformation.name for step in recipe.steps]
    frame = pd.read_parquet(STORED / "rows.parquet")[[column.name for column in recipe.columns]]
    types = [*[DOUBLE] * 7, "TEXT", "TIMESTAMPTZ", "TIMESTAMP"]
    assert_equals_python(spark, recipe, loaded(spark, frame[:200], types))
