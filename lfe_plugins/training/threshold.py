"""Chooses the paper's γ for what the real model gains on tables that the networks never saw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.parallel import Failure, Runner
from lfe_plugins.recommender import Weights
from lfe_plugins.search.paper import rank_paradigms
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.history import succeeded
from lfe_plugins.training.holdout import Holdout
from lfe_plugins.transformations import Feature
from lfe_plugins.transformations.limits import Limits

FEWEST_TABLES = 20  # With fewer, the best γ is noise.
MOST_TABLES = 200
PASSING = (0.05, 0.15, 0.3, 0.6, 1.0)  # Each γ that is tried passes this share of the paradigms.
SOLVED = 0.002  # Below this error, a share of it is noise.
HURT = -0.03


@dataclass(frozen=True)
class Advice:
    """What a table's training rows are recommended with no threshold, best first."""

    source: CorpusTable
    rows: int
    scores: np.ndarray
    features: list[Feature]


def try_thresholds(
    folds: Sequence[tuple[Weights, list[CorpusTable]]], model: Any, runner: Runner, seed: int
) -> list[dict[str, float]]:
    """What each γ is worth, strictest first; nothing if too few tables can be measured.

    `folds` pairs weights with tables that they did not learn from.
    """
    if len({source.family for _, sources in folds for source in sources}) < FEWEST_TABLES:
        return []
    jobs = {i: (*fold, seed) for i, fold in enumerate(folds)}
    advised = succeeded(runner.map(_advise, jobs, "Recommending")).values()
    advice = _longest_of_each_family([each for fold in advised for each in fold])[:MOST_TABLES]
    if len(advice) < FEWEST_TABLES:
        return []
    scores = np.concatenate([each.scores for each in advice])
    # A γ of 1 recommends nothing, which is what the others must beat.
    thresholds = [1.0, *(np.floor(1e3 * np.quantile(scores, 1 - np.array(PASSING))) / 1e3).tolist()]
    counts = np.array([[(each.scores > least).sum() for least in thresholds] for each in advice])
    trials = {
        i: (each.source, model, each.features, counts[i].tolist(), seed)
        for i, each in enumerate(advice)
    }
    found = runner.map(_errors, trials, "Choosing the threshold")
    kept = [i for i, got in found.items() if not isinstance(got, Failure) and got[0] >= SOLVED]
    if len(kept) < FEWEST_TABLES:
        return []
    return summarise(thresholds, np.array([found[i] for i in kept]), counts[kept])


def summarise(
    thresholds: Sequence[float], errors: np.ndarray, counts: np.ndarray
) -> list[dict[str, float]]:
    """`errors` and `counts` of features are (tables, thresholds), with none added in the first."""
    cuts = np.maximum(1 - errors / errors[:, :1], -1)
    return [
        {
            "threshold": threshold,
            "tables": len(cut),
            "cut": float(cut.mean()),
            "standard_error": float(cut.std(ddof=1) / np.sqrt(len(cut))),
            "hurt": int((cut < HURT).sum()),
            "features": float(count.mean()),
        }
        for threshold, cut, count in zip(thresholds, cuts.T, counts.T)
    ]


def best_threshold(tried: Sequence[dict[str, float]]) -> float:
    """The one that cuts most error, and the stricter of equals."""
    return max(tried, key=lambda trial: (trial["cut"], trial["threshold"]))["threshold"]


def _advise(weights: Weights, sources: list[CorpusTable], seed: int) -> list[Advice]:
    limits, advice = Limits(frozenset(weights.transformations)), []
    for source in sources:
        try:
            holdout = Holdout.of(source, seed)
        except InputError:
            continue
        if ranked := rank_paradigms(*holdout.training(), weights, limits, None, seed, 0):
            scores, _, features = zip(*ranked)
            advice.append(Advice(source, len(holdout.table), np.array(scores), list(features)))
    return advice


def _longest_of_each_family(advice: list[Advice]) -> list[Advice]:
    """Longest first, since a long table measures a gain best."""
    longest: dict[str, Advice] = {}
    for each in sorted(advice, key=lambda each: (-each.rows, each.source.name)):
        longest.setdefault(each.source.family, each)
    return list(longest.values())


def _errors(
    source: CorpusTable, model: Any, features: list[Feature], counts: list[int], seed: int
) -> list[float]:
    holdout = Holdout.of(source, seed)
    errors = {count: holdout.error(model, features[:count]) for count in set(counts)}
    return [errors[count] for count in counts]
