"""Learning Feature Engineering as published: sketch, score and recommend, fitting no model."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from lfe_plugins._utils.checks import feature_limit, seed_of
from lfe_plugins.errors import InputError, WeightsError
from lfe_plugins.models import kind_of
from lfe_plugins.recommender import Weights, load_weights
from lfe_plugins.recommender.quantile_sketch import PAPER_BINS, quantile_sketch
from lfe_plugins.table import Table, to_table
from lfe_plugins.target import Target, to_target
from lfe_plugins.transformations import PAPER_BINARY, PAPER_UNARY, Family, Feature
from lfe_plugins.transformations.limits import Limits, limits_of

SKETCH = f"qsa-{PAPER_BINS}"
FAMILIES: dict[int, Family] = {1: PAPER_UNARY, 2: PAPER_BINARY}  # By arity.
MIN_PAIRS = 1_000
MAX_CLASSES = 50
_SAMPLES_PER_BLOCK = 4096


@dataclass(frozen=True)
class Paradigm:
    """A transformation, the names of the features to give it, and the confidence, from 0 to 1."""

    transformation: str
    features: tuple[str, ...]
    score: float


def recommend(
    X: Any,
    y: Any,
    model: str = "lightgbm",
    *,
    transformations: Any = None,
    threshold: float | None = None,
    max_features: int | str = "auto",
    n_pairs: int | None = None,
    weights: Any = None,
    random_state: Any = 0,
) -> list[Paradigm]:
    """Recommend transformations of X's numeric columns, best first.

    Parameters
    ----------
    model : "lightgbm", "random_forest" or "linear"
        The kind of model that the features are for.
    transformations : None, "unary", "binary" or list of names
        None is all 14.
    threshold : float or None
        γ, the score that a paradigm must pass. None uses the one chosen in training.
    max_features : "auto" or int
        The most paradigms to return; never more than X has columns.
    n_pairs : int or None
        How many random pairs to score. None is 1,000, or two for each column if that is more.
    weights : path or None
        From `lfe train --strategy paper`, in place of the shipped ones.
    """
    table = to_table(X)
    ranked = rank_paradigms(
        table,
        to_target(y, len(table)),
        load_weights("paper", kind_of(model).name, weights, sketch=SKETCH),
        limits_of(table, transformations),
        feature_limit(max_features),
        seed_of(random_state),
        threshold,
        n_pairs,
    )
    names = {i: column.name for i, column in enumerate(table.columns)}
    return [
        Paradigm(feature.transformation.name, tuple(names[i] for i in inputs), score)
        for score, inputs, feature in ranked
    ]


def paper_features(
    table: Table,
    target: Target,
    *,
    model: str,
    weights: Any,
    limits: Limits,
    max_features: int | None,
    random_state: int,
    threshold: float | None = None,
) -> list[Feature]:
    """What `recommend` recommends, as features to build."""
    trained = load_weights("paper", model, weights, sketch=SKETCH)
    ranked = rank_paradigms(table, target, trained, limits, max_features, random_state, threshold)
    return [feature for _, _, feature in ranked]


def numeric_columns(table: Table) -> np.ndarray:
    """The positions of the numbers that vary."""
    numbers = ((i, table.values[i]) for i in table.positions("number"))
    return np.array([i for i, x in numbers if np.fmin.reduce(x) < np.fmax.reduce(x)], np.intp)


def random_pairs(n: int, count: int, random: np.random.Generator) -> np.ndarray:
    """(pairs, 2): at most `count` distinct pairs i < j < n, drawn without listing them all."""
    total = n * (n - 1) // 2
    numbers = np.sort(random.choice(total, min(count, total), replace=False))
    before = np.arange(n) * (np.arange(n) - 1) // 2  # The number of each j's first pair.
    j = np.searchsorted(before, numbers, side="right") - 1
    return np.column_stack([numbers - before[j], j])


def rank_paradigms(
    table: Table,
    target: Target,
    trained: Weights,
    limits: Limits,
    max_features: int | None,
    seed: int,
    threshold: float | None,
    n_pairs: int | None = None,
) -> list[tuple[float, list[int], Feature]]:
    """The best paradigm of each feature and of each sampled pair, then the top k of those."""
    threshold = trained.threshold if threshold is None else _checked_threshold(threshold)
    columns = np.array([i for i in numeric_columns(table) if limits.may_read([i])], np.intp)
    random, count = np.random.default_rng(seed), _pair_count(n_pairs, columns)
    lists = [np.searchsorted(columns, some) for some in limits.divide(columns.tolist())]
    pairs = np.vstack(
        [np.zeros((0, 2), int), *(s[random_pairs(len(s), count, random)] for s in lists)]
    )
    # (samples, orders, arity): a pair is scored in both orders, and the better one stands for it.
    samples = {1: np.arange(len(columns))[:, None, None], 2: np.stack([pairs, pairs[:, ::-1]], 1)}
    best: dict[frozenset[int], tuple[float, list[int], Feature]] = {}
    families = _allowed_families(limits.transformations)
    for label, sketches in _one_versus_all(table, target, columns):
        for arity, family in families.items():
            for score, sample, t in _winners(sketches, samples[arity], family, trained):
                inputs = columns[sample].tolist()
                if score > best.get(frozenset(inputs), (threshold,))[0]:
                    settings = (("label", label),) if t.reads_label else ()
                    best[frozenset(inputs)] = score, inputs, Feature(t, tuple(inputs), settings)
    ranked = sorted(best.values(), key=lambda paradigm: -paradigm[0])
    return ranked[: len(table.columns)][:max_features]


def _one_versus_all(
    table: Table, target: Target, columns: np.ndarray
) -> Iterator[tuple[int, np.ndarray]]:
    """Each class, with the columns' sketches of the rest and then of that class.

    Of two classes both take a turn, or the result would depend on how their names sort.
    """
    if not len(columns):
        return
    shares = target.means()
    seen = np.flatnonzero(shares)
    for label in seen[np.argsort(-shares[seen], kind="stable")][:MAX_CLASSES]:
        truth = target.truth(label)
        # Column by column, so that a tall table is never copied whole.
        sketches = [
            quantile_sketch(table.values[i][:, None], truth, weights=target.weights)
            for i in columns
        ]
        yield int(label), np.reshape(sketches, (len(columns), -1))


def _winners(
    sketches: np.ndarray, samples: np.ndarray, family: Family, trained: Weights
) -> Iterator[tuple[float, np.ndarray, Any]]:
    """For each sample: the highest score, the order of features that got it, and from what."""
    networks = dict(zip(trained.transformations, trained.networks))
    width = samples.shape[2] * sketches.shape[1]
    if lacking := [t.name for t in family if getattr(networks.get(t.name), "n_inputs", 0) != width]:
        raise WeightsError(
            f"The weights have no usable network for {', '.join(lacking)}. Train on tables with "
            "more numeric columns, or leave these out of `transformations`."
        )
    for start in range(0, len(samples), _SAMPLES_PER_BLOCK):
        block = samples[start : start + _SAMPLES_PER_BLOCK]
        inputs = sketches[block].reshape(-1, width)
        scores = np.column_stack([networks[t.name].probabilities(inputs)[:, 1] for t in family])
        for orders, choices in zip(block, scores.reshape(len(block), -1)):
            order, winner = divmod(int(choices.argmax()), len(family))
            yield float(choices.max()), orders[order], family[winner]


def _allowed_families(allowed: Collection[str]) -> dict[int, Family]:
    kept = {n: tuple(t for t in family if t.name in allowed) for n, family in FAMILIES.items()}
    if allowed and not any(kept.values()):
        names = ", ".join(t.name for family in FAMILIES.values() for t in family)
        raise InputError(f"The paper's method has none of those transformations. It has {names}.")
    return {arity: family for arity, family in kept.items() if family}


def _checked_threshold(threshold: Any) -> float:
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise InputError(f"threshold must be None or a number from 0 to 1, not {threshold!r}.")
    return float(threshold)


def _pair_count(n_pairs: Any, columns: np.ndarray) -> int:
    if n_pairs is None:
        return max(MIN_PAIRS, 2 * len(columns))
    if not isinstance(n_pairs, Integral) or int(n_pairs) < 0:
        raise InputError(f"n_pairs must be None or a count, not {n_pairs!r}.")
    return int(n_pairs)
