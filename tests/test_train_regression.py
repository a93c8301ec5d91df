"""`lfe train --task regression`, and weights that know their task."""

import numpy as np
import pandas as pd
import pytest
from samples import planted_table

from lfe_plugins import LFETransformer
from lfe_plugins.cli import main
from lfe_plugins.errors import WeightsError
from lfe_plugins.models import MODELS
from lfe_plugins.recommender import load_weights
from lfe_plugins.training import outcome_labels, screen_labels
from lfe_plugins.training.judges import JUDGES, judge


def products(seed, rows=1_000):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 8)), columns=list("abcdefgh"))
    X.loc[::9, "c":"h"] = np.nan
    return X, (X["a"] * X["b"] + random.normal(0, 0.3, rows)).to_numpy()


def test_trained_weights_drive_a_regression_and_no_other_task(tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    for seed in range(2):
        X, y = products(seed)
        X.assign(target=(100 * y).round()).to_csv(f"t{seed}.csv", index=False)
    X.assign(target=y > 0).to_csv("classes.csv", index=False)
    options = "--task regression --model linear --epochs 2 --folds 2 -j 1 -q -o out"
    assert main(["train", ".", *options.split()]) == 0
    assert (
        "Skipped classes: The column 'target' of classes holds classes" in capsys.readouterr().err
    )
    facts = load_weights("verified", "linear", "out", task="regression").provenance
    assert facts["tables"] == ["t0", "t1"]
    assert facts["forecaster"]["outcomes"] >= 2
    assert LFETransformer("linear", weights="out").fit(X, y).verdict_.gain > 0.5
    with pytest.raises(WeightsError, match="are for regression, but the task is classification"):
        LFETransformer("linear", weights="out/verified-linear-regression.npz").fit(*planted_table())
    assert main(["train", ".", *options.split(), "--strategy", "paper"]) == 1
    assert "paper is for classification" in capsys.readouterr().err


@pytest.mark.parametrize("as_file", [False, True])
def test_weights_for_classes_are_refused_for_a_number(tmp_path, as_file):
    path = tmp_path / "verified-lightgbm.npz"
    load_weights("verified", "lightgbm").save(path)
    with pytest.raises(WeightsError, match=r"lfe train .*--task regression"):
        LFETransformer(weights=path if as_file else tmp_path).fit(*products(0))


@pytest.mark.parametrize("model", MODELS)
def test_each_model_has_shipped_weights_of_its_own_for_regression(model):
    numbers, classes = (
        load_weights("verified", model, task=task) for task in ("regression", "classification")
    )
    assert numbers.task == "regression"
    assert numbers.forecaster.n_inputs == classes.forecaster.n_inputs
    assert set(numbers.provenance["tables"]) < set(classes.provenance["tables"])


def test_other_columns_are_borrowed_as_numbers_despite_their_gaps():
    rankings = screen_labels.label_table(*products(0), "linear", 0)
    assert [ranking["borrowed"] for ranking in rankings] == [False, True, True]
    own = rankings[0]["gains"]
    best = np.unravel_index(np.nanargmax(own), own.shape)[1]
    assert screen_labels.TRANSFORMATIONS[best] == "product"


def test_an_outcome_is_the_share_of_squared_error_removed():
    own, *_ = outcome_labels.label_table(*products(0), "linear", 0)
    assert 0.85 < own.gain < 0.95  # The noise is 0.09 of 1.09.
    assert own.cut == pytest.approx(1 - np.sqrt(1 - own.gain))


@pytest.mark.parametrize("name", list(JUDGES)[:3])
def test_judges_predict_a_number(name):
    X, _ = products(0, 450)
    y = (1_000 + 50 * X["a"]).to_numpy()
    scores = judge(name, X[:300], y[:300], X[300:], y[300:])
    assert scores["error"] < 0.5
    assert scores["squared_error"] == pytest.approx(scores["error"] ** 2 * y[300:].var())
