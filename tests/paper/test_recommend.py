import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from lfe_plugins import LFEError, LFETransformer, recommend
from lfe_plugins.cli import main
from lfe_plugins.recommender import load_weights
from lfe_plugins.recommender.quantile_sketch import quantile_sketch
from lfe_plugins.search.paper import random_pairs
from lfe_plugins.transformations import PAPER_UNARY


@pytest.fixture(scope="module")
def data():
    """The class is the two tails of `x`, which a linear model cannot use as it stands."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(800, 4)), columns=["x", "a", "b", "c"])
    X["colour"], X["constant"] = random.choice(["red", "blue"], 800), 1.0
    return X, (X["x"].abs() > 0.7).to_numpy()


def test_shipped_weights_fold_a_two_tailed_feature(data):
    assert recommend(*data, "linear", transformations="unary", threshold=0)[0].features == ("x",)
    formulas = [t.name for t in PAPER_UNARY if not t.reads_label]
    best = recommend(*data, "linear", transformations=formulas, threshold=0)[0]
    assert best.features == ("x",)
    assert best.transformation in ("square", "sqrt", "log")


def test_one_paradigm_for_each_feature_or_pair(data):
    unary = recommend(*data, transformations="unary", threshold=0)
    assert sorted(p.features for p in unary) == [("a",), ("b",), ("c",), ("x",)]
    binary = recommend(*data, transformations="binary", threshold=0)
    assert len({frozenset(p.features) for p in binary if len(p.features) == 2}) == 6
    assert len(recommend(*data, transformations="binary", threshold=0, n_pairs=2)) == 2
    best_six = sorted(unary + binary, key=lambda p: -p.score)[:6]  # X has six columns.
    assert recommend(*data, threshold=0, max_features=100) == best_six
    assert recommend(*data, threshold=0, max_features=2) == best_six[:2]


def test_threshold_keeps_the_scores_that_pass_it(data):
    every = recommend(*data, threshold=0)
    assert recommend(*data, threshold=every[2].score) == every[:2]
    assert recommend(*data, threshold=1) == []


def test_multiclass_takes_each_features_best_class_against_the_rest(data):
    X, y = data[0], np.digitize(data[0]["x"], [-0.5, 0.5])

    square = load_weights("paper", "linear").networks[3]
    sketches = [quantile_sketch(X[["x"]].to_numpy(), y == label) for label in range(3)]
    (found,) = recommend(X[["x"]], y, "linear", transformations=["square"], threshold=0)
    expected = square.probabilities(np.reshape(sketches, (3, 400)))[:, 1].max()
    assert found.score == pytest.approx(expected, rel=1e-5)


def test_the_names_of_the_classes_change_nothing(data):
    X, y = data
    assert recommend(X, y, threshold=0) == recommend(X, ~y, threshold=0)


def test_transformer_builds_what_is_recommended(data):
    X, y = data
    options = {"transformations": ["square", "zscore"], "threshold": 0}
    lfe = LFETransformer("linear", "paper", **options).fit(X[:600], y[:600])
    new = lfe.transform(X[600:]).iloc[:, 6:]
    paradigms = recommend(X[:600], y[:600], "linear", **options)
    assert new.shape[1] == len(paradigms) == 4
    for (_, values), paradigm in zip(new.items(), paradigms):
        train, test = X[paradigm.features[0]][:600], X[paradigm.features[0]][600:]
        expected = {"square": test**2, "zscore": (test - train.mean()) / train.std(ddof=0)}
        assert_allclose(values, expected[paradigm.transformation], rtol=1e-6)


def test_no_numbers_no_paradigms(data):
    assert recommend(data[0][["colour", "constant"]], data[1], threshold=0) == []


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"threshold": 2}, "threshold"),
        ({"n_pairs": -1}, "n_pairs"),
        ({"model": "svm"}, "model must be"),
        ({"transformations": ["target_rate"]}, "none of those"),
    ],
)
def test_bad_options(data, option, message):
    with pytest.raises(LFEError, match=message):
        recommend(*data, **option)


def test_random_pairs_are_distinct_and_complete():
    random = np.random.default_rng(0)
    every = [[i, j] for j in range(7) for i in range(j)]
    assert random_pairs(7, 100, random).tolist() == every
    some = random_pairs(100_000, 50, random)
    assert len(np.unique(some, axis=0)) == 50 and (some[:, 0] < some[:, 1]).all()


def test_command_prints_the_paradigms(data, tmp_path, capsys):
    X, y = data
    X.assign(label=y).to_parquet(tmp_path / "t.parquet")
    options = ["--target", "label", "--transformations", "unary", "--threshold", "0"]
    assert main(["recommend", str(tmp_path / "t.parquet"), *options]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    expected = recommend(X, y, transformations="unary", threshold=0)
    assert lines == [[f"{p.score:.3f}", p.transformation, *p.features] for p in expected]
