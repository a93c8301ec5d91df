"""Short weighted sums of numbers, grown one term at a time along the residual."""

from __future__ import annotations

import numpy as np

from lfe_plugins.build import Feature, Source
from lfe_plugins.search import kernels
from lfe_plugins.search.residual import Residual
from lfe_plugins.search.scene import Candidate, Scene
from lfe_plugins.transformations import LinearScore
from lfe_plugins.transformations.linear import standardised

MAX_COLUMNS = 16
DIRECTIONS = 4
STEPS = 8
FIRST = np.array([-2, -1, -0.5, 0.5, 1, 2])
FACTORS = np.array([-0.8, -0.35, -0.12, 0.12, 0.35, 0.8])


def direction_candidates(
    scene: Scene, residual: Residual, sources: list[Source], least: float
) -> list[Candidate]:
    sources = sources[:MAX_COLUMNS]
    if len(sources) < 2:
        return []
    scores, scales = standardised([scene.builder.values(source) for source in sources])
    values = np.vstack([scores, scores[:1]])
    size, residual = len(sources), residual.copy()

    def gains(a, b, factors):
        plans = np.column_stack([np.full(len(a), kernels.ADD), a, b, np.full(len(a), -1)])
        return kernels.screen(
            plans, factors, values, np.zeros((1, 1), np.int32), residual.hits, scene.target.weights,
            scene.starts, residual.probes, residual.packed, residual.units,
            np.empty((1, values.shape[1]), np.uint8),
        )

    a, b = np.repeat(np.triu_indices(size, 1), len(FIRST), axis=1)
    first = np.tile(FIRST, len(a) // len(FIRST)).astype(float)
    starts = np.argsort(-gains(a, b, first))[:100]
    candidates = []
    for _ in range(DIRECTIONS):
        found = gains(a[starts], b[starts], first[starts])
        start, gain = starts[found.argmax()], found.max()
        weights = np.zeros(size)
        weights[a[start]], weights[b[start]] = 1, first[start]
        columns = np.repeat(np.arange(size), len(FACTORS))
        for _ in range(STEPS):
            values[-1] = weights @ scores
            factors = np.tile(FACTORS, size) * values[-1].std()
            found = gains(np.full(len(columns), size), columns, factors)
            best = np.argmax(found - np.where(weights[columns] == 0, least / 2, least / 8))
            if found[best] - gain < (least / 2 if weights[columns[best]] == 0 else least / 8):
                break
            gain = found[best]
            weights[columns[best]] += factors[best]
        if gain < least:
            break
        used = np.flatnonzero(weights)
        bins = residual.bins(weights @ scores)
        label = int(residual.labels[residual.absorb(bins).argmax()])
        settings = (("weights", tuple((weights / scales)[used].tolist())),)
        candidates.append(Candidate(Feature(LinearScore, tuple(sources[i] for i in used), settings, label), bins))
    return candidates
