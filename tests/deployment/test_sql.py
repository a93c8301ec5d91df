"""A recipe's query gives Python's values, on real databases."""

import itertools
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from queries import DOUBLE, ODD, assert_equals_python

from lfe_plugins import transformations as t
from lfe_plugins.build import build_recipe
from lfe_plugins.cli import main
from lfe_plugins.sql import DIALECTS
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformations import Feature
from lfe_plugins.transformations.limits import Limits
from lfe_plugins.transformations.operations import OPERATIONS

TYPES = {
    "id": "INT", "a": DOUBLE, "b": DOUBLE, "tiny": DOUBLE, "small": "SMALLINT", "many": "BIGINT",
    "flag": "BOOLEAN", "price": "NUMERIC(38, 20)", "single": "REAL", "colour": "TEXT",
    "town": "TEXT", "naive": "TIMESTAMP", "zoned": "TIMESTAMPTZ",
}  # fmt: skip
A, B, TINY, SMALL, MANY, FLAG, PRICE, SINGLE, COLOUR, TOWN, NAIVE, ZONED = range(12)
EXTREMES = [
    None, np.nan, np.inf, -np.inf, 0.0, -0.0, 1e300, -1e300, 1e-300, -1e-300, 5e-324, 1e-162,
    3e38, -3e38, 1e19, 0.5, -0.5, 2.5, -709.5, -720.0, 800.0,
]  # fmt: skip


