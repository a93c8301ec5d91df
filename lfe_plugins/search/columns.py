"""The guide and the screen, for candidates that something else has built."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from lfe_plugins._utils.checks import seed_of
from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.models import kind_of
from lfe_plugins.search import settings
from lfe_plugins.search.candidates import singles
from lfe_plugins.search.candidates.operands import column_operands
from lfe_plugins.search.problem import Problem, Request
from lfe_plugins.search.screen import kernels
from lfe_plugins.search.screen.greedy import choose, explain, least_gain
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate
from lfe_plugins.search.shortlist import column_bins
from lfe_plugins.search.splits import BLOCKS, make_splits
from lfe_plugins.search.splits.given import TimeOrder, weighed_rows
from lfe_plugins.search.splits.pairs import pairs_of
from lfe_plugins.table import Column, Table, to_table
from lfe_plugins.target import to_target

AUTO_COLUMNS = 30  # With 50, a booster did worse on later periods.
CHANCE_PICKS = 0.08  # A bound on the gain that each useless candidate adds, in units of the least.
POOL_CELLS = (
    250_000_000  # Of binned candidates, a byte each. Past this, the weaker half is dropped.
)


class _HalfSteps(Residual):
    """Each pick takes out half of what it explains, as in boosting. A rival that says part of it
    better can then still be picked, which a whole step by coarse bins would rule out."""

    def __init__(self, residual: Residual) -> None:
        vars(self).update(vars(residual))

    def absorb(self, bins: np.ndarray, goal: int = kernels.ANY_GOAL) -> np.ndarray:
        before = self.logits.copy()
        gains = super().absorb(bins, goal)
        self.logits = (before + self.logits) / 2
        for each in range(len(self.logits)):
            self._pack(each)
        return gains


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

    Both are tables of the same rows, and `base` may have no columns. `candidates` may also be an
    iterator of such tables, whose columns are counted through; only one is held at a time.
    """
    request = Request(kind_of(model), seed=seed_of(random_state))
    target = to_target(y, base.shape[0], task=task).simplified()
    rows, target, cv, groups = weighed_rows(target, cv, groups)
    table = to_table(base) if base.shape[1] else None
    if table is None or not table.readable():
        table = Table((Column("constant", "number"),), (np.zeros(base.shape[0]),))
    table = table.take(rows)
    splits = make_splits(table, target, cv, groups, len(rows), request.seed)
    if not splits.guide_folds:
        return []
    if isinstance(cv, TimeOrder) and groups is None:  # So that the latest rows have a say too.
        periods = np.arange(len(rows)) * BLOCKS // len(rows)
        splits = replace(splits, guide_folds=pairs_of(periods % settings.ROTATIONS))
    space, residual = Problem.of(table, splits, request, Runtime()).space()
    batches = candidates if isinstance(candidates, Iterator) else iter([candidates])
    least = least_gain(residual)
    known = singles.bare_columns(column_operands(space), residual)
    explain(residual, known, least / 2)
    pool, count = _binned(batches, rows[splits.positions[space.order]], residual)
    limit = AUTO_COLUMNS if max_features is None else max_features
    # Nothing verifies these picks, so chance must not explain them: neither the best of so many
    # candidates, nor the picks together. If it cannot, weaker ones are likely to be real too.
    gains = [choice.gain for choice in choose(residual.copy(), pool, known, limit, least)]
    if sum(gains) < least * (3 + count * CHANCE_PICKS) and max(gains, default=0) < 2.5 * least:
        return []
    choices = choose(_HalfSteps(residual), pool, known, limit, least / 4, leftover=0)
    return [choice.feature for choice in choices if isinstance(choice.feature, int)]


def _binned(
    batches: Iterator[Any], rows: np.ndarray, residual: Residual
) -> tuple[list[Candidate], int]:
    """The candidates worth keeping, and how many there were."""
    pool: list[Candidate] = []
    count = 0
    for batch in map(to_table, batches):
        batch = batch.take(rows)
        pool += [Candidate(count + i, column_bins(batch, i, residual)) for i in batch.readable()]
        count += len(batch.columns)
        if len(pool) * len(rows) > POOL_CELLS:
            pool.sort(key=lambda candidate: -residual.gains(candidate.bins[None])[0])
            del pool[len(pool) // 2 :]
    return pool, count
