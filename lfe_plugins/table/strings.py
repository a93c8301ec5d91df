"""Operations on many strings at once. A few are quicker in Python, and many in Arrow.

Patterns mean the same to Python, Arrow and the databases: they have no lookarounds, flags, lazy
repeats or classes such as \\w.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from itertools import count
from typing import Any

import numpy as np

from lfe_plugins.table.scalars import MISSING_WORDS, is_missing, text_of, tidy

FEW = 100
# Words are runs of digits and of the letters of any script.
GAP = "[^0-9A-Za-z\u00c0-\u1fff\u3040-\ud7ff]+"
CASED = 0x2000  # The letters that have a case come before this one.


@cache
def small_letters() -> dict[int, int]:
    """For each capital, the one small letter that it is the capital of."""
    pairs = ((code, chr(code).lower()) for code in range(CASED))
    return {
        code: ord(small)
        for code, small in pairs
        if small != chr(code)
        and small.upper() == chr(code)
        and small < chr(CASED)
        and not small[1:]
    }


def lowered(text: str) -> str:
    """Letter by letter, as a database can do it in any locale."""
    return text.lower() if text.isascii() else text.translate(small_letters())


def cell_text(cell: Any) -> str:
    """Tidy, and empty if the cell is missing."""
    text = tidy(text_of(cell)) if type(cell) is str or not is_missing(cell) else ""
    return "" if text in MISSING_WORDS else text


def strings_of(cells: Any) -> Strings:
    """The `cell_text` of each."""
    if len(cells) <= FEW:
        return FewStrings([cell_text(cell) for cell in cells])
    return ManyStrings.of(cells)


class Strings(ABC):
    @cached_property
    def lower(self) -> Strings:
        return self._lowered()

    @cached_property
    def words(self) -> Strings:
        """In lower case, with one space before, between and after the words."""
        return self.lower.padded().replace(GAP, " ")

    @cached_property
    def lengths(self) -> np.ndarray:
        return self._lengths()

    @abstractmethod
    def _lowered(self) -> Strings: ...

    @abstractmethod
    def _lengths(self) -> np.ndarray: ...

    @abstractmethod
    def tolist(self) -> list[str]: ...

    @abstractmethod
    def padded(self) -> Strings:
        """With a space at each end."""

    @abstractmethod
    def head(self, letters: int) -> Strings: ...

    @abstractmethod
    def replace(self, pattern: str, new: str) -> Strings: ...

    @abstractmethod
    def groups(self, pattern: str) -> list[Strings]:
        """What each group takes in the pattern's first match, or nothing."""

    @abstractmethod
    def part(self, separator: str, place: int) -> Strings:
        """Counted from 1, or -1 for the last. Without its padding, and empty if there is none."""

    @abstractmethod
    def count(self, text: str) -> np.ndarray: ...

    @abstractmethod
    def numbers(self) -> np.ndarray:
        """Of plain numerals. An empty string is NaN."""

    @abstractmethod
    def encoded(self) -> tuple[list[str], np.ndarray]:
        """The distinct strings, and each string's position among them."""

    def look_up(self, values: Mapping[str, float], default: float) -> np.ndarray:
        distinct, positions = self.encoded()
        return np.array([values.get(text, default) for text in distinct], float)[positions]


class FewStrings(Strings):
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    def _lowered(self) -> Strings:
        return FewStrings([lowered(text) for text in self._texts])

    def _lengths(self) -> np.ndarray:
        return np.array([len(text) for text in self._texts], np.int64)

    def tolist(self) -> list[str]:
        return list(self._texts)

    def padded(self) -> Strings:
        return FewStrings([f" {text} " for text in self._texts])

    def head(self, letters: int) -> Strings:
        return FewStrings([text[:letters] for text in self._texts])

    def replace(self, pattern: str, new: str) -> Strings:
        return FewStrings([re.sub(pattern, new, text) for text in self._texts])

    def groups(self, pattern: str) -> list[Strings]:
        compiled = re.compile(pattern)
        found = [compiled.search(text) for text in self._texts]
        return [
            FewStrings([(match and match[i + 1]) or "" for match in found])
            for i in range(compiled.groups)
        ]

    def part(self, separator: str, place: int) -> Strings:
        wanted = slice(place - 1, place) if place > 0 else slice(-1, None)
        return FewStrings(["".join(t.split(separator)[wanted]).strip(" ") for t in self._texts])

    def count(self, text: str) -> np.ndarray:
        return np.array([own.count(text) for own in self._texts], np.int64)

    def numbers(self) -> np.ndarray:
        return np.array([float(text or "nan") for text in self._texts])

    def encoded(self) -> tuple[list[str], np.ndarray]:
        seen: dict[str, int] = {}
        positions = [seen.setdefault(text, len(seen)) for text in self._texts]
        return list(seen), np.array(positions, np.int64)


