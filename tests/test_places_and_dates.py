"""Distances, map cells, cycles and ages: their values, and when a search uses them."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import feature, recipe_of

from lfe_plugins import LFETransformer
from lfe_plugins.table.calendar import period_of
from lfe_plugins.transformations import Distance, MapCell

nan = np.nan


def formulas_of(lfe):
    return [output.formula for output in lfe.recipe_.outputs]


def test_distances():
    X = pd.DataFrame(
        [
            [51.5074, -0.1278, 48.8566, 2.3522],
            [0, 179.5, 0, -179.5],
            [90, 0, -90, 9],
            [1, nan, 1, 1],
        ]
    )
    paris = feature("distance_to", 0, 1, latitude=48.8566, longitude=2.3522)
    found = recipe_of(X, feature("distance", 0, 1, 2, 3), paris).features(X)
    assert_allclose(found[:, 0], [343.56, 111.19, 20_015.09, nan], atol=0.01)
    assert found[0, 0] == found[0, 1]


@pytest.mark.parametrize("degrees", [0.01, 0.02, 0.5])
def test_round_coordinates_are_in_one_cell_as_float32_or_float64(degrees):
    lat, lon = np.random.default_rng(0).uniform(-80, 80, (2, 5_000)).round(2)
    cells = MapCell(degrees).apply(lat, lon)
    narrow = (each.astype(np.float32).astype(float) for each in (lat, lon))
    assert_array_equal(MapCell(degrees).apply(*narrow), cells)
    assert (pd.Series(lat).groupby(cells).agg(np.ptp) < degrees).all()


def test_parts_cycles_and_ages():
    at = pd.to_datetime(["2024-12-31 23:30:59", "1969-03-01 06:00:00", None])
    X = pd.DataFrame({"at": at, "built": [1990, 1969, 2000]})
    hours = feature("time_of_day", 0)
    features = [hours, feature("day_of_year", 0), feature("years_since", 1, 0)]
    found = recipe_of(X, *features, feature("cycle", hours, period=24.0, peak=18.0)).features(X)
    assert_allclose(found, [[23.5, 366, 34, 0.130526], [6, 60, 0, -1], [nan] * 4], atol=1e-6)
    assert recipe_of(X, feature("years_since", 1, 0, zone="+02:00")).features(X)[0] == 35


def points(random, rows):
    return random.uniform(40.5, 40.9, rows), random.uniform(-74.2, -73.7, rows)


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_a_search_finds_the_length_of_a_trip(model):
    random = np.random.default_rng(0)
    ends = [*points(random, 2_000), *points(random, 2_000)]
    X = pd.DataFrame(dict(zip(["fromLat", "fromLng", "to_latitude", "to_longitude"], ends)))
    y = Distance().apply(*ends) + random.normal(size=2_000)
    found = formulas_of(LFETransformer(model).fit(X, y))[0]
    assert "distance(fromLat, fromLng, to_latitude, to_longitude)" in found or (
        "distance(to_latitude, to_longitude, fromLat, fromLng)" in found
    )


def test_a_landmark_is_a_point_of_the_grid_and_ranges_undo_swapped_names():
    random = np.random.default_rng(0)
    lat, lon = random.uniform(-38, -37.5, 3_000), random.uniform(144.7, 145.3, 3_000)
    y = np.exp(-Distance().apply(lat, lon, -37.8, 145.0) / 8) + random.normal(0, 0.05, 3_000)
    lfe = LFETransformer("linear").fit(pd.DataFrame({"latitude": lon, "longitude": lat}), y)
    assert formulas_of(lfe)[0] == "curve(distance_to(longitude, latitude, -37.8, 145))"
    marks = re.findall(r"distance_to\(\w+, \w+, (\S+), (\S+?)\)", " ".join(formulas_of(lfe)))
    assert all(float(each) == round(float(each), 2) for mark in marks for each in mark)


def test_a_search_finds_means_by_map_cell():
    random = np.random.default_rng(0)
    lat, lon = points(random, 4_000)
    cell = np.unique(MapCell(0.05).apply(lat, lon), return_inverse=True)[1]
    y = random.normal(size=cell.max() + 1)[cell] + random.normal(0, 0.5, 4_000)
    X = pd.DataFrame({"lat": lat, "lon": lon, "fee": random.gamma(3, 20, 4_000)})
    assert "label_mean(map_cell(lat, lon, 0.05)" in " ".join(
        formulas_of(LFETransformer("linear").fit(X, y))
    )


def sales(days, rows=3_000):
    random = np.random.default_rng(0)
    sold = pd.to_datetime(1.5e9 + random.uniform(0, days * 86_400, rows), unit="s")
    return pd.DataFrame({"sold": sold, "built": random.integers(1990, 2017, rows)}), random


def test_a_search_finds_cycles_and_ages():
    X, random = sales(3_000)
    hours = X.sold.dt.hour + X.sold.dt.minute / 60
    y = np.cos((hours - 15) / 24 * 2 * np.pi) + np.cos((X.sold.dt.dayofyear - 200) / 58.13)
    y += 2 * (X.sold.dt.year - X.built > 15) + random.normal(0, 0.3, len(X))
    found = " ".join(formulas_of(LFETransformer("linear").fit(X, y)))
    for part in ("time_of_day(sold)", "day_of_year(sold)", "years_since(built, sold)"):
        assert part in found


def test_a_season_that_has_not_come_round_is_not_learnt():
    X, random = sales(200)
    y = np.sin((X.sold - X.sold.min()).dt.days / 20) + random.normal(0, 0.3, len(X))
    assert not re.search(
        "month|day_of_year", " ".join(formulas_of(LFETransformer("linear").fit(X, y)))
    )


@pytest.mark.parametrize(
    ("name", "most", "period"),
    [
        ("Month", 12, 12), ("dep_hour", 23, 24), ("DayOfWeek", 6, 7), ("day", 31, 31),
        ("day", 90, None), ("hours", 20, None), ("trips_per_day", 9, None), ("holiday", 1, None),
    ],
)  # fmt: skip
def test_calendar_columns_are_known_by_name_and_range(name, most, period):
    assert period_of(name, np.append(np.arange(most + 1), nan)) == period


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_months_and_days_that_are_numbers_enter_no_sum(model):
    X, random = sales(3_000)
    X = X.assign(month=X.sold.dt.month, day=X.sold.dt.day).drop(columns="sold")
    y = np.sin((X.day + 4.25 * X.month) / 6) + random.normal(0, 0.3, len(X))
    found = formulas_of(LFETransformer(model).fit(X, y))
    assert found and not re.search(r"(day|month) [-+]|[-+*] (day|month)", " ".join(found))


def test_months_that_a_file_has_not_finished_are_left_alone():
    X, random = sales(200)
    X = pd.DataFrame({"month": X.sold.sort_values().dt.month, "fee": random.normal(size=len(X))})
    y = X.month % 2 + np.abs(X.fee) + random.normal(0, 0.3, len(X))
    found = " ".join(formulas_of(LFETransformer("linear").fit(X, y)))
    assert "fee" in found and "month" not in found.replace("folds by month", "")
