import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("featuretools.synthesis")

import featuretools as ft

from lfe_plugins import LFEError
from lfe_plugins.adapters.featuretools import LFEPrimitive
from lfe_plugins.adapters.featuretools.primitive import label_free
from lfe_plugins.transformations import PAPER_BINARY, PAPER_UNARY, TRANSFORMATIONS, Transformation

NAN = np.nan
TABLE = pd.DataFrame(
    {
        "id": range(6),
        "x": [-4.0, 0.0, 1.0, 1.0, 2.5, NAN],
        "n": pd.array([2, 0, 2, None, 5, 1], "Int64"),
        "shop": pd.Categorical(["a", "b", "a", "a", None, "b"]),
        "start": pd.date_range("2024-03-01 05:00", periods=6),
        "end": pd.Timestamp("2024-03-04 17:00"),
    }
)
X = TABLE["x"].to_numpy()
CASES = {
    "log": (["x"], [np.log(4), NAN, 0, 0, np.log(2.5), NAN]),
    "sqrt": (["x"], np.sqrt(np.abs(X))),
    "square": (["x"], X**2),
    "round": (["x"], [-4, 0, 1, 1, 3, NAN]),
    "tanh": (["x"], np.tanh(X)),
    "sigmoid": (["x"], 1 / (1 + np.exp(-X))),
    "zscore": (["x"], (X - np.nanmean(X)) / np.nanstd(X)),
    "normalize": (["x"], (X + 0.75) / 3.25),
    "frequency": (["x"], [1, 1, 2, 2, 1, 1]),
    "sum": (["x", "n"], [-2, 0, 3, NAN, 7.5, NAN]),
    "difference": (["x", "n"], [-6, 0, -1, NAN, -2.5, NAN]),
    "product": (["x", "n"], [-8, 0, 2, NAN, 12.5, NAN]),
    "ratio": (["n", "x"], [-0.5, NAN, 2, NAN, 2, NAN]),
    "band": (["x"], [0, 0, 1, 1, 1, NAN]),
    "group_mean": (["x", "shop"], [-0.475, 0.05, -0.475, -0.475, 1.3, 0.05]),
    "count": (["shop", "n"], [2, 1, 2, 1, 1, 1]),
    "days_between": (["start", "end"], [3.5, 2.5, 1.5, 0.5, -0.5, -1.5]),
}
SETTINGS = {"band": {"bands": 2}}


def feature_of(name, entityset, columns):
    primitive = LFEPrimitive.fit(
        name, *(TABLE[column] for column in columns), keep_rows=True, **SETTINGS.get(name, {})
    )
    return ft.Feature([entityset["loans"].ww[column] for column in columns], primitive=primitive)


@pytest.mark.parametrize("name", CASES)
def test_values_are_right_and_survive_saving(name, entityset_of, assert_replays):
    entityset, (columns, expected) = entityset_of(TABLE), CASES[name]
    features = [feature_of(name, entityset, columns)]
    matrix = ft.calculate_feature_matrix(features, entityset)
    np.testing.assert_allclose(matrix.iloc[:, 0], expected, atol=1e-12)
    assert_replays(matrix, features, entityset)
    assert_replays(matrix.loc[[2]], features, entityset, instance_ids=[2])


def test_only_the_isotonic_fit_of_the_papers_transformations_is_refused():
    assert {each.name for each in PAPER_UNARY + PAPER_BINARY} - label_free() == {"isotonic"}


def test_levels_match_by_value_on_other_rows(entityset_of):
    feature = feature_of("count", entityset_of(TABLE), ["shop"])
    later = TABLE.assign(shop=pd.Categorical(["b", "new", "a", "a", "b", "b"], ["new", "b", "a"]))
    matrix = ft.calculate_feature_matrix([feature], entityset_of(later))
    assert matrix.iloc[:, 0].tolist() == [2, 1, 3, 3, 2, 2]


@pytest.mark.parametrize("name", ["hour", "weekday", "day"])
def test_calendar_parts_keep_the_columns_zone(name, entityset_of, assert_replays):
    """An entity set keeps only the clock time, so the zone must come back with the primitive."""
    midnights = pd.Series(pd.date_range("2024-03-28", periods=6, tz="Europe/Berlin"))
    expected = getattr(midnights.dt, name)
    entityset = entityset_of(TABLE.assign(start=midnights))
    primitive = LFEPrimitive.fit(name, midnights)
    features = [ft.Feature(entityset["loans"].ww["start"], primitive=primitive)]
    np.testing.assert_array_equal(
        ft.calculate_feature_matrix(features, entityset).squeeze(), expected
    )
    (loaded,) = ft.load_features(ft.save_features(features))
    for cells in midnights, midnights.dt.tz_convert("UTC"), midnights.dt.tz_localize(None):
        np.testing.assert_array_equal(loaded.primitive(cells), expected)


