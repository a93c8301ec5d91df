"""A query reads cells as Python does, whatever their types and the session's settings."""

import datetime as dt
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from queries import DOUBLE, assert_equals_python, recipe_of

from lfe_plugins import transformations as t
from lfe_plugins.sql import DIALECTS
from lfe_plugins.sql.cells import read
from lfe_plugins.sql.query import SPACES
from lfe_plugins.sql.types import ColumnTypes
from lfe_plugins.table import LARGEST, Column, read_columns
from lfe_plugins.transformations import Feature

NAN, BIG = np.nan, 2**53 + 1


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("DATE", pd.to_datetime(["1969-12-31", "2024-02-29", "1900-03-01", None])),
        ("TEXT", ["2024-02-29T23:30:00", "1969-12-31T23:59:59", "2001-01-01T00:00:00", None]),
        ("TEXT", ["2024-02-29T23:30:00-02:00", "1969-12-31T23:59:59Z", "2001-01-01T00:00:00Z"]),
    ],
)
def test_dates_of_other_types(database, kind, cells):
    frame = pd.DataFrame({"when": list(cells) * 10})
    database.load("t", frame, [kind])
    assert_equals_python(database, recipe_of([Feature(p, (0,)) for p in t.CALENDAR], frame), frame)


def test_durations_and_codes_in_text(database):
    frame = pd.DataFrame({
        "wait": pd.to_timedelta([90, 86_461.5, 0, None] * 10, unit="s"),
        "zip": ["00123", "00123", "90210", None] * 10,
    })  # fmt: skip
    database.load("t", frame, ["INTERVAL", "TEXT"])
    recipe = recipe_of([Feature(t.Square, (0,)), Feature(t.Count, (1,))], frame)
    assert_equals_python(database, recipe, frame)


@pytest.mark.parametrize(
    ("kind", "levels"),
    [
        ("BOOLEAN", ["yes", "no"]),
        ("INT", ["07", "12"]),
        ("REAL", ["1", "2.50"]),
        ("TEXT", ["1", "t"]),
    ],
)
def test_levels_that_the_database_loaded_as_another_type(database, kind, levels):
    frame = pd.DataFrame({"level": [levels[0]] * 7 + [levels[1]] * 4 + [None] * 2})
    database.load("t", frame, [kind])
    assert_equals_python(database, recipe_of([Feature(t.Count, (0,))], frame), frame)


def in_database(database, column, kind, cells):
    """The same values, whether or not the query is told the type."""
    database.load("t", pd.DataFrame({"c": pd.Series(cells, dtype=object)}), [kind])
    query = DIALECTS[database.dialect](["t"], [])
    given = ColumnTypes({"c": "any" if kind == "size" else kind}, database.dialect, ["c"]).of(
        column
    )
    ways = {"tested": read(query, column), "given": read(query, column, given)}
    found = database.rows(query.select((name, "", value) for name, value in ways.items()))
    np.testing.assert_array_equal(found["given"].astype(float), found["tested"].astype(float))
    return found["tested"].astype(float)


def assert_read(database, column, kind, cases):
    """`cases` pairs each cell with its right value, which Python and the database must give."""
    cells, expected = zip(*cases, (None, NAN))
    in_python = [read_columns({"c": cell}, [column], True, [0])[0][0][0] for cell in cells]
    np.testing.assert_array_equal(in_python, expected)
    np.testing.assert_array_equal(in_database(database, column, kind, cells), expected)


def category(*levels, **fields):
    return Column("c", "category", levels, loose=True, **fields)


