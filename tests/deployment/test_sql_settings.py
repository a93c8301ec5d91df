"""No setting of the session, and no collation, changes a query's values."""

import numpy as np
import pandas as pd
import psycopg
import pytest
from queries import DOUBLE, assert_equals_python, recipe_of

from lfe_plugins import transformations as t
from lfe_plugins.transformations import Feature

RANDOM = np.random.default_rng(0)
MOMENTS = pd.to_datetime(RANDOM.integers(0, 2 * 10**15, 60), unit="us")
FRAME = pd.DataFrame({
    "double": np.r_[RANDOM.normal(size=55) * 1e3, 0.0, -0.0, 5e-324, -1e-310, 3e38],
    "single": np.r_[RANDOM.normal(size=57) * 1e3, 0.0, 1e-45, -3e38].astype(np.float32),
    "wait": pd.to_timedelta(RANDOM.integers(-(10**12), 10**12, 60), unit="us"),
    "day": MOMENTS.normalize(),
    "naive": MOMENTS,
    "zoned": MOMENTS.tz_localize("UTC").tz_convert("Europe/Berlin"),
    "text": MOMENTS.strftime("%Y-%m-%d %H:%M:%S"),
})  # fmt: skip
TYPES = [DOUBLE, "REAL", "INTERVAL", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "TEXT"]
BERLIN = (("zone", "Europe/Berlin"),)
RECIPE = recipe_of(
    [Feature(t.Sum, (i, i)) for i in range(len(TYPES))] + [Feature(t.Hour, (5,), BERLIN)], FRAME
)


def load(database, types):
    waits = [f"{wait // pd.Timedelta(1, 'us')} microseconds" for wait in FRAME["wait"]]
    database.load("t", FRAME.assign(wait=waits), types)


def assert_exact(database):
    query = RECIPE.to_sql("t", database.dialect)
    # In binary, or the test's own reading of the result would be rounded.
    options = {"binary": True} if database.dialect == "postgres" else {}
    new = ", ".join(f'"{name}"' for name in RECIPE.names)
    found = database.connection.execute(f"SELECT {new} FROM ({query}) AS scored", **options)
    np.testing.assert_array_equal(np.array(found.fetchall(), float), RECIPE.features(FRAME))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("extra_float_digits", 0),
        ("extra_float_digits", -15),
        *(("DateStyle", style) for style in ("German", "SQL, DMY", "Postgres, YMD")),
        *(("IntervalStyle", style) for style in ("sql_standard", "iso_8601", "postgres_verbose")),
        ("TimeZone", "America/St_Johns"),
        ("bytea_output", "escape"),
    ],
)
def test_postgres_settings(postgres, name, value):
    load(postgres, TYPES)
    with postgres.setting(name, value):
        assert_exact(postgres)


def test_domains_are_read_as_their_base_types(postgres):
    for i, kind in enumerate(TYPES):
        postgres.connection.execute(f"CREATE DOMAIN domain{i} AS {kind}")
    load(postgres, [f"domain{i}" for i in range(len(TYPES))])
    with postgres.setting("extra_float_digits", 0), postgres.setting("DateStyle", "German"):
        assert_exact(postgres)


@pytest.mark.parametrize(
    ("name", "value"),
    [("TimeZone", "America/St_Johns"), ("default_collation", "nocase"), ("integer_division", True)],
)
def test_duckdb_settings(duckdb, name, value):
    load(duckdb, TYPES)
    with duckdb.setting(name, value):
        assert_exact(duckdb)


def test_another_calendar_is_refused(duckdb):
    load(duckdb, TYPES)
    with duckdb.setting("Calendar", "buddhist"), pytest.raises(Exception, match="Gregorian"):
        assert_exact(duckdb)


def assert_levels_stay_apart(database, kind, others):
    levels = ["a", "A", "á", *(f"{letter}{i}" for letter in "bB" for i in range(others))]
    frame = pd.DataFrame({"level": np.repeat(levels, np.arange(len(levels)) + 5)})
    database.load("t", frame, [kind])
    recipe = recipe_of([Feature(t.Count, (0,))], frame)
    assert recipe.features(frame)[[0, 5, 11], 0].tolist() == [5, 6, 7]
    assert_equals_python(database, recipe, frame)


@pytest.mark.parametrize("others", [0, 15])
@pytest.mark.parametrize("collation", ["NOCASE", "NOACCENT", "NOCASE.NOACCENT", "de"])
def test_duckdb_collations(duckdb, collation, others):
    assert_levels_stay_apart(duckdb, f"TEXT COLLATE {collation}", others)
    with duckdb.setting("default_collation", collation):
        assert_levels_stay_apart(duckdb, "TEXT", others)


@pytest.mark.parametrize("others", [0, 15])
@pytest.mark.parametrize("kind", ["TEXT COLLATE loose", "CHAR(8)", "CHAR(8) COLLATE loose"])
def test_postgres_collations_and_padding(postgres, kind, others):
    postgres.connection.execute(
        "CREATE COLLATION IF NOT EXISTS loose "
        "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    )
    assert_levels_stay_apart(postgres, kind, others)


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_servers_in_other_encodings(postgres, encoding):
    name, info = encoding.lower(), postgres.connection.info
    postgres.connection.execute(f"CREATE DATABASE {name} ENCODING {encoding} TEMPLATE template0")
    frame = pd.DataFrame({"level": ["voilà"] * 5 + [" Å "] * 6 + ["7"] * 7, "x": np.arange(18) / 7})
    recipe = recipe_of([Feature(t.Count, (0,)), Feature(t.Square, (1,))], frame)
    options = {"dbname": name, "password": info.password, "client_encoding": "UTF8"}
    with psycopg.connect(info.dsn, **options) as connection:
        database = type(postgres)("postgres", connection)
        database.load("t", frame, ["TEXT", DOUBLE])
        assert_equals_python(database, recipe, frame)