def test_a_saved_primitive_reads_text_as_its_fit_did(entityset_of):
    dates = pd.Series(["24/07/2024", "25/07/2024", "04/07/2024"])
    start = entityset_of(TABLE)["loans"].ww["start"]
    saved = ft.save_features([ft.Feature(start, primitive=LFEPrimitive.fit("month", dates))])
    assert ft.load_features(saved)[0].primitive(["04/07/2024"]).tolist() == [7]


def test_works_in_a_plain_dfs_call(entityset_of):
    matrix, features = ft.dfs(
        entityset=entityset_of(TABLE),
        target_dataframe_name="loans",
        trans_primitives=[LFEPrimitive("tanh"), LFEPrimitive("product")],
        max_depth=1,
    )
    assert set(matrix) == {"x", "n", "shop", "tanh(x)", "tanh(n)", "n * x"}
    np.testing.assert_allclose(matrix["tanh(x)"], np.tanh(X))
    assert ft.describe_feature(features[-1]) == 'The value of tanh(the "x").'


def test_a_users_own_transformation_is_a_primitive_too(entityset_of, assert_replays):
    class Length(Transformation):
        name = "length"
        takes = ("number", "number")
        symmetric = True

        def apply(self, a, b):
            return np.hypot(a, b)

    try:
        entityset = entityset_of(TABLE)
        matrix, features = ft.dfs(
            entityset=entityset,
            target_dataframe_name="loans",
            trans_primitives=[LFEPrimitive("length")],
        )
        np.testing.assert_allclose(matrix["length(n & x)"], np.hypot(X, [2, 0, 2, NAN, 5, 1]))
        assert_replays(matrix, features, entityset)
    finally:
        del TRANSFORMATIONS["length"]


def test_loads_in_a_new_process(entityset_of, tmp_path):
    feature = feature_of("normalize", entityset_of(TABLE), ["x"])
    ft.save_features([feature], str(tmp_path / "features.json"))
    code = (
        "import featuretools as ft, lfe_plugins.adapters.featuretools;"
        "print(ft.load_features('features.json')[0].primitive([2.5, 9.0]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.strip() == "[1. 3.]", done.stderr


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LFEPrimitive("target_rate"), "must be one of"),
        (lambda: LFEPrimitive.fit("weighted_sum", TABLE["x"], weights=[1]), "must be one of"),
        (lambda: LFEPrimitive("zscore"), r"LFEPrimitive.fit\('zscore'"),
        (lambda: LFEPrimitive("zscore", {"centre": 0.0, "scale": 0.0}), "scale must be above 0"),
        (lambda: LFEPrimitive.fit("ratio", TABLE["x"]), "takes 2 columns"),
        (lambda: LFEPrimitive.fit("band", TABLE["x"]), "keyword argument 'bands'"),
        (lambda: LFEPrimitive.fit("log", TABLE["shop"]), "needs a number, which 'shop'"),
    ],
)
def test_errors_name_the_cause(make, message):
    with pytest.raises(LFEError, match=message):
        make()


def test_inputs_from_a_parent_that_rows_lack():
    """Featuretools then hands over columns of other dtypes than at fit."""
    parents = TABLE.assign(flag=TABLE["x"] > 0)
    entityset = ft.EntitySet(
        "both",
        {
            "loans": (parents.copy(), "id", "start", {"shop": "Categorical"}),
            "visits": (pd.DataFrame({"visit": [0, 1], "loan": [2, 99]}), "visit"),
        },
        [("loans", "id", "visits", "loan")],
    )

    def feature(name, *columns):
        inputs = [ft.Feature(entityset["loans"].ww[column], "visits") for column in columns]
        primitive = LFEPrimitive.fit(name, *map(parents.get, columns), keep_rows=True)
        return ft.Feature(inputs, primitive=primitive)

    features = [
        feature("days_between", "start", "end"),
        feature("sum", "flag", "n"),
        feature("count", "shop"),
    ]
    for ids, expected in ([0, 1], [[1.5, 3, 3], [NAN, NAN, 1]]), ([1], [[NAN, NAN, 1]]):
        matrix = ft.calculate_feature_matrix(features, entityset, instance_ids=ids)
        np.testing.assert_array_equal(matrix, expected)


@pytest.mark.parametrize("distinct", [3, 300])
def test_text_is_read_whole_whether_it_repeats_or_not(distinct):
    notes = pd.Series([f"parcel number {i % distinct} was late" for i in range(300)])
    words = LFEPrimitive.fit("word_count", notes)
    assert words(pd.Series([notes[0], "never seen"])).tolist() == [5, 2]
