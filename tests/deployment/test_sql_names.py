"""Names and levels stay what they are in a query."""

import numpy as np
import pandas as pd
import pytest
from queries import DOUBLE, ODD, assert_equals_python, recipe_of

from lfe_plugins import LFEError
from lfe_plugins import transformations as t
from lfe_plugins.transformations import Feature


def test_odd_names_stay_names(database):
    names = [name for name in ODD if name != "É"] + ["select", "a.b", "point", "code", "edge"]
    names += ["axis0", "elfen"]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, len(names))), columns=names)
    database.connection.execute('CREATE SCHEMA IF NOT EXISTS "My.schema"')
    database.load('"My.schema"."a ""b""; DROP TABLE t"', frame, [DOUBLE] * len(names))
    features = [Feature(t.Square, (i,)) for i in range(len(names))]
    features.append(Feature(t.Band, (0,), (("bands", 4),)))
    settings = (("stretch", (1, 2)), ("categorical", (False, False)))
    features.append(Feature(t.NeighbourRate, (0, 1), settings, (1, 8, 2, 100.0, 0.1)))
    assert_equals_python(
        database, recipe_of(features, frame), frame, '"My.schema".a "b"; DROP TABLE t'
    )


@pytest.mark.parametrize("count", [5, len(ODD)])
def test_levels_stay_text_whatever_the_server_makes_of_backslashes(postgres, count):
    levels = [level for i, level in enumerate(["nul\0", *ODD[:count]]) for _ in range(i + 2)]
    recipe = recipe_of([Feature(t.Count, (0,))], pd.DataFrame({"level": levels}))
    frame = pd.DataFrame({"level": [*ODD, "nul"]})
    postgres.load("t", frame, ["TEXT"])
    with postgres.connection.transaction():
        postgres.connection.execute("SET LOCAL standard_conforming_strings = off")
        assert_equals_python(postgres, recipe, frame)


def test_level_with_a_nul(duckdb):
    frame = pd.DataFrame({"level": ["a\0b"] * 5 + ["c"] * 9})
    duckdb.load("t", frame, ["TEXT"])
    assert_equals_python(duckdb, recipe_of([Feature(t.Count, (0,))], frame), frame)


@pytest.mark.parametrize(
    ("table", "dialect", "cause"),
    [
        ("t", "mysql", "duckdb, postgres"),
        ("", "duckdb", "not a table's name"),
        ("a..b", "duckdb", "not a table's name"),
        ('"open', "postgres", "not a table's name"),
    ],
)
def test_bad_arguments(table, dialect, cause):
    with pytest.raises(LFEError, match=cause):
        recipe_of([Feature(t.Square, (0,))], pd.DataFrame({"x": [0.5, 2]})).to_sql(table, dialect)


def squares(names, read):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, len(names))), columns=names)
    return recipe_of([Feature(t.Square, (i,)) for i in read], frame), frame


def test_names_that_differ_only_in_case(duckdb, postgres):
    recipe, frame = squares(["m", "M", "é", "É"], read=[1])
    with pytest.raises(LFEError, match="cannot tell the column 'M' from 'm'"):
        recipe.to_sql("t", "duckdb")
    postgres.load("t", frame, [DOUBLE] * 4)
    assert_equals_python(postgres, recipe, frame)

    recipe, frame = squares(["é", "É"], read=[1])
    duckdb.load("t", frame, [DOUBLE] * 2)
    assert_equals_python(duckdb, recipe, frame)


def test_duckdb_does_not_read_a_twin_that_fit_never_saw(duckdb):
    duckdb.connection.execute('CREATE OR REPLACE TABLE t AS SELECT 2 AS m, 3 AS "M"')
    with pytest.raises(Exception, match=r"No matching columns.*\^M\$"):
        duckdb.rows(squares(["M"], read=[0])[0].to_sql("t"))


def test_names_that_postgres_cuts(postgres):
    names = ["é" * 40 + "1", "é" * 40 + "2"]
    with pytest.raises(LFEError, match=f"63 bytes.*{names[1]}"):
        squares(names, read=[1])[0].to_sql("t", "postgres")


def test_more_columns_than_postgres_can_return(postgres):
    names = [f"x{i}" for i in range(1_600)]
    with pytest.raises(LFEError, match=r"1,600 columns and 65 features.*1,664"):
        squares(names, read=range(65))[0].to_sql("t", "postgres")
    recipe, frame = squares(names, read=range(64))
    postgres.load("t", frame[:1].round(), ["REAL"] * 1_600)
    assert postgres.rows(recipe.to_sql("t", "postgres")).shape == (1, 1_664)


def test_more_steps_than_postgres_can_select(postgres, monkeypatch):
    monkeypatch.setattr("lfe_plugins.sql.postgres.LAYER_VALUES", 2)
    recipe, frame = squares(list("abcde"), read=range(5))
    postgres.load("t", frame, [DOUBLE] * 5)
    assert_equals_python(postgres, recipe, frame)


def test_a_table_that_already_has_a_feature_is_refused(database):
    recipe, frame = squares(["a", "b"], read=[0, 1])
    database.load("t", frame.assign(**{recipe.names[1]: 0.0}), [DOUBLE] * 3)
    with pytest.raises(Exception, match=r'(?i)(?=.*(ambiguous|duplicate)).*"square\(b\)"'):
        database.rows(recipe.to_sql("t", database.dialect))


@pytest.mark.parametrize("name", ["_lfe_a", "_LFE_A"])
def test_a_new_column_is_never_read_in_place_of_a_steps_value(duckdb, name):
    recipe, frame = squares(["a"], read=[0])
    duckdb.load("t", frame.assign(**{name: 100.0}), [DOUBLE] * 2)
    with pytest.raises(duckdb.error, match="same number of result columns"):
        duckdb.rows(recipe.to_sql("t"))


@pytest.mark.parametrize("kind", ["TIME", "TEXT"])
@pytest.mark.parametrize(
    "times", [["9:30", "10:00", "00:15"], ["09:30:00", "10:00:00", "00:15:00"]]
)
def test_a_time_of_day_is_one_level_with_or_without_its_seconds(database, times, kind):
    recipe = recipe_of([Feature(t.Count, (0,))], pd.DataFrame({"at": np.repeat(times, [5, 6, 7])}))
    frame = pd.DataFrame({"at": ["09:30", "10:00:00", "0:15", "09:30:01"]})
    assert recipe.features(frame).ravel().tolist() == [5, 6, 7, 1]
    database.load("t", frame, [kind])
    assert_equals_python(database, recipe, frame)
