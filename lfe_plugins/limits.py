"""What the user lets features read, use and store."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from lfe_plugins.transformations import TRANSFORMATIONS, Transformation
from lfe_plugins.transformations.statistics import LEAST_ROWS


def transformation_names() -> frozenset[str]:
    """Those that `transformations=` takes. Folds only ever go inside another one."""
    return frozenset(name for name, each in TRANSFORMATIONS.items() if each.gives != "fold")


@dataclass(frozen=True)
class Limits:
    transformations: frozenset[str] = field(default_factory=transformation_names)
    keep_rows: bool = False
    excluded: frozenset[int] = frozenset()  # Columns that no feature reads.
    lists: tuple[frozenset[int], ...] | None = None  # A feature reads from one of these only.

    @property
    def least_rows(self) -> int:
        """The fewest training rows that anything stored may describe."""
        return 1 if self.keep_rows else LEAST_ROWS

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
