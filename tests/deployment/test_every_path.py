"""One table, however it is typed, spelt and stored, gives the same features on every path."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from queries import recipe_of
from spellings import AMOUNT, AMOUNTS, COMMA_AMOUNT, DATES, DAY_FIRST, DAYS, KEYS

from lfe_plugins import Recipe
from lfe_plugins import transformations as t
from lfe_plugins.cli import main
from lfe_plugins.files.delimited import CsvOptions
from lfe_plugins.files.opening import open_source
from lfe_plugins.files.training import Roles, read_training_rows
from lfe_plugins.table import to_table
from lfe_plugins.transformations import Feature

FORMS = {**KEYS, "amount": AMOUNT, **DATES}
TYPED = {"BOOLEAN": "boolean", **dict.fromkeys(["DATE", "TIMESTAMP", "TIMESTAMPTZ"], "timestamp")}
TYPED.update(dict.fromkeys(["TEXT", "VARCHAR(30)", "CHAR(20)"], "text"))
ROWS, LEAST = 80, 6  # At fit, value i of a column is in LEAST + i rows, and missing is the rest.


def training_codes(form, random):
    codes = np.repeat(range(len(form.cells)), LEAST + np.arange(len(form.cells)))
    return random.permutation(np.r_[codes, [-1] * (ROWS - len(codes))])


def features(X):
    for i, column in enumerate(to_table(X).columns):
        if column.name in DATES:
            yield from (Feature(part, (i,), (("zone", column.zone),)) for part in t.CALENDAR)
        else:
            yield Feature(t.Count if column.name in KEYS else t.Square, (i,))


def right_values(codes):
    """Worked out from which value each row holds, without reading any cell."""
    columns = []
    for name, held in codes.items():
        if name in DATES:
            tables = [
                [*part, np.nan] for part in (DAYS.hour, DAYS.day_of_week, DAYS.day, DAYS.month)
            ]
        elif name in KEYS:
            counts = LEAST + np.arange(len(KEYS[name][0].cells))
            tables = [[*counts, ROWS - counts.sum()]]
        else:
            tables = [[*np.square(AMOUNTS), np.nan]]
        columns += [np.array(table, float)[held] for table in tables]
    return np.column_stack(columns)


def frame_of(forms, codes):
    return pd.DataFrame({name: form.series(codes[name]) for name, form in forms.items()})


def fit(forms, source, folder, random):
    X = frame_of(forms, {name: training_codes(form, random) for name, form in forms.items()})
    if source != "frame":
        X.assign(label=np.arange(ROWS) % 2).to_csv(folder / "fit.csv", sep=source, index=False)
        X = read_training_rows(open_source(folder / "fit.csv", CsvOptions()), Roles("label")).X
    recipe_of(list(features(X)), X).save(folder / "recipe.json")
    return Recipe.load(folder / "recipe.json")


def paths(recipe, forms, frame, folder, databases, delimiter):
    """Each path's name, and what computes the features on it."""

    def applied(name):
        arguments = [folder / "recipe.json", folder / name, "-o", folder / "scored.parquet"]
        assert main(["apply", *map(str, arguments), "--quiet"]) == 0
        return pd.read_parquet(folder / "scored.parquet")[recipe.names]

    def queried(database, types):
        database.load("t", frame, kinds.values())
        return database.rows(recipe.to_sql("t", database.dialect, types=types))[recipe.names]

    def right_or_refused(database):
        """A column at a time, as one that has another type than at fit may stop the query."""
        found = queried(database, kinds)
        for column in recipe.columns:
            part = recipe.select(
                [o.name for o in recipe.outputs if f"({column.name})" in o.formula]
            )
            try:
                found[part.names] = database.rows(part.to_sql("t", database.dialect))[part.names]
            except database.error:
                assert (
                    column.stored_as and TYPED.get(kinds[column.name], "number") != column.stored_as
                )
        return found

    kinds = {name: form.sql for name, form in forms.items()}
    frame.to_csv(folder / "new.csv", sep=delimiter, index=False)
    frame.to_parquet(folder / "new.parquet")
    return {
        "frame": lambda: recipe.features(frame),
        "dicts": lambda: [recipe.features(row)[0] for row in frame.to_dict("records")],
        "CSV": lambda: applied("new.csv"),
        "Parquet": lambda: applied("new.parquet"),
        **{f"{d.dialect}, any types": partial(queried, d, "any") for d in databases},
        **{f"{d.dialect}, types given": partial(queried, d, kinds) for d in databases},
        **{f"{d.dialect}, types at fit": partial(right_or_refused, d) for d in databases},
    }


def assert_right_on_every_path(recipe, forms, codes, *arguments):
    expected = right_values(codes)
    for path, compute in paths(recipe, forms, frame_of(forms, codes), *arguments).items():
        found = np.array(compute(), float)
        for name, column, right in zip(recipe.names, found.T, expected.T):
            np.testing.assert_array_equal(column, right, f"{name} by way of {path}")


@pytest.mark.parametrize("seed", range(9))
def test_any_forms_at_fit_and_later(seed, duckdb, postgres, tmp_path):
    """Over the seeds, each form takes its turn at fit. Later forms are drawn at random."""
    random = np.random.default_rng(seed)
    offered = {name: [form for form in FORMS[name] if form.at_fit] for name in FORMS}
    fitted = {name: forms[seed % len(forms)] for name, forms in offered.items()}
    plain = {name: [form for form in FORMS[name] if not form.needs_fit] for name in FORMS}
    for source in ("frame", ","):
        recipe = fit(fitted, source, tmp_path, random)
        later = {name: forms[random.integers(len(forms))] for name, forms in plain.items()}
        later.update((name, fitted[name]) for name in FORMS if fitted[name].needs_fit)
        codes = {n: random.permutation(np.resize([*f.held, -1], 12)) for n, f in later.items()}
        assert_right_on_every_path(recipe, later, codes, tmp_path, [duckdb, postgres], ",")


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_the_notation_at_fit_settles_cells_that_are_in_doubt(delimiter, duckdb, postgres, tmp_path):
    forms = {"amount": COMMA_AMOUNT, "day": DAY_FIRST}
    recipe = fit(forms, delimiter, tmp_path, np.random.default_rng(0))
    codes = {"amount": [0], "day": [0]}  # 2.838 and 04.07.2024
    assert_right_on_every_path(recipe, forms, codes, tmp_path, [duckdb, postgres], delimiter)
