"""A file's numbers, a column at a time, and which decimal mark they show."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from lfe_plugins.table.numerals import MARKS, parse_number

GLANCE = 100


def parse_numbers(
    text: pa.Array, mark: str, parse: Callable[[str, str], float] = parse_number
) -> pa.Array:
    """float64, with a null for each cell that is not a number."""
    with suppress(pa.ArrowInvalid):  # Arrow reads plain numbers far faster.
        if mark == ".":
            return text.cast(pa.float64())
        if not pc.any(pc.match_substring(text, ".")).as_py():
            return pc.replace_substring(text, ",", ".").cast(pa.float64())

    def number(word: str) -> float | None:
        try:
            return parse(word, mark)
        except ValueError:
            return None

    encoded = text.dictionary_encode()
    numbers = pa.array(map(number, encoded.dictionary.to_pylist()), pa.float64())
    return numbers.take(encoded.indices)


@dataclass
class Marks:
    """An example of each mark that a column can only have, and of each that is in doubt."""

    proofs: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Iterable[tuple[str, pa.Array]], delimiter: str) -> Marks:
        found = cls()
        for name, text in columns:
            marked = text.filter(pc.match_substring_regex(text, "[.,]"))
            marks = [mark for mark in MARKS if len(marked) and _all_numbers(text, mark)]
            if not marks:
                continue
            cell = marked[0].as_py()
            example = f"{cell!r} in column {name!r}"
            if marks == ["."] and delimiter == ",":  # Beside it, "1,2" is a list.
                return cls({".": example})
            if len(marks) == 1:
                found.proofs.setdefault(marks[0], example)
            else:
                found.doubts.setdefault("." if "." in cell else ",", example)
        return found


def _all_numbers(text: pa.Array, mark: str) -> bool:
    return all(parse_numbers(t, mark).null_count == t.null_count for t in (text[:GLANCE], text))
