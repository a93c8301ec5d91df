"""History through `lfe fit` and `lfe apply`, with files of many parts."""

import pandas as pd
import pytest
from event_tables import event_table, purchases, recipe_of
from numpy.testing import assert_allclose

from lfe_plugins import Recipe
from lfe_plugins.cli import main
from lfe_plugins.files import source
from lfe_plugins.history import on_disk

RECIPE, TABLE = recipe_of(), event_table()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "PART_CELLS", 600)
    monkeypatch.setattr(on_disk, "HELD_CELLS", 500)
    RECIPE.save("recipe.json")
    TABLE.to_csv("all.csv", index=False)


def lfe(command):
    return main(command.split())


@pytest.mark.parametrize(
    "past",
    [
        "--history all.csv",
        "--history all.csv --history ./all.csv",
        "--history old.parquet --history new.csv --history empty.csv",
        "--history renamed.csv --history-labels y",
    ],
)
@pytest.mark.parametrize("rows", ["rows.csv", "rows.parquet"])
def test_apply_agrees_with_python(past, rows):
    X = TABLE[100:].drop(columns=["label", "refund"])
    X.to_parquet("rows.parquet", index=False), X.to_csv("rows.csv", index=False)
    TABLE[:100].to_parquet("old.parquet")
    TABLE[100:].to_csv("new.csv", index=False, sep=";", decimal=",")
    TABLE[:0].to_csv("empty.csv", index=False)
    TABLE.rename(columns={"label": "y"}).to_csv("renamed.csv", index=False)
    assert not lfe(f"apply recipe.json {rows} {past} -o out.csv -q")
    result = pd.read_csv("out.csv")
    assert result["id"].tolist() == X["id"].tolist()
    assert_allclose(result[RECIPE.names], RECIPE.features(X, history=TABLE), rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("apply recipe.json all.csv -o out.csv", "Name the whole past with --history"),
        ("apply recipe.json all.csv --history bare.csv -o out.csv", "--history-labels"),
        ("apply recipe.json all.csv --history bare.csv -o bare.csv", "bare.csv"),
        ("fit all.csv -t label --entities user -o out.csv", "need --time"),
        ("fit all.csv -t label --history-labels label -o out.csv", "Give --history too"),
    ],
)
def test_what_is_missing_is_named_and_nothing_is_written(command, message, capsys, tmp_path):
    TABLE.drop(columns="label").to_csv("bare.csv", index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert lfe(command)
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("options", ["", "--max-rows 1000", "--group customer"])
def test_fit_sums_up_the_whole_file_even_if_it_searches_a_sample(options, monkeypatch):
    monkeypatch.setattr(source, "PART_CELLS", 10_000)
    monkeypatch.setattr(on_disk, "HELD_CELLS", 50_000)
    X, y = purchases(6_000, customers=800)
    X.assign(loss=X["amount"] * y, fraud=y).to_csv("sales.csv", index=False)
    roles = "--time at --entities Customer --label-delay 1h --outcomes loss --max-features 3"
    assert not lfe(f"fit sales.csv -t fraud {roles} {options} -o found.json --report found.html")
    recipe = Recipe.load("found.json")
    assert (recipe.history.label.name, recipe.history.delay) == ("fraud", 3_600)
    assert not lfe("apply found.json sales.csv --history sales.csv -o out.parquet -q")
    late = pd.read_parquet("out.parquet")[4_000:]
    assert late[recipe.names].corrwith(y, method="spearman").abs().max() > 0.55


def test_fit_does_not_try_keys_whose_rows_would_not_fit_in_memory(monkeypatch):
    monkeypatch.setattr(source, "PART_CELLS", 10_000)
    X, _ = purchases(3_000)
    X.assign(level=X["noise"].ewm(alpha=0.1).mean()).drop(columns="noise").to_parquet("t.parquet")
    command = "fit t.parquet -t level --time at --label-delay 0s --max-rows 2000 -o found.json -q"
    assert not lfe(command) and Recipe.load("found.json").history
    monkeypatch.setattr(on_disk, "KEY_ROWS", 100)
    assert not lfe(command) and not Recipe.load("found.json").history
