import pandas as pd
import pytest

from lfe_plugins.benchmark.tables import planted_table
from lfe_plugins.cli import main

pytest.importorskip("torch")


def ablation(folder, tables, *options):
    (folder / "tables").mkdir()
    for seed in range(tables):
        X, y = planted_table(2_000, 18, seed=seed)
        X.assign(target=y).to_parquet(folder / "tables" / f"planted{seed}.parquet")
    options = "-o", str(folder), "--cache", str(folder / "cache"), "--jobs", "1", *options
    return main(["benchmark", "ablation", str(folder / "tables"), *options])


def test_the_recommender_beats_random_candidates(tmp_path, capsys):
    assert ablation(tmp_path, 6, "--budget", "100", "--count", "1") == 0
    printed = capsys.readouterr().out
    rows = [[cell.strip() for cell in line.split("|")] for line in printed.splitlines()[4:9]]
    found = {row[1]: float(row[2]) for row in rows}
    assert found["Recommender"] > found["Random"] + 20
    searched = pd.read_csv(tmp_path / "ablation.csv").dropna(subset="error")
    assert searched.method.tolist() == ["raw", *found, "Exhaustive"]
    assert "Searches with a budget of 100" in printed


def test_one_family_is_refused(tmp_path, capsys):
    assert ablation(tmp_path, 1) != 0
    assert "two or more families" in capsys.readouterr().err