class ManyStrings(Strings):
    def __init__(self, array: Any) -> None:
        self.array = array

    @classmethod
    def of(cls, cells: Any) -> ManyStrings:
        import pyarrow as pa

        try:
            array = pa.array(cells, pa.string())
        except (pa.ArrowException, UnicodeError, TypeError, ValueError):  # Not all are text.
            array = pa.array([cell_text(cell).encode(errors="replace") for cell in cells], "string")
        if isinstance(array, pa.ChunkedArray):
            array = array.combine_chunks()
        array = _arrow("coalesce", array.cast(pa.string()), "")
        untidy = _arrow("match_substring_regex", array, "[^ -~]|  |^ | $")
        array = _changed(array, untidy, tidy)
        missing = _arrow("is_in", array, pa.array(list(MISSING_WORDS)))
        return cls(_arrow("if_else", missing, "", array))

    def _lowered(self) -> Strings:
        foreign = _arrow("invert", _arrow("string_is_ascii", self.array))
        return ManyStrings(_changed(_arrow("ascii_lower", self.array), foreign, lowered))

    def _lengths(self) -> np.ndarray:
        return np.asarray(_arrow("utf8_length", self.array), np.int64)

    def tolist(self) -> list[str]:
        return self.array.to_numpy(zero_copy_only=False).tolist()

    def padded(self) -> Strings:
        return ManyStrings(_arrow("binary_join_element_wise", "", self.array, "", " "))

    def head(self, letters: int) -> Strings:
        return ManyStrings(_arrow("utf8_slice_codeunits", self.array, 0, letters))

    def replace(self, pattern: str, new: str) -> Strings:
        return ManyStrings(_arrow("replace_substring_regex", self.array, pattern, new))

    def groups(self, pattern: str) -> list[Strings]:
        numbers = count()
        named = re.sub(r"\((?!\?)", lambda _: f"(?P<g{next(numbers)}>", pattern)
        found = _arrow("extract_regex", self.array, named).flatten()
        return [ManyStrings(_arrow("coalesce", group, "")) for group in found]

    def part(self, separator: str, place: int) -> Strings:
        parts = _arrow("split_pattern", self.array, separator)
        ends = np.asarray(parts.offsets)
        at = ends[:-1] + place - 1 if place > 0 else ends[1:] - 1
        found = parts.values.take(np.minimum(at, ends[1:] - 1))
        return ManyStrings(_arrow("ascii_trim", _arrow("if_else", at < ends[1:], found, ""), " "))

    def count(self, text: str) -> np.ndarray:
        return np.asarray(_arrow("count_substring", self.array, text), np.int64)

    def numbers(self) -> np.ndarray:
        spelt = _arrow("if_else", _arrow("equal", self.array, ""), "nan", self.array)
        return np.asarray(spelt.cast("float64"))

    def encoded(self) -> tuple[list[str], np.ndarray]:
        encoded = self.array.dictionary_encode()
        return ManyStrings(encoded.dictionary).tolist(), np.asarray(encoded.indices)


def _arrow(function: str, *arguments: Any) -> Any:
    import pyarrow.compute  # Only here, as a program that scores single rows never needs it.

    return getattr(pyarrow.compute, function)(*arguments)


def _changed(array: Any, mask: Any, change: Any) -> Any:
    """With the strings in the mask changed by a Python function."""
    import pyarrow as pa

    if not mask.true_count:
        return array
    new = pa.array(map(change, ManyStrings(array.filter(mask)).tolist()), pa.string())
    return _arrow("replace_with_mask", array, mask, new)
