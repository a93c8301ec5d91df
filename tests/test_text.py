"""What is read from text, on every path, and what a search finds in it."""

import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import LIBRARIES, convert, feature, recipe_of
from sklearn.metrics import roc_auc_score
from texts import scrambled, text_features, titles

from lfe_plugins import LFETransformer, Recipe
from lfe_plugins.cli import main
from lfe_plugins.errors import InputError
from lfe_plugins.table import kinds, reader, strings, texts, to_table
from lfe_plugins.table.cells import distinct
from lfe_plugins.transformations import NumberIn
from lfe_plugins.transformations.parsing import parse_formula

nan = np.nan
MODELS = ("lightgbm", "random_forest", "linear")


def read(cells, *features):
    X = pd.DataFrame({"x": pd.Series(list(cells) * 5, dtype=object)})
    return recipe_of(X, *features).features(X)[: len(cells)].T


def assert_reads(expected, *features):
    assert_allclose(read(expected, *features)[0], list(expected.values()), rtol=1e-15)


def test_the_number_in_a_text():
    assert_reads(
        {
            "2100 sq ft": 2100, "$1,200 a month": 1200, "Rs 1,20,000": 120_000, "22.74 kmpl": 22.74,
            "2100 - 2850": 2475, "$10 to $20": 15, "1999-00": 1999, "temp -5.5 C": -5.5,
            "-$12": -12, "B-52": 52, ".5 mg": 0.5, "No.5": 5, "10,11": 10, "12 m": 12, 136: 136,
            "−5": -5, "$-5": -5, "x=-2": -2, "none": nan, "NA": nan, None: nan,
        },
        feature("number_in", 0),
    )  # fmt: skip
    second = {"190Nm@ 2000rpm": 2000, "12.4kgm at 1,750-3,000": 2375, "1920x1080": 1080, "1.5": nan}
    assert_reads(second, feature("number_in", 0, place=2))


def test_a_columns_notation_is_learnt():
    assert_reads({"1,5 kg": 1.5, "1.200,25 kg": 1200.25, "2 100 kg": 2100}, feature("number_in", 0))
    multiples = {"€1.2M": 1.2e6, "€500K": 5e5, "$50k-$70k": 6e4, "€900": 900, "5 km": 5}
    multiples |= {"2 beds, 500k": 2, "900k - 1.2m": 1.05e6, "50-70k": 6e4, "500-1k": 750}
    assert_reads(multiples, feature("number_in", 0))


def test_durations_and_times():
    day = 86_400
    assert_reads(
        {
            "2 years": 730.5 * day, "3 weeks": 21 * day, "1 month": 30.4375 * day, "2h 55m": 10_500,
            "1h30m": 5_400, "1.5 Hrs": 5_400, "0 days": 0, "5 miles": nan, "soon": nan,
            ".5 hours": nan, "1:30 h": nan,
        },
        feature("duration", 0),
    )  # fmt: skip
    assert_reads(
        {
            "07:30": 7.5, "01:15 10 May": 1.25, "9am – 10:30pm": 9, "10:30 PM": 22.5, "12am": 0,
            "12noon": 12, "12:45pm": 12.75, "26:00:36": 26.01, "5 amps": nan,
            "10.30am": 10.5, "7:30 p.m.": 19.5,
        },
        feature("clock_time", 0),
    )  # fmt: skip


def test_sizes_and_words():
    cells = ["  Fast  Food, CAFÉ 24/7 ", "seafood", "!", "N/A"]
    sizes = [feature(name, 0) for name in ("char_count", "word_count", "digit_count")]
    words = [feature("has", 0, word=word) for word in ("food", "café", "fast-food", "food fast")]
    assert_array_equal(
        read(cells, *sizes, feature("occurrences", 0, mark="oo"), *words).T,
        [[20, 5, 3, 1, 1, 1, 1, 0], [7, 1, 0, 1, 0, 0, 0, 0], [1] + [0] * 7, [nan] * 8],
    )


@pytest.mark.parametrize("library", LIBRARIES)
def test_levels_that_are_rare_or_new_keep_their_text(library):
    X = pd.DataFrame({"x": ["1 Oak St, Lima"] * 20 + ["2 Elm St, Oslo"] * 9 + ["3 Ash St, OSLO"]})
    town = feature("count", feature("part", 0, separator=",", place=-1))
    recipe = recipe_of(convert(X, library), feature("number_in", 0), town, feature("count", 0))
    assert recipe.columns[0].kind == "category"
    new = pd.DataFrame({"x": ["3 Ash St, OSLO", "40 Fir Rd,lima", "5 Yew St, Rome", None] * 3})
    expected = [[3, 10, 1], [40, 20, 1], [5, 1, 1], [nan, 1, 1]] * 3
    assert_array_equal(recipe.features(convert(new, library)), expected)
    assert_array_equal(recipe.features(new.astype("category")), expected)


