"""Transformations of the text of a category or of free text: its size, its parts and its words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.table import UNSEEN
from lfe_plugins.table.strings import FewStrings, Strings, lowered
from lfe_plugins.table.texts import Texts
from lfe_plugins.target import Target
from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.state import Stored, require
from lfe_plugins.transformations.statistics import LEAST_ROWS

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

FIT_ROWS = 200_000
MAX_PARTS = 20_000
MAX_PLACE = 100


class OfText(Transformation):
    """A number for each distinct text, which is tidy. Missing text gives a missing result."""

    takes = ("text",)
    sql_is_in_range = True

    def measure(self, texts: Strings) -> np.ndarray:
        raise NotImplementedError

    def measure_sql(self, query: Query, text: str) -> str:
        raise NotImplementedError

    def apply(self, x: Texts) -> np.ndarray:
        return x.spread(x.source.made(self._identity, self.measure))

    def sql(self, query: Query, x: str) -> str:
        return self.measure_sql(query, query.text_of(x))

    def stores(self, inputs: int) -> Stored:
        return Stored()

    @cached_property
    def _identity(self) -> tuple:
        """Equal for all that give the same results, so that a search measures each text once."""
        return (self.name, *(getattr(self, field.name) for field in fields(self)))


class CharCount(OfText):
    name = "char_count"
    meaning = "How many characters the text has."

    def measure(self, texts: Strings) -> np.ndarray:
        return texts.lengths

    def measure_sql(self, query: Query, text: str) -> str:
        return query.double(f"LENGTH({text})")


class WordCount(OfText):
    name = "word_count"
    meaning = "How many words the text has. A word is a run of letters and digits."

    def measure(self, texts: Strings) -> np.ndarray:
        return texts.words.count(" ") - 1

    def measure_sql(self, query: Query, text: str) -> str:
        words = query.words(text)
        return query.double(f"LENGTH({words}) - LENGTH(REPLACE({words}, ' ', '')) - 1")


class DigitCount(OfText):
    name = "digit_count"
    meaning = "How many digits the text has."

    def measure(self, texts: Strings) -> np.ndarray:
        return texts.lengths - texts.replace("[0-9]+", "").lengths

    def measure_sql(self, query: Query, text: str) -> str:
        return query.double(f"LENGTH({text}) - LENGTH({query.replace(text, '[0-9]+', '')})")


@dataclass(frozen=True, eq=False)
class Occurrences(OfText):
    name = "occurrences"
    arguments = ("mark",)
    meaning = "How often the text holds these very characters."

    mark: str

    def measure(self, texts: Strings) -> np.ndarray:
        return texts.count(self.mark)

    def measure_sql(self, query: Query, text: str) -> str:
        without = f"REPLACE({text}, {query.literal(self.mark)}, '')"
        return f"{query.double(f'LENGTH({text}) - LENGTH({without})')} / {len(self.mark)}"

    def check(self, inputs: int, classes: int) -> None:
        _require_text(self.mark, "what it counts")


@dataclass(frozen=True, eq=False)
class Has(OfText):
    name = "has"
    arguments = ("word",)
    meaning = "1 if the text holds this whole word, or these words in a row, in any case; else 0."

    word: str

    def measure(self, texts: Strings) -> np.ndarray:
        return texts.words.count(self._spaced) > 0

    def measure_sql(self, query: Query, text: str) -> str:
        at = f"STRPOS({query.words(text, self._spaced)}, {query.literal(self._spaced)})"
        return query.double(f"SIGN({at})")

    def stores(self, inputs: int) -> Stored:
        return Stored([0])

    def check(self, inputs: int, classes: int) -> None:
        require(self._spaced.strip(), "the word must hold a letter or a digit")

    @cached_property
    def _spaced(self) -> str:
        return FewStrings([self.word]).words.tolist()[0]


@dataclass(frozen=True, eq=False)
class Part(OfText):
    """A key: the position in `levels` of the text between separators, or UNSEEN."""

    name = "part"
    arguments = ("separator", "place")
    gives = "key"
    meaning = (
        "The text is cut at each separator, and one part is the key: 1 is the first and -1 the "
        "last. Parts that are rare, new or absent count as one."
    )

    separator: str
    place: int
    levels: tuple[str, ...] = ()

    @classmethod
    def fit(cls, inputs: Sequence[Any], target: Target, **settings: Any) -> Part:
        bare = cls(settings["separator"], settings["place"])
        x = inputs[0][:: 1 + len(target) // FIT_ROWS]
        parts, of_texts = x.source.made(bare._identity[:-1], bare._parts)
        rows = x.positions()
        counts = np.bincount(of_texts[rows[rows >= 0]], minlength=len(parts))
        common = np.argsort(-counts, kind="stable")[:MAX_PARTS]
        common = common[counts[common] >= settings.get("least_rows", LEAST_ROWS)]
        return cls(bare.separator, bare.place, tuple(sorted({parts[i] for i in common} - {""})))

    def apply(self, x: Texts) -> np.ndarray:
        parts, of_texts = x.source.made(self._identity[:-1], self._parts)
        positions = [self._positions.get(part, UNSEEN) for part in parts]
        return x.spread(np.array(positions)[of_texts])

    def measure_sql(self, query: Query, text: str) -> str:
        small = query.lowered(text, self.separator + "".join(self.levels))
        separator = query.literal(lowered(self.separator))
        part = f"TRIM(SPLIT_PART({small}, {separator}, {self.place}))"
        # No part has capitals.
        return query.key_of(query.named(f"COALESCE({part}, 'NA')"), self.levels, missing="NA")

    def stores(self, inputs: int) -> Stored:
        return Stored([0])

    def check(self, inputs: int, classes: int) -> None:
        _require_text(self.separator, "the separator")
        is_place = self.place == -1 or 1 <= self.place <= MAX_PLACE
        require(is_place, f"the place must be from 1 to {MAX_PLACE}, or -1 for the last")
        require(len(self._positions) == len(self.levels), "levels must be distinct")

    def _parts(self, texts: Strings) -> tuple[list[str], np.ndarray]:
        return texts.lower.part(lowered(self.separator), self.place).encoded()

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: i for i, level in enumerate(self.levels)}


def _require_text(text: str, what: str) -> None:
    require(text and text.isprintable(), f"{what} must be one or more visible characters or spaces")
