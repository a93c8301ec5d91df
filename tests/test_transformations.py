"""Values worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from samples import feature, recipe_of

from lfe_plugins.transformations import PAPER_BINARY, PAPER_UNARY

nan = np.nan
NUMBERS = pd.DataFrame({"a": [-4.0, 0.0, 2.5, 2.5, nan], "b": [2.0, 0.0, 0.0, 5.0, 1.0]})


def values(X, *features, y=None, rows=None):
    return recipe_of(X, *features, y=y, keep_rows=True).features(X if rows is None else rows)


def test_the_paper_has_fourteen():
    assert (len(PAPER_UNARY), len(PAPER_BINARY)) == (10, 4)


@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("log", [0], [1.386294, nan, 0.916291, 0.916291, nan]),
        ("sqrt", [0], [2, 0, 1.581139, 1.581139, nan]),
        ("square", [0], [16, 0, 6.25, 6.25, nan]),
        ("round", [0], [-4, 0, 3, 3, nan]),
        ("tanh", [0], [-0.999329, 0, 0.986614, 0.986614, nan]),
        ("sigmoid", [0], [0.017986, 0.5, 0.924142, 0.924142, nan]),
        ("frequency", [0], [1, 1, 2, 2, 1]),
        ("normalize", [1], [-0.2, -1, -1, 1, -0.6]),
        ("zscore", [1], np.array([0.4, -1.6, -1.6, 3.4, -0.6]) / 3.44**0.5),
        ("log_odds", [1], [7, -7, -7, 7, 7]),
        ("sum", [0, 1], [-2, 0, 2.5, 7.5, nan]),
        ("difference", [0, 1], [-6, 0, 2.5, -2.5, nan]),
        ("product", [0, 1], [-8, 0, 0, 12.5, nan]),
        ("ratio", [0, 1], [-2, nan, nan, 0.5, nan]),
        ("count", [0, 1], [1, 1, 1, 1, 1]),
        ("group_mean", [0, 1], [-1.875, 11 / 12, 11 / 12, 1.375, 0.25]),
        ("group_offset", [0, 1], [-2.125, -11 / 12, 19 / 12, 1.125, nan]),
    ],
)
def test_values(name, inputs, expected):
    np.testing.assert_allclose(values(NUMBERS, feature(name, *inputs))[:, 0], expected, atol=1e-6)


def test_a_scaled_difference_cancels_a_change_of_units():
    X = pd.DataFrame({"metres": [0.5, 1.5, 4.25], "centimetres": [50.0, 150.0, 425.0]})
    recipe = recipe_of(X, feature("scaled_difference", 0, 1))
    assert recipe.outputs[0].formula == "metres - 0.01 * centimetres"
    np.testing.assert_allclose(recipe.features(X), 0, atol=1e-12)


def test_a_weighted_sum_is_centred_and_skips_missing_inputs():
    recipe = recipe_of(pd.concat([NUMBERS] * 5), feature("weighted_sum", 0, 1, weights=(1.0, -2.0)))
    assert recipe.outputs[0].formula == "a - 2 * b"
    assert recipe.features(NUMBERS)[:, 0].tolist() == [-8.5, -0.5, 2, -8, 0]


def test_calendar_parts():
    X = pd.DataFrame({"at": pd.to_datetime(["2024-02-29 13:30", "1969-12-31 23:59", None])})
    parts = [feature(name, 0) for name in ("hour", "weekday", "day", "month")]
    np.testing.assert_equal(values(X, *parts), [[13, 3, 29, 2], [23, 2, 31, 12], [nan] * 4])


def test_isotonic_follows_a_falling_rate():
    X = pd.DataFrame({"x": np.arange(200) / 7})
    fitted = values(X, feature("isotonic", 0), y=X.x < 14)[:, 0]
    assert (fitted[0], fitted[-1], (np.diff(fitted) <= 0).all()) == (1, 0, True)


def test_repeats_are_alike_for_training_rows_and_new_ones():
    random = np.random.default_rng(0)
    old, new = (
        pd.DataFrame({"x": random.integers(0, 3_000, 3_000) / 2, "z": random.random(3_000)})
        for _ in range(2)
    )
    means = [values(old, feature("repeats", 0), rows=rows).mean() for rows in (old, new)]
    assert means == pytest.approx([1, 1], abs=0.1)  # A plain count gives 2 and 1.


@pytest.mark.parametrize("keep_rows", [False, True])
def test_a_key_with_decimals_is_one_key_as_float32_or_float64(keep_rows):
    wide = pd.DataFrame(
        {"price": np.repeat([1.99, 0.1, 1234.56, 2.0**24 + 1, 2.0**24], [5, 6, 7, 8, 9])}
    )
    narrow, counts = wide[:18].astype(np.float32), np.repeat([5, 6, 7, 8, 9], [5, 6, 7, 8, 9])
    for training, rows in ((wide, wide), (wide, narrow), (narrow, wide[:18])):
        recipe = recipe_of(training, feature("count", 0), keep_rows=keep_rows)
        assert recipe.features(rows)[:, 0].tolist() == counts[: len(rows)].tolist()


def test_rare_keys_are_treated_as_new_ones():
    X = pd.DataFrame({"x": np.arange(9.0), "key": list("aaaaabbbb")})
    recipe = recipe_of(X, feature("count", 1), feature("group_mean", 0, 1))
    np.testing.assert_allclose(recipe.features(X[4:6]), [[5, 2.333], [1, 4]])
    assert recipe.columns[1].levels == ("a",)


def test_columns_that_are_spelt_alike_stay_apart_in_a_name():
    X = NUMBERS.set_axis(["a b", "a_b"], axis=1).assign(**{"a-b": 1.0})
    recipe = recipe_of(X, feature("ratio", 0, 1), feature("ratio", 1, 2))
    assert recipe.names == ["a_b_2/a_b", "a_b/a-b"]
    assert [output.formula for output in recipe.outputs] == ["`a b` / a_b", "a_b / `a-b`"]


def test_names_are_unique_and_fit_for_lightgbm_and_spreadsheets():
    X = NUMBERS.set_axis(["=a", 'b: "x"'], axis=1).assign(**{"_=a+b_x_": 0.5})
    assert recipe_of(X, feature("sum", 0, 1)).names == ["_=a+b_x__2"]
