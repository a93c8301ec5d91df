"""A transformation that is defined here, and nowhere else, works like a built-in one."""

import json
import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfe_plugins import LFEError, LFETransformer, Recipe, Transformation
from lfe_plugins.transformations import TRANSFORMATIONS, Stored


@pytest.fixture(autouse=True)
def forgotten_afterwards():
    before = dict(TRANSFORMATIONS)
    yield
    TRANSFORMATIONS.clear()
    TRANSFORMATIONS.update(before)


@pytest.fixture
def remainder():
    @dataclass(frozen=True)
    class Remainder(Transformation):
        """What is left of one number after taking the other away as often as possible."""

        name = "remainder"
        takes = ("number", "number")

        typical: float
        limits: np.ndarray

        @classmethod
        def fit(cls, inputs, target, **settings):
            return cls(round(np.nanmedian(np.mod(*inputs)), 1), np.array([-50, 50.0]))

        def apply(self, a, b):
            return np.clip(a % b - self.typical, *self.limits)

        def sql(self, query, a, b):
            return f"GREATEST(LEAST({a} - {b} * FLOOR({a} / {b}) - {self.typical}, 50), -50)"

        def stores(self, inputs):
            return Stored()

    return Remainder


def parcels():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(3, 9, (2_000, 4)), columns=["box", "a", "b", "items"])
    X["items"] *= 200
    return X, X["items"] % X["box"] - 3 > random.logistic(0, 0.3, 2_000)


@pytest.mark.parametrize("model", ["lightgbm", "random_forest", "linear"])
def test_it_is_found_saved_loaded_and_reported(remainder, model, tmp_path):
    X, y = parcels()
    lfe = LFETransformer(model).fit(X, y)
    assert lfe.verdict_.gain > 0.5
    assert any("remainder(items, box)" in output.formula for output in lfe.recipe_.outputs)

    lfe.recipe_.save(tmp_path / "recipe.json")
    for again in (Recipe.load(tmp_path / "recipe.json"), pickle.loads(pickle.dumps(lfe)).recipe_):
        assert again.transform(X).equals(lfe.transform(X))
    assert not lfe.recipe_.holds_rows

    page = lfe.report().to_html()
    assert "remainder(items," in page and "taking the other away" in page
    assert "remainder" in lfe.report().to_frame("screened")["transformation"].tolist()


def test_its_sql_runs(remainder):
    duckdb = pytest.importorskip("duckdb")
    X, y = parcels()
    recipe = LFETransformer(transformations=[remainder]).fit(X, y).recipe_
    connection = duckdb.connect()
    connection.from_df(X).create("t")
    found = connection.execute(recipe.to_sql("t")).df()
    assert_allclose(found[recipe.names], recipe.features(X), atol=1e-9)


def test_it_is_left_out_unless_allowed(remainder):
    assert LFETransformer(transformations=["ratio"]).fit(*parcels()).recipe_.names == []
    assert LFETransformer(exclude=["box"]).fit(*parcels()).recipe_.names == []


def test_loading_without_its_class_says_what_to_import(remainder):
    text = LFETransformer(transformations=["remainder"]).fit(*parcels()).recipe_.to_json()
    document = json.loads(text)
    document["steps"][0]["typical"] = "three"
    with pytest.raises(LFEError, match="typical is wrong"):
        Recipe.from_json(json.dumps(document))
    del TRANSFORMATIONS["remainder"]
    with pytest.raises(LFEError, match=r"unknown transformation 'remainder'.*import"):
        Recipe.from_json(text)


def test_the_least_that_a_class_needs_and_its_own_candidates():
    class Modulo(Transformation):
        name = "modulo"
        takes = ("number", "number")

        @classmethod
        def candidates(cls, offered):
            return [(3, other) for other in offered["number"] if other != 3]

        def apply(self, a, b):
            return a % b

    lfe = LFETransformer(transformations=[Modulo]).fit(*parcels())
    assert lfe.recipe_.outputs[0].formula == "modulo(items, box)"
    assert lfe.findings_.screened == (("modulo", 9),)  # Three in each rotation.
    with pytest.raises(LFEError, match="'modulo' has no SQL form"):
        lfe.recipe_.to_sql("t")


def test_default_candidates_start_with_the_leading_columns():
    class Pair(Transformation):
        name = "pair"
        takes = ("number", "number")

    assert list(Pair.candidates({"number": [7, 5, 6]}))[:2] == [(7, 5), (5, 7)]
    Pair.symmetric = True
    assert list(Pair.candidates({"number": [7, 5, 6]})) == [(7, 5), (7, 6), (5, 6)]


def test_a_faulty_class_is_named():
    with pytest.raises(LFEError, match="'ratio' is a built-in"):
        type("Mine", (Transformation,), {"name": "ratio", "takes": ("number",)})
    with pytest.raises(LFEError, match="takes must be a tuple"):
        type("Mine", (Transformation,), {"name": "mine", "takes": "number"})
    type(
        "Mine",
        (Transformation,),
        {"name": "mine", "takes": ("number",), "apply": lambda s, x: x[1:]},
    )
    with pytest.raises(LFEError, match="'mine' failed on"):
        LFETransformer().fit(*parcels())


@pytest.mark.parametrize("apply", [lambda s, x: x / x.mean(), lambda s, x: np.cumsum(x)])
def test_one_that_reads_other_rows_is_refused(apply):
    type("Mine", (Transformation,), {"name": "mine", "takes": ("number",), "apply": apply})
    with pytest.raises(LFEError, match="depends on the other rows"):
        LFETransformer().fit(*parcels())


def test_one_that_memorises_labels_is_left_out():
    @dataclass(frozen=True)
    class MeanLabel(Transformation):
        name = "mean_label"
        takes = ("key",)
        reads_label = True

        means: np.ndarray

        @classmethod
        def fit(cls, inputs, target, **settings):
            key = inputs[0].astype(int)
            return cls(np.bincount(key, target.labels, 400) / np.bincount(key, None, 400).clip(1))

        def apply(self, key):
            return self.means[key.astype(int)]

    random = np.random.default_rng(0)
    for levels, rows, is_safe in ((400, 4_000, False), (70, 30_000, True)):
        key = random.integers(0, levels, rows)
        X = pd.DataFrame({"key": pd.Categorical(key), "x": random.normal(size=rows)})
        y = random.normal(0, 2, 400)[key] > random.logistic(size=rows)
        lfe = LFETransformer("linear", transformations=[MeanLabel]).fit(X, y)
        assert bool(lfe.findings_.picks) == is_safe
