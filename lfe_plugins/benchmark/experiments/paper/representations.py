"""The rivals of the Quantile Sketch Array in the paper's Table 2."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from lfe_plugins.parallel import Runner
from lfe_plugins.table import to_table
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.history import History, succeeded
from lfe_plugins.transformations.statistics import present

MOMENTS, DRAWS, HASHES = 30, 250, 200
ENCODER = (100, 75)


def rival_representations(history: History, runner: Runner) -> dict[str, np.ndarray]:
    """Each representation of every labelled feature, in the order of their sketches."""
    seed = history.settings["seed"]
    jobs = {s: (s, t.origins, seed) for s, t in history.labels.items() if len(t.origins)}
    tables = succeeded(runner.map(represent_table, jobs, "Representing")).values()
    hand_crafted, sampling, hashed = (np.concatenate(parts) for parts in zip(*tables))
    learnt = succeeded(runner.map(encode, {"codes": (hashed, seed)}, "Autoencoder"))["codes"]
    return {"hand_crafted": hand_crafted, "sampling": sampling, "autoencoder": learnt}


def represent_table(source: CorpusTable, origins: np.ndarray, seed: int) -> list[np.ndarray]:
    """Meta-features, samples and hashes. Like the sketch, each describes both classes in turn."""
    frame, y = source.load()
    table, random, features = to_table(frame), np.random.default_rng(seed), []
    for label, column in origins:
        x = table.values[column]
        classes, known = [present(x[y != label]), present(x[y == label])], present(x)
        by_class = [(meta_features(c, known), sample(c, known, random), hashes(c)) for c in classes]
        features.append([np.concatenate(both) for both in zip(*by_class)])
    return [np.array(representation, np.float32) for representation in zip(*features)]


def meta_features(values: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Moments of the standardised column, and so on. High moments are huge, hence the arcsinh."""
    standard = (values - column.mean()) / (column.std() or 1.0)
    moments = np.vander(standard, MOMENTS + 1, increasing=True)[:, 1:].mean(axis=0)
    summary = [np.median(values), values.std(), values.min(), values.max()]
    return np.r_[np.arcsinh(np.r_[moments, summary]), len(values), np.log(len(values))]


def sample(values: np.ndarray, column: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Random values, on the sketch's scale of -10 to 10."""
    drawn = random.choice(values, DRAWS, replace=len(values) < DRAWS)
    return 20 * (drawn - column.min()) / (np.ptp(column) or 1.0) - 10


def hashes(values: np.ndarray) -> np.ndarray:
    """Signed feature hashing, as shares of the values."""
    signs, buckets = np.divmod(pd.util.hash_array(values) % np.uint64(2 * HASHES), HASHES)
    return np.bincount(buckets.astype(np.intp), 2.0 * signs - 1, HASHES) / len(values)


def encode(hashed: np.ndarray, seed: int) -> np.ndarray:
    """Train a symmetric autoencoder on all the features; return its encoder's outputs."""
    codes = hashed / (hashed.std() or 1.0)
    autoencoder = MLPRegressor(
        hidden_layer_sizes=(*ENCODER, ENCODER[0]), max_iter=40, random_state=seed
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        autoencoder.fit(codes, codes)
    for weights, bias in list(zip(autoencoder.coefs_, autoencoder.intercepts_))[: len(ENCODER)]:
        codes = np.maximum(codes @ weights + bias, 0)
    return codes.astype(np.float32)
