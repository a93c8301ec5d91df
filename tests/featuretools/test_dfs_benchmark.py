import json

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("featuretools.synthesis")

from lfe_plugins.benchmark.dfs.summary import overall, side_by_side, write_up
from lfe_plugins.cli import main


def test_the_command_measures_both_methods(loans, tmp_path):
    (tmp_path / "tables").mkdir()
    table = loans[0].drop(columns="id").assign(target=loans[1].to_numpy())
    table.to_parquet(tmp_path / "tables" / "loans.parquet")
    assert main(["benchmark", "featuretools", str(tmp_path / "tables"), "-o", str(tmp_path)]) == 0
    records = json.loads((tmp_path / "featuretools" / "results.json").read_text())
    exhaustive, pruned = records
    # Of three numbers: 12 unary, 15 binary, and 13 aggregates by region.
    assert exhaustive["generated"] == 40
    assert 0 < pruned["generated"] < 10
    assert max(exhaustive["error"], pruned["error"]) < 0.05


def test_a_failed_run_is_named(tmp_path):
    results = pd.DataFrame([{"task": "loans", "method": "pruned", "failure": "no memory"}])
    assert write_up(results, tmp_path) == "Left out loans, as pruned failed: no memory"


def test_ratios_are_geometric_means():
    results = pd.DataFrame(
        {
            "task": ["a", "b", "a", "b"],
            "method": ["exhaustive", "exhaustive", "pruned", "pruned"],
            "generated": [100, 4_000, 0, 10],
            "error": [0.2, 0.4, 0.3, 0.1],
            **{name: [2, 16, 2, 4] for name in ("seconds", "megabytes", "process_megabytes")},
        }
    )
    both, wide = overall(side_by_side(results)).to_dict("records")
    np.testing.assert_allclose([both["generated"], both["seconds"], both["error"]], [200, 2, 0.2])
    assert (both["wins"], wide["count"], wide["seconds"]) == (1, 1, pytest.approx(4))