@pytest.mark.parametrize(
    "more", [(), tuple(f"{word}{i}" for word in ("", "x") for i in range(50, 80))]
)
@pytest.mark.parametrize(
    ("kind", "cases"),
    [
        ("TEXT", [("07", 0), ("7", 0), ("7.0", 0), (" 1.10", 1), ("10+", 2), ("10", -1)]),
        ("TEXT", [("São Paulo", 3), ("\tSa\u0303o\xa0 Paulo\u3000", 3), ("são paulo", -1)]),
        ("TEXT", [("yes", 4), ("TRUE", 4), ("t", 4), ("1.0", 4), ("no", -1), ("1e999", -1)]),
        ("TEXT", [("NA", 5), (" NA ", 5), ("", NAN), ("  ", NAN), ("null", NAN), (r"\N", NAN)]),
        ("TEXT", [(str(BIG), 6), (str(BIG - 1), -1)]),
        ("CHAR(12)", [("07", 0), (" 10+", 2), ("", NAN)]),
        ("BIGINT", [(7, 0), (1, 4), (10, -1), (BIG, 6), (BIG - 1, -1)]),
        ("NUMERIC(30, 2)", [(Decimal("1.10"), 1), (Decimal(7), 0), (Decimal(BIG), 6)]),
        (DOUBLE, [(7.0, 0), (1.1, 1), (float(np.float32(1.1)), 1), (NAN, NAN), (np.inf, -1)]),
        ("REAL", [(np.float32(1.1), 1), (np.float32(7), 0), (np.float32(1.2), -1)]),
        ("BOOLEAN", [(True, 4), (False, -1)]),
    ],
)
def test_levels(database, kind, cases, more):
    column = category("07", "1.10", "10+", "São Paulo", "yes", "NA", str(BIG), *more)
    assert_read(database, column, kind, cases)


def test_levels_that_differ_only_in_spelling_stay_apart(database):
    column = category("01", "1", "true")
    assert_read(database, column, "TEXT", [("01", 0), (" 1", 1), ("true", 2), ("1.0", 0)])
    assert_read(database, column, "INT", [(1, 1)])
    assert_read(database, column, "BOOLEAN", [(True, 1)])


def test_levels_of_format_1_match_only_as_they_are_spelt(database):
    column = Column("c", "category", (" a", "a", "07"))
    cases = [(" a", 0), ("a", 1), ("a ", -1), ("07", 2), ("7", -1), ("NA", -1), ("", -1)]
    assert_read(database, column, "TEXT", cases)
    assert_read(database, column, "INT", [(7, 2)])


def test_a_rare_level_is_not_taken_for_a_listed_one(database):
    column = category("7", "x", exact=("", "7"))
    assert_read(database, column, "TEXT", [("7", 0), ("07", -1), ("NA", -1), (" ", NAN)])
    assert_read(database, column, DOUBLE, [(7.0, 0)])
    assert_read(database, category(), "TEXT", [("7", -1), ("NA", NAN)])


WORDS = [("NA", NAN), (" #DIV/0! ", NAN), ("—", NAN), ("", NAN), ("Yes", 1), ("FALSE", 0)]


@pytest.mark.parametrize(
    ("column", "cases"),
    [
        (Column("c", "number"), [(" 2.838\xa0", 2.838), ("-1E-300", -1e-300), ("-Inf", NAN)]),
        (Column("c", "number", decimal=","), [("2.838", 2838), ("1 234,5", 1234.5), (",5", 0.5)]),
        (Column("c", "number", decimal=","), [("12,5 €", 12.5), ("7,1%", 0.071), ("3-", -3)]),
        (
            Column("c", "number", decimal="."),
            [("$2,838.5", 2838.5), ("(12)", -12), ("−1'000", -1e3)],
        ),
        (Column("c", "code"), [("00123", 123), ("$5", 5), ("2A", -LARGEST), ("1,234", -LARGEST)]),
    ],
)
def test_numbers_in_text(database, column, cases):
    assert_read(database, column, "TEXT", cases + WORDS)


def seconds(text):
    return np.datetime64(text, "us").astype(np.int64) / 1e6


def dates(**fields):
    return Column("c", "datetime", **fields)


ISO = [
    ("2024-07-04", "2024-07-04"),
    (" 2024-07-04T09:30 ", "2024-07-04T09:30"),
    ("1969-12-31 23:59:59.9999999", "1969-12-31T23:59:59.999999"),
    ("2024-07-04 09:30+02", "2024-07-04T07:30"),
    ("2024-07-04T09:30:01.25 -0330", "2024-07-04T13:00:01.25"),
    ("9999-12-31 00:00:00 UTC", "9999-12-31"),
    ("2024Q1", "2024-01-01"),
    (" 1999Q4", "1999-10-01"),
    ("2024-11", "2024-11-01"),
]


