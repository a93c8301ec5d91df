"""What the user lets features read, use and store."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from lfe_plugins._utils.checks import one_of
from lfe_plugins.errors import InputError
from lfe_plugins.table import Table
from lfe_plugins.table.frames import listed
from lfe_plugins.transformations import (
    PAPER_BINARY,
    PAPER_UNARY,
    TRANSFORMATIONS,
    NeighbourRate,
    Transformation,
)
from lfe_plugins.transformations.statistics import LEAST_ROWS

LISTS = (list, tuple, set, frozenset)


def transformation_names() -> frozenset[str]:
    """Those that `transformations=` takes."""
    return frozenset(name for name, each in TRANSFORMATIONS.items() if not each.is_internal)


@dataclass(frozen=True)
class Limits:
    transformations: frozenset[str] = field(default_factory=transformation_names)
    keep_rows: bool = False
    excluded: frozenset[int] = frozenset()  # Columns that no feature reads.
    lists: tuple[frozenset[int], ...] | None = None  # A feature reads from one of these only.
    # Of the rows that the recipe will learn from, in a trial that stores nothing.
    share_of_rows: float = 1.0

    @property
    def least_rows(self) -> int:
        """The fewest training rows that anything stored may describe."""
        return 1 if self.keep_rows else max(round(LEAST_ROWS * self.share_of_rows), 2)

    def allows(self, transformation: type[Transformation]) -> bool:
        is_storable = self.keep_rows or not transformation.needs_rows
        return is_storable and transformation.name in self.transformations

    def may_read(self, columns: Collection[int]) -> bool:
        """Whether one feature may read all of these."""
        is_listed = self.lists is None or any(each.issuperset(columns) for each in self.lists)
        return is_listed and self.excluded.isdisjoint(columns)

    def divide(self, columns: Iterable[int]) -> list[list[int]]:
        """The sets of these columns that may be read together, each in the order given."""
        free = [i for i in columns if i not in self.excluded]
        sets = [free] if self.lists is None else [[i for i in free if i in s] for s in self.lists]
        return [list(some) for some in dict.fromkeys(map(tuple, sets)) if some]


def allowed_transformations(transformations: Any) -> frozenset[str]:
    """The names that None, a list of names or classes, or the name of a set stands for."""
    known = transformation_names()
    if transformations is None:
        return known
    sets = {
        "formulas": known - {NeighbourRate.name},
        "unary": frozenset(each.name for each in PAPER_UNARY),
        "binary": frozenset(each.name for each in PAPER_BINARY),
    }
    if isinstance(transformations, str) and transformations in sets:
        return sets[transformations]
    if not isinstance(transformations, LISTS):
        raise InputError(
            f"transformations must be None, a list of names or one of {', '.join(sets)}, "
            f"not {transformations!r}."
        )
    names = (getattr(each, "name", each) for each in transformations)
    return frozenset(one_of("Each transformation", name, tuple(sorted(known))) for name in names)


def limits_of(
    table: Table,
    transformations: Any = None,
    keep_rows: Any = False,
    exclude: Any = None,
    combine: Any = None,
) -> Limits:
    allowed = allowed_transformations(transformations)
    if not isinstance(keep_rows, (bool, np.bool_)):
        raise InputError(f"keep_rows must be True or False, not {keep_rows!r}.")
    asks_for_rows = isinstance(transformations, LISTS) and NeighbourRate.name in allowed
    lists = None
    if combine is not None:
        if not is_list_like(combine) or not all(map(is_list_like, combine)):
            raise InputError(
                f"combine must be a list of lists of columns, such as [['debt', 'income']], "
                f"not {combine!r}."
            )
        lists = tuple(positions_of(table, some, "combine") for some in combine)
    excluded = positions_of(table, () if exclude is None else exclude, "exclude")
    return Limits(allowed, bool(keep_rows) or asks_for_rows, excluded, lists)


def positions_of(table: Table, columns: Any, parameter: str) -> frozenset[int]:
    """A whole number is a position, unless it is a column's name."""
    by_name = {column.name: i for i, column in enumerate(table.columns)}

    def position(column: Any) -> int:
        if str(column) in by_name:
            return by_name[str(column)]
        is_number = isinstance(column, Integral) and not isinstance(column, bool)
        if is_number and 0 <= int(column) < len(by_name):
            return int(column)
        raise InputError(
            f"{parameter} names {column!r}, which is not a column. "
            f"The columns are {listed(list(by_name), 30)}."
        )

    return frozenset(map(position, columns if is_list_like(columns) else [columns]))
