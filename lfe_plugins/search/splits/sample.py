"""The rows of a tall table that are searched."""

from __future__ import annotations

import numpy as np

from lfe_plugins.search.splits.keys import keys_of
from lfe_plugins.table import Table
from lfe_plugins.target import Target

ENOUGH_COMPANY = 20  # Rows of a level, from which a sample still shows what a key is worth.
LEAST_LEVELS = 200  # In a sample of whole levels.
LEAST_LIKENESS = 0.02


def sample_rows(table: Table, target: Target, size: int, seed: int) -> tuple[np.ndarray, Target]:
    """At most about `size` rows, in order.

    A plain sample would leave a key of very many levels with a row or two for each, and so make
    it look useless. If there is one that matters, whole levels of it are drawn.
    """
    share = size / len(target)
    keys = [] if share > 0.5 else list(keys_of(table, target, int(LEAST_LEVELS / share)))
    keys = [k for k in keys if k.company * share < ENOUGH_COMPANY and k.company > 2]
    key = max(keys, key=lambda key: key.likeness, default=None)
    if key is None or key.likeness < max(LEAST_LIKENESS, 5 * key.error):
        return target.sample(size, seed)
    counts = np.bincount(key.codes)
    # A level too large to take whole is thinned like any other rows.
    random, is_large = np.random.default_rng(seed), counts > size / LEAST_LEVELS
    draws = np.where(
        is_large[key.codes], random.random(len(target)), random.random(len(counts))[key.codes]
    )
    rows = np.flatnonzero(draws < share)
    return rows, target.reweighed(rows, target.weights[rows])
