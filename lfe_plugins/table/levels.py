"""Which level a cell spells: the one that it equals, or else the one that means the same."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lfe_plugins.table.scalars import (
    EXACT,
    MISSING_WORDS,
    NUMBERS,
    TRUTH_WORDS,
    is_missing,
    text_of,
    tidy,
)

PLAIN_NUMBER = re.compile(r"[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][-+]?[0-9][0-9]?)?")
LEVEL_TRUTHS = {**TRUTH_WORDS, "t": 1.0, "f": 0.0}  # Databases load and save booleans as these.
CLOCK = re.compile(r"0?([0-9]?[0-9]:[0-5][0-9])(?::00)?")  # They make 09:30:00 of 9:30.


def meaning(text: str) -> float | str:
    """What is left of tidy text once a program has guessed its type. Missing is ""."""
    if text in MISSING_WORDS:
        return ""
    if PLAIN_NUMBER.fullmatch(text) and abs(float(text)) < EXACT:
        return float(text)
    if clock := CLOCK.fullmatch(text):
        return clock[1]
    return LEVEL_TRUTHS.get(text.lower(), text)


def words_for_missing(texts: Iterable[str], nulls: bool) -> Collection[str]:
    """Those that mean it in a column. Beside empty cells or each other, NA may be Namibia."""
    spellings = MISSING_WORDS.intersection(texts).union([""] * nulls)
    return spellings if len(spellings) == 1 else {""}


def find_levels(cells: Iterable[Any], nulls: bool) -> tuple[str, ...]:
    texts = {tidy(text_of(cell)) for cell in cells}
    return tuple(sorted(texts.difference(words_for_missing(texts, nulls))))


def contested(kept: Sequence[str], dropped: Iterable[str]) -> tuple[str, ...]:
    """The kept levels, and "" for missing, that a dropped level could be taken for."""
    rivals = set(map(meaning, dropped))
    return tuple(level for level in ("", *kept) if meaning(level) in rivals)


class Levels:
    def __init__(self, levels: Sequence[str], exact: Collection[str], loose: bool) -> None:
        self.by_text = {level: float(i) for i, level in enumerate(levels)}
        self._levels, self._exact, self._loose = levels, set(exact), loose

    @cached_property
    def by_meaning(self) -> dict[float | str, float]:
        positions: dict[float | str, float] = {}
        for level, position in [("", np.nan), *self.by_text.items()]:
            if level not in self._exact:
                positions.setdefault(meaning(tidy(level)), position)
        return positions

    def position(self, cell: Any) -> float | None:
        """NaN for a missing cell, and None for a level that is not listed."""
        if type(cell) is str:
            found = self.by_text.get(cell)
            return self._spelt_otherwise(cell) if found is None and self._loose else found
        if is_missing(cell):
            return np.nan
        text = text_of(int(cell) if isinstance(cell, (bool, np.bool_)) else cell)
        found = self.position(text)
        if found is not None or not isinstance(cell, NUMBERS):
            return found
        if not self._loose:  # Format 1 matched numbers by value, but no words but true and false.
            found = self.by_meaning.get(meaning(text))
            word = found is not None and self._levels[int(found)].lower() in ("yes", "no", "t", "f")
            return None if word else found
        if isinstance(cell, (float, np.float32)) and abs(cell) < 2**24:
            narrow = np.float32(cell)  # As a float32, 1.1 is 1.100000023841858.
            return self.position(str(narrow)) if float(narrow) == cell else None
        return None

    def _spelt_otherwise(self, text: str) -> float | None:
        text = tidy(text)
        if text in self.by_text:
            return self.by_text[text]
        return self.by_meaning.get(meaning(text)) if text else np.nan
