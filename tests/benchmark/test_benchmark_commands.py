"""`lfe benchmark compare` and `speed`, end to end, with real processes, peers and Dask."""

import json
import sys

import pandas as pd
import psutil
import pytest
from sklearn.model_selection import train_test_split

from lfe_plugins import LFETransformer
from lfe_plugins.benchmark.compare.trial import Method, Trial, read_records
from lfe_plugins.benchmark.experiments.speed.rows import versus
from lfe_plugins.benchmark.jobs import run_limited
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.benchmark.tables import PYPI_TABLES, planted_table
from lfe_plugins.cli import main
from lfe_plugins.training.judges import judge


@pytest.fixture
def folder(tmp_path):
    X, y = planted_table(900, 4, categories=1)
    (tmp_path / "tables").mkdir()
    X.assign(target=y).to_csv(tmp_path / "tables" / "planted.csv", index=False)
    return tmp_path


def compare(folder, *options):
    output = folder / "out"
    assert main(["benchmark", "compare", str(folder / "tables"), "-o", str(output), *options]) == 0
    return pd.read_json(output / "results.json")


def stamps(folder, pattern):
    return {path: path.stat().st_mtime_ns for path in folder.rglob(pattern)}


def add_amounts(folder):
    """Whole numbers, which no method may take for classes."""
    X, y = planted_table(600, 4, categories=1)
    amounts = (100 * X.left * X.right + 20 * y).round().astype(int)
    X.assign(target=amounts).to_csv(folder / "tables" / "amounts.csv", index=False)


def test_each_task_is_measured_and_summed_up_apart(folder, capsys):
    add_amounts(folder)
    options = ["--methods", "lfe", "paper", "--judges", "linear", "--coverage"]
    results = compare(folder, *options).set_index(["task", "method"])
    assert list(results.loc["regression"].index) == ["lfe", "raw"]
    raw, ours = (results.loc["regression", method] for method in ("raw", "lfe"))
    assert ours.error < 0.5 < 0.9 < raw.error
    assert ours.verdict_gain == pytest.approx(1 - ours.squared_error / raw.squared_error, abs=0.15)
    classes, amounts = capsys.readouterr().out.split("## Ridge regression")
    assert "## Logistic regression" in classes and "Squared error" not in classes
    assert "Squared error cut" in amounts and "Covered" in amounts and "Log loss" not in amounts
    cut = compare(folder, "--methods", "raw", "--judges", "linear", "--task", "classification")
    assert set(cut.task) == {"classification"} and set(cut.table) == {"amounts", "planted"}


def test_real_peers_run_once_for_all_judges(folder):
    peers = ["dsm", "openfe", "tabprep"]
    first = compare(folder, "--methods", *peers, "--judges", "linear").set_index("method")
    assert first.status.to_dict() == dict.fromkeys(["raw", *peers], "ok")
    assert (first.added[peers] > 0).all()
    assert (first.error[["dsm", "openfe"]] < first.error["raw"]).all()

    made = stamps(folder / "out" / "runs", "features.parquet")
    options = ["--judges", "lightgbm", "--skip", "tabprep:lightgbm"]
    second = compare(folder, "--methods", *peers, *options)
    assert set(second[second.judge == "lightgbm"].method) == {"raw", "dsm", "openfe"}
    assert len(made) == 3
    assert stamps(folder / "out" / "runs", "features.parquet") == made


def test_autofeat_is_judged_by_the_linear_model_alone(folder):
    X, _ = planted_table(300, 4, categories=1)
    X = X[["left", "key0"]].assign(target=X.left.abs() > 0.7)
    X.loc[::50, "left"] = None
    X.to_csv(folder / "tables" / "planted.csv", index=False)
    results = compare(folder, "--methods", "autofeat", "--judges", "linear", "lightgbm")
    errors = results.set_index(["method", "judge"]).error
    assert list(errors["autofeat"].index) == ["linear"]
    assert errors["autofeat", "linear"] < errors["raw", "linear"] / 3


def test_our_options_coverage_plots_and_redo(folder, capsys):
    options = ["--methods", "lfe", "--judges", "linear", "--options", '{"max_features": 2}']
    results = compare(folder, *options, "--coverage").set_index("method")
    ours = results.loc["lfe (max_features=2)"]
    assert 1 <= ours.added <= 2
    assert ours.error < results.error["raw"]
    assert ours.log_loss < results.log_loss["raw"]
    assert ours.verdict_low < ours.verdict_gain < ours.verdict_high
    assert "Covered %" in capsys.readouterr().out
    assert {path.name for path in folder.glob("out/*.png")} == {
        "gain_against_time.png",
        "gain_per_table.png",
    }

    before = stamps(folder, "made.json")
    compare(folder, *options, "--redo")
    changed = [path for path, at in stamps(folder, "made.json").items() if at != before[path]]
    assert [path.parent.parent.name.split("-")[0] for path in changed] == ["lfe"]


