"""A table as the rest of the package sees it: described columns of float64 values."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, get_args

import numpy as np

from lfe_plugins.table.dates import check_form
from lfe_plugins.table.levels import contested
from lfe_plugins.table.numerals import MARKS
from lfe_plugins.table.texts import Texts, with_texts
from lfe_plugins.table.zones import zone_named

Kind = Literal["number", "code", "category", "datetime", "text", "other"]
Storage = Literal["", "number", "boolean", "duration", "timestamp"]

UNSEEN = -1.0
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Column:
    """What a column holds, and so how its cells become floats. A missing cell is always NaN.

    Attributes
    ----------
    name : str
    kind : "number", "code", "category", "datetime", "text" or "other"
        A number is its value. So is a code, but it is only compared for equality. A category is
        the position of its text in `levels`, or UNSEEN. A datetime is seconds since 1970. Free
        text has no value of its own: features read its words and numbers, as they may a
        category's. Any other column, such as an ID, is never read.
    levels : tuple of str
        The levels that the recipe lists.
    decimal, date_format, zone : str
        The notation and the time zone at fit.
    stored_as : "number", "boolean", "duration", "timestamp" or ""
        The type of a number's, a code's or a datetime's cells at fit, unless they were text.
        `Recipe.to_sql` expects the same.
    """

    name: str
    kind: Kind
    levels: tuple[str, ...] = ()
    loose: bool = False  # Whether other spellings match a level. Recipes of format 1 lack it.
    exact: tuple[str, ...] = ()  # Levels that no other spelling matches; "" stands for missing.
    mostly_rare: bool = False  # Most rows at fit held no listed level, so later ones will not.
    decimal: str = ""  # The decimal mark in text, if fit saw one that could be mistaken.
    date_format: str = ""  # Of dates in text, besides ISO 8601.
    zone: str = "UTC"  # Of calendar parts, and of cells that have none. An IANA name, or +02:00.
    words_missing: bool = False  # Fit saw words such as TBD among the dates.
    derived: bool = False  # It is not the user's: a stage before the search computed it.
    stored_as: Storage = field(default="", compare=False)

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("code", "category")

    def without_levels(self) -> Column:
        return replace(self, levels=(), exact=()) if self.levels or self.exact else self

    def as_text(self) -> Column:
        """For features that read its text, and not its levels."""
        return Column(self.name, "text")

    def check(self) -> None:
        """Raise ValueError if fields that were loaded cannot be used."""
        if self.kind not in get_args(Kind):
            raise ValueError(f"its kind must be one of {', '.join(get_args(Kind))}")
        if len(set(self.levels)) < len(self.levels) or (self.levels and self.kind != "category"):
            raise ValueError("it must have distinct levels if it is a category, else none")
        if not set(self.exact) <= {"", *self.levels}:
            raise ValueError("its exact levels must be among its levels")
        if self.decimal not in ("", *MARKS):
            raise ValueError("its decimal mark must be a point or a comma")
        if self.date_format:
            check_form(self.date_format)
        zone_named(self.zone)


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    values: tuple[np.ndarray, ...]
    named: bool = True  # Arrays have no names of their own, so they are matched by position.

    def __len__(self) -> int:
        return len(self.values[0])

    def take(self, rows: np.ndarray | slice) -> Table:
        return Table(self.columns, tuple(column[rows] for column in self.values), self.named)

    def positions(self, *kinds: Kind) -> list[int]:
        """Of the user's own columns."""
        return [i for i, c in enumerate(self.columns) if c.kind in kinds and not c.derived]

    def derived(self) -> list[int]:
        return [i for i, column in enumerate(self.columns) if column.derived]

    def readable(self) -> list[int]:
        """The positions of the columns that a model can take as they are.

        If there is only free text, it stands in for them, as columns that say nothing.
        """
        return self.positions("number", "code", "category", "datetime") or self.positions("text")

    def without_rare_levels(self, least: int, counted: np.ndarray | None = None) -> Table:
        """List only the levels that `least` of the rows in the mask `counted` hold.

        Each rare level keeps a code of its own, below UNSEEN. Later tables read it as UNSEEN.
        """
        columns, values = list(self.columns), list(self.values)
        for i in self.positions("category"):
            columns[i], values[i] = _without_rare_levels(columns[i], values[i], least, counted)
        return Table(tuple(columns), tuple(values), self.named)


def _without_rare_levels(
    column: Column, values: np.ndarray, least: int, counted: np.ndarray | None
) -> tuple[Column, np.ndarray]:
    listed = values >= 0
    codes = np.asarray(values)[listed].astype(np.intp)
    votes = codes if counted is None else codes[counted[listed]]
    common = np.bincount(votes, minlength=len(column.levels)) >= least
    if common.all():
        return column, values
    lowest = np.nanmin(values, initial=UNSEEN)
    old, values = values, np.array(values)
    values[listed] = np.where(common, common.cumsum() - 1, lowest - (~common).cumsum())[codes]
    if isinstance(old, Texts):
        values = with_texts(values, old.source, old.codes)
    levels = np.array(column.levels, object)
    kept = tuple(levels[common])
    exact = contested(kept, [*levels[~common], *column.exact])
    mostly_rare = bool(np.count_nonzero(values < 0) > np.count_nonzero(values >= 0))
    return replace(column, levels=kept, exact=exact, mostly_rare=mostly_rare), values


def in_range(values: np.ndarray) -> np.ndarray:
    """Treat whatever float32 cannot hold, infinities included, as missing."""
    outside = np.abs(values) > LARGEST
    return np.where(outside, np.nan, values) if np.count_nonzero(outside) else values
