"""Format 1 recipes give the values that the release gave, on every path."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from released import FOLDER, assert_recorded, recorded, recorded_rows, stored

from lfe_plugins import Recipe
from lfe_plugins.cli import main

NAMES = ["arithmetic", "curves", "dates", "linear-rates", "neighbours", "rates", "repeats"]


def saved(name, folder):
    path = folder / "recipe.json"
    path.write_bytes(stored(f"recipes/{name}.json"))
    assert json.loads(path.read_bytes())["version"] == 1
    return path


@pytest.mark.parametrize("name", NAMES)
def test_frames_and_dicts(name, tmp_path):
    recipe, rows = Recipe.load(saved(name, tmp_path)), recorded_rows()
    assert recipe.names == list(recorded(name))
    assert_recorded(recipe.transform(rows)[recipe.names], name)
    assert_recorded(recipe.features(pa.Table.from_pandas(rows)), name)
    singly = pd.DataFrame(map(recipe.transform, rows.to_dict("records")))
    assert_recorded(singly[recipe.names], name)


@pytest.mark.parametrize("name", NAMES)
def test_saving_again_changes_no_value(name, tmp_path):
    Recipe.load(saved(name, tmp_path)).save(tmp_path / "again.json")
    assert_recorded(Recipe.load(tmp_path / "again.json").features(recorded_rows()), name)


@pytest.mark.parametrize(
    ("name", "rows"), [("from-csv", "rows.csv"), *((name, "rows.parquet") for name in NAMES)]
)
def test_lfe_apply(name, rows, tmp_path):
    scored = tmp_path / rows
    assert main(["apply", str(saved(name, tmp_path)), str(FOLDER / rows), "-o", str(scored)]) == 0
    read = pd.read_csv if scored.suffix == ".csv" else pd.read_parquet
    assert_recorded(read(scored)[list(recorded(name))], name)