@pytest.mark.parametrize("seed", range(3))
def test_one_row_gets_what_it_gets_in_a_long_table(seed, monkeypatch):
    X = scrambled(600, seed)
    recipe = recipe_of(X, *text_features(), y=X.x.str.contains("red", na=False))
    new = scrambled(300, seed + 10)
    together = recipe.features(new)
    assert (np.nanstd(together, axis=0) > 0).sum() >= len(recipe.names) - 2
    assert_array_equal([recipe.features({"x": cell})[0] for cell in new.x], together)
    assert_array_equal(Recipe.from_json(recipe.to_json()).features(new[:50]), together[:50])
    assert recipe.features(new[:0]).shape == (0, len(recipe.names))
    monkeypatch.setattr(texts, "SHARED_CELLS", 0)  # Each chunk then parses its own cells.
    monkeypatch.setitem(vars(recipe), "_chunk_rows", 110)
    assert_array_equal(recipe.features(new, n_jobs=2), together)


def test_cells_that_are_not_clean_text():
    X = pd.DataFrame({"x": [f"{i} kg" for i in range(200)]}, dtype=object)
    recipe = recipe_of(X, feature("number_in", 0), feature("char_count", 0))
    X.iloc[:5, 0] = [2.5, 7, b"8 kg", "9 \ud800", pd.NA]
    for rows in (X, X[:5]):
        assert_array_equal(recipe.features(rows)[:5], [[2.5, 3], [7, 1], [8, 4], [9, 3], [nan] * 2])


def test_a_sample_of_a_long_table_parses_only_its_own_cells(monkeypatch):
    parsed = []
    monkeypatch.setattr(texts, "SHARED_CELLS", 100)
    monkeypatch.setattr(
        texts, "strings_of", lambda c: parsed.append(len(c)) or strings.strings_of(c)
    )
    table = to_table(titles(5_000, 0)[0]).take(np.arange(0, 5_000, 10))
    for some in (table, table.take(slice(300)), pickle.loads(pickle.dumps(table))):
        assert (some.values[0].positions() >= 0).all()
    assert parsed == [500, 500]


FORMULAS = pd.DataFrame({"note": [f"{i} kg, box" for i in range(60)], "a": 1.5, "b": range(60)})


@pytest.mark.parametrize(
    "text",
    [
        "number_in(note) / a", "number_in(note, 2)", 'has(note, "box")',
        "cycle(clock_time(note), 24)",
        'occurrences(note, """") + word_count(note)', 'occurrences(note, ")") * duration(note)',
        'mean(a by part(note, ",", -1))', 'rate(1 by part(note, " ", 2))', "word_score(1 by note)",
        "distance_to(a, a, 40.75, -74)", "count(map_cell(a, a, 0.05))", "cycle(a, 12, 3)",
    ],
)  # fmt: skip
def test_a_formula_prints_as_it_was_written(text):
    parsed = parse_formula(text, to_table(FORMULAS).columns, ("0", "1"))
    assert recipe_of(FORMULAS, parsed).outputs[0].formula == text


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("note + 1", "'note' is text, where a number is needed. Read it with"),
        ("word_count(a)", "'a' is a number, where text is needed"),
        ("has(note)", "write it as has(text, word)"),
        ("has(note, a)", "the word must be text in quotes"),
        ('has(note, "!")', "must hold a letter or a digit"),
        ('count(part(note, "", 1))', "the separator must be one or more"),
        ('count(part(note, ",", 0))', "the place must be from 1"),
        ("number_in(note, 1.5)", "the place must be a whole number"),
        ("cycle(a, a)", "the period must be a number, and read no column"),
        ('part(note, ",", 1)', "this is a key, where a number is needed. Look it up"),
        ("distance_to(a, a, 140, 0)", "a latitude and then a longitude"),
        ("count(word_score(1 by note))", "would leak"),
        ("label_mean(a)", "the label has classes"),
    ],
)
def test_a_wrong_formula_is_explained(text, problem):
    with pytest.raises(InputError, match=re.escape(problem)):
        parse_formula(text, to_table(FORMULAS).columns, ("0", "1"))


def listings(rows, seed):
    random = np.random.default_rng(seed)
    area, weeks = random.integers(300, 9_000, rows), random.integers(1, 400, rows)
    X = pd.DataFrame(
        {
            "area": [f"{each:,} sq ft" for each in area],
            "age": [f"{w // 52} years" if w > 150 else f"{w} weeks" for w in weeks],
            "fee": random.gamma(3, 20, rows).round(2),
        }
    )
    return X, area / 1_500 + 2 * np.log(weeks) + random.normal(0, 0.5, rows)


