import pandas as pd
import pytest

from lfe_plugins import LFETransformer
from lfe_plugins.benchmark.experiments.automl import evenly_spaced
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.benchmark.tables import planted_table
from lfe_plugins.cli import main
from lfe_plugins.training.corpus import CorpusTable

X, y = planted_table(900, 5)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(target=y).to_parquet(tmp_path / "planted.parquet")
    return tmp_path


def test_tables_are_evenly_spaced_by_name():
    sources = [CorpusTable(name, name, name) for name in "fedcba"]
    assert [source.name for source in evenly_spaced(sources, 3)] == ["a", "c", "e"]
    assert len(evenly_spaced(sources, 10)) == 6


def test_labels_benchmark_scores_each_set_of_weights_as_a_user_would_get_it(folder, capsys):
    assert not main(["benchmark", "labels", str(folder), "--jobs", "1", "-o", str(folder / "out")])
    assert "Labelled with" in capsys.readouterr().out
    errors = pd.read_csv(folder / "out" / "labels.csv").set_index(["strategy", "method"]).error
    split = Protocol().split(X, y)
    for strategy in ("verified", "paper"):
        lfe = LFETransformer(strategy=strategy).fit(split.X_train, split.y_train)
        expected = split.judge("lightgbm", lfe.transform(split.rows))["error"]
        assert errors[strategy, "lightgbm"] == pytest.approx(expected)
        assert set(errors[strategy].index) == {"raw", "lightgbm", "random_forest", "linear"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "No module named 'autosklearn'"),
        (["--seconds", "5"], "at least 30"),
        (["--python", "no-such-python"], "not a program"),
    ],
)
def test_autosklearn_benchmark_names_what_is_wrong(folder, capsys, arguments, message):
    assert main(["benchmark", "autosklearn", str(folder), "-o", str(folder / "out"), *arguments])
    assert message in capsys.readouterr().err
