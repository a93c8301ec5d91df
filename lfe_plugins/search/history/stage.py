"""From the user's table to one with candidate aggregates, and from its recipe back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.errors import InputError
from lfe_plugins.history.aggregates import Aggregate
from lfe_plugins.history.model import History
from lfe_plugins.history.past import fill_from_past
from lfe_plugins.history.rows import RowReader
from lfe_plugins.recipe import Recipe
from lfe_plugins.search import settings
from lfe_plugins.search.history.candidates import Formula, Proposal, propose
from lfe_plugins.search.history.roles import Roles
from lfe_plugins.search.history.survey import Survey
from lfe_plugins.table import Column, Table, in_range
from lfe_plugins.table.frames import NarwhalsFrame, open_frame, own_rows
from lfe_plugins.target import Target, to_target
from lfe_plugins.target.gate import per_row
from lfe_plugins.transformations import Feature
from lfe_plugins.transformations.feature import Term, columns_of, parts_of
from lfe_plugins.transformations.limits import Limits

LEAST_SHARE = 0.01  # Of the rows, that must differ from an aggregate's commonest value.
# With this share of the last third's values beyond the earlier ones, it only tells the time.
CLOCKLIKE = 0.5
BUDGET_SHARE = 0.3  # Of a time budget, after which no more keys are tried.
GLANCE = 2_000


def searched_rows(
    X: Any, y: Any, groups: Any, sample_weight: Any, task: str, seed: int
) -> tuple[Any, Target, Any, int]:
    """X, target and groups of a sample, and how many rows there are in all."""
    frame = open_frame(X, fitting=True)
    count = frame.shape[0]
    target = to_target(y, count, sample_weight, task)
    if count <= settings.MAX_ROWS:
        return X, target, groups, count
    weighed = np.flatnonzero(target.weights)
    rows, target = (target if len(weighed) == count else target.take(weighed)).sample(
        settings.MAX_ROWS, seed
    )
    rows = weighed[rows]
    groups = None if groups is None else per_row(groups, count, "groups")[rows]
    if isinstance(frame, NarwhalsFrame):  # As it is, so that its columns are read as usual.
        import narwhals as nw

        return nw.from_native(X)[rows].to_native(), target, groups, count
    return own_rows(X, rows), target, groups, count


@dataclass(frozen=True)
class Stage:
    X: Any  # Without the outcomes, as are the tables.
    own: Table
    own_limits: Limits
    table: Table  # With a derived column for each of the history's aggregates.
    limits: Limits
    history: History
    offered: tuple[Feature, ...]
    entities: list[int]  # No feature but history reads them, so their levels are never stored.

    @classmethod
    def of(
        cls,
        X: Any,
        whole: Table,
        target: Target,
        limits: Limits,
        roles: Roles,
        times: np.ndarray,
        past: Any,
        labels: Any,
        runtime: Runtime,
    ) -> Stage:
        survey = Survey.of(X, whole, target, roles, times, limits)
        proposal = propose(survey)
        kept = [i for i, column in enumerate(whole.columns) if column.name not in roles.outcomes]
        pairs = ((whole.columns[i], whole.values[i]) for i in kept)
        # The model sees the time, even one that looks like an ID.
        columns, cells = zip(
            *((roles.time, times) if p[0].name == roles.time.name else p for p in pairs)
        )
        own = Table(columns, cells, whole.named)
        history = survey.history.only(proposal.aggregates)
        values = np.full((len(history.aggregates), len(own)), np.nan)
        if len(values):
            reader = RowReader(history, own.columns, own.named)
            fill_from_past(
                reader,
                X,
                past,
                labels,
                values,
                runtime.threads,
                lambda: runtime.left(BUDGET_SHARE) < 0,
            )
        computed = dict(zip(history.aggregates, values))
        _require_own_rows(history, computed, times)
        found = _informative(computed, times)
        history = history.only(found)
        table = Table(own.columns + history.derived, (*own.values, *found.values()), own.named)

        names = [column.name for column in whole.columns]
        reads = [{names[i]} for i in kept] + [{*history.named_by(a)} & {*names} for a in found]
        own_limits = _moved(limits, names, reads[: len(kept)])
        entities = [i for i, column in enumerate(columns) if column.name in survey.keys]
        limits = _moved(limits, names, reads)
        limits = replace(limits, excluded=limits.excluded.union(entities))
        if roles.outcomes:
            X = own_rows(X, np.arange(len(own))).drop(columns=list(roles.outcomes))  # type: ignore[union-attr]
        offered = _offered(proposal, own, history, limits)
        return cls(X, own, own_limits, table, limits, history, offered, entities)

    def without_entities(self, found: Recipe) -> Table:
        """The table for the report, which must not list them either."""
        hidden = set(self.entities).difference(found.used_columns)
        columns = (
            Column(column.name, "other") if i in hidden else column
            for i, column in enumerate(self.table.columns)
        )
        return replace(self.table, columns=tuple(columns))

    def recipe(self, found: Recipe) -> Recipe:
        """The search's recipe, with a history stage in place of its derived columns."""
        own = found.columns[: len(self.own.columns)]
        return replace(found, columns=own, history=self.history).select(found.names)


