"""Short weighted sums of numbers, grown one term at a time along the residual."""

from __future__ import annotations

import numpy as np

from lfe_plugins.search.screen import kernels
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations import WeightedSum
from lfe_plugins.transformations.feature import Feature, Term
from lfe_plugins.transformations.linear import standardised

MAX_COLUMNS = 16
DIRECTIONS = 10
STEPS = 14
STARTS = 100  # Two-term sums that stay in the running for later directions.
FIRST_FACTORS = np.array([-2, -1, -0.5, 0.5, 1, 2])
FACTORS = np.array([-0.8, -0.35, -0.12, 0.12, 0.35, 0.8])  # Times the sum's own spread.


def direction_candidates(
    space: SearchSpace, residual: Residual, terms: list[Term], least: float
) -> list[Candidate]:
    """Each direction is grown on what the earlier ones leave."""
    terms, residual = terms[:MAX_COLUMNS], residual.copy()
    scores, scales = standardised([space.builder.values(term) for term in terms])
    values = np.vstack([scores, scores[:1]])  # The last row holds the sum so far.
    first, second = np.repeat(np.triu_indices(len(terms), 1), len(FIRST_FACTORS), axis=1)
    factors = np.resize(FIRST_FACTORS, len(first))
    candidates = []
    for _ in range(DIRECTIONS):
        if space.runtime.screen_is_over():
            break
        gains = _gains(space, residual, values, first, second, factors)
        best = np.argsort(-gains, kind="stable")[:STARTS]
        first, second, factors = first[best], second[best], factors[best]
        weights = np.zeros(len(terms))
        weights[first[0]], weights[second[0]] = 1, factors[0]
        if _grow(space, residual, values, weights, gains.max(), least) < least:
            break
        bins, used = residual.bins(weights @ scores), np.flatnonzero(weights)
        residual.absorb(bins)
        weights = (weights / scales)[used]
        settings = (("weights", tuple((weights / weights[0]).tolist())),)
        inputs = tuple(terms[i] for i in used)
        candidates.append(Candidate(Feature(WeightedSum, inputs, settings), bins))
    return candidates


def _grow(
    space: SearchSpace,
    residual: Residual,
    values: np.ndarray,
    weights: np.ndarray,
    gain: float,
    least: float,
) -> float:
    """Change `weights` one at a time while that pays, and return the gain reached."""
    columns = np.repeat(np.arange(len(weights)), len(FACTORS))
    for _ in range(STEPS):
        values[-1] = weights @ values[:-1]
        factors = np.resize(FACTORS, len(columns)) * values[-1].std()
        gains = _gains(
            space, residual, values, np.full_like(columns, len(weights)), columns, factors
        )
        # A new term must earn its place in the formula.
        prices = np.where(weights[columns] == 0, max(least / 2, gain / 50), least / 8)
        best = np.argmax(gains - prices)
        if gains[best] - prices[best] < gain:
            break
        gain = gains[best]
        weights[columns[best]] += factors[best]
    return gain


def _gains(
    space: SearchSpace,
    residual: Residual,
    values: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    factors: np.ndarray,
) -> np.ndarray:
    kinds, goals = np.full_like(first, kernels.ADD), np.full_like(first, kernels.ANY_GOAL)
    plans = np.column_stack([kinds, first, second, goals])
    return space.screen(residual, plans, factors, values, np.zeros((1, 1), np.int32))[0]
