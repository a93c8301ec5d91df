"""A recipe's first stage: the aggregates that it needs of each row's past. It holds no rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Optional

from lfe_plugins.history.aggregates import UNITS, Aggregate, Grouping, Measure
from lfe_plugins.table import Column
from lfe_plugins.table.scalars import MISSING_WORDS
from lfe_plugins.transformations.state import require

MOST_TICKS = 4 * 10**18  # A time beyond it is missing, so that no window's edge overflows.
LONGEST = 10**18  # Ticks in a window or a delay.


@dataclass(frozen=True)
class History:
    """Times are compared as whole ticks, so that every engine puts a window's edges alike."""

    time: Column
    ticks: float  # In a second, or in a unit of a numeric time.
    label: Column
    # Loading evaluates the annotation.
    delay: Optional[float] = None  # noqa: UP045
    outcomes: tuple[str, ...] = ()  # They are not among the recipe's own columns.
    columns: tuple[Column, ...] = ()  # The keys, and the columns that are summed up.
    aggregates: tuple[Aggregate, ...] = ()

    @cached_property
    def derived(self) -> tuple[Column, ...]:
        """The aggregates as the columns that later steps read."""
        formulas = (aggregate.formula(self.time) for aggregate in self.aggregates)
        return tuple(Column(formula, "number", derived=True) for formula in formulas)

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in (*self.columns, self.label)}

    @cached_property
    def groupings(self) -> dict[Grouping, list[int]]:
        """The positions of each one's aggregates."""
        groupings: dict[Grouping, list[int]] = {}
        for i, aggregate in enumerate(self.aggregates):
            groupings.setdefault(aggregate.grouping, []).append(i)
        return groupings

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.groupings for name in each.keys))

    @cached_property
    def values(self) -> list[str]:
        """The columns that are summed up, perhaps with the label among them."""
        return list(dict.fromkeys(a.of for a in self.aggregates if a.of is not None))

    @property
    def reads_labels(self) -> bool:
        return self.label.name in self.values

    def measures(self, grouping: Grouping) -> list[Measure]:
        measures = (self.aggregates[i].measure for i in self.groupings[grouping])
        return list(dict.fromkeys(filter(None, measures)))

    def named_by(self, aggregate: Aggregate) -> list[str]:
        """The columns in its formula."""
        of = [] if aggregate.of is None else [aggregate.of]
        return [*of, *aggregate.grouping.keys, *[self.time.name] * bool(aggregate.same)]

    def is_delayed(self, name: str | None) -> bool:
        return name == self.label.name or name in self.outcomes

    def length(self, duration: float) -> int:
        """In ticks."""
        return round(min(duration * self.ticks, LONGEST))

    def gap(self, aggregate: Aggregate) -> int:
        """The ticks by which a row must be earlier, at least, to be read."""
        delay = (self.delay or 0) if self.is_delayed(aggregate.of) else 0
        return max(self.length(delay) + 1, self.length(aggregate.lag))

    @property
    def elapsed_ticks(self) -> float:
        """In the unit of the time since a row: a day, or that of a numeric time."""
        return self.ticks * (UNITS["day"] if self.time.kind == "datetime" else 1)

    def only(self, aggregates: Iterable[Aggregate]) -> History:
        """With these aggregates, and no columns or levels that they do not need."""
        history = replace(self, aggregates=tuple(aggregates))
        named = {(a.of, level) for a in history.aggregates for level in (a.level, a.rival)}

        def pruned(column: Column) -> Column:
            # A word such as NA stays where it is a value, and not a missing one.
            levels = [v for v in column.levels if v in MISSING_WORDS or (column.name, v) in named]
            return replace(column, levels=tuple(levels), exact=(), mostly_rare=bool(column.levels))

        read = {*history.keys, *history.values}
        return replace(history, columns=tuple(pruned(c) for c in self.columns if c.name in read))

    def check(self, names: Collection[str]) -> None:
        """Raise ValueError if what was loaded cannot be used with columns of these names."""
        own, delayed = {column.name for column in self.columns}, {self.label.name, *self.outcomes}
        require({self.time.name, *own} <= {*names, *self.outcomes}, "it names an unknown column")
        require(delayed.isdisjoint(names), "its label or an outcome is among the row's columns")
        require(self.time.kind in ("number", "datetime"), "its time is no number or datetime")
        require(0 < self.ticks <= 1e9 and (self.delay or 0) >= 0, "its ticks or delay are wrong")
        for column in (self.time, self.label, *self.columns):
            column.check()
        for aggregate in self.aggregates:
            aggregate.check()
            keys, formula = aggregate.grouping.keys, aggregate.formula(self.time)
            require(own.issuperset(keys), f"{formula} has an unknown key")
            require(not any(map(self.is_delayed, keys)), f"{formula} has an outcome as a key")
            require(self.time.kind == "datetime" or not aggregate.same, f"{formula} needs dates")
            if aggregate.of is None:
                continue
            require(aggregate.of in self.by_name, f"{formula} sums up an unknown column")
            is_known = self.delay is not None or not self.is_delayed(aggregate.of)
            require(is_known, f"{formula} needs a delay")
            column, levels = self.by_name[aggregate.of], {aggregate.level, aggregate.rival} - {None}
            fits = levels <= {*column.levels} if levels else column.kind == "number"
            require(fits, f"{formula} does not suit its column")