def _require_own_rows(
    history: History, values: dict[Aggregate, np.ndarray], times: np.ndarray
) -> None:
    """With a past that stops before the training rows, their counts would all stand still."""
    if (since_last := values.get(Aggregate("since_last"))) is None:
        return
    moments, places = np.unique(times, return_inverse=True)
    gaps = np.diff(moments, prepend=-np.inf)[places] * history.ticks
    is_skipped = since_last * history.elapsed_ticks > gaps + 2  # Both times were rounded to a tick.
    if is_skipped.sum() > np.count_nonzero(places) / 2:
        raise InputError(
            "The past lacks the training rows, so none of them would count for the later ones. "
            "Pass the whole past, with those rows in it, as history= (on the command line, name "
            "the table with --history too)."
        )


def _informative(
    values: dict[Aggregate, np.ndarray], times: np.ndarray
) -> dict[Aggregate, np.ndarray]:
    """Without those that hardly vary or only tell the time, and the later of two that are equal."""
    kept, seen, rows = {}, set(), slice(None, None, 1 + len(times) // GLANCE)
    is_late = times[rows] > np.quantile(times[rows], 2 / 3)
    for aggregate, some in values.items():
        some = in_range(some)
        glance, mark = pd.Series(some[rows]), hash(some.tobytes())
        if mark in seen or glance.value_counts(True, dropna=False).iloc[0] > 1 - LEAST_SHARE:
            continue
        seen.add(mark)
        early, late = glance[~is_late], glance[is_late]
        beyond = np.count_nonzero((late < early.min()) | (late > early.max()))
        # A mean that drifts may be just what is wanted, as in a series with a trend.
        if aggregate.statistic == "mean" or beyond <= CLOCKLIKE * len(late):
            kept[aggregate] = some
    return kept


def _moved(limits: Limits, names: list[str], reads: list[set]) -> Limits:
    """For other columns, each of which reads some of those that have these `names`."""
    barred = {names[i] for i in limits.excluded}
    excluded = frozenset(i for i, read in enumerate(reads) if read & barred)
    if limits.lists is None:
        return replace(limits, excluded=excluded)
    lists = ({names[i] for i in some} for some in limits.lists)
    moved = (frozenset(i for i, read in enumerate(reads) if read <= some) for some in lists)
    return replace(limits, excluded=excluded, lists=tuple(moved))


def _offered(
    proposal: Proposal, own: Table, history: History, limits: Limits
) -> tuple[Feature, ...]:
    names = (column.name for column in own.columns)
    positions = {each: i for i, each in enumerate([*names, *history.aggregates])}

    def term(formula: Formula | Aggregate | str) -> Term:
        if isinstance(formula, Formula):
            return Feature(formula.transformation, tuple(map(term, formula.inputs)))
        return positions.get(formula, -1)

    return tuple(
        feature
        for feature in map(term, proposal.formulas)
        if isinstance(feature, Feature)
        and -1 not in columns_of(feature)
        and limits.may_read(columns_of(feature))
        and all(
            limits.allows(p.transformation) for p in parts_of(feature) if isinstance(p, Feature)
        )
    )
