import json
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import every_feature, feature, mixed_table, recipe_of

from lfe_plugins import LFEError, Recipe
from lfe_plugins.errors import RecipeError
from lfe_plugins.files import read_table
from lfe_plugins.recipe import codec
from lfe_plugins.transformations import TRANSFORMATIONS

# Written once by the release that introduced each format. Never regenerate them.
KEPT = Path(__file__).parent / "recipes"
TEXT = (KEPT / "format-1.json").read_text()


def kept_rows(version=1):
    return read_table(KEPT / f"format-{version}.csv")


@pytest.mark.parametrize("version", range(1, codec.VERSION + 1))
def test_a_recipe_of_each_format_still_gives_its_values(version):
    recipe, rows = Recipe.load(KEPT / f"format-{version}.json"), kept_rows(version)
    assert_allclose(recipe.features(rows), rows[recipe.names], rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_saving_and_pickling_lose_nothing(tmp_path, model):
    X, y = mixed_table()
    recipe = recipe_of(X, *every_feature(), y=y, model=model, keep_rows=True)
    assert {step.transformation.name for step in recipe.steps} == {*TRANSFORMATIONS} - {
        "fingerprint",
        "history",
    }
    recipe.save(tmp_path / "recipe.json")
    pickled = pickle.dumps(recipe)
    assert recipe.to_json().encode() in pickled
    assert b"numpy" not in pickled
    for again in (Recipe.load(tmp_path / "recipe.json"), pickle.loads(pickled)):
        assert again == recipe
        assert hash(again) == hash(recipe)
        assert_array_equal(again.features(X), recipe.features(X))
    assert recipe != recipe_of(X[:50], *every_feature(), y=y[:50], model=model)


def test_a_recipe_shows_its_formulas_and_keeps_no_unused_levels():
    recipe = recipe_of(mixed_table()[0], feature("ratio", 0, 1))
    assert repr(recipe) == "<Recipe that adds 1 to 7 columns\n  a / b>"
    assert "Oslo" not in recipe.to_json()


def test_loading_and_scoring_a_row_import_nothing_heavy():
    code = (
        "import sys, lfe_plugins; recipe = lfe_plugins.Recipe.load(sys.argv[1]);"
        "recipe.transform({column.name: None for column in recipe.columns});"
        "print({'numba', 'lightgbm', 'torch', 'sklearn'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, str(KEPT / "format-1.json")]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def step(document, name):
    return next(each for each in document["steps"] if each["transformation"] == name)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda d: d.update(version=3), "newer format 3.*Upgrade"),
        (lambda d: d.update(format="other"), "not a recipe"),
        (lambda d: d.pop("steps"), "lacks 'steps'"),
        (lambda d: d["columns"][2].update(levels=["a", "a"]), "'city'.*distinct levels"),
        (lambda d: d["columns"][0].update(kind="other"), "of kind other"),
        (lambda d: d["outputs"][0].update(name="a"), "same name"),
        (lambda d: d["outputs"][0].update(slot=0), "not the result of a step"),
        (lambda d: step(d, "log").update(transformation="os.system"), "unknown transformation"),
        (lambda d: step(d, "log").update(__class__="x"), "unknown entry"),
        (lambda d: step(d, "log").update(inputs=[-1]), "not a column or an earlier result"),
        (lambda d: step(d, "sum").update(inputs=[0]), "1 inputs in place of 2"),
        (lambda d: step(d, "hour").update(inputs=[0]), "not datetime"),
        (lambda d: step(d, "zscore").update(scale=0), "above 0"),
        (lambda d: step(d, "zscore").update(centre="1"), "centre is wrong: Expected `float`"),
        (lambda d: step(d, "zscore").update(centre=np.nan), "NaN is not allowed"),
        (lambda d: step(d, "curve")["knots"].reverse(), "ascending"),
        (lambda d: step(d, "count")["values"].pop(), "values has shape"),
        (lambda d: step(d, "count")["cells"][0].pop(), "rectangular"),
        (lambda d: step(d, "group_mean").update(cells=[[0]] * 4), "repeats"),
        (lambda d: step(d, "target_rate").update(labels=[3]), "out of range"),
        (lambda d: step(d, "neighbour_rate").update(mismatch=[0, 0, 30_000]), "16 bits"),
    ],
)
def test_a_wrong_edit_is_named(edit, cause):
    document = json.loads(TEXT)
    edit(document)
    with pytest.raises(RecipeError, match=cause):
        Recipe.from_json(json.dumps(document))


