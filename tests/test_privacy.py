"""By default nothing that is stored holds a training row, or a key that few rows share."""

import json
import pickle
import re
import struct
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
import pytest
from samples import every_feature, feature, mixed_table, recipe_of
from sklearn.metrics import roc_auc_score
from texts import titles

from lfe_plugins import LFETransformer
from lfe_plugins.cli import main
from lfe_plugins.transformations import TRANSFORMATIONS, Transformation
from lfe_plugins.transformations.statistics import landmarks, quantiles

RARE_CODE, OUTLIER = 73_019_457, 987_654.321


def customers(helps=True, rows=4_000):
    """Rare addresses and codes among common ones, and measurements that each belong to one row."""
    random = np.random.default_rng(0)
    common, branch = random.integers(0, 150, rows), random.integers(0, 60, rows)
    is_rare = np.arange(rows) % 10 < 3
    X = pd.DataFrame(
        {
            "email": [
                f"secret{i // 10}@example.org" if rare else f"team{key}@example.org"
                for i, (rare, key) in enumerate(zip(is_rare, common))
            ],
            "branch": pd.Categorical(np.where(np.arange(rows) < 4, RARE_CODE, branch)),
            "debt": random.lognormal(8, 1, rows),
            "income": np.append(random.lognormal(8, 1, rows - 1), OUTLIER),
            "age": random.uniform(18, 80, rows),
        }
    )
    effects = random.normal(0, 2, 150)
    logits = (
        effects[common]
        + effects[branch]
        + 5 * np.sin(4 * np.log(X.debt / X.income))
        + np.sin(X.age / 5)
    )
    return X, (logits * helps > random.logistic(size=rows)).to_numpy(copy=True)


def stored_by(lfe):
    recipes = (lfe.recipe_, lfe.recipe_.for_new_rows(), lfe.trial_recipe_)
    texts = [
        text for r in recipes for text in (r.to_json(), r.to_sql("t"), r.to_sql("t", "postgres"))
    ]
    return "\n".join([*texts, lfe.report().to_html()]).encode() + pickle.dumps(lfe)


def leaks(stored, X):
    """Rare keys, and any row's measurement, as text of six digits or more or as a binary float."""
    found = re.findall(rb"secret\d+|%d" % RARE_CODE, stored)
    numbers = {float(text) for text in re.findall(rb"\d+\.\d+", stored) if len(text) > 7}
    numbers = np.array(sorted(numbers | {0.0, np.inf}))
    for values in (X.debt, X.income, X.age, X.debt / X.income):
        above = numbers[np.searchsorted(numbers, values * (1 - 1e-10))]
        found += values[above <= values * (1 + 1e-10)].tolist()
    ends = [*X.income.nlargest(4), *X.debt.nsmallest(4), float(RARE_CODE)]
    return found + [v for v in ends for form in ("<d", ">d") if struct.pack(form, v) in stored]


@pytest.mark.parametrize("model", ["lightgbm", "random_forest", "linear"])
@pytest.mark.parametrize("helps", [True, False], ids=["helped", "nothing helped"])
def test_a_default_fit_stores_no_row_and_no_rare_key(model, helps):
    X, y = customers(helps)
    lfe = LFETransformer(model).fit(X, y)
    assert lfe.verdict_.helped == helps
    assert leaks(stored_by(lfe), X) == []
    assert not lfe.recipe_.holds_rows


def test_features_that_were_tried_in_vain_store_none_either():
    X, y = customers()
    y[3_000:] = np.random.default_rng(1).permutation(y[3_000:])
    cv = [(np.arange(3_000), np.arange(3_000, 4_000))]
    lfe = LFETransformer("linear", cv=cv).fit(X, y)
    assert (lfe.recipe_.names, "team" in lfe.trial_recipe_.to_json()) == ([], True)
    assert leaks(stored_by(lfe), X) == []


def test_the_papers_strategy_stores_none_either():
    X, y = customers()
    for name in ("frequency", "normalize", "isotonic", "zscore"):
        lfe = LFETransformer("linear", "paper", [name], threshold=0).fit(X, y)
        assert bool(lfe.recipe_.names) == (name != "frequency")  # No value is frequent.
        assert leaks(stored_by(lfe), X) == []


