from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfe_plugins.benchmark.experiments.paper import comparison, representations, validation
from lfe_plugins.benchmark.experiments.paper.claims import claims, method_summary
from lfe_plugins.cli import main
from lfe_plugins.training import classifiers
from lfe_plugins.training.corpus import list_tables


@pytest.fixture
def benchmark(history_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(classifiers, "MIN_STEPS", 10)

    def run(command, *options):
        assert main(["benchmark", command, str(history_folder), "--jobs", "1", *options]) == 0
        return pd.read_csv(next((tmp_path / "lfe-benchmark").glob(f"{command}*.csv")))

    return run


def test_classifiers_and_representations_share_their_samples(benchmark, tmp_path, monkeypatch):
    # On so few rows, a column of noise gains 0.01 by luck; only the planted one gains 0.2.
    monkeypatch.setattr(validation, "gather", partial(classifiers.gather, theta=0.2))
    options = ["--model", "linear", "--folds", "2"]
    first = benchmark("paper-classifiers", *options).set_index(["transformation", "by"])
    assert len(first) == 28 and first.loc[("zscore", "family"), "positives"] == 0
    assert (tmp_path / "lfe-benchmark/paper-sketch.png").read_bytes()[1:4] == b"PNG"
    second = benchmark("paper-representations", *options, "--transformations", "square")
    areas = second[second["by"] == "family"].set_index("representation")["auc"]
    assert list(areas.index) == ["qsa", "hand_crafted", "sampling", "autoencoder"]
    assert areas["qsa"] == first.loc[("square", "family"), "auc"]
    assert areas["hand_crafted"] > 0.7


def test_methods_find_the_planted_feature(benchmark):
    options = ["--models", "linear", "--folds", "2", "--options", '{"keep_rows": true}']
    rows = benchmark("paper-methods", *options)
    assert set(rows["status"]) == {"ok"} and rows.query("method != 'default'")["added"].max() <= 5
    f1 = rows.groupby("method")["f1"].mean()
    assert f1["raw"] == f1["raw_reseeded"] < 0.65
    assert f1[["brute_force", "evaluation", "default"]].min() > 0.8
    assert f1[["random", "majority", "lfe_unary"]].min() > f1["raw"] + 0.1


def test_compiled_linear_labels_are_the_stock_ones(benchmark):
    rows = benchmark("paper-labels", "--models", "linear", "--tables", "1")
    gaps = (rows["one"] - rows["other"]).abs().groupby(rows["between"]).mean()
    assert gaps["compiled and stock"] < 0.002 < gaps["two seeds, ten folds once"]


def test_a_method_out_of_time_is_counted(history_folder, monkeypatch):
    monkeypatch.setattr(comparison, "FOLD_SECONDS", 1e-9)
    source = list_tables(history_folder)[0]
    (record,) = comparison.cross_validate(source, "linear", "evaluation", 10, 0, {})
    assert record["status"] == "timeout"


def test_claims_worked_out_by_hand():
    methods = ["raw", "random", "majority", "brute_force", "evaluation", "lfe_unary", "lfe_binary"]
    f1 = {
        "none": [0.5, 0.5, 0.4, 0.4, None, 0.5, 0.4],
        "ours": [0.5, 0.6, 0.5, 0.5, 0.5, 0.5, 0.7],
        "theirs": [0.5, 0.5, 0.5, 0.9, 0.5, 0.6, 0.5],
        "tied": [0.5, 0.8, 0.5, 0.5, 0.5, 0.8, 0.5],
    }
    results = pd.DataFrame(
        {"table": t, "method": m, "f1": f, "status": "ok" if f else "timeout", "seconds": 1}
        for t, scores in f1.items()
        for m, f in zip(methods, scores)
    )
    assert_allclose(list(claims(results).values()), [2 / 3, 1 / 3, 1 / 4, 0.1, 0.025])
    counts = method_summary(results).loc["evaluation", ["wins", "ties", "losses", "timeouts"]]
    assert counts.tolist() == [0, 3, 0, 1]


def test_meta_features_worked_out_by_hand():
    found = representations.meta_features(np.array([0.0, 4.0]), np.array([0.0, 0.0, 4.0, 4.0]))
    assert_allclose(np.sinh(found[:34]), [0, 1] * 15 + [2, 2, 0, 4], atol=1e-12)
    assert_allclose(found[34:], [2, np.log(2)])
