"""The one way in which rows are sampled: by their rank within their stratum."""

from __future__ import annotations

import numpy as np


class Ranks:
    """Which rows of each stratum a sample keeps. How the table is cut into parts does not matter.

    A quarter of the sample is reserved in equal parts, so that rare strata survive.
    """

    def __init__(self, counts: np.ndarray, size: int, seed: int) -> None:
        quotas = counts
        if counts.sum() > size:
            reserved = np.minimum(counts, size // (4 * len(counts)))
            spare = counts - reserved
            quotas = reserved + (spare * (size - reserved.sum())) // spare.sum()
        random = np.random.default_rng(seed)
        self._ranks = [np.sort(random.choice(n, k, replace=False)) for n, k in zip(counts, quotas)]
        self._boosts = counts / np.maximum(quotas, 1)

    def pick(self, strata: np.ndarray, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One part's chosen rows, in order, and the weights that restore the strata's shares.

        `before` counts each stratum's rows in the earlier parts.
        """
        ends = np.cumsum(np.bincount(strata, minlength=len(before)))
        order = np.argsort(strata.astype(np.min_scalar_type(len(before))), kind="stable")
        chosen = []
        for rows, ranks, passed in zip(np.split(order, ends), self._ranks, before):
            start, stop = np.searchsorted(ranks, [passed, passed + len(rows)])
            chosen.append(rows[ranks[start:stop] - passed])
        rows = np.sort(np.concatenate(chosen))
        return rows, self._boosts[strata[rows]]
