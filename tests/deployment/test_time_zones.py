"""Calendar parts are those of the zone's clocks, in Python and in databases."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from queries import assert_equals_python, recipe_of

from lfe_plugins import Recipe
from lfe_plugins import transformations as t
from lfe_plugins.table.zones import from_wall, to_wall, zone_named
from lfe_plugins.transformations import Feature

ZONES = [
    "UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu",
    "Pacific/Apia", "CET", "Etc/GMT+5", "+02:00", "-03:30",
]  # fmt: skip
EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)


def instants():
    """Around clock changes, at random, and beyond what pandas' nanoseconds can hold."""
    days = ["2024-03-10", "2024-03-31", "2024-04-06", "2024-10-27", "2011-12-30", "2300-03-25"]
    around = np.array(days, "M8[s]").astype(float)[:, None] + np.arange(-4, 60) * 1_800
    ends = np.array(["9999-12-30T23:30", "9999-07-01T22:30"], "M8[s]").astype(float)
    random = np.random.default_rng(0).uniform(3e8, 2e9, 100).round(3)
    return np.r_[around.ravel(), around.ravel() - 0.25, ends, random]


def in_zone(zone):
    settings = (("zone", zone),)
    parts = [Feature(part, (0,), settings) for part in t.CALENDAR]
    return [*parts, Feature(t.DaysBetween, (0, 1), settings)]


def moments(seconds):
    return [EPOCH + dt.timedelta(seconds=each) for each in seconds]


@pytest.mark.parametrize("zone", ZONES)
def test_parts_are_those_of_the_zones_clocks(zone):
    seconds = instants()
    shown = [moment.astimezone(zone_named(zone)) for moment in moments(seconds)]
    expected = [[m.hour, m.weekday(), m.day, m.month] for m in shown]
    for part, column in zip(t.CALENDAR, np.transpose(expected)):
        together = part(zone).evaluate([np.r_[seconds, np.nan]])[0]
        np.testing.assert_array_equal(together, [*column, np.nan])
        assert [part(zone).evaluate([row])[0, 0] for row in seconds[::9, None]] == [*column[::9]]


@pytest.mark.parametrize("zone", ZONES)
def test_databases_agree(database, zone):
    start = pd.Series([*moments(instants()), None], dtype=object)
    frame = pd.DataFrame({"start": start, "end": start.to_numpy()[::-1]}, dtype=object)
    database.load("t", frame, ["TIMESTAMPTZ"] * 2)
    assert_equals_python(database, recipe_of(in_zone(zone), frame), frame)


def test_midnights_are_whole_days_apart_across_a_clock_change():
    saturdays = pd.DatetimeIndex(["2024-03-30", "2024-10-26"], tz="Europe/Berlin")
    mondays = pd.DatetimeIndex(["2024-04-01", "2024-10-28"], tz="Europe/Berlin")
    frame = pd.DataFrame({"start": saturdays, "end": mondays})
    recipe = Recipe.from_json(recipe_of(in_zone("Europe/Berlin"), frame).to_json())
    assert recipe.features(frame).tolist() == [[0, 5, 30, 3, 2], [0, 5, 26, 10, 2]]


def test_repeated_and_skipped_times_are_the_later_reading():
    shown = np.array(["2024-10-27T02:30", "2024-03-31T02:30", "2024-07-01T00:00"], "M8[s]")
    expected = np.array(["2024-10-27T01:30", "2024-03-31T01:30", "2024-06-30T22:00"], "M8[s]")
    found = from_wall(shown.astype(float), "Europe/Berlin")
    np.testing.assert_array_equal(found, expected.astype(float))
    assert np.isnan(to_wall(np.full(20, np.nan), "Europe/Berlin")).all()


@pytest.mark.parametrize("name", ["Mars/Olympus", "", "Europe", "../etc", "+25:00"])
def test_unknown_zone(name):
    with pytest.raises(ValueError, match="not a time zone"):
        zone_named(name)
