"""What there is to sum up, and over which lengths of time. It compares nothing with the label."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from lfe_plugins.history.aggregates import UNITS, Measure
from lfe_plugins.history.keys import NO_KEY, read_keys
from lfe_plugins.history.model import History
from lfe_plugins.search.history.roles import Roles
from lfe_plugins.table import Column, Table
from lfe_plugins.table.frames import open_frame
from lfe_plugins.table.scalars import MISSING_WORDS
from lfe_plugins.target import Target
from lfe_plugins.transformations.limits import Limits

MINUTE, HOUR, DAY = UNITS["minute"], UNITS["hour"], UNITS["day"]
SPANS = (
    1,
    10,
    MINUTE,
    10 * MINUTE,
    HOUR,
    6 * HOUR,
    *(DAY * n for n in (1, 7, 30, 90, 365, 1095, 3650)),
)
SEASONS = (DAY, 7 * DAY, 364 * DAY)  # A year of whole weeks keeps the weekday.
MOST_SPANS = 8
MOST_LEVELS = 4  # Of a label or an outcome.
MOST_NUMBERS, MOST_CATEGORIES = 10, 4
FINE_TICKS, LARGE_TIME = 1e6, 1e11
SHARED = 0.6  # How nearly two columns must be as alike as two halves of one, to be two sides.


@dataclass(frozen=True)
class Survey:
    history: History  # With every column, and no aggregates yet.
    table: Table
    target: Target
    times: np.ndarray
    keys: dict[str, np.ndarray]  # Of the entities.
    limits: Limits

    @classmethod
    def of(
        cls, X: Any, table: Table, target: Target, roles: Roles, times: np.ndarray, limits: Limits
    ) -> Survey:
        frame, names = open_frame(X, fitting=True), [column.name for column in table.columns]
        entities = {
            c.name: replace(c, levels=tuple(sorted(MISSING_WORDS.intersection(c.levels))), exact=())
            for c in roles.entities
        }
        columns = tuple(entities.get(column.name, column) for column in table.columns)
        ticks = FINE_TICKS if roles.time.kind == "datetime" or max(abs(times)) < LARGE_TIME else 1
        label = _label(roles.label, target, limits.least_rows)
        history = History(roles.time, ticks, label, roles.delay, roles.outcomes, columns)
        keys = {n: read_keys(frame.cells(names.index(n)), column) for n, column in entities.items()}
        return cls(history, table, target, times, keys, limits)

    def may_read(self, names: Iterable[str]) -> bool:
        return self.limits.may_read([self._positions[n] for n in names if n in self._positions])

    @property
    def is_dated(self) -> bool:
        return self.history.time.kind == "datetime"

    @cached_property
    def step(self) -> float:
        """The usual gap between one time and the next."""
        return float(np.quantile(np.diff(np.unique(self.times)), 0.1))

    @cached_property
    def spans(self) -> list[float]:
        """Round lengths, of several steps up to half of all the time, shortest first."""
        whole = float(np.ptp(self.times))
        ladder: Iterable[float] = SPANS
        if not self.is_dated:
            ladder = (float(f"{n}e{power}") for power in range(-6, 19) for n in (1, 3))
        spans = [span for span in ladder if self.step <= span <= whole / 2]
        return spans[-MOST_SPANS:]

    @cached_property
    def seasons(self) -> list[float]:
        whole = float(np.ptp(self.times)) * self.is_dated
        return [season for season in SEASONS if 2 * self.step < season < whole / 1.2]

    @cached_property
    def labels(self) -> list[Measure]:
        """The label as numbers, if it may be read."""
        label = self.history.label
        if self.history.delay is None:
            return []
        if not self.target.classes:
            return [Measure(label.name)]
        shares = dict(zip(self.target.classes, self.target.means()))
        return [Measure(label.name, v) for v in _leading({v: shares[v] for v in label.levels})]

    @cached_property
    def outcomes(self) -> list[Measure]:
        measures = []
        for name in self.history.outcomes:
            column, values = self.history.by_name[name], self.table.values[self._positions[name]]
            if column.kind == "number":
                measures.append(Measure(name))
            elif column.levels:
                counts = np.bincount(values[values >= 0].astype(int), minlength=len(column.levels))
                measures += [Measure(name, v) for v in _leading(dict(zip(column.levels, counts)))]
        return measures

    def numbers(self, entity: str) -> list[str]:
        """Those that vary among an entity's rows."""
        return self._varying(entity, self.table.positions("number"))[:MOST_NUMBERS]

    def is_amount(self, name: str) -> bool:
        """Whether it is never negative, so that a ratio to its mean makes sense."""
        is_label = name == self.history.label.name
        values = self.target.labels if is_label else self.table.values[self._positions[name]]
        return not (values < 0).any()

    def categories(self, entity: str) -> list[str]:
        """The same, of columns that could be a second key."""
        return self._varying(entity, self.table.positions("code", "category"))[:MOST_CATEGORIES]

    @cached_property
    def sides(self) -> list[tuple[str, str]]:
        """Pairs of entities that name the same things, such as the home and the away team."""

        def are_alike(a: np.ndarray, b: np.ndarray) -> bool:
            early = a[::2][a[::2] != NO_KEY]
            alone = np.isin(early, a[1::2]).sum()
            if len(np.unique(a)) < SHARED * len(np.unique(b)):
                return False
            return bool(alone and np.isin(early, b[1::2]).sum() >= SHARED * alone)

        pairs = ((a, b, self.keys[a], self.keys[b]) for a, b in combinations(self.keys, 2))
        return [
            (a, b) for a, b, own, other in pairs if are_alike(own, other) and are_alike(other, own)
        ]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column.name: i for i, column in enumerate(self.table.columns)}

    def _varying(self, entity: str, positions: list[int]) -> list[str]:
        history, keys = self.history, self.keys[entity]
        order = np.argsort(keys, kind="stable")
        same = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
        varying = []
        for i in positions:
            name, values = self.table.columns[i].name, self.table.values[i]
            if name in (history.time.name, *self.keys, *history.outcomes):
                continue
            changes = np.abs(values[order[same]] - values[order[same + 1]]) > 0
            if self.may_read([entity, name]) and (len(same) < 30 or changes.mean() > 0.01):
                varying.append(name)
        return varying


def _label(name: str, target: Target, least_rows: int) -> Column:
    if not target.classes:
        return Column(name, "number")
    counts = np.bincount(target.labels, minlength=len(target.classes))
    levels = tuple(level for level, count in zip(target.classes, counts) if count >= least_rows)
    return Column(name, "category", levels, loose=True, mostly_rare=len(levels) < len(counts))


def _leading(shares: dict[str, float]) -> list[str]:
    """The commonest levels. Of two, the rarer says it all."""
    ranked = sorted(shares, key=lambda level: -shares[level])
    return ranked[1:] if len(ranked) == 2 else ranked[:MOST_LEVELS]