def test_what_is_not_a_whole_recipe_is_refused(tmp_path):
    cut = [TEXT[:length] for length in range(0, len(TEXT) - 2, 97)]
    twice = TEXT.replace('"named":true', '"named":true,"named":false')
    for text in (*cut, twice, "[]", "[" * 100_000, pickle.dumps(print)):
        with pytest.raises(RecipeError):
            Recipe.from_json(text)
    with pytest.raises(RecipeError, match=r"absent\.json: No such file"):
        Recipe.load(tmp_path / "absent.json")


def test_the_size_limit_holds_both_ways(tmp_path, monkeypatch):
    recipe = Recipe.from_json(TEXT)
    monkeypatch.setattr(codec, "MAX_BYTES", 1_000)
    with pytest.raises(RecipeError, match="limit"):
        Recipe.load(KEPT / "format-1.json")
    with pytest.raises(RecipeError, match="limit"):
        recipe.save(tmp_path / "recipe.json")
    assert not list(tmp_path.iterdir())


JUNK = (None, True, "x", -1, 0, 3, 0.5, 40_000, 10**30, 1e307, [], [[]], [1], [None], {}, [[1]])


@pytest.mark.parametrize("seed", range(4))
def test_a_random_edit_is_refused_or_leaves_a_recipe_that_works(seed):
    draw, rows, refused = random.Random(seed), kept_rows()[:3].to_numpy(object)[:, :7], 0
    for _ in range(60):
        document = json.loads(TEXT)
        stateful = [each for each in document["steps"] if len(each) > 2]
        node = draw.choice([document, *stateful, *[step(document, "neighbour_rate")] * 4])
        while True:
            key = draw.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], (list, dict)) and node[key] and draw.random() < 0.8):
                break
            node = node[key]
        if draw.random() < 0.2:
            del node[key]
        else:
            node[key] = draw.choice(JUNK)
        try:
            recipe = Recipe.from_json(json.dumps(document))
        except RecipeError:
            refused += 1
        else:
            assert not np.isinf(recipe.features(rows)).any()
    assert 30 < refused < 60


def test_one_transformations_state_is_checked_too():
    fitted = codec.load_state("band", {"edges": [1, 2.5]}, inputs=1)
    assert_array_equal(fitted.apply(np.array([0.0, 2.0, 3.0])), [0, 1, 2])
    assert codec.dump_state(fitted) == {"edges": [1, 2.5]}
    with pytest.raises(RecipeError, match="ascending"):
        codec.load_state("band", {"edges": [2, 1]}, inputs=1)


def test_any_selection_gives_the_same_values_and_stores_less():
    X, y = mixed_table()
    recipe = recipe_of(X, *every_feature(), y=y, model="linear", keep_rows=True)
    whole, draw = recipe.transform(X), random.Random(0)
    for names in [
        *([name] for name in recipe.names),
        *(draw.sample(recipe.names, 6) for _ in range(9)),
    ]:
        smaller = Recipe.from_json(recipe.select(names).to_json())
        assert smaller.names == names
        assert_array_equal(smaller.features(X), whole[names].astype(float))
        read = {slot for step in smaller.steps for slot in step.inputs}
        read.update(output.slot for output in smaller.outputs)
        made = sum(step.transformation.width for step in smaller.steps)
        assert read >= set(range(len(X.columns), len(X.columns) + made))
    assert "Oslo" in recipe.to_json() and "Oslo" not in recipe.select("a/b").to_json()
    assert recipe.holds_rows and not recipe.select(["a/b"]).holds_rows
    assert recipe.select([]).steps == ()
    with pytest.raises(LFEError, match="no feature named 'a/c'"):
        recipe.select(["a/b", "a/c"])


def test_a_format_1_recipe_for_new_rows_loses_its_fingerprint():
    recipe, rows = Recipe.from_json(TEXT), kept_rows()
    plain = Recipe.from_json(recipe.for_new_rows().to_json())
    assert plain.names == recipe.names
    assert "fingerprint" in recipe.to_json() and "fingerprint" not in plain.to_json()
    rates = [name for name in recipe.names if name.startswith("rate") and "nearest" not in name]
    assert_allclose(plain.select(rates).features(rows), rows[rates], atol=0.25)
