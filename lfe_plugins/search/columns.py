"""The guide and the screen, for candidates that something else has built."""

from __future__ import annotations

from typing import Any

import numpy as np

from lfe_plugins._utils.checks import seed_of
from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.models import kind_of
from lfe_plugins.search import settings
from lfe_plugins.search.candidates import singles
from lfe_plugins.search.candidates.operands import column_operands
from lfe_plugins.search.problem import Problem, Request
from lfe_plugins.search.screen.greedy import choose, explain, least_gain
from lfe_plugins.search.screen.space import Candidate
from lfe_plugins.search.shortlist import column_bins
from lfe_plugins.search.splits import make_splits
from lfe_plugins.search.splits.given import weighed_rows
from lfe_plugins.table import Column, Table, to_table
from lfe_plugins.target import to_target

AUTO_COLUMNS = 50
CHANCE_PICKS = 0.08  # A bound on the gain that each useless candidate adds, in units of the least.


def choose_columns(
    base: Any,
    candidates: Any,
    y: Any,
    *,
    model: str = "lightgbm",
    task: str = "auto",
    max_features: int | None = None,
    cv: Any = None,
    groups: Any = None,
    random_state: Any = 0,
) -> list[int]:
    """Positions of the candidates that add most to a model of `base`, best first.

    Both are tables of the same rows, and `base` may have no columns.
    """
    request = Request(kind_of(model), seed=seed_of(random_state))
    offered = to_table(candidates)
    target = to_target(y, len(offered), task=task).simplified()
    rows, target, cv, groups = weighed_rows(target, cv, groups)
    table = to_table(base) if base.shape[1] else None
    if table is None or not table.readable():
        table = Table((Column("constant", "number"),), (np.zeros(len(offered)),))
    table = table.take(rows)
    splits = make_splits(table, target, cv, groups, settings.MAX_ROWS, request.seed)
    if not splits.guide_folds:
        return []
    space, residual = Problem.of(table, splits, request, Runtime()).space()
    offered = offered.take(rows[splits.positions[space.order]])
    pool = [Candidate(i, column_bins(offered, i, residual)) for i in offered.readable()]
    least = least_gain(residual)
    known = singles.bare_columns(column_operands(space), residual)
    explain(residual, known, least / 2)
    limit = AUTO_COLUMNS if max_features is None else max_features
    # Nothing verifies these picks, so chance must not explain them: neither the best of so many
    # candidates, nor the picks together. If it cannot, weaker ones are likely to be real too.
    gains = [choice.gain for choice in choose(residual.copy(), pool, known, limit, least)]
    if sum(gains) < least * (3 + len(pool) * CHANCE_PICKS) and max(gains, default=0) < 2.5 * least:
        return []
    choices = choose(residual, pool, known, limit, least / 4, leftover=0)
    return [choice.feature for choice in choices if isinstance(choice.feature, int)]
