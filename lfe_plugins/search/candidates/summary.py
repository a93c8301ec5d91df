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
from lfe_plugins.transformations.feature import Feature, Term, columns_of
from lfe_plugins.transformations.linear import standardised

ROWS = 4_000
MOST_TERMS = 8
TERM_PRICE = 0.02  # Of the squared error that the earlier terms leave.


def summary(space: SearchSpace, residual: Residual) -> list[Choice]:
    """The best such formula, or none. Its boost is the guide's error over its own."""
    rows = np.flatnonzero(residual.weights)
    rows = rows[:: 1 + len(rows) // ROWS]
    if not len(rows) or not np.ptp(aims := space.target.aims()[rows]):
        return []
    labels = rankdata(aims)

    def disorder(values: np.ndarray) -> float:
        """Trees read only the order of a feature's values."""
        ranks = rankdata(np.nan_to_num(values[rows], nan=-np.inf))
        return 1 - np.corrcoef(ranks, labels)[0, 1] ** 2 if np.ptp(ranks) else 1.0

    for_guide, formulas = disorder(residual.guided), []
    for terms in singles.score_inputs(space):
        scores = standardised([space.builder.values(term)[rows] for term in terms])[0]
        chosen = [terms[i] for i in _stepwise(scores, aims)]
        if len(chosen) > 1:
            formulas += [Feature(t.LinearScore, tuple(chosen), variant=0), *_plain(chosen)]
    allowed = [each for each in dict.fromkeys(formulas) if space.allows(each.transformation)]
    found = {
        c: disorder(space.builder.values(c.feature))
        for c in singles.built(space, residual, allowed)
    }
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


def _plain(terms: list[Term]) -> list[Feature]:
    """Arithmetic on the columns of the two leading terms."""
    a, b = (columns_of(term)[0] for term in terms[:2])
    return [Feature(each, (a, b)) for each in (t.Sum, t.Difference, t.Product, t.Ratio)]


def _stepwise(scores: np.ndarray, aims: np.ndarray) -> list[int]:
    """The rows of `scores` that least squares takes one by one, while each pays its price."""
    rest, left = scores - scores.mean(axis=1, keepdims=True), aims - aims.mean()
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
