import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

from lfe_plugins.errors import InputError
from lfe_plugins.training.corpus import cut_at_quantile, list_tables
from lfe_plugins.training.history import folds_by
from lfe_plugins.training.learners import learner_for, stock_classifier
from lfe_plugins.training.paper_labels import (
    THETA,
    Limits,
    Repeats,
    Trial,
    label_source,
    sample_rows,
    stratified_folds,
)
from lfe_plugins.transformations import PAPER_BINARY, PAPER_UNARY, Isotonic, Square

random = np.random.default_rng(0)
A, B = random.normal(size=400), random.integers(12, size=400).astype(float)
Y = (A + B / 4 + np.sin(3 * A) + random.normal(size=400) > 1.5).astype(np.intp)
HELD_OUT = stratified_folds(Y, 3, 0)


@pytest.mark.parametrize("columns", [[A], [B], [A, B]], ids=["real", "tied", "pair"])
@pytest.mark.parametrize(
    ("model", "least"), [("linear", 0.995), ("random_forest", 0.9), ("lightgbm", 0.93)]
)
def test_compiled_learners_predict_as_the_stock_ones(model, least, columns):
    compiled, stock = (
        learner_for(m)(np.array(columns), Y, HELD_OUT, 0) for m in (model, stock_classifier(model))
    )
    assert np.mean(compiled == stock) >= least


@pytest.mark.parametrize("model", ["linear", "random_forest", "lightgbm"])
def test_constant_columns_predict_the_commoner_class(model):
    y = (np.arange(400) % 4 > 0).astype(np.intp)
    for width in (1, 2):
        assert learner_for(model)(np.full((width, 400), 0.1), y, HELD_OUT, 0).all()


def test_any_classifier_is_scored_as_scikit_learn_would():
    cv = [(np.flatnonzero(~test), np.flatnonzero(test)) for test in HELD_OUT]
    predicted = cross_val_predict(GaussianNB(), A[:, None] ** 2, Y, cv=cv)
    found = Trial(learner_for(GaussianNB()), Y, HELD_OUT, 0).score_of(Square, [A])
    assert found == pytest.approx(f1_score(Y, predicted, average="macro"))


def test_a_transformation_never_sees_held_out_labels(monkeypatch):
    seen, fit = [], Isotonic.fit
    monkeypatch.setattr(Isotonic, "fit", lambda x, target: seen.append(x[0]) or fit(x, target))
    Trial(learner_for("linear"), Y, HELD_OUT, 0).score_of(Isotonic, [A])
    assert [x.tolist() for x in seen] == [A[~test].tolist() for test in HELD_OUT]


def test_labels_find_what_was_planted(history_folder):
    labels = label_source(list_tables(history_folder)[0], "linear", Limits(), 0)
    assert (labels.sketches.shape, labels.gains[2].shape) == ((5, 400), (20, 4))
    gains = dict(zip((t.name for t in PAPER_UNARY), labels.gains[1][0]))
    assert gains["square"] > 0.2 and gains["zscore"] == 0


def test_only_the_product_solves_exclusive_or():
    y = (A * (B - 5.5) > 0).astype(np.intp)
    gains = Repeats.of(learner_for("linear"), y > 0, 400, 0).binary_gains(A, B - 5.5)
    found = dict(zip((t.name for t in PAPER_BINARY), gains[0]))
    assert found["product"] > 0.3 and max(found["sum"], found["difference"]) < 0.1


def test_repeats_stop_noise_from_looking_useful():
    hits = np.random.default_rng(1).random(5_000) < 0.5
    columns = np.random.default_rng(2).lognormal(size=(8, 5_000))

    def gains(**scheme):
        repeats = Repeats.of(learner_for("random_forest"), hits, 500, 0, **scheme)
        return np.array([repeats.binary_gains(a, b) for a, b in zip(columns, columns[1:])])

    once, repeated = gains(repeats=1, folds=10), gains()
    assert repeated.std() < 0.6 * once.std()
    assert np.mean(repeated > THETA) < 0.5 * np.mean(once > THETA)


def test_only_the_ratio_differs_between_a_pairs_orders():
    forward, backward = Repeats.of(learner_for("linear"), Y > 0, 400, 0).binary_gains(A, B + 1)
    assert (forward == backward).tolist() == [t.name != "ratio" for t in PAPER_BINARY]


def test_a_rare_class_survives_the_row_cap_and_reaches_every_fold():
    hits = np.arange(50_000) < 12
    kept = hits[sample_rows(hits, 500, 0)]
    assert (len(kept), kept.sum()) == (500, 10)
    assert (stratified_folds(kept, 10, 0) & kept).sum(axis=1).tolist() == [1] * 10


def test_folds_never_divide_a_family():
    families = np.array(list("aabbbcdd"))
    masks = folds_by(families, 3, 0)
    assert np.sum(masks, axis=0).tolist() == [1] * 8
    assert sorted(f for mask in masks for f in set(families[mask])) == list("abcd")
    assert folds_by(families[:2], 3, 0) == []


def test_manifest_chooses_the_tables(tmp_path):
    for name in "abcd":
        pd.DataFrame({"x": range(4), "y": [1, 2, 3, None]}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    assert [s.family for s in list_tables(tmp_path, split="train")] == list("abcd")
    (tmp_path / "manifest.csv").write_text(
        "name,family,split,task,synthetic\n"
        "a,f,train,regression,False\nb,f,test,,False\nc,,train,,False\nd,,train,,True\n"
    )
    a, c = list_tables(tmp_path, split="train", target="y")
    assert (a.family, c.family) == ("f", "c")
    assert (a.load()[1].tolist(), c.load()[1].tolist()) == ([0, 0, 1], [0, 1, 2])
    with pytest.raises(InputError, match="split 'other'"):
        list_tables(tmp_path, split="other")


def test_a_cut_at_the_maximum_still_gives_two_classes():
    assert cut_at_quantile(np.array([1, 5, 5, 5])).tolist() == [0, 1, 1, 1]
