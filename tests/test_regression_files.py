"""A number as the label, in files and Dask frames of any size."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lfe_plugins import LFETransformer, Recipe
from lfe_plugins._utils.checks import seed_of
from lfe_plugins.cli import main
from lfe_plugins.errors import InputError
from lfe_plugins.files import source
from lfe_plugins.files.delimited import CsvOptions
from lfe_plugins.files.opening import open_source
from lfe_plugins.files.training import Roles, read_training_rows
from lfe_plugins.target import partitioned
from lfe_plugins.target.gate import MAX_CLASSES
from lfe_plugins.target.sampling import Tally, numbers_in


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "PART_CELLS", 600)  # So that every file has several parts.


def margins(rows=1_500):
    random = np.random.default_rng(0)
    cost, margin = random.normal(500, 100, rows), random.normal(0, 3, rows)
    y = (2_000 + 100 * margin + random.normal(0, 50, rows)).round(1)
    return pd.DataFrame({"cost": cost.round(2), "price": (cost + margin).round(2), "y": y})


def written(frame, name):
    (frame.to_parquet if name.endswith("parquet") else frame.to_csv)(name, index=False)
    return name


def rows_of(path, max_rows=None, task="auto"):
    file = open_source(path, CsvOptions())
    return read_training_rows(file, Roles("y"), max_rows, seed_of(0), task=task)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_file_gives_the_recipe_of_its_frame(name, capsys):
    frame = margins()
    assert main(["fit", written(frame, name), "-t", "y", "-o", "r.json"]) == 0
    expected = LFETransformer().fit(frame.drop(columns="y"), frame["y"]).recipe_
    assert expected.names
    assert Recipe.load("r.json") == expected
    losses = r"squared error went from (\S+) to (\S+) \(RMSE (\S+) to (\S+)\)"
    said = re.search(losses, capsys.readouterr().out.replace(",", "")).groups()
    squares, roots = np.array(said, float).reshape(2, 2)
    assert_allclose(roots**2, squares, rtol=2e-3)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("rows", [40, 1_500])
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_row_of_totals_is_refused_though_it_would_not_be_sampled(name, rows, task):
    frame = margins(rows)
    if task == "classification":
        frame["y"] = (frame["y"] > 2_000).astype(int)
    total = frame.sum().round().to_frame().T
    with pytest.raises(InputError, match=f"(line {rows + 2}|row {rows + 1}): 'y' holds the sum"):
        rows_of(written(pd.concat([frame, total]), name), max_rows=20)
    moved = rows_of(written(pd.concat([frame[1:], total, frame[:1]]), name))
    assert moved.rows_in_file == rows + 1


@pytest.mark.parametrize("y", [[0] * 30 + [1, 1], [1, 2, 3], [2, -1] * 2 + [1, -1] * 9 + [2]])
def test_a_last_label_that_is_the_sum_by_chance_is_data(y):
    assert rows_of(written(pd.DataFrame({"x": 1.5, "y": y}), "t.csv")).y.tolist() == y


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_whole_numbers_need_the_task(name, capsys):
    command = ["fit", written(margins().astype({"y": int}), name), "-t", "y", "-o", "r.json"]
    assert main(command) == 1
    assert "--task" in capsys.readouterr().err
    assert main([*command, "--task", "regression", "--max-rows", "900"]) == 0
    assert Recipe.load("r.json").names


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_the_whole_column_decides_the_task_and_not_the_sample(name):
    y = np.arange(3_000.0) % 3
    y[-1] = 0.5
    assert rows_of(written(pd.DataFrame({"x": 1, "y": y}), name), 20).task == "regression"
    y[-60:] = np.arange(60)
    with pytest.raises(InputError, match="amounts or classes"):
        rows_of(written(pd.DataFrame({"x": 1, "y": y}), name), 20)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_sample_keeps_the_few_amounts_among_zeros(name):
    y = np.zeros(6_000)
    y[::300] = np.arange(20) + 0.5
    rows = rows_of(written(pd.DataFrame({"row": range(6_000), "y": y}), name), 200)
    assert 198 <= len(rows.y) <= 200
    assert_array_equal(rows.y, y[rows.X["row"].to_numpy()])
    assert_allclose(rows.weights @ rows.y, y.sum())


@pytest.mark.parametrize(
    "written_as", [",.", ".,", " ,", "'."], ids=["1,234.5", "1.234,5", "1 234,5", "1'234.5"]
)
def test_labels_are_read_in_the_files_notation(written_as, save):
    y = margins()["y"]
    cells = [f"{value:,}".translate(str.maketrans(",.", written_as)) for value in y]
    rows = rows_of(save("x;y\n" + "".join(f"1{written_as[1]}250;{cell}\n" for cell in cells)))
    assert_array_equal(rows.y, y)
    assert set(rows.X["x"].to_pylist()) == {1.25}  # Only the label shows the decimal mark.


@pytest.mark.parametrize("task", ["auto", "regression"])
@pytest.mark.parametrize(
    ("cell", "problem"),
    [("", "is missing"), ("NA", "is missing"), ("TBD", "holds 'TBD'"), ("inf", "holds 'inf'")],
)
def test_a_gap_or_a_word_is_pointed_at_though_it_would_not_be_sampled(task, cell, problem):
    frame = margins().astype({"y": object})
    frame.loc[1_400, "y"] = cell
    with pytest.raises(InputError, match=f"line 1402: 'y' {problem}"):
        rows_of(written(frame, "t.csv"), 10, task)


def test_a_word_among_a_few_fractions_does_not_make_them_classes():
    ratings = [*(np.arange(200) % 20 / 4).astype(str), "NEW"]
    path = written(pd.DataFrame({"x": range(201), "y": ratings}), "t.csv")
    with pytest.raises(InputError, match=r"line 202: 'y' holds 'NEW'.* --task classification"):
        rows_of(path)
    assert rows_of(path, task="classification").y.tolist() == ratings


def test_plain_amounts_with_a_gap_are_not_offered_as_classes():
    frame = margins().astype({"y": object})
    frame.loc[3, "y"] = "NA"
    with pytest.raises(InputError, match=r"remove such rows\.$"):
        rows_of(written(frame, "t.csv"))


def test_amounts_that_parquet_holds_as_text_are_read_on_request():
    frame = margins()
    path = written(frame.astype({"y": str}), "t.parquet")
    assert_array_equal(rows_of(path, task="regression").y, frame["y"])


def test_a_tally_stays_small():
    parts = np.arange(9_000.0).reshape(3, -1) / 7
    total = sum((Tally.of(part, numbers_in(part)) for part in parts), Tally())
    assert (total.rows, len(total.classes)) == (9_000, MAX_CLASSES + 1)


def test_a_dask_frame_is_sampled_as_its_file_is(monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    monkeypatch.setattr(partitioned, "sample_size", lambda width: 900)
    frame = margins()
    frame["y"] -= 2_000
    frame.loc[:400, "y"] = 0  # The first partition looks like a class.
    lazy, rows = dd.from_pandas(frame, npartitions=4), rows_of(written(frame, "t.parquet"), 900)
    X, y = lazy.drop(columns="y"), lazy["y"]
    expected = LFETransformer().fit(rows.X, rows.y, sample_weight=rows.weights).recipe_
    assert expected.names
    assert LFETransformer().fit(X, y).recipe_ == expected
    with pytest.raises(InputError, match='task="regression"'):
        LFETransformer().fit(X, y.round())


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("command", ["recommend", "fit -o r.json --strategy paper"])
def test_the_papers_method_says_that_it_is_for_classes(name, command, capsys):
    assert main([*command.split(), written(margins(), name), "-t", "y"]) == 1
    assert "for classification" in capsys.readouterr().err
