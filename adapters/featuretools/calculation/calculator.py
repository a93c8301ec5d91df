"""A feature's values at chosen moments, from those of the features that it is built on.

A child row's value lasts for a spell of its parent's cutoffs. It is computed once for each spell,
so the work follows the number of changes, and not the number of cutoffs.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import featuretools as ft
import numpy as np
import pandas as pd
from pandas.api.extensions import take

from lfe_plugins.adapters.featuretools.calculation.aggregations import (
    AGGREGATIONS,
    STATISTICS_READ,
    Cells,
    Groups,
)
from lfe_plugins.adapters.featuretools.calculation.clock import (
    Cause,
    Clock,
    Link,
    Step,
    delay_of,
    distinct,
    stretches,
)
from lfe_plugins.history.engine import Spells

KEPT_CELLS = 16_000_000  # Of aggregates that transforms will read again.
DENSE = 10  # With up to so many possible moments for each one sought, a table beats searching.
TIME = Cause((), "", None)  # Its passing alone, which changes a value at every cutoff.


@dataclass(frozen=True, eq=False)
class Moments:
    """Rows of one table, each at a cutoff at which it can be seen."""

    numbers: np.ndarray  # Ascending, and distinct.
    stride: int
    # What follows from them in related tables, which all the features share.
    parents: dict[Link, tuple[Moments, np.ndarray]] = field(default_factory=dict)
    children: dict[Hashable, tuple[Moments, Spells]] = field(default_factory=dict)

    @classmethod
    def seen(
        cls, clock: Clock, table: str, rows: np.ndarray, cutoffs: np.ndarray
    ) -> tuple[Moments, np.ndarray]:
        """The distinct ones that can be seen, and where each given one is among them, or -1."""
        seen, places = (
            clock.is_within(clock.span(table, None), rows, cutoffs),
            np.full(len(rows), -1),
        )
        numbers = (rows * clock.stride + cutoffs)[seen]
        numbers, places[seen] = np.unique(numbers, return_inverse=True)
        return cls(numbers, clock.stride), places

    @cached_property
    def rows(self) -> np.ndarray:
        return self.numbers // self.stride

    @cached_property
    def cutoffs(self) -> np.ndarray:
        return self.numbers % self.stride

    def before(self, numbers: np.ndarray) -> np.ndarray:
        """How many of the moments come before each of these."""
        reach = self.numbers.max(initial=0) + 2
        if reach > DENSE * len(numbers):
            return np.searchsorted(self.numbers, numbers)
        return self._running_count.take(numbers, mode="clip")

    @cached_property
    def _running_count(self) -> np.ndarray:
        return np.cumsum(np.bincount(self.numbers + 1, minlength=1))


class Calculator:
    """It is quickest if aggregates of one column are asked for one after another."""

    def __init__(self, clock: Clock, features: Iterable[ft.FeatureBase]) -> None:
        self._clock = clock
        parts = [part for f in features for part in (f, *f.get_dependencies(deep=True))]
        kinds = {type(part.primitive) for part in parts}
        self._statistics = {name for kind in kinds for name in STATISTICS_READ.get(kind, ())}
        transforms = (part for part in parts if isinstance(part, ft.TransformFeature))
        self._reread = {base.unique_name() for f in transforms for base in f.base_features}
        self._kept: dict[tuple[Moments, str], Cells] = {}
        self._kept_cells = 0
        self._latest: tuple[Hashable, Groups] | None = None

    def at_places(self, feature: ft.FeatureBase, at: Moments, places: np.ndarray) -> Cells:
        """Missing values are left for the caller to fill."""
        return take(self._values(feature, at), places, allow_fill=True)

    def _values(self, feature: ft.FeatureBase, at: Moments) -> Cells:
        if isinstance(feature, ft.IdentityFeature):
            column = self._clock.entityset[feature.dataframe_name][feature.column_name]
            rows = self._known_rows(feature.dataframe_name, feature.column_name, at)
            return take(_cells(column), rows, allow_fill=True)
        if isinstance(feature, ft.TransformFeature):
            inputs = [pd.Series(self._values(base, at)) for base in feature.base_features]
            if not len(at.numbers):
                return np.zeros(0)
            return _cells(pd.Series(feature.get_function()(*inputs)))
        if isinstance(feature, ft.DirectFeature):
            parents = self._parents(Link.of(feature.relationship_path[0][1]), at)
            return filled(self.at_places(feature.base_features[0], *parents), feature)
        key = at, feature.unique_name()
        if key in self._kept:
            return self._kept[key]
        compute = AGGREGATIONS[type(feature.primitive)]
        values = filled(compute(self._groups(feature, at), feature.primitive), feature)
        if key[1] in self._reread and self._kept_cells < KEPT_CELLS:
            self._kept[key], self._kept_cells = values.copy(), self._kept_cells + len(values)
        return values

    def _known_rows(self, table: str, column: str, at: Moments) -> np.ndarray:
        """With -1 where the column's cell is not known yet."""
        if (delay := delay_of(self._clock.entityset, table, column)) is None:
            return at.rows
        return np.where(self._clock.span(table, delay)[0][at.rows] <= at.cutoffs, at.rows, -1)

    def _parents(self, link: Link, at: Moments) -> tuple[Moments, np.ndarray]:
        if link not in at.parents:
            parents = np.append(self._clock.parents(link), -1)
            rows = parents[self._known_rows(link.child, link.key, at)]
            at.parents[link] = Moments.seen(self._clock, link.parent, rows, at.cutoffs)
        return at.parents[link]

    def _groups(self, feature: ft.AggregationFeature, at: Moments) -> Groups:
        path, previous = tuple(feature.relationship_path), _previous(feature)
        inputs = feature.get_dependencies()  # Its base, and any `where`.
        key = at, path, previous, *(each.unique_name() for each in inputs)
        if self._latest is None or self._latest[0] != key:
            shape = path, previous, frozenset().union(*map(self._causes, inputs))
            if shape not in at.children:
                at.children[shape] = self._children(at, *shape)
            children, spells = at.children[shape]
            cells, *where = (self._values(each, children) for each in inputs)
            if where:
                spells = spells.where(pd.array(where[0], "boolean").to_numpy(bool, na_value=False))
            cutoffs = self._clock.cutoffs[at.cutoffs]
            self._latest = key, Groups(cells, spells, cutoffs, self._statistics)
        return self._latest[1]

    def _children(
        self, at: Moments, path: tuple[Step, ...], previous: Hashable, causes: frozenset[Cause]
    ) -> tuple[Moments, Spells]:
        """Where each spell starts for its child row, and which of `at` it lasts for."""
        stride, size = self._clock.stride, len(at.numbers) + 1
        owners, first, end = self._descendants(path, previous)
        first, end = (at.before(owners * stride + edge) for edge in (first, end))
        rows = np.flatnonzero(first < end)
        if TIME in causes:
            changed, cuts = stretches(first + 1, end)
        else:
            changed, cutoffs = np.divmod(self._clock.changes(causes), stride)
            cuts = at.before(owners[changed] * stride + cutoffs)
        cuts = (changed * size + cuts)[(first[changed] < cuts) & (cuts < end[changed])]
        rows, first = np.divmod(distinct(np.append(rows * size + first[rows], cuts)), size)
        end = end[rows]
        end[:-1] = np.where(rows[1:] == rows[:-1], first[1:], end[:-1])
        return Moments(rows * stride + at.cutoffs[first], stride), Spells.of(first, end, size - 1)

    def _descendants(self, path: tuple[Step, ...], previous: Hashable) -> list[np.ndarray]:
        """For each row at the path's end: its owner at the start, and the span that it counts."""
        clock, links = self._clock, [Link.of(relationship) for _, relationship in path]
        owners, first, end = clock.parents(links[0]), *clock.joined(links[0])
        for link in links[1:]:
            parents, (own_first, own_end) = clock.parents(link), clock.joined(link)
            owners, first, end = (np.append(each, -1)[parents] for each in (owners, first, end))
            first, end = np.maximum(first, own_first), np.minimum(end, own_end)
        if previous is not None:
            end = np.minimum(end, clock.span(links[-1].child, previous)[1])
        return [owners, first, end]

    def _causes(self, feature: ft.FeatureBase) -> frozenset[Cause]:
        """All that can change its value for a row that stays in view."""
        entityset, path = self._clock.entityset, tuple(feature.relationship_path)
        cells, causes = [], set()
        if isinstance(feature, ft.IdentityFeature):
            cells.append(((), feature.dataframe_name, feature.column_name))
        for i, (to_parent, relationship) in enumerate(path):
            link = Link.of(relationship)
            causes.add(Cause(path[: i + 1], link.parent if to_parent else link.child, None))
            cells.append((path[: i if to_parent else i + 1], link.child, link.key))
        for steps, table, column in cells:
            if (delay := delay_of(entityset, table, column)) is not None:
                causes.add(Cause(steps, table, delay))
        if (previous := _previous(feature)) is not None:
            causes.add(Cause(path, feature.child_dataframe_name, previous))
        below = frozenset().union(*map(self._causes, feature.get_dependencies()))
        if feature.primitive.uses_calc_time or TIME in below:
            return frozenset([TIME])
        return frozenset(causes.union(Cause(path + c.path, c.table, c.what) for c in below))


def _previous(feature: ft.FeatureBase) -> Hashable:
    window = getattr(feature, "use_previous", None)
    return window.delta_obj if window else None


def _cells(column: pd.Series) -> Cells:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def filled(cells: Cells, feature: ft.FeatureBase, where: np.ndarray | None = None) -> Cells:
    """With the feature's default in these places, or in all that are missing."""
    if pd.isna(feature.default_value):
        return cells
    return np.where(pd.isna(cells) if where is None else where, feature.default_value, cells)
