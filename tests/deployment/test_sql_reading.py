"""A person can read a query, and its large lookups can go to side tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from event_tables import recipe_of as history_recipe
from queries import DOUBLE, ODD, assert_equals_python, recipe_of
from samples import every_feature, mixed_table
from test_sql import CASES, fit, loaded, rows  # noqa: F401
from texts import titles

from lfe_plugins import Transformation
from lfe_plugins import transformations as t
from lfe_plugins.cli import main
from lfe_plugins.sql import DIALECTS
from lfe_plugins.sql.constants import SCRIPT
from lfe_plugins.transformations import Feature


def test_a_feature_looks_like_its_formula():
    frame = pd.DataFrame({"debt": np.arange(12) / 4, "plan": ["free"] * 5 + ["pro"] * 7})
    features = [Feature(t.Log, (0,)), Feature(t.Count, (1,))]
    assert """
  -- log(abs(debt))
  LN(NULLIF(ABS(_lfe_debt), 0)) AS "log(abs(debt))",
  -- count(plan)
  CASE _lfe_plan WHEN 'free' THEN 5 WHEN 'pro' THEN 7 ELSE 1e0 END AS "count(plan)"
""" in recipe_of(features, frame).to_sql("t")


def test_a_part_is_looked_up_by_its_text():
    frame = pd.DataFrame({"car": ["Audi A4"] * 5 + ["Fiat 500"] * 7})
    make = Feature(t.Part, (0,), (("separator", " "), ("place", 1)))
    query = recipe_of([Feature(t.Count, (make,))], frame).to_sql("t")
    assert "CASE _lfe_part WHEN 'audi' THEN 5 WHEN 'fiat' THEN 7 ELSE 1e0 END" in query


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_curve_has_a_line_for_each_knot_however_long_its_columns_name(dialect):
    frame = pd.DataFrame({"the highest temperature of the year": np.arange(12) / 4})
    knots = np.arange(12) * 1.5 + 1000.25
    shape = {"knots": (*knots,), "heights": (*np.sin(knots).round(4),), "missing": 0.0, "label": 1}
    recipe = fit([Feature(t.Curve, (0,), (*shape.items(),))], frame, model="linear")
    lines = recipe.to_sql("t", dialect).splitlines()
    assert sum(" < " in line and " THEN " in line for line in lines) == len(knots)
    assert max(map(len, lines)) <= 100 and "COALESCE" not in "".join(lines)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_feature_has_its_formula_and_takes_few_lines(dialect):
    features = [f for f in every_feature() if f.transformation is not t.NeighbourRate]
    events = {"at": "TIMESTAMP", "amount": DOUBLE, "refund": DOUBLE}
    for recipe, types in [
        (recipe_of(features, mixed_table()[0]), None),
        (history_recipe(), events),
    ]:
        lines = recipe.to_sql("t", dialect, types=types).splitlines()
        assert len(lines) < 20 * len(recipe.outputs)
        comments = " ".join(line.strip()[3:] for line in lines if line.strip().startswith("-- "))
        assert all(output.formula in comments for output in recipe.outputs)


def test_nothing_in_a_formula_ends_its_comment(database):
    frame = pd.DataFrame({"x": [0.5, 2]})
    texts = [*ODD, "\r1 AS x, --", "\u2028 1,", "a" * 96 + "\n1 AS y,", "\0"]
    recipe = recipe_of([Feature(t.Square, (0,))], frame)
    outputs = (replace(recipe.outputs[0], name=f"f{i}", formula=f) for i, f in enumerate(texts))
    database.load("t", frame, [DOUBLE])
    assert_equals_python(database, replace(recipe, outputs=tuple(outputs)), frame)


def test_a_users_sql_is_carried_to_each_dialect(monkeypatch):
    monkeypatch.setattr("lfe_plugins.transformations.base.TRANSFORMATIONS", {})

    class Gap(Transformation):
        name, takes = "gap", ("number", "number")

        def apply(self, a, b):
            return np.float32(a - b)

        def sql(self, query, a, b):
            return f"({a} - {b})::FLOAT4"

    recipe = recipe_of([Feature(Gap, (0, 1))], pd.DataFrame({"a": [0.5, 2], "b": [1.5, 7]}))
    for dialect, kind in {"duckdb": "REAL", "postgres": "REAL", "spark": "FLOAT"}.items():
        assert f"CAST((_lfe_a - _lfe_b) AS {kind})" in recipe.to_sql("t", dialect)


@pytest.mark.parametrize("name", ["count", "target_rate", "neighbour_rate"])
def test_side_tables(database, rows, tmp_path, name):  # noqa: F811
    recipe, folder = fit(CASES[name]), tmp_path / "it's new"
    query = recipe.to_sql("scored", database.dialect, side_tables=folder)
    assert "town 17" not in query and max(map(len, query.splitlines())) < 500
    with pytest.raises(database.error, match="lfe_"):
        database.rows(query)
    for _ in range(2):  # A second load must not repeat rows.
        database.run_script(folder / SCRIPT)
    assert_equals_python(database, recipe, rows, "scored", side_tables=folder)
    for path in folder.glob("lfe_*"):
        database.connection.execute(f"DROP TABLE {path.stem}")


def test_a_scores_words_in_a_side_table(database, tmp_path):
    frame = titles(300, 0, vocabulary=60)[0]
    recipe = recipe_of([Feature(t.WordScore, (0,), variant=1)], frame)
    query = recipe.to_sql("t", database.dialect, side_tables=tmp_path)
    assert not any(term in query for term in recipe.steps[0].transformation.terms)
    database.load("t", frame, ["TEXT", DOUBLE])
    database.run_script(tmp_path / SCRIPT)
    assert_equals_python(database, recipe, frame, side_tables=tmp_path)


def test_another_fit_has_other_side_tables(tmp_path):
    for extra in (1, 2):
        frame = pd.DataFrame({"town": [f"town {i % 30}" for i in range(300 + extra)]})
        recipe_of([Feature(t.Count, (0,))], frame).save(tmp_path / "recipe.json")
        command = ["sql", tmp_path / "recipe.json", "--table", "t", "--dialect", "postgres"]
        assert main([*map(str, command), "--side-tables", str(tmp_path)]) == 0
    counts = [
        pd.read_csv(path, index_col=0).iloc[:, 0] for path in tmp_path.glob("lfe_count_*.csv")
    ]
    assert sorted(each["town 1"] for each in counts) == [10, 11]