@pytest.mark.parametrize("shuffle", [False, True])
def test_ours_is_scored_as_a_user_would_get_it_on_rows_in_that_order(tmp_path, shuffle):
    X, y = planted_table(900, 4, categories=1)
    X["day"] = pd.Timestamp("2024") + pd.to_timedelta(X.index, "D")
    (tmp_path / "tables").mkdir()
    X.assign(target=y).to_parquet(tmp_path / "tables" / "planted.parquet")
    methods = {"lfe": {}, "lfe_keep_rows": {"keep_rows": True}}
    options = ["--judges", "linear", "--methods", *methods, *["--shuffle"] * shuffle]
    errors = compare(tmp_path, *options).set_index("method").error

    train, test = train_test_split(X.index, train_size=600, stratify=y, random_state=0)
    given = train if shuffle else sorted(train)
    for method, parameters in methods.items():
        lfe = LFETransformer("linear", random_state=0, **parameters).fit(X.loc[given], y[given])
        new = lfe.transform(X)
        expected = judge("linear", new.loc[train], y[train], new.loc[test], y[test])["error"]
        assert errors[method] == pytest.approx(expected)


def test_a_changed_table_never_meets_old_results_and_a_bad_one_is_reported(folder, capsys):
    options = ["--methods", "raw", "--judges", "linear"]
    (before,) = compare(folder, *options).error
    path = folder / "tables" / "planted.csv"
    pd.read_csv(path).drop(columns="high").to_csv(path, index=False)
    (folder / "tables" / "unlabelled.csv").write_text("a,b\n1,2\n")
    (after,) = compare(folder, *options).error
    assert after > before
    assert "unlabelled has no column 'target'" in capsys.readouterr().out


def test_without_a_folder_the_pypi_tables_are_used(tmp_path):
    options = ["--methods", "raw", "--judges", "linear", "--seeds", "0", "1"]
    assert main(["benchmark", "compare", "-o", str(tmp_path), *options]) == 0
    results = pd.read_json(tmp_path / "results.json")
    assert results.groupby("table").error.nunique().to_dict() == dict.fromkeys(PYPI_TABLES, 2)


def test_a_dask_cluster_gives_the_same_results(folder, dask_cluster):
    options = ["--methods", "raw", "--judges", "linear", "--seeds", "0", "1", "2"]
    remote = compare(folder, *options, "--scheduler", dask_cluster.scheduler_address)
    local = compare(folder, *options, "--redo")
    assert remote.error.tolist() == pytest.approx(local.error.tolist())
    assert len(remote) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tables", "absent"], "No table is named absent"),
        (["--time-ordered", "absent"], "No table is named absent"),
        (["--seen", "absent"], "neither a table nor a split"),
        (["--rows", "9", "--max-train-rows", "9"], "not both"),
        (["--rows", "5000", "--methods", "raw"], "It can train on 600 rows"),
        (["--options", '{"colour": 1}'], "--options has colour"),
        (["--methods", "raw", "--target", "absent"], "Nothing could be measured"),
    ],
)
def test_bad_arguments_get_one_message(folder, capsys, options, message):
    command = ["benchmark", "compare", str(folder / "tables"), "-o", str(folder / "out")]
    assert main([*command, *options]) == 1
    assert message in capsys.readouterr().err


def test_a_timeout_is_recorded_and_retried_only_with_more_time(tmp_path):
    split, method = Protocol().split(*planted_table(300, 4)), Method("lfe", {"max_features": -1})
    statuses = []
    for limit in (0.05, 0.05, 300):
        Trial(method, split, tmp_path, tmp_path, limit).run("linear")
        (record,) = read_records(tmp_path)
        statuses.append((record["status"], *stamps(tmp_path, "made.json").values()))
    assert statuses[0] == statuses[1]
    assert [status for status, _ in statuses] == ["timeout", "timeout", "failed"]
    assert "max_features must be" in record["reason"]


def test_a_method_that_exits_quietly_and_a_judge_that_raises_are_recorded(tmp_path):
    assert run_limited([sys.executable, "-c", "exit()"], tmp_path, 10)["status"] == "failed"
    split = Protocol().split(pd.DataFrame(index=range(60)), [0, 1] * 30)
    Trial(Method("raw"), split, tmp_path, tmp_path, 10).run("linear")
    (record,) = read_records(tmp_path)
    assert record["status"] == "failed" and "the judge raised" in record["reason"]


def test_the_limit_counts_and_stops_child_processes(tmp_path):
    spin = "import os; print(os.getpid(), flush=True)\nwhile True: pass"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {spin!r}])"
    assert run_limited([sys.executable, "-c", parent], tmp_path, 1)["status"] == "timeout"
    child = int((tmp_path / "log.txt").read_text())
    running = [process for process in psutil.process_iter() if process.pid == child]
    alive = psutil.wait_procs(running, timeout=2)[1]
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_speed_rows_state_the_ratio_and_whether_it_meets_the_target():
    missed = versus("fit", 2, "peer", 20, at_most=1 / 20)
    assert (missed["ratio"], missed["target"], missed["met"]) == ("10× less", "20× less", "NO")
    met = versus("fit", 3, "peer", 2, at_most=1.5)
    assert (met["ratio"], met["target"], met["met"]) == ("1.5×", "at most 1.5×", "yes")


def test_speed_cases_accumulate_and_an_absent_host_is_named(tmp_path):
    for case in ("bulk", "autosklearn"):
        command = ["benchmark", "speed", "-o", str(tmp_path), "--scale", "0.01", "--cases", case]
        assert main(command) == 0
    rows = json.loads((tmp_path / "speed-scale-0.01" / "bulk.json").read_text())
    assert (rows[-1]["work"], rows[-1]["met"]) == ("The values are the same", "yes")
    table = (tmp_path / "speed.md").read_text(encoding="utf-8")
    assert "Transform 10,000 × 30, 20 formulas" in table
    assert "Not run: give --autosklearn-python" in table
