"""Candidates that are few enough to be built without asking the recommender."""

from __future__ import annotations

import numpy as np

from lfe_plugins import transformations as t
from lfe_plugins.search.candidates.operands import FEW_LEVELS, Operand, codes_of
from lfe_plugins.search.screen import kernels
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations.feature import Feature, Term
from lfe_plugins.transformations.rates import RATE_SMOOTHING
from lfe_plugins.transformations.statistics import quantiles

FEW_REPEATS = 20  # Rows a level.
RATIOS = 16
SCORE_COLUMNS = 24
ROWS_PER_COEFFICIENT = 12  # Of the rarer class: a score this small cannot memorise a row.


def bare_columns(operands: list[Operand], residual: Residual) -> list[Candidate]:
    """The columns as a model already sees them."""
    candidates = []
    for operand in operands:
        if operand.number is not None:
            candidates.append(Candidate(operand.number, residual.bins(operand.values)))
        elif operand.levels <= kernels.BINS:
            candidates.append(Candidate(operand.keys[0], operand.codes.astype(np.uint8)))
    return candidates


def built(space: SearchSpace, residual: Residual, features: list[Feature]) -> list[Candidate]:
    space.builder.add(features)
    varying = filter(space.builder.varies, features)
    return [Candidate(feature, residual.bins(space.builder.values(feature))) for feature in varying]


def key_candidates(
    space: SearchSpace, residual: Residual, operands: list[Operand]
) -> list[Candidate]:
    """Counts and class rates of single keys with many levels."""
    candidates = []
    values = np.empty(len(space.table), np.float32)
    for key in (o for o in operands if o.is_key and o.levels > FEW_LEVELS // 2):
        if space.allows(t.Count) and not _repeats_little(space, key.codes):
            kernels.build_count(key.codes, key.levels, space.limits.least_rows, values)
            candidates.append(Candidate(Feature(t.Count, key.keys), residual.bins(values)))
        for goal, label in enumerate(residual.labels if space.allows(t.TargetRate) else []):
            kernels.build_rate(
                key.codes, key.levels, residual.truth[goal], space.target.weights, space.starts,
                RATE_SMOOTHING, space.limits.least_rows, values,
            )  # fmt: skip
            feature = Feature(t.TargetRate, key.keys, variant=int(label))
            candidates.append(Candidate(feature, residual.bins(values), goal))
    return candidates


def repeat_candidates(space: SearchSpace, residual: Residual) -> list[Candidate]:
    """Also of measured numbers, where values that recur can tell of defaults or of a source."""
    candidates = []
    for i in space.columns("number", "code", "category"):
        codes = codes_of(space.table.values[i])
        if _repeats_little(space, codes):
            counts = np.bincount(codes)[codes].astype(float)
            candidates.append(Candidate(Feature(t.Repeats, (i,)), residual.bins(counts)))
    return candidates


def group_ratios(space: SearchSpace, residual: Residual, keyed: list[Candidate]) -> list[Candidate]:
    """Where a number's mean by a key matters, its ratio to that mean often says it better."""
    means = [
        c for c in keyed if issubclass(c.transformation, t.GroupMean) and space.allows(t.Ratio)
    ]
    pairs = list(dict.fromkeys(c.feature.inputs for c in means if isinstance(c.feature, Feature)))
    ratios = [Feature(t.Ratio, (pair[0], Feature(t.GroupMean, pair))) for pair in pairs[:RATIOS]]
    return built(space, residual, ratios)


def _repeats_little(space: SearchSpace, codes: np.ndarray) -> bool:
    return space.allows(t.Repeats) and 1.02 < len(codes) / (codes.max() + 1) < FEW_REPEATS


def score_inputs(space: SearchSpace) -> list[list[Term]]:
    """The leading numbers as they are, and again with the skewed ones as logs."""
    counts = np.bincount(space.target.strata())
    limit = min(SCORE_COLUMNS, (counts.sum() - counts.max()) // ROWS_PER_COEFFICIENT)
    amounts = [i for i in space.columns("number") if i not in space.calendar.keys]
    lists = (columns[:limit] for columns in space.limits.divide(amounts))
    return [inputs for columns in lists if len(columns) > 1 for inputs in _forms(space, columns)]


def _forms(space: SearchSpace, columns: list[int]) -> list[list[Term]]:
    logs: list[Term] = [
        Feature(t.Log, (i,)) if space.allows(t.Log) and _is_skewed(space.table.values[i]) else i
        for i in columns
    ]
    space.builder.add(logs)  # Here, as threads go on to read their values.
    return [logs] if logs == columns else [list(columns), logs]


def score_candidates(space: SearchSpace, residual: Residual) -> list[Candidate]:
    features = [
        Feature(t.LinearScore, tuple(inputs), variant=int(label))
        for inputs in score_inputs(space)
        for label in residual.labels
    ]
    return built(space, residual, features)


def _is_skewed(values: np.ndarray) -> bool:
    least, low, middle, high = quantiles(values, [0, 0.05, 0.5, 0.95])
    return bool(least > 0 and high - middle > 1.3 * (middle - low))
