"""A query reads cells as Python does, whatever their types and the session's settings."""

import pandas as pd
import pytest
from queries import assert_equals_python, recipe_of

from lfe_plugins import transformations as t
from lfe_plugins.build import Feature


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
