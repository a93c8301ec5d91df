import hashlib
import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lfe_plugins import LFETransformer, recommend
from lfe_plugins.cli import main
from lfe_plugins.recommender import load_weights
from lfe_plugins.training import classifiers, ranker
from lfe_plugins.training.corpus import CorpusTable, openml_tables
from lfe_plugins.training.history import History
from lfe_plugins.training.screen_labels import TRANSFORMATIONS

PAPER = ("--strategy", "paper", "--model", "linear")


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(classifiers, "MIN_STEPS", 15)
    return lambda *args: main(["train", "-o", "out", "--jobs", "1", *map(str, args)])


def two_tailed(seed=99, rows=150):
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, 4)), columns=list("abxc"))
    return X, X["x"].abs() > 0.7


def test_paper_weights_learn_skip_and_resume(train, history_folder, tmp_path, capsys):
    folder = shutil.copytree(history_folder, tmp_path / "tables")
    (folder / "broken.parquet").write_bytes(b"not a table")
    with open(folder / "manifest.csv", "a") as manifest:
        manifest.write("broken,s\n")
    assert train(folder, *PAPER, "--theta", 0.2) == 0
    shown = capsys.readouterr()
    assert "Skipped broken: " in shown.err and "Labelling" in shown.err
    assert "6 tables in 3 families" in shown.out
    facts = load_weights("paper", "linear", "out").provenance
    assert facts["skipped"] == ["broken"] and facts["validation"]["square"]["auc"] > 0.7
    best = recommend(
        *two_tailed(rows=3000), "linear", weights="out", transformations=["square"], threshold=0
    )
    assert best[0].features == ("x",)

    def cached():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "lfe-cache").iterdir()}

    before = cached()
    assert train(folder, *PAPER, "--theta", 0.2) == 0
    assert cached() == before


def test_any_classifier_and_theta(train, history_folder):
    options = [
        "--classifier",
        "sklearn.tree.DecisionTreeClassifier",
        "--parameters",
        '{"max_depth": 1}',
    ]
    limits = ["--max-columns", 1, "--max-rows", 40, "--folds", 0, "--theta", 0.99]
    assert train(history_folder, *PAPER, *options, *limits) == 0
    weights = load_weights("paper", "linear", "out")
    assert weights.model == "DecisionTreeClassifier"
    assert weights.provenance["samples"] == {"unary": 6}
    assert set(weights.provenance["positives"].values()) == {0}
    assert recommend(*two_tailed(), weights=weights, transformations="unary") == []


def test_going_on_from_shipped_weights(train, history_folder):
    assert train(history_folder, *PAPER, "--start", "shipped") == 0
    shipped, tuned = load_weights("paper", "linear"), load_weights("paper", "linear", "out")
    assert tuned.provenance["started_from"] == shipped.provenance
    old, new = shipped.networks[0], tuned.networks[0]
    assert np.corrcoef(old.hidden_weights.ravel(), new.hidden_weights.ravel())[0, 1] > 0.99
    assert tuned.threshold == shipped.threshold
    assert not np.allclose(old.output_weights, new.output_weights)


def test_verified_weights_are_the_same_from_a_cluster(train, history_folder, dask_cluster):
    assert train(history_folder, "--model", "linear", "--epochs", 2) == 0
    here = load_weights("verified", "linear", "out")
    remote = ["--scheduler", dask_cluster.scheduler_address, "--cache", "other", "-o", "w.npz"]
    assert train(history_folder, "--model", "linear", "--epochs", 2, *remote) == 0
    there = load_weights("verified", "linear", "w.npz")
    assert_allclose(there.networks[0].hidden_weights, here.networks[0].hidden_weights, atol=1e-5)
    assert LFETransformer("linear", weights="w.npz").fit(*two_tailed(rows=1000)).verdict_.helped


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "nope"], "no column 'nope'"),
        (["--theta", "0.1"], "needs --strategy paper"),
        (["--folds", "1"], "--folds"),
        (["-o", __file__], "Cannot write in"),
        (["--start", "nowhere.npz"], "no weights at nowhere.npz"),
        ([*PAPER, "--classifier", "sklearn.svm.Nope"], "Cannot make the classifier"),
        ([*PAPER, "--classifier", "sklearn.preprocessing.Binarizer"], "scikit-learn classifier"),
        ([*PAPER, "--max-rows", "5"], "at least 20 rows"),
    ],
)
def test_bad_arguments(train, history_folder, tmp_path, capsys, arguments, message):
    assert train(history_folder, *arguments) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("ignore:Invalid cache")
def test_openml_ids_go_through_scikit_learns_loader(train, tmp_path, monkeypatch):
    """The loader is real; only its downloads are answered from here."""
    rows = "".join(f"{(i - 30) / 4},{'far' if abs(i - 30) > 15 else 'near'}\n" for i in range(60))
    arff = f"@relation r\n@attribute x numeric\n@attribute c {{far,near}}\n@data\n{rows}".encode()
    description = {"id": "7", "name": "r", "version": "1", "status": "active", "format": "ARFF"}
    description["description"] = "Two tails."
    description.update(
        url="http://127.0.0.1/data/v1/download/7", md5_checksum=hashlib.md5(arff).hexdigest()
    )
    plain = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
    features = [
        {"index": "0", "name": "x", "data_type": "numeric", "is_target": "false", **plain},
        {"index": "1", "name": "c", "data_type": "nominal", "is_target": "true", **plain},
    ]
    answers = {
        "data/7": json.dumps({"data_set_description": description}).encode(),
        "features/7": json.dumps({"data_features": {"feature": features}}).encode(),
        "qualities/7": b"{}",
        "download/7": arff,
    }

    def answer(request, **_):
        response = io.BytesIO(answers["/".join(request.full_url.split("/")[-2:])])
        response.info = dict
        return response

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", answer)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "downloads"))
    X, y = openml_tables([7])[0].load()
    assert list(X) == ["x"]
    assert_array_equal(y, X["x"].abs() <= 15 / 4)
    assert train("--openml", 7, 8, *PAPER) == 0
    facts = load_weights("paper", "linear", "out").provenance
    assert (facts["tables"], facts["skipped"]) == (["openml-7"], ["openml-8"])
    assert facts["positives"]["square"] == 1


def test_gain_found_worked_out_by_hand():
    gains = np.r_[np.arange(100.0), np.nan]
    assert ranker.gain_found(gains, np.arange(101)) == 1
    assert ranker.gain_found(gains, -np.arange(101)) == pytest.approx(45 / 945)


def test_ranker_learns_and_can_be_ablated():
    """The first input alone decides the gains."""
    random, labels = np.random.default_rng(0), {}
    for family in "abcd":
        inputs = random.normal(size=(8, 100, 3)).astype(np.float32)
        gains = np.full((8, 100, len(TRANSFORMATIONS)), np.nan, np.float32)
        gains[..., 0], gains[..., 1] = inputs[..., 0] - 1, -inputs[..., 0] - 1
        rankings = [{"inputs": x, "gains": g} for x, g in zip(inputs, gains)]
        labels[CorpusTable(family, family, "")] = rankings
    history = History("linear", labels, {}, {"seed": 0})
    whole = ranker.fit_weights(history, epochs=8, leave_out=["d"]).provenance
    assert whole["tables"] == ["a", "b", "c"]
    assert whole["validation"]["found"] > 0.95 and whole["validation"]["random"] < 0.4
    blind = ranker.fit_weights(history, epochs=8, drop_inputs=np.array([True, False, False]))
    assert blind.provenance["validation"]["found"] < 0.4