@pytest.mark.parametrize(
    ("form", "cases"),
    [
        ("", []),
        ("%d/%m/%Y", [("04/07/2024", "2024-07-04"), ("4/7/2024 1:05 pm", "2024-07-04T13:05")]),
        ("%m/%d/%y", [("04/07/24", "2024-04-07"), ("10/30/69, 12:00 AM", "1969-10-30")]),
        ("%d.%m.%Y %H:%M", [("17.07.2024 23:59", "2024-07-17T23:59")]),
        ("%d%b%Y", [("17JUL2024", "2024-07-17")]),
        ("%B %d, %Y", [("March  3, 2024", "2024-03-03")]),
        ("%Y%m%d", [("20240131", "2024-01-31")]),
    ],
)
def test_dates_in_text(database, form, cases):
    cases = [(cell, seconds(moment)) for cell, moment in cases + ISO]
    blanks = [("NA", NAN), ("0000-00-00", NAN), ("TBD", NAN)]
    assert_read(database, dates(date_format=form, words_missing=True), "TEXT", cases + blanks)


@pytest.mark.parametrize(
    ("zone", "summer", "twice", "skipped"),
    [("Europe/Berlin", 2, 1, 1), ("CET", 2, 1, 1), ("-03:30", -3.5, -3.5, -3.5), ("UTC", 0, 0, 0)],
)
def test_times_without_a_zone_are_in_the_columns(database, zone, summer, twice, skipped):
    column = dates(zone=zone)
    shown = {
        "2024-07-04 00:00": summer,
        "2024-10-27 02:30:00.5": twice,
        "2024-03-31 02:30": skipped,
    }
    cases = [(text, seconds(text) - 3_600 * ahead) for text, ahead in shown.items()]
    assert_read(database, column, "TEXT", [*cases, ("2024-07-04T00:00Z", seconds("2024-07-04"))])
    assert_read(database, column, "TIMESTAMP", [(pd.Timestamp(text), at) for text, at in cases])
    assert_read(database, column, "DATE", [(dt.date(2024, 7, 4), cases[0][1])])
    tokyo = pd.Timestamp("2024-07-04 09:00+09:00")
    assert_read(database, column, "TIMESTAMPTZ", [(tokyo, seconds("2024-07-04"))])


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *((Column("c", "number"), cell) for cell in ("abc", "1,5", "1_0", "0x10", "$1,200")),
        (Column("c", "number", decimal=","), "1.5"),
        *((dates(), cell) for cell in ("04/07/2024", "today", "TBD", "2024-07-04 24:00")),
        *((dates(), cell) for cell in ("2024Q5", "2024-13", "2024Q1 09:30")),
        (dates(date_format="%m/%d/%y"), "10/30/59"),
        (dates(date_format="%d/%m/%Y"), "04/07/24"),
        (dates(date_format="%Y-%j"), "2024-186"),
    ],
)
def test_text_that_a_query_cannot_read_is_an_error_that_names_the_column(database, column, cell):
    with pytest.raises(Exception, match=f"(?i)Column 'c' held .* its value {re.escape(cell)}"):
        in_database(database, column, "TEXT", [cell])


def test_a_row_of_constants(database):
    frame = pd.DataFrame({"x": [0.5, 2, 3]})
    database.connection.execute("CREATE OR REPLACE VIEW constants AS SELECT 1.5 AS x")
    query = recipe_of([Feature(t.Square, (0,))], frame).to_sql("constants", database.dialect)
    assert database.rows(query).iloc[0, 1] == 2.25


def test_enums_and_uuids(database):
    database.connection.execute("CREATE TYPE size AS ENUM ('07', 'large')")
    key = "123e4567-e89b-12d3-a456-426614174000"
    assert_read(database, category("7", "large", key), "size", [("07", 0), ("large", 1)])
    assert_read(database, category("7", "large", key), "UUID", [(key, 2)])


def test_the_query_knows_the_same_spaces_as_python():
    spaces = [letter for letter in map(chr, range(0x10000)) if re.fullmatch(SPACES, letter)]
    assert spaces == [letter for letter in map(chr, range(0x10000)) if letter.isspace()]
