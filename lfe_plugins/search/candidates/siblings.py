"""Summaries across columns that look like measures of one thing."""

from __future__ import annotations

import re
from collections import defaultdict

import numpy as np

from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.table.scalars import words_in
from lfe_plugins.transformations import Feature, Highest, Lowest, Range, Total
from lfe_plugins.transformations.statistics import quantiles

SIZES = range(3, 25)
MAX_SETS = 20
SCALE = 30  # Siblings' large values are within this factor of the middle one's.


def sibling_candidates(space: SearchSpace, residual: Residual) -> list[Candidate]:
    features = [
        Feature(summary, columns)
        for columns in _siblings(space)[:MAX_SETS]
        for summary in (Total, Highest, Lowest, Range)
        if space.allows(summary) and space.limits.may_read(columns)
    ]
    values = (f.transformation().apply(*map(space.builder.values, f.inputs)) for f in features)
    return [Candidate(f, residual.bins(own)) for f, own in zip(features, values)]


def _siblings(space: SearchSpace) -> list[tuple[int, ...]]:
    """Sets of numbers on one scale whose names share a word, or that have the same few values."""
    alike, sizes = defaultdict(list), {}
    for i in space.columns("number"):
        values = space.table.values[i][:: 1 + len(space.table) // 1_000]
        low, high = quantiles(values, [0.02, 0.98])
        sizes[i] = np.log(max(-low, high, 1e-30))
        for word in dict.fromkeys(re.findall(r"[^\d ]+", words_in(space.table.columns[i].name))):
            alike[word].append(i)
        if high - low in range(1, 11) and high.is_integer():
            alike[f"up to {high}"].append(i)
    sets = []
    for columns in alike.values():
        middle = np.median([sizes[i] for i in columns])
        sets.append(tuple(sorted(i for i in columns if abs(sizes[i] - middle) < np.log(SCALE))))
    return [each for each in dict.fromkeys(sets) if len(each) in SIZES]
