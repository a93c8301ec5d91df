"""The rows of a tall table that are searched."""

from __future__ import annotations

import numpy as np

from lfe_plugins.search.splits.keys import keys_of
from lfe_plugins.table import Table
from lfe_plugins.target import Target

ENOUGH_COMPANY = 20  # Rows of a level, from which a sample still shows what a key is worth.
LEAST_LEVELS = 200
LEAST_LIKENESS = 0.02


def sample_rows(table: Table, target: Target, size: int, seed: int) -> tuple[np.ndarray, Target]:
    """At most about `size` rows, in order.

    A plain sample would leave a key of very many levels with a row or two for each, and so make
    it look useless. If there is one that matters, fewer of its levels are drawn, with more rows.
    """
    share = size / len(target)
    keys = [] if share > 0.5 else list(keys_of(table, target, size // ENOUGH_COMPANY))
    keys = [k for k in keys if k.company * share < ENOUGH_COMPANY and k.company > 2]
    key = max(keys, key=lambda key: key.likeness, default=None)
    if key is None or key.likeness < max(LEAST_LIKENESS, 5 * key.error):
        return target.sample(size, seed)
    counts, random = np.bincount(key.codes), np.random.default_rng(seed)
    # Every row has the same chance: its level's, times its own if the level is drawn.
    own = np.clip(min(2 * ENOUGH_COMPANY, size / LEAST_LEVELS) / counts, share, 1)
    chances = own * (random.random(len(counts)) < share / own)
    rows = np.flatnonzero(random.random(len(target)) < chances[key.codes])
    return rows, target.reweighed(rows, target.weights[rows])