def test_each_transformation_stores_none_unless_rows_may_be_kept():
    X, y = customers()
    features = [
        *(feature(name, 3) for name in ("frequency", "normalize", "isotonic", "zscore")),
        *(feature(name, 2, key) for name in ("group_mean", "group_offset") for key in (0, 1, 3)),
        *(feature("count", *keys) for keys in ([0], [1], [0, 1], [feature("band", 3, bands=8)])),
        *(feature("target_rate", *keys, variant=1) for keys in ([0], [1], [0, 1])),
        feature("linear_score", 2, 3, variant=1),
        feature("ratio", 2, 3),
    ]
    for each in features:
        assert leaks(recipe_of(X, each, y=y, model="linear").to_json().encode(), X) == [], each
    kept = leaks(recipe_of(X, *features, y=y, keep_rows=True).to_json().encode(), X)
    assert {b"secret0", b"%d" % RARE_CODE} <= set(kept)
    assert any(isinstance(leak, float) for leak in kept)


def test_no_two_stored_rates_differ_by_one_rows_label():
    X, y = customers()
    recipe = recipe_of(X, feature("target_rate", 0, variant=1), y=y)
    assert "folds" in recipe.outputs[0].formula
    rates = pd.Series(recipe.features(X)[:, 0])
    # Rows that are left out together get one rate, so none may have a rate to itself.
    assert rates.groupby([X.email, rates]).size().min() >= 2


@pytest.mark.parametrize("seed", range(20))
def test_a_landmark_is_common_or_round(seed):
    random = np.random.default_rng(seed)
    size, scale = random.choice([6, 40, 3_000]), 10.0 ** random.integers(-9, 9)
    values = np.where(random.random(size) < 0.3, 1.234567, random.lognormal(0, 2, size)) * scale
    marks = landmarks(values, np.linspace(0, 1, 41))
    holders = (values == marks[:, None]).sum(axis=1)
    assert ((holders == 0) | (holders >= 5)).all()
    if size == 3_000:
        exact = quantiles(values, np.linspace(0, 1, 41))
        np.testing.assert_allclose(marks[1:-1], exact[1:-1], rtol=0.1)


def test_the_notice_names_what_is_stored():
    X, y = customers()
    rate = feature("target_rate", 0, feature("band", 4, bands=4), variant=1)
    near = feature("neighbour_rate", 2, variant=(1, 5, 2, 9, 1), stretch=(1,), categorical=(False,))
    safe = "The recipe holds no training rows and no rare values."
    assert recipe_of(X, feature("ratio", 2, 3), y=y, keep_rows=True).stored == [safe]
    assert recipe_of(X, rate, y=y).stored == [
        "The recipe lists values of 'email' that at least 5 training rows share.",
        safe,
    ]
    assert recipe_of(X, rate, near, y=y, keep_rows=True).stored == [
        "The recipe holds values and labels of 4,000 training rows.",
        "The recipe lists values of 'email', 'debt', however rare.",
        "Guard it as you do the data.",
    ]


def test_every_transformation_declares_what_it_stores(monkeypatch):
    X, y = mixed_table()
    for step in recipe_of(X, *every_feature(), y=y, keep_rows=True).steps:
        assert step.transformation.stores(len(step.inputs)) is not None

    monkeypatch.setitem(TRANSFORMATIONS, "hoard", None)
    del TRANSFORMATIONS["hoard"]

    @dataclass(frozen=True)
    class Hoard(Transformation):
        name = "hoard"
        takes = ("number",)
        values: np.ndarray

        def apply(self, x):
            return x

    recipe = recipe_of(X, feature("hoard", 1, values=1.0))
    assert [field.name for field in fields(Hoard)] == ["values"]
    assert recipe.holds_rows and "'hoard', which does not declare" in recipe.stored[0]


def test_rows_are_kept_only_on_request(tmp_path, capsys):
    random = np.random.default_rng(0)
    spot = random.integers(0, 300, 3_000)
    places = random.normal(size=(300, 4))[spot] + random.normal(0, 0.1, (3_000, 4))
    X, y = pd.DataFrame(places, columns=list("abcd")), random.integers(0, 2, 300)[spot]
    assert not LFETransformer().fit(X, y).recipe_.holds_rows
    assert LFETransformer(transformations=["neighbour_rate"]).fit(X, y).recipe_.holds_rows
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    arguments = ["fit", str(tmp_path / "rows.csv"), "-t", "y", "-o", str(tmp_path / "recipe.json")]
    assert main([*arguments, "--keep-rows"]) == 0
    assert "holds values and labels of 3,000 training rows" in capsys.readouterr().out
    assert json.loads((tmp_path / "recipe.json").read_text())["keep_rows"]


