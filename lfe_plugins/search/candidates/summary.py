"""One formula that says by itself most of what the guide has learnt of a number.

Trees spend many splits on a sum or a ratio, and what they then miss is noise to the screen. So
these candidates are measured on the label, not on the residual.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from lfe_plugins import transformations as t
from lfe_plugins.search import settings
from lfe_plugins.search.candidates import singles
from lfe_plugins.search.screen.greedy import Choice
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.transformations.feature import Feature, columns_of
from lfe_plugins.transformations.linear import standardised

ROWS = 4_000
MOST_TERMS = 8
TERM_PRICE = 0.02  # Of the squared error that the earlier terms leave.


def summary(space: SearchSpace, residual: Residual, suggested: list[Candidate]) -> list[Choice]:
    """The best such formula, or none. Its boost is the guide's error over its own."""
    rows = np.flatnonzero(residual.weights)
    rows = rows[:: 1 + len(rows) // ROWS]
    if not len(rows) or not np.ptp(aims := space.target.aims()[rows]):
        return []
    labels, weights = rankdata(aims), residual.weights[rows]

    def disorder(values: np.ndarray) -> float:
        """Trees read only the order of a feature's values."""
        ranks = rankdata(np.nan_to_num(values[rows], nan=-np.inf))
        (own, shared), (_, whole) = np.cov(ranks, labels, ddof=0, aweights=weights)
        return 1 - shared**2 / (own * whole) if np.ptp(ranks) else 1.0

    for_guide, formulas = disorder(residual.guided), []
    for terms in singles.score_inputs(space):
        scores = standardised([space.builder.values(term)[rows] for term in terms])[0]
        if len(chosen := _stepwise(scores, aims, weights)) > 1:
            # In the order of `terms`, so that every rotation spells one formula alike.
            inputs, leading = (tuple(terms[i] for i in sorted(s)) for s in (chosen, chosen[:2]))
            pair = tuple(columns_of(term)[0] for term in leading)
            formulas += [Feature(t.LinearScore, inputs, variant=0)]
            formulas += [Feature(each, pair) for each in (t.Sum, t.Difference, t.Product, t.Ratio)]
    allowed = [each for each in dict.fromkeys(formulas) if space.allows(each.transformation)]
    offered = suggested + singles.built(space, residual, allowed)
    found = {each: disorder(space.builder.values(each.feature)) for each in offered}
    if not found:
        return []
    best = min(found, key=lambda candidate: found[candidate] / _favour(candidate))
    for_column = min(disorder(space.table.values[i]) for i in columns_of(best.feature))
    if found[best] > min(settings.SUMMARY_LAG * for_guide, settings.SUMMARY_LEAD * for_column):
        return []
    best = replace(best, boost=for_guide / max(found[best], 1e-9))
    return [Choice(best, residual.gains(best.bins[None]).clip(residual.noise()))]


def beyond(summed_up: list[Choice], formulas: list[Candidate]) -> list[Candidate]:
    """Less those that read only the columns of a summary that is far better than the guide."""
    ruling = (each for each in summed_up if each.candidate.boost > settings.SUMMARY_RULES)
    settled = {column for each in ruling for column in columns_of(each.feature)}
    return [c for c in formulas if c.is_users or not settled.issuperset(columns_of(c.feature))]


def _favour(candidate: Candidate) -> float:
    is_fitted = candidate.transformation is t.LinearScore
    return candidate.favour * (settings.PLAINNESS if is_fitted else 1)


def _stepwise(scores: np.ndarray, aims: np.ndarray, weights: np.ndarray) -> list[int]:
    """The rows of `scores` that least squares takes one by one, while each pays its price."""
    both = np.vstack([scores, aims])
    both -= np.average(both, axis=1, weights=weights)[:, None]
    both *= np.sqrt(weights / weights.mean())
    rest, left = both[:-1], both[-1]
    price = max(TERM_PRICE, settings.STRICTNESS / len(aims))
    chosen: list[int] = []
    while len(chosen) < MOST_TERMS:
        lengths = (rest**2).sum(axis=1) + 1e-6 * len(aims)
        gains = (rest @ left) ** 2 / lengths
        best = int(np.argmax(gains))
        if gains[best] <= price * (left @ left) or best in chosen:
            break
        chosen.append(best)
        along = rest[best] / np.sqrt(lengths[best])
        rest, left = rest - np.outer(rest @ along, along), left - (left @ along) * along
    return chosen