def formulas_of(lfe):
    return " ".join(output.formula for output in lfe.recipe_.outputs)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_search_finds_numbers_and_words(model, task):
    (X, amounts), (words, effects) = listings(1_500, 0), titles(1_500, 0, 100)
    y = amounts + effects
    y = y if task == "regression" else y > np.median(y)
    found = formulas_of(LFETransformer(model, task=task).fit(X.assign(title=words.title), y))
    assert all(part in found for part in ("number_in(area)", "duration(age)", "word_score("))


def test_a_table_of_text_alone():
    (X, effects), (new, truth) = titles(2_000, 0), titles(2_000, 1)
    lfe = LFETransformer(max_features=1).fit(X[["title"]], effects > 0)
    assert formulas_of(lfe) == "word_score(True by title)"
    assert roc_auc_score(truth > 0, lfe.recipe_.features(new)[:, 0]) > 0.9
    assert "has points" in lfe.report().to_html()


def test_sentences_are_read_though_their_name_could_be_an_ids():
    X, effects = titles(1_000, 0)
    X = pd.DataFrame({"key skills": "must know " + X["title"], "key": X.index.map("no {}".format)})
    lfe = LFETransformer(max_features=1).fit(X, effects)
    assert [column.kind for column in lfe.recipe_.columns] == ["text", "other"]
    assert formulas_of(lfe) == "word_score(`key skills`)"


def test_words_of_chance_add_nothing():
    X, effects = titles(2_000, 0)
    assert not LFETransformer().fit(X, effects[::-1] > 0).recipe_.outputs


def test_limits_hold_for_text():
    X, y = listings(1_500, 0)
    assert "area" not in formulas_of(LFETransformer(exclude=["area"]).fit(X, y))
    found = formulas_of(LFETransformer(transformations=["number_in"]).fit(X, y))
    assert found == "number_in(area)"


def test_text_is_read_where_every_other_column_is_excluded():
    X, effects = titles(1_500, 0, 100)
    assert "word_score(title)" in formulas_of(LFETransformer(exclude=["fee"]).fit(X, effects))


def test_suggestions_for_a_numeric_label():
    (X, effects), wanted = titles(1_500, 0, 100), 'label_mean(part(title, " ", 1))'
    options = {"transformations": [], "suggestions": ["letter_score(title)", wanted]}
    assert "letter_score(title)" in formulas_of(LFETransformer(**options).fit(X, effects))


def test_the_command_line_reads_text_as_python_does(tmp_path, capsys):
    (X, y), new = listings(1_500, 0), listings(200, 1)[0]
    new.loc[0, "area"], new.loc[1, "age"] = "NA", " 9000  WEEKS"
    X.assign(y=y).to_csv(tmp_path / "old.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    recipe = str(tmp_path / "recipe.json")
    assert main(["fit", str(tmp_path / "old.csv"), "-t", "y", "-o", recipe]) == 0
    assert "number_in(area)" in capsys.readouterr().out
    assert main(["apply", recipe, str(tmp_path / "new.csv"), "-o", "-"]) == 0
    scored = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert_allclose(scored.iloc[:, 3:], Recipe.load(recipe).features(new), rtol=1e-12)


@pytest.mark.parametrize("library", ["pandas", "arrow"])
@pytest.mark.parametrize(("levels", "kind"), [(10**9, "text"), (3_000, "category")])
def test_a_long_column_is_judged_by_a_sample_only_if_that_is_clear(
    levels, kind, library, monkeypatch
):
    numbers = np.sort(np.random.default_rng(0).integers(0, levels, 10_000))
    X = pd.DataFrame({"x": [f"{n} sq ft" if n % 7 else None for n in numbers]})
    monkeypatch.setattr(kinds, "LONG", 10_000)
    counted = []
    monkeypatch.setattr(reader, "distinct", lambda c: counted.append(len(c)) or distinct(c))
    table = to_table(convert(X, library))
    assert (table.columns[0].kind, max(counted)) == (kind, 2_000 if kind == "text" else 10_000)
    for rows in (np.arange(10_000), np.arange(50, 90)):
        found = NumberIn().apply(table.take(rows).values[0])
        assert_array_equal(found, np.where(numbers % 7, numbers, nan)[rows])


@pytest.mark.parametrize("cells", [[None] * 40, ["!"] * 40, ["a" * 100_000, "b"] * 20], ids=len)
def test_text_with_nothing_to_learn(cells):
    X = pd.DataFrame({"x": ["one word", *cells]})
    recipe = recipe_of(X, *text_features())
    assert (recipe.features(X[:1])[0, -2:] == 0).all()
    assert_array_equal(Recipe.from_json(recipe.to_json()).features(X), recipe.features(X))


def test_threads_and_rows_without_weight_have_no_say():
    X, effects = titles(1_500, 0, 100)
    weights = np.arange(1_500) % 3
    one, two = (
        LFETransformer(n_jobs=n).fit(X, labels, sample_weight=weights).recipe_
        for n, labels in ((1, effects), (2, np.where(weights, effects, effects[::-1])))
    )
    assert one.names[0] == "word_score(title)"
    assert one == two