def test_a_pickle_holds_no_second_set_of_means_to_subtract():
    X, y = customers()
    lfe = LFETransformer("linear").fit(X, y)
    assert lfe.recipe_.names and lfe.trial_recipe_.steps
    assert pickle.loads(pickle.dumps(lfe)).trial_recipe_.steps == ()
    assert lfe.trial_recipe_.steps


def test_group_means_do_not_add_up_to_the_one_row_that_they_leave_out():
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=601), "key": np.arange(601) // 6})
    *means, overall = recipe_of(X, feature("group_mean", 0, 1)).steps[0].transformation.values
    assert abs(601 * overall - sum(7 * mean - overall for mean in means) - X.x[600]) > 0.01


def test_the_difference_between_two_rates_tells_no_more_than_a_cell_of_five_rows():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"key": np.arange(6_000) // 8, "fee": random.uniform(0, 100, 6_000)})
    y = random.integers(0, 2, 6_000)
    recipe = recipe_of(X, feature("target_rate", 0, variant=1), y=y)
    assert "folds by" in recipe.outputs[0].formula
    difference = recipe.for_new_rows().features(X) - recipe.features(X)
    cells_of_five = np.repeat(y.reshape(-1, 5).mean(axis=1), 5)
    assert roc_auc_score(y, difference[:, 0]) < roc_auc_score(y, cells_of_five)


@pytest.mark.parametrize("model", ["lightgbm", "linear"])
def test_no_rare_word_address_or_id_is_stored(model):
    X, effects = titles(3_000, 0)
    random = np.random.default_rng(3)
    host, person = random.integers(0, 40, 3_000), random.choice(["secretann", "secretbo"], 3_000)
    X["email"] = [f"{p}.{i}@host{h}.org" for i, (p, h) in enumerate(zip(person, host))]
    X["ticket"] = [f"secret-{i}" for i in np.argsort(np.argsort(effects))]  # It tells the label.
    y = effects + 2 * random.normal(size=40)[host] + 2 * (person == "secretann")
    lfe = LFETransformer(model).fit(X, y > 1)
    formulas = " ".join(output.formula for output in lfe.recipe_.outputs)
    assert 'part(email, "@", -1)' in formulas and "word_score(True by title)" in formulas
    assert "ticket" not in formulas and b"secret" not in stored_by(lfe)
    assert not lfe.recipe_.holds_rows


@pytest.mark.parametrize("seed", range(3))
def test_every_stored_word_or_part_is_in_five_rows(seed):
    X, effects = titles(400, seed, 500)
    first = feature("count", feature("part", 0, separator=" ", place=1))
    scores = [feature(name, 0, variant=1) for name in ("word_score", "letter_score")]

    def fewest_rows(keep_rows):
        recipe = recipe_of(X, *scores, first, y=effects > 0, keep_rows=keep_rows)
        words, letters, parts = (step.transformation for step in recipe.steps[:3])
        listed = [*words.terms, *letters.terms, *(f" {level} " for level in parts.levels)]
        return min(sum(each in f" {title} " for title in X.title) for each in listed), recipe.stored

    assert fewest_rows(False) == (5, [
        "The recipe lists words or parts of 'title' that at least 5 training rows share.",
        "The recipe holds no training rows and no rare values.",
    ])  # fmt: skip
    rows, notice = fewest_rows(True)
    assert (rows, notice[-1]) == (1, "Guard it as you do the data.")


def test_the_difference_between_a_scores_folds_tells_no_more_than_cells_of_five_rows():
    X = pd.DataFrame({"title": [f"w{i // 6} {'x' * (i % 11)}{i}" for i in range(3_000)]})
    y = np.random.default_rng(0).integers(0, 2, 3_000)
    recipe = recipe_of(X, feature("word_score", 0, variant=1), y=y)
    own, *others = (recipe.features(X.assign(title=X.title + "!" * i))[:, 0] for i in range(5))
    cells_of_five = np.repeat(y.reshape(-1, 5).mean(axis=1), 5)
    assert roc_auc_score(y, np.mean(others, axis=0) - own) < roc_auc_score(y, cells_of_five)