def make_rows(size, seed, levels):
    random = np.random.default_rng(seed)

    def pick(cells):
        return pd.Series([[*cells, None][i] for i in random.integers(0, len(cells) + 1, size)],
                         dtype=object)  # fmt: skip

    def moments():
        micros = random.integers(-(10**15), 2 * 10**15, size).astype("datetime64[us]")
        return pd.Series(micros).mask(random.random(size) < 0.1)

    return pd.DataFrame({
        "a": random.normal(size=size).round(2),
        "b": random.lognormal(size=size) * 1e4,
        "tiny": random.normal(size=size) * 1e-300,
        "small": random.choice([0, 1, 2, 3, 7, 30_000][: levels // 8], size).astype(np.int16),
        "many": pick(range(1_700_000_000, 1_700_000_000 + levels)).astype("Int64"),
        "flag": pick([True, False]).astype("boolean"),
        "price": pick([Decimal(n * 1_234_567) / 100_000 for n in range(levels)]),
        "single": (random.integers(0, levels, size) / 10).astype(np.float32),
        "colour": pick(ODD[: levels // 5]),
        "town": pick(ODD + [f"town {i}" for i in range(levels)]),
        "naive": moments(),
        "zoned": moments().dt.tz_localize("UTC").dt.tz_convert("America/New_York"),
    })  # fmt: skip


TRAINING = make_rows(300, 0, 40)
LABELS = np.random.default_rng(0).integers(0, 3, len(TRAINING))


def rows_to_score():
    """Training rows, some twice; new rows with new levels; and every pair of extreme values."""
    pairs = list(itertools.product(EXTREMES, repeat=2))
    extreme = make_rows(len(pairs), 2, 40)
    extreme["a"], extreme["b"] = (pd.Series(cells, dtype=object) for cells in zip(*pairs))
    extreme["tiny"] = extreme["b"]
    rows = pd.concat([TRAINING, TRAINING[:20], make_rows(100, 1, 50), extreme], ignore_index=True)
    rows.insert(0, "id", range(len(rows)))
    return rows


def each(transformation, *inputs, variants=(None,), **settings):
    return [
        Feature(transformation, sources, tuple(settings.items()), variant)
        for sources in inputs
        for variant in variants
    ]


def neighbours(*columns):
    variants = [(1, 8, 2, 100.0, 0.1), (2, 32, 0, 1.0, 1.0), (0, 1, 1, 5.0, 0.0), (0, 999, 1, 9, 1)]
    categorical = tuple(column in (COLOUR, TOWN) for column in columns)
    stretch = tuple(range(1, len(columns) + 1))
    return each(
        t.NeighbourRate, columns, variants=variants, stretch=stretch, categorical=categorical
    )


NUMBERS = [(column,) for column in (A, B, TINY, SMALL, MANY, FLAG, PRICE, SINGLE)]
RATIO, BAND = Feature(t.Ratio, (A, B)), Feature(t.Band, (A,), (("bands", 4),))
PAIRS = [(A, B), (A, TINY), (TINY, A), (SMALL, SMALL), (MANY, SMALL), (FLAG, PRICE), (RATIO, A)]
KEYS = [(COLOUR,), (TOWN,), (PRICE,), (FLAG, SMALL), (TOWN, MANY, COLOUR), (BAND, COLOUR)]
CURVE = {"knots": (-1, 0, 1e-300, 0.3, 9), "heights": (2, 0, 1, 1, -4), "missing": 7.0, "label": 1}
PROGRAMS = [
    (*(f"input {i}" for i in range(op.arity)), f"{word} {op.arity}")
    for word, op in OPERATIONS.items()
]
ACROSS = ("total", "highest", "lowest", "range")
OF_TEXT = (t.CharCount, t.WordCount, t.DigitCount, t.NumberIn, t.Duration, t.ClockTime)
CASES = {
    "expression": [
        Feature(t.Expression, (A, B, SMALL)[: len(p) - 1], (("program", p),)) for p in PROGRAMS
    ],
    **{u.name: each(u, *NUMBERS, (RATIO,)) for u in t.PAPER_UNARY},
    **{b.name: each(b, *PAIRS) for b in t.ARITHMETIC},
    **{part.name: each(part, (NAIVE,), (ZONED,)) for part in t.CALENDAR},
    **{p.name: each(p, (NAIVE,), (ZONED,)) for p in (t.TimeOfDay, t.DayOfYear)},
    "years_since": each(t.YearsSince, (A, NAIVE), (SMALL, ZONED), zone="America/New_York"),
    "cycle": each(t.Cycle, *NUMBERS, period=24.0) + each(t.Cycle, (B,), period=365.25, peak=91.0),
    "distance": each(t.Distance, (A, B, SMALL, SINGLE), (A, TINY, TINY, A), (A, B, A, B)),
    "distance_to": each(t.DistanceTo, (A, B), (TINY, A), latitude=0.0, longitude=-0.5),
    "map_cell": each(t.MapCell, (A, B), (TINY, SINGLE), degrees=0.02),
    **{kind.name: each(kind, (COLOUR,), (TOWN,)) for kind in OF_TEXT},
    "occurrences": [
        f for m in ("\\", "'", "t", "wn ") for f in each(t.Occurrences, (TOWN,), mark=m)
    ],
    "has": [f for w in ("town", "É", "drop table") for f in each(t.Has, (TOWN,), word=w)],
    "part": [f for s in " '\\" for f in each(t.Part, (TOWN,), separator=s, place=-1)],
    **{s.name: each(s, (TOWN,), (COLOUR,), variants=(0, 2)) for s in (t.WordScore, t.LetterScore)},
    "days_between": each(t.DaysBetween, (NAIVE, ZONED)),
    "history": each(t.Itself, *NUMBERS),
    **{name: each(t.TRANSFORMATIONS[name], (A, B, TINY), (MANY, FLAG)) for name in ACROSS},
    "log_odds": each(t.LogOdds, *NUMBERS, (RATIO,)),
    "band": each(t.Band, *NUMBERS, bands=5),
    "curve": each(t.Curve, (A,), (TINY,), (RATIO,), **CURVE),
    "count": each(t.Count, *KEYS),
    "repeats": each(t.Repeats, *KEYS),
    "target_rate": each(t.TargetRate, *KEYS, variants=(0, 2)),
    "group_mean": each(t.GroupMean, (A, TOWN), (B, SMALL), (TINY, BAND)),
    "group_offset": each(t.GroupOffset, (A, TOWN), (B, SMALL), (TINY, BAND)),
    "weighted_sum": each(t.WeightedSum, (A, TINY, SMALL), weights=(1, -0.25, 3e5)),
    "linear_score": each(t.LinearScore, (A, B, TINY, SMALL, FLAG), variants=(0, 1, 2)),
    "fold": each(t.Fold, (A, COLOUR), (TINY, TOWN), levelled=(False, True)),
    "neighbour_rate": neighbours(A, B, TINY, COLOUR, TOWN, ZONED) + neighbours(SMALL, FLAG),
}


def fit(features, frame=TRAINING, model="lightgbm", keep_rows=True):
    target = to_target(np.resize(LABELS, len(frame)), len(frame), np.arange(len(frame)) % 3 + 1)
    return build_recipe(features, to_table(frame), target, model, Limits(keep_rows=keep_rows))


@pytest.fixture(scope="module")
def loaded():
    return rows_to_score(), set()


@pytest.fixture
def rows(database, loaded):
    frame, dialects = loaded
    if database.dialect not in dialects:
        database.load("scored", frame, TYPES.values())
        dialects.add(database.dialect)
    return frame


def test_every_dialect_is_tested():
    assert set(DIALECTS) == {"duckdb", "postgres", "spark"}  # The last is in test_spark.py.


# No fit makes a fingerprint now. The stored recipes of format 1 hold it to Python's values.
@pytest.mark.parametrize("name", sorted(set(t.TRANSFORMATIONS) - {"fingerprint"}))
def test_transformation_equals_python(database, rows, name):
    assert CASES.get(name), f"Add {name} to CASES."
    assert_equals_python(database, fit(CASES[name]), rows, "scored")


@pytest.mark.parametrize("name", ["count", "frequency", "group_mean", "target_rate"])
def test_lookups_without_rare_keys_equal_python(database, rows, name):
    assert_equals_python(database, fit(CASES[name], keep_rows=False), rows, "scored")


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_lookups_that_postgres_searches(database, rows, monkeypatch):
    monkeypatch.setattr("lfe_plugins.sql.postgres.MOST_JOINED", 0)
    recipe = fit(CASES["count"] + CASES["target_rate"] + CASES["group_mean"])
    assert "WIDTH_BUCKET" in recipe.to_sql("scored", "postgres")
    assert_equals_python(database, recipe, rows, "scored")


def test_plain_lookups_equal_python(database, rows):
    recipe = fit([CASES[name][1] for name in ("repeats", "target_rate", "neighbour_rate")])
    assert_equals_python(database, recipe.for_new_rows(), rows, "scored")


def test_all_together_with_fills(database, rows):
    firsts = [features[0] for features in CASES.values()]
    curves = each(t.Curve, (CASES["target_rate"][0],), (CASES["neighbour_rate"][0],), **CURVE)
    recipe = fit(list(dict.fromkeys(firsts + curves)), model="linear")
    assert not recipe.transform(rows)[recipe.names].isna().any().any()
    assert_equals_python(database, recipe, rows, "scored")


def test_no_neighbour_is_missed_in_an_unopened_box(database, rows):
    settings = {"variants": [(1, 12, 2, 100.0, 0.1)], "stretch": (3, 2, 1)}
    features = each(t.NeighbourRate, (A, B, COLOUR), categorical=(0, 0, 1), **settings)
    features += each(t.NeighbourRate, (SMALL, TOWN, FLAG), categorical=(0, 1, 0), **settings)
    # Copies of a row are not its neighbours, and there are enough to fill the first boxes.
    training = pd.concat([TRAINING, make_rows(2_500, 3, 40), TRAINING.iloc[[0] * 400]])
    assert_equals_python(database, fit(features, training), rows, "scored")


def test_values_worked_out_by_hand(database):
    frame = pd.DataFrame({"n": [7, 100, 3], "d": [2, 100, 0], "extra": ["x", "y", None]})
    database.load("t", frame, ["SMALLINT", "SMALLINT", "TEXT"])
    recipe = fit([Feature(t.Ratio, (0, 1)), Feature(t.Product, (0, 1))], frame[["n", "d"]])
    assert database.rows(recipe.to_sql("t", database.dialect)).to_numpy().tolist() == [
        [7, 2, "x", 3.5, 14],
        [100, 100, "y", 1, 10_000],
        [3, 0, None, None, 0],
    ]


def banded():
    """A recipe, and rows at each of its edges and just beside them."""
    edges = np.array([-2.5, -5e-324, 0, 1e-4, 0.1, 7, 123456789012.5, 3e38])
    frame = pd.DataFrame({"x": np.r_[edges, np.nextafter(edges, -1e99), np.nextafter(edges, 1e99)]})
    recipe = fit(each(t.Band, (0,), bands=2), frame)
    steps = (replace(recipe.steps[0], transformation=t.Band(edges)),)
    return replace(recipe, steps=steps), frame.reindex(range(len(frame) + 1))


def test_a_band_holds_its_upper_edge(database):
    recipe, frame = banded()
    assert recipe.features(frame)[:8, 0].tolist() == list(range(8))
    database.load("t", frame, [DOUBLE])
    assert_equals_python(database, recipe, frame)


def test_short_constants_are_read_as_the_nearest_double(database):
    numbers = [
        round(x, i % 15) for i, x in enumerate(np.random.default_rng(0).lognormal(0, 4, 300))
    ]
    query = DIALECTS[database.dialect](["t"], [])
    sums = ", ".join(f"{query.double('0')} + {query.number(x)}" for x in numbers)
    assert database.rows(f"SELECT {sums}").iloc[0].tolist() == numbers


def test_a_lookup_that_lists_nothing(database):
    frame = pd.DataFrame({"x": np.arange(12) / 7})
    database.load("t", frame, [DOUBLE])
    assert_equals_python(database, fit(each(t.Count, (0,)), frame, keep_rows=False), frame)


def test_lookups_by_one_key_twice_and_by_a_part(database, rows):
    part = each(t.Part, (TOWN,), separator=" ", place=2)[0]
    recipe = fit(each(t.Count, (TOWN, TOWN), (MANY, MANY), (part,), (part, SMALL)))
    assert_equals_python(database, recipe, rows, "scored")


@pytest.mark.parametrize("size", [0, 1])
def test_one_row_or_none(database, rows, size):
    database.load("t", rows[:size], TYPES.values())
    recipe = fit(CASES["target_rate"] + CASES["neighbour_rate"])
    assert_equals_python(database, recipe, rows[:size])


def test_postgres_filters_a_view_before_it_computes(postgres):
    frame = pd.DataFrame({"id": [1, 2], "x": ["3", "would raise an error"]})
    postgres.load("t", frame, ["INT", "TEXT"])
    query = fit([Feature(t.Square, (0,))], pd.DataFrame({"x": [0.5, 2]})).to_sql("t", "postgres")
    found = postgres.rows(f"SELECT * FROM ({query}) AS scored WHERE id = 1")
    assert found.to_numpy().tolist() == [[1, "3", 9]]


def test_recipe_without_features_returns_the_table(database):
    database.load("t", pd.DataFrame({"a": [1, 2]}), ["INT"])
    assert database.rows(fit([]).to_sql("t", database.dialect)).to_dict("list") == {"a": [1, 2]}


def test_sum_of_more_columns_than_an_expression_may_hold(database):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 120))).add_prefix("x")
    database.load("t", frame, [DOUBLE] * 120)
    recipe = fit(each(t.LinearScore, tuple(range(120)), variants=(1,)), frame)
    assert_equals_python(database, recipe, frame)


def test_command(database, rows, tmp_path, capsys):
    recipe, saved, script = fit(CASES["count"]), tmp_path / "recipe.json", tmp_path / "query.sql"
    recipe.save(saved)
    command = ["sql", str(saved), "--table", "scored", "--dialect", database.dialect]
    assert main(command) == main([*command, "-o", str(script)]) == 0
    assert capsys.readouterr().out == script.read_bytes().decode()
    found = database.rows(script.read_bytes().decode()).sort_values("id")[recipe.names]
    np.testing.assert_array_equal(found.astype(float), recipe.transform(rows)[recipe.names])


def test_loading_a_recipe_does_not_import_sqlglot(tmp_path):
    fit(CASES["sum"]).save(tmp_path / "recipe.json")
    code = "import sys, lfe_plugins as p; p.Recipe.load('recipe.json'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "lfe_plugins.transformations" in loaded and "sqlglot" not in loaded
