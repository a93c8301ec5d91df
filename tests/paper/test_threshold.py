from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.svm import LinearSVC

from lfe_plugins import recommend
from lfe_plugins.parallel import Runner
from lfe_plugins.recommender import load_weights
from lfe_plugins.training import classifiers, threshold
from lfe_plugins.training.calibration import Calibration
from lfe_plugins.training.corpus import list_tables
from lfe_plugins.training.holdout import Holdout
from lfe_plugins.training.paper_labels import Limits
from lfe_plugins.transformations import Feature, Isotonic, Square


@pytest.fixture(scope="module")
def history(history_folder):
    limits = Limits(pairs=2, repeats=3)
    return classifiers.label_tables(list_tables(history_folder), "linear", limits=limits)


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(classifiers, "MIN_STEPS", 15)
    monkeypatch.setattr(threshold, "FEWEST_TABLES", 3)


def test_the_threshold_is_chosen_for_the_gain_on_unseen_families(history, quickly, monkeypatch):
    folds, try_thresholds = [], classifiers.try_thresholds
    monkeypatch.setattr(
        classifiers, "try_thresholds", lambda *a: folds.extend(a[0]) or try_thresholds(*a)
    )
    weights = classifiers.fit_weights(history, theta=0.2)
    assert sorted(sorted({s.family for s in unseen}) for _, unseen in folds) == [*map(list, "pqr")]
    tried = {each["threshold"]: each for each in weights.provenance["thresholds"]}
    assert tried[1]["cut"] == tried[1]["features"] == 0
    assert tried[weights.threshold]["cut"] == max(each["cut"] for each in tried.values()) > 0.5
    assert "hurt, of 3" in classifiers.describe(weights)

    X = pd.DataFrame(np.random.default_rng(99).normal(size=(150, 4)), columns=list("abxc"))
    assert recommend(X, X["x"].abs() > 0.7, weights=weights)[0].features == ("x",)


def test_too_few_tables_leave_the_threshold_and_its_scale_alone(history, monkeypatch):
    monkeypatch.setattr(classifiers, "MIN_GENTLE_STEPS", 0)
    start = classifiers.fit_weights(history, start=load_weights("paper", "linear"), folds=0)
    lines = {name: [0.5, -2.0] for name in start.transformations}
    start = replace(start, threshold=0.2, provenance={"calibration": lines})
    same = classifiers.fit_weights(history, start=start, epochs=0)
    assert (same.threshold, same.provenance["calibration"]) == (0.2, lines)
    assert_allclose(same.networks[0].output_bias, start.networks[0].output_bias, atol=1e-5)


def test_advice_that_only_hurts_is_switched_off():
    errors, counts = np.array([[0.1, 0.1, 0.08], [0.2, 0.2, 0.9]]), np.array([[0, 0, 2], [0, 0, 5]])
    tried = threshold.summarise([1, 0.5, 0.1], errors, counts)
    assert tried[2] == pytest.approx(
        {
            "threshold": 0.1,
            "tables": 2,
            "cut": -0.4,
            "standard_error": 0.6,
            "hurt": 1,
            "features": 3.5,
        }
    )
    assert threshold.best_threshold(tried) == 1


def test_a_family_counts_once(history, quickly):
    folds = [(load_weights("paper", "linear"), list(history.labels))]
    assert {t["tables"] for t in threshold.try_thresholds(folds, "linear", Runner(), 0)} == {3}


@pytest.mark.parametrize("model", ["linear", LinearSVC()], ids=["named", "without chances"])
def test_a_holdout_measures_the_real_model(history_folder, model):
    holdout = Holdout.of(list_tables(history_folder)[0], 0)
    assert holdout.error(model, [Feature(Square, (0,))]) < 0.02 and holdout.error(model, []) > 0.3


def test_a_holdouts_features_never_see_its_test_labels(history_folder, monkeypatch):
    seen, fit = [], Isotonic.fit
    monkeypatch.setattr(Isotonic, "fit", lambda x, y, **how: seen.append(x[0]) or fit(x, y, **how))
    holdout = Holdout.of(list_tables(history_folder)[0], 0)
    holdout.error("linear", [Feature(Isotonic, (0,))])
    assert_allclose(seen, [holdout.table.values[0][:100]])


def test_calibration_recovers_the_true_chances():
    random = np.random.default_rng(0)
    odds = random.normal(0, 2, 20_000)
    line = Calibration.of(random.random(20_000) < expit(0.4 * odds - 2), expit(odds))
    assert_allclose(line, (0.4, -2), atol=0.05)

    network, sketches = load_weights("paper", "linear").networks[0], random.random((5, 400)) / 100
    before, after = (n.probabilities(sketches)[:, 1] for n in (network, line.applied(network)))
    assert_allclose(logit(after), line.slope * logit(before) + line.offset, atol=1e-4)


def test_a_transformation_that_was_never_useful_scores_next_to_nothing():
    line = Calibration.of(np.zeros(1_000, bool), np.random.default_rng(0).random(1_000))
    assert expit(line.slope * logit(0.99) + line.offset) < 0.01


def test_balanced_f1_gives_a_coin_one_half_however_rare_the_class():
    useful, coin = np.arange(200) < 10, np.arange(200) % 2
    assert classifiers.measure(useful, coin) == pytest.approx(
        {"f1": 10 / 110, "balanced_f1": 0.5, "auc": 0.5}
    )
