import json

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("featuretools.synthesis")

from lfe_plugins.benchmark.experiments.dfs.comparison import overall
from lfe_plugins.benchmark.experiments.dfs.peer import _write
from lfe_plugins.benchmark.experiments.dfs.tasks import Task
from lfe_plugins.cli import main


def test_the_command_measures_both_methods(loans, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tables").mkdir()
    table = loans[0].drop(columns="id").assign(target=loans[1].to_numpy())
    table.to_parquet(tmp_path / "tables" / "loans.parquet")
    table.drop(columns="target").to_parquet(tmp_path / "tables" / "unlabelled.parquet")
    assert main(["benchmark", "featuretools", str(tmp_path / "tables"), "-o", str(tmp_path)]) == 0
    exhaustive, pruned = pd.read_csv("featuretools.csv").to_dict("records")
    # Of three numbers: 12 unary, 15 binary, and 13 aggregates by region.
    assert exhaustive["generated"] == 40
    assert 0 < pruned["generated"] < 10
    assert max(exhaustive["error"], pruned["error"]) < 0.05
    assert "unlabelled has no column 'target'" in capsys.readouterr().out


def test_fastdfs_sees_a_row_only_once_all_of_it_is_known(shop, tmp_path):
    entityset = shop(customers=20, paid=lambda orders: orders["placed"] + pd.Timedelta("9D"))
    entityset.set_secondary_time_index("orders", {"paid": ["price"]})
    orders = entityset["orders"]
    synthesis = {"target_dataframe_name": "orders", "agg_primitives": ["sum"], "max_depth": 2}
    cutoffs = pd.DataFrame({"instance_id": [7, 3], "time": orders["placed"][[7, 3]].to_numpy()})
    _write(Task(entityset, synthesis, None, None), cutoffs, tmp_path)
    task = json.loads((tmp_path / "task.json").read_text())
    times = pd.read_parquet(tmp_path / "orders.parquet")[task["schema"]["time_columns"]["orders"]]
    assert times.tolist() == orders["paid"].tolist()
    assert task["keys"] == {"customer": "customers.customer"}
    rows = pd.read_parquet(tmp_path / "rows")
    assert rows["customer"].tolist() == orders["customer"][[7, 3]].tolist()


def test_ratios_are_geometric_means():
    results = pd.DataFrame(
        {
            "task": ["a", "b", "a", "b"],
            "method": ["exhaustive", "exhaustive", "pruned", "pruned"],
            "generated": [100, 4_000, 0, 10],
            "error": [0.2, 0.4, 0.3, 0.1],
            **{name: [2, 16, 2, 4] for name in ("seconds", "megabytes", "peak_megabytes")},
        }
    )
    both, wide = overall(results).to_dict("records")
    np.testing.assert_allclose(
        [both["DFS ÷ ours: generated"], both["DFS ÷ ours: seconds"], both["our_error"]],
        [200, 2, 0.2],
    )
    assert (both["ours_is_lower_on"], wide["count"]) == (1, 1)
    assert wide["DFS ÷ ours: seconds"] == pytest.approx(4)
