"""Weights from the release's `lfe train` give the same scores, and still drive a fit."""

import numpy as np
import pytest
from released import FOLDER, orders, plain_columns, recorded

from lfe_plugins import LFETransformer, recommend
from lfe_plugins.errors import WeightsError
from lfe_plugins.recommender import load_weights

WEIGHTS = FOLDER / "weights"


@pytest.mark.parametrize("strategy", ["verified", "paper"])
def test_the_networks_give_the_same_scores(strategy):
    weights = load_weights(strategy, "linear", WEIGHTS)
    logits = [n.logits(np.sin(np.arange(len(n.input_mean)))[None])[0] for n in weights.networks]
    np.testing.assert_allclose(logits, recorded(f"weights-{strategy}"), rtol=1e-4, atol=1e-5)
    assert sorted(weights.provenance["tables"]) == ["bend", "margin", "place"]


def test_the_paper_strategy_gives_the_same_advice():
    X, labels = orders()
    advice = recommend(plain_columns(X), labels["bend"], "linear", weights=WEIGHTS, threshold=0)
    expected = recorded("weights-advice")
    assert [each.transformation for each in advice] == expected["transformation"].tolist()
    assert [str(each.features) for each in advice] == expected["features"].tolist()
    np.testing.assert_allclose([each.score for each in advice], expected["score"], rtol=1e-4)


def test_the_verified_strategy_reads_them_for_a_wide_table():
    X = np.random.default_rng(0).normal(size=(300, 60))
    y = X[:, 0] * X[:, 1] > 0
    with pytest.raises(WeightsError):  # So this table is wide enough for weights to be read.
        LFETransformer("linear", weights=WEIGHTS / "paper-linear.npz").fit(X, y)
    lfe = LFETransformer("linear", weights=WEIGHTS).fit(X, y)
    assert dict(lfe.findings_.screened)["product"] > 0
