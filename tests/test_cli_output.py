"""Whatever stops or misdirects a command's output, nothing is lost and nothing is left behind."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from samples import feature, planted_table, recipe_of

from lfe_plugins.cli import main
from lfe_plugins.cli.overwriting import refuse_replacing_other_than
from lfe_plugins.recommender import load_weights

LFE = [sys.executable, "-m", "lfe_plugins"]
ROWS = "a,b\n" + "1,2\n" * 3


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = pd.DataFrame({"a": [1.5, 2.0], "b": [2.0, 0.5]})
    recipe_of(X, feature("ratio", 0, 1)).save("ratio.json")
    (tmp_path / "t.csv").write_text(ROWS)
    return tmp_path


def lfe(command):
    return main(command.split())


@pytest.mark.parametrize("command", ["apply ratio.json t.csv", "sql ratio.json --table t", "-h"])
def test_output_that_is_cut_short_is_a_failure(folder, command):
    resource = pytest.importorskip("resource")
    # With 26 bytes of room, the last write is a short one and not a failed one.
    (folder / "out").write_bytes(bytes(2**22 - 26))
    with open("out", "ab") as out:
        result = subprocess.run(
            LFE + command.split(),
            stdout=out,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "PYTHONUNBUFFERED": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**22, 2**22)),
        )
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "File too large" in line


def test_a_descriptor_is_added_to_and_not_replaced(folder):
    (folder / "all.csv").write_text("earlier\n")
    with open("all.csv", "a") as file:
        (folder / "stdout").symlink_to(f"/dev/fd/{file.fileno()}")
        assert lfe("apply ratio.json t.csv -o stdout") == 0
        assert lfe(f"sql ratio.json --table t -o /dev/fd/{file.fileno()}") == 0
        file.write("later\n")
    text = (folder / "all.csv").read_text()
    assert text.startswith("earlier\na,b,a/b\n" + "1,2,0.5\n" * 3)
    assert text.endswith(";\nlater\n")


def test_printing_onto_the_input_is_refused(folder):
    with open("t.csv", "a") as file:
        assert subprocess.run([*LFE, "apply", "ratio.json", "t.csv"], stdout=file).returncode == 1
    assert (folder / "t.csv").read_text() == ROWS


@pytest.mark.parametrize(
    "command",
    [
        "fit t.csv -t b -o other.csv",
        "fit t.csv -t b -o other.json",
        "fit t.csv -t b -o new.json --report other.csv",
        "fit t.csv -t b -o new.json --report ratio.json",
        "sql ratio.json --table t -o other.csv",
        "train . -o other.npz",
        "apply ratio.json t.csv -o other.npz",
    ],
)
def test_an_output_does_not_replace_a_file_of_another_kind(folder, capsys, command):
    (folder / "other.csv").write_text(ROWS)
    (folder / "other.json").write_text('{"a": [1, 2]}')
    np.savez("other.npz", a=[1, 2])
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert lfe(command) == 1
    assert command.split()[-1] in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_an_output_replaces_an_earlier_one_or_an_empty_file(folder):
    X, y = planted_table()
    X.assign(y=y).to_csv("train.csv", index=False)
    (folder / "r.json").touch()
    for _ in range(2):
        assert lfe("fit train.csv -t y -o r.json --report r.html --transformations ratio") == 0
        for dialect in ("duckdb", "postgres"):
            assert lfe(f"sql r.json --table t --dialect {dialect} -o r.sql") == 0
    load_weights("verified", "lightgbm").save("w.npz")
    refuse_replacing_other_than("recommender weights", "w.npz")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_run_leaves_no_file(folder, stop):
    (folder / "t.csv").write_text("a,b\n" + "1,2\n" * 5_000_000)
    with subprocess.Popen(
        [*LFE, "apply", "ratio.json", "t.csv", "-o", "out.csv"],
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(folder.glob(".lfe-*")):
            time.sleep(0.01)
        process.send_signal(stop)
    assert process.returncode == 130
    assert {path.name for path in folder.iterdir()} == {"ratio.json", "t.csv"}
