"""Values worked out by hand, and the rule that no row is shown its own label."""

import numpy as np
import pandas as pd
import pytest
from samples import feature, recipe_of

from lfe_plugins.transformations import PAPER_BINARY, PAPER_UNARY

nan = np.nan
NUMBERS = pd.DataFrame({"a": [-4.0, 0.0, 2.5, 2.5, nan], "b": [2.0, 0.0, 0.0, 5.0, 1.0]})
NEAR = {"stretch": (1, 1), "categorical": (False, False)}


def values(X, *features, y=None, rows=None):
    return recipe_of(X, *features, y=y).features(X if rows is None else rows)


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
    recipe = recipe_of(NUMBERS, feature("weighted_sum", 0, 1, weights=(1.0, -2.0)))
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


@pytest.mark.parametrize(
    "rate",
    [
        feature("target_rate", 2, variant=1),
        feature("neighbour_rate", 0, 1, variant=(1, 5, 2, 100.0, 0.1), **NEAR),
    ],
    ids=["target_rate", "neighbour_rate"],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_rows_label_never_reaches_it_or_its_duplicate(rate, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(200, 2))).assign(key=random.integers(0, 20, 200))
    X.iloc[1] = X.iloc[0]
    y = np.append([0, 1], random.integers(0, 2, 198))
    y[-1] = 1
    flipped = y.copy()
    flipped[[0, -1]] = 1, 0  # The overall rate stays as it was.
    X.iloc[-1] = [9.0, 9.0, 99]
    before, after = values(X, rate, y=y), values(X, rate, y=flipped)
    assert before[0] == before[1] == after[0] == after[1]
    assert (before != after).any()


def test_rounding_to_float32_moves_no_row_to_another_fold():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(2_000, 6))).assign(key=random.integers(0, 50, 2_000))
    X[0], X[1] = 1.7e9 + random.integers(0, 5_000, 2_000), 48.85 + X[1] / 1e3
    rate, y = feature("target_rate", 6, variant=1), random.integers(0, 2, 2_000)
    assert (values(X, rate, y=y) == values(X, rate, y=y, rows=X.astype(np.float32))).all()


def test_the_fingerprint_leaves_names_out_of_the_recipe():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(400, 3))).assign(
        key=random.integers(0, 5, 400), who=[f"customer {i % 100}" for i in range(400)]
    )
    assert "customer" not in recipe_of(X, feature("target_rate", 3, variant=1)).to_json()


def test_names_are_unique_and_fit_for_lightgbm_and_spreadsheets():
    X = NUMBERS.set_axis(["=a", 'b: "x"'], axis=1).assign(**{"_=a+b_x_": 0.5})
    assert recipe_of(X, feature("sum", 0, 1)).names == ["_=a+b_x__2"]
