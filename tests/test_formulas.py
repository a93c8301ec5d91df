"""Users' formulas mean what they say, and a bad one is refused at its place."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import feature, mixed_table, recipe_of

from lfe_plugins import Recipe
from lfe_plugins.errors import InputError, InputTypeError, RecipeError
from lfe_plugins.table import LARGEST, to_table
from lfe_plugins.transformations import TRANSFORMATIONS, Transformation
from lfe_plugins.transformations.parsing import parse_formula

X, Y = mixed_table(200)
CLASSES = ("high", "low", "mid")


def parse(text, frame=X, classes=CLASSES):
    return parse_formula(text, to_table(frame).without_rare_levels(5).columns, classes)


def fit(text, frame=X):
    return recipe_of(frame, parse(text, frame), y=Y[: len(frame)])


def values(text, frame=X):
    return fit(text, frame).features(frame)[:, 0]


@pytest.mark.parametrize(
    "text",
    [
        "a / (b + 1)", "a + b + 1", "a - (b - 1)", "a - 0.31 * b", "-a ** 2", "(-a) ** 2",
        "a ** b ** 2", "(a ** b) ** 2", "a ** -1", "a * 1e-07", "log(abs(a))", "log(a + 1)",
        "min(a, b, 0)", "a > 0 and not b < 2 or missing(city)", "(a > 0) == (b > 0)",
        "where(a > 0, a, -b)", 'city == "São Paulo"', "zip != 123", "end > start",
        "mean(a by b)", "a - mean(a by city)", "count(city, band(a))", "zscore(a) * 2",
        "hour(start) >= 18", "days_between(start, end) / 7",
    ],
)  # fmt: skip
def test_it_prints_as_it_was_written(text):
    assert fit(text).outputs[0].formula == text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        (" ((a))+(b*2.0)\n", "a + b * 2"),
        ("2*a^2", "2 * a ** 2"),
        ("0 < a <= 1_000", "0 < a and a <= 1000"),
        ("'Oslo'!=`city`", '"Oslo" != city'),
        ("end - start", "days_between(start, end)"),
    ],
)
def test_other_spellings(text, printed):
    assert fit(text).outputs[0].formula == printed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("log(x)", [np.nan, np.nan, np.log(4), np.nan]),
        ("sqrt(x)", [np.nan, 0, 2, np.nan]),
        ("1 / x", [-0.5, np.nan, 0.25, np.nan]),
        ("x ** 0", [1, 1, 1, np.nan]),
        ("x > 0 or 1", [1, 1, 1, np.nan]),
        ("not x", [0, 1, 0, np.nan]),
        ("max(x, 1)", [1, 1, 4, np.nan]),
        ("where(x > 0, 1 / x, 9)", [9, 9, 0.25, np.nan]),
        ("where(missing(x), 7, x)", [-2, 0, 4, 7]),
        ("exp(100 * x) * 0", [0, 0, np.nan, np.nan]),
    ],
)
def test_values_worked_out_by_hand(text, expected):
    assert_allclose(values(text, pd.DataFrame({"x": [-2, 0, 4, np.nan]})), expected, rtol=1e-15)


def test_what_the_search_could_make_is_the_same_feature():
    assert parse("a / b") == feature("ratio", 0, 1)
    assert parse("mean(a by city)") == feature("group_mean", 0, 2)
    assert parse("rate(mid by city, zip)") == feature("target_rate", 2, 3, variant=2)


@pytest.mark.parametrize("label", [">50K", "very high", "1", "by", "a by b", "it's"])
def test_a_class_is_written_as_it_is_printed_or_in_quotes(label):
    for text in (f"rate({label} by city)", f'rate( "{label}" by city)'):
        assert parse(text, classes=("no", label)) == feature("target_rate", 2, variant=1)


def test_dates_are_read_in_their_zone():
    start = pd.Series(pd.date_range("2024-03-25", periods=10, tz="Europe/Berlin"))
    frame = pd.DataFrame({"start": start, "end": start.shift(-2)})
    assert_array_equal(values("weekday(start)", frame), start.dt.day_of_week)
    assert_array_equal(values("end - start", frame), [2] * 8 + [np.nan] * 2)


def test_a_level_is_matched_by_value_and_a_rare_one_is_not_stored():
    frame = pd.DataFrame({"city": ["Aden"] + ["Lima", 'the "Big" one', None] * 6})
    recipe = fit("city == 'the \"Big\" one'", frame)
    later = pd.DataFrame({"city": ['the "Big" one', "Lima", "Aden", "new", None]})
    assert_array_equal(Recipe.from_json(recipe.to_json()).features(later).T, [[1, 0, 0, 0, np.nan]])
    assert fit(recipe.outputs[0].formula, frame) == recipe
    assert "Aden" not in recipe.to_json()
    with pytest.raises(InputError, match="fewer than 5 training rows"):
        parse('city == "Aden"', frame)


@pytest.mark.parametrize(
    "name",
    [
        "class",
        "lambda",
        "None",
        "and",
        "not",
        "by",
        "log",
        "größe",
        "收入",
        "आय",
        "ﬁ",
        "Sepal.Length",
    ],
)
def test_any_word_names_a_column(name):
    frame = pd.DataFrame({name: [0.0, 2.5], "fi": [7.0, 9.0]})
    assert_array_equal(values(f"{name} * 2 + (not {name} and fi) - {name}", frame), [1, 2.5])


@pytest.mark.parametrize("name", [2024, "unit price", "a+b", "it`s", '"; DROP TABLE', "a)", "x\ny"])
def test_any_name_goes_in_backticks(name):
    frame = pd.DataFrame({name: [1.5, 2.5], "other": [0, 1]})
    assert_array_equal(values(f"`{str(name).replace('`', '``')}` * 2", frame), [3, 5])


def test_a_users_transformation_is_called_by_name(monkeypatch):
    monkeypatch.setitem(TRANSFORMATIONS, "hypotenuse", None)
    del TRANSFORMATIONS["hypotenuse"]

    class Hypotenuse(Transformation):
        name = "hypotenuse"
        takes = ("number", "number")

        def apply(self, a, b):
            return np.hypot(a, b)

    assert_allclose(values("hypotenuse(a, b + 1) / 2"), np.hypot(X.a, X.b + 1) / 2)


@pytest.mark.parametrize(
    ("marked", "problem"),
    [
        ("§", "it ends where"),
        ("a +§", "it ends where"),
        ("a + §* b", "must come before '*'"),
        ("a / §(b + 1", "never closed"),
        ("a + b§)", "never opened"),
        ("2 §a", "an operator such as"),
        ("a §= 1", "write =="),
        ("a + §`b", "never closed"),
        ("a + §not b", "'not' cannot come here"),
        ("`city` == 'São Paulo' and §City", "no column 'City'. Did you mean 'city'?"),
        ("1 + §sqr(a)", "no function 'sqr'. Did you mean 'sqrt'?"),
        ("§log(a, 2)", "log() takes 1 input, not 2"),
        ("§min(a)", "at least 2 inputs, not 1"),
        ("§zscore()", "takes 1 input, not 0"),
        ("zscore(§3)", "must read a column"),
        ("hour(§a)", "'a' is a number, where a date is needed"),
        ("count(§start)", "'start' is a date"),
        ("a + §start", "'start' is a date"),
        ("a * §city", "'city' is a category"),
        ("§zip > 3", "'zip' is a category"),
        ('§"a" + 1', "goes in backticks"),
        ("city == §Oslo", "no column 'Oslo'"),
        ("city == §b", 'with a level, such as "Lima"'),
        ('city == §"Olso"', "Did you mean 'Oslo'?"),
        ('city == §""', "missing()"),
        ('zip == §"123"', "without quotes"),
        ("count(§note)", "is text, where a category or a number is needed"),
        ("§1 + 2", "reads no column"),
        ('§"a"', "reads no column"),
        ("§(a)", "only a column"),
        ("a * §1e39", "at most 3.4e+38"),
        ("a + §9 ** 9 ** 9", "too large on every row"),
        ("§mean(a, b)", "mean(number by key)"),
        ("mean(a by b, §city)", "one key"),
        ("max(a §by b)", "go inside a function"),
        ("§a, b", "go inside a function"),
        ("rate(§hihg by city)", "Did you mean 'high'?"),
        ("rate(high by city§; folds by fold(a))", "leave out"),
        ("mean(§rate(high by city) * 2 by b)", "would leak"),
        ("count(a, b, city, zip, §band(a))", "at most 4 keys"),
        ("§curve(a)", "only the search"),
        ("§a.real + 1", "no column 'a.real'"),
        ("(a)§.real", "has no meaning"),
        ("a§[0]", "has no meaning"),
        ("lambda x§: a", "has no meaning"),
        ("a §if b else 1", "an operator such as"),
        ("§__import__('os')", "no function '__import__'"),
        ("log(a)§(b)", "an operator such as"),
        ("a §\0", "has no meaning"),
    ],
)
def test_a_bad_formula_is_refused_at_its_place(marked, problem):
    text, at = marked.replace("§", ""), marked.index("§")
    with pytest.raises(InputError, match=re.escape(problem)) as caught:
        parse(text)
    first, shown, caret = str(caught.value).split("\n")
    assert f"{text.replace(chr(0), ' ')!r}, at character {at + 1}:" in first
    assert (shown[4:], caret[4:]) == (text.replace("\0", " "), " " * at + "^")


@pytest.mark.parametrize(
    "text",
    [
        "a + " * 10**6 + "a", "a+" * 1_000 + "a", "a+" * 199 + "a", "(" * 190 + "a" + ")" * 190,
        "-" * 399 + "a", "a**" * 199 + "a", "a or " * 199 + "a", "a<" * 199 + "a",
        "(0<" * 20 + "a" + "<1)" * 20,
    ],
    ids=range(9),
)  # fmt: skip
def test_a_huge_formula_is_refused_briefly(text):
    with pytest.raises(InputError, match="at most") as caught:
        parse(text)
    assert len(str(caught.value)) < 800


def test_a_formula_must_be_text():
    with pytest.raises(InputTypeError, match="must be text"):
        parse(np.log)


@pytest.mark.parametrize(
    "program",
    [
        [], ["input 0", "input 1"], ["input 1", "abs 1"], ["input 0", "+ 2"], ["input 0", "eval 1"],
        ["input 0", "abs"], ["input 0", "input 0", "abs 2"], ["input 0", "number nan", "+ 2"],
    ],
)  # fmt: skip
def test_a_damaged_program_is_refused(program):
    document = json.loads(fit("a + 1").to_json())
    document["steps"][0]["program"] = program
    with pytest.raises(RecipeError, match="damaged"):
        Recipe.from_json(json.dumps(document))


def known(result, *inputs):
    return np.where(np.isnan(sum(inputs)), np.nan, result)


FORMS = {
    "({} + {})": np.add, "({} - {})": np.subtract, "({} * {})": np.multiply,
    "({} / {})": np.divide, "(-{})": np.negative, "abs({})": np.abs, "log({})": np.log,
    "log1p({})": np.log1p, "exp({})": np.exp, "sqrt({})": np.sqrt, "tanh({})": np.tanh,
    "min({}, {})": np.minimum, "max({}, {})": np.maximum, "missing({})": np.isnan,
    "({} ** {})": lambda a, b: known(a**b, a, b),
    "({} < {})": lambda a, b: known(a < b, a, b),
    "({} >= {})": lambda a, b: known(a >= b, a, b),
    "({} == {})": lambda a, b: known(a == b, a, b),
    "({} and {})": lambda a, b: known((a != 0) & (b != 0), a, b),
    "({} or {})": lambda a, b: known((a != 0) | (b != 0), a, b),
    "(not {})": lambda a: known(a == 0, a),
    "where({}, {}, {})": lambda c, a, b: known(np.where(c != 0, a, b), c),
}  # fmt: skip


def random_formula(random, depth):
    """Its text, with every bracket, and NumPy's values. Each part reads a column."""
    if not depth:
        name = random.choice(["a", "b"])
        return name, X[name].to_numpy(float)
    form = random.choice(list(FORMS))
    parts = [random_formula(random, random.integers(depth)) for _ in range(form.count("{}"))]
    if len(parts) > 1 and random.random() < 0.4:
        number = random.choice([0, 1, 2, 0.5, 31.25])
        parts[random.integers(len(parts))] = (str(number), np.full(len(X), number))
    texts, inputs = zip(*parts)
    with np.errstate(all="ignore"):
        result = FORMS[form](*inputs).astype(float)
    return form.format(*texts), np.where(np.abs(result) <= LARGEST, result, np.nan)


def test_random_formulas_give_numpys_values_saved_or_printed():
    random, columns = np.random.default_rng(0), to_table(X).columns
    texts, expected = zip(*(random_formula(random, 4) for _ in range(300)))
    recipe = recipe_of(X, *(parse_formula(text, columns, CLASSES) for text in texts), y=Y)
    found = recipe.features(X)
    for text, column, wanted in zip(texts, found.T, expected):
        assert_allclose(column, wanted, rtol=1e-9, atol=1e-300, err_msg=text)
    assert_array_equal(Recipe.from_json(recipe.to_json()).features(X), found)
    assert_array_equal(recipe.features(X[7:8]), found[7:8])
    printed = (parse_formula(output.formula, columns, CLASSES) for output in recipe.outputs)
    assert_array_equal(recipe_of(X, *printed, y=Y).features(X), found)
