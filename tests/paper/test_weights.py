from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lfe_plugins import LFETransformer
from lfe_plugins.errors import WeightsError
from lfe_plugins.recommender import Weights, load_weights
from lfe_plugins.recommender.mlp import MLP
from lfe_plugins.search.paper import SKETCH

LAYERS = ([1, 0], [2, 1], [[1, -1], [0.5, 1]], [0, 1], [[1, 0], [-1, 2]], [0.5, 0])
NETWORK = MLP(*(np.array(layer, np.float32) for layer in LAYERS))
WEIGHTS = Weights(
    "verified", "linear", "tiny", ("sum", "ratio"), (NETWORK,), 0.25, {"tables": ["a"]}
)
INPUTS = np.array([[2.0, 2.0], [0.0, 0.0]])
LOGITS = [[2.5, 2], [-2.5, 6]]  # The hidden layer is [3, 1], then [0, 3].


@pytest.fixture
def path(tmp_path):
    WEIGHTS.save(tmp_path / "verified-linear.npz")
    return tmp_path / "verified-linear.npz"


def test_network_worked_out_by_hand():
    assert_allclose(NETWORK.logits(np.tile(INPUTS, (3000, 1))), np.tile(LOGITS, (3000, 1)))
    assert NETWORK.probabilities(INPUTS)[0, 0] == pytest.approx(1 / (1 + np.exp(-0.5)))


def test_round_trip_by_file_or_folder(path):
    for place in (path, str(path), path.parent):
        loaded = load_weights("verified", "linear", place, sketch="tiny")
        assert_allclose(loaded.networks[0].logits(INPUTS), LOGITS)
        assert (loaded.threshold, loaded.provenance) == (0.25, {"tables": ["a"]})


def test_a_rewritten_file_is_read_again(path):
    load_weights("verified", "linear", path)
    replace(WEIGHTS, threshold=0.125).save(path, levels=127)
    loaded = load_weights("verified", "linear", path)
    assert loaded.threshold == 0.125
    assert_allclose(loaded.networks[0].logits(INPUTS), LOGITS, atol=0.02)


def test_weights_for_something_else_are_refused(path):
    with pytest.raises(WeightsError, match="sketch 'tiny', not 'other'"):
        load_weights("verified", "linear", path, sketch="other")
    with pytest.raises(WeightsError, match="strategy 'verified', not 'paper'"):
        load_weights("paper", "linear", path)
    with pytest.raises(WeightsError, match="model 'linear', not 'lightgbm'"):
        load_weights("verified", "lightgbm", path)


@pytest.mark.parametrize("change", ["reorder", "rename"])
def test_the_search_refuses_weights_for_other_outputs(change):
    shipped = load_weights("verified", "linear")
    first, *others = shipped.transformations
    names = (*others, first) if change == "reorder" else ("cube", *others)
    X = np.random.default_rng(0).normal(size=(200, 60))
    lfe = LFETransformer("linear", weights=replace(shipped, transformations=names))
    with pytest.raises(WeightsError, match=f"score {names[0]}, .* needs {first}, "):
        lfe.fit(X, X[:, 0] > 0)


def test_missing_weights(tmp_path):
    with pytest.raises(WeightsError, match=r"no weights at .*paper-linear\.npz"):
        load_weights("paper", "linear", tmp_path)
    with pytest.raises(WeightsError, match="must be the path"):
        load_weights("paper", "linear", 3)


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:100] + b"xxxx" + b[104:]],
    ids=["empty", "cut short", "overwritten"],
)
def test_damaged_bytes(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(WeightsError, match="damaged"):
        load_weights("verified", "linear", path)


@pytest.mark.parametrize("bias", [[0.0], [0.0, np.nan], np.array([{}, {}])])
def test_damaged_arrays(path, bias):
    with np.load(path) as file:
        arrays = {**file, "0.hidden_bias": bias}
    np.savez(path, **arrays)
    with pytest.raises(WeightsError, match="damaged"):
        load_weights("verified", "linear", path)


@pytest.mark.parametrize("model", ["lightgbm", "random_forest", "linear"])
def test_shipped_weights_are_the_papers_networks(model):
    shipped = load_weights("paper", model, sketch=SKETCH)
    shapes = [network.hidden_weights.shape for network in shipped.networks]
    assert (shipped.model, shapes) == (model, [(400, 400)] * 10 + [(800, 400)] * 4)
    assert shipped.provenance["samples"]["unary"] >= 10_000
    assert shipped.provenance["samples"]["binary"] >= 30_000
    cuts = {tried["threshold"]: tried["cut"] for tried in shipped.provenance["thresholds"]}
    assert cuts[shipped.threshold] == max(cuts.values()) >= 0
