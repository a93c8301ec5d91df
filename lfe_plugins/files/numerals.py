"""Numbers as people and spreadsheets write them."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from lfe_plugins.errors import InputError

MARKS = {".": ",", ",": "."}  # Each decimal mark, and the one that then groups thousands.
_GAPS = " '’\u00a0\u202f"


def parse_numbers(text: pa.Array, mark: str) -> pa.Array:
    """float64, with a null for each cell that is not a number."""
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return text.cast(pa.float64())
    text = pc.if_else(pc.match_substring_regex(text, _pattern(mark)), text, None)
    for old, new in (
        (rf"[{MARKS[mark]}{_GAPS}\p{{Sc}})]|^\+", ""),
        ("[(−]", "-"),
        ("^(.+)-$", r"-\1"),
        (",", "."),
        ("%", "e-2"),
    ):
        text = pc.replace_substring_regex(text, old, new)
    return text.cast(pa.float64())


def find_decimal_mark(columns: Iterable[tuple[str, pa.Array]], delimiter: str) -> str | None:
    """The mark that these columns' numbers show, or None if they hold none."""
    proofs: dict[str, str] = {}
    doubts: dict[str, str] = {}
    for name, text in columns:
        marked = text.filter(pc.match_substring_regex(text, "[.,]"))
        marks = [mark for mark in MARKS if len(marked) and _all_numbers(text, mark)]
        if marks == ["."] and delimiter == ",":
            return "."
        if marks:
            cell = marked[0].as_py()
            example = f"{cell!r} in column {name!r}"
            if len(marks) == 1:
                proofs.setdefault(marks[0], example)
            else:
                doubts.setdefault("." if "." in cell else ",", example)
    if len(proofs) == 1:
        return next(iter(proofs))
    if proofs:
        problem = f"there is both {' and '.join(proofs.values())}"
    elif "," in doubts or (doubts and delimiter == ";"):
        problem = f"{doubts.get(',') or doubts['.']} may have decimals or thousands"
    else:
        return "." if doubts else None
    raise InputError(f"the decimal mark is unclear: {problem}. Pass --decimal . or --decimal ,")


def _all_numbers(text: pa.Array, mark: str) -> bool:
    return all(parse_numbers(t, mark).null_count == t.null_count for t in (text[:100], text))


def _pattern(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{MARKS[mark]}{_GAPS}]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    digits = rf"(?:(?:\d+|{grouped}{lakhs})(?:[{mark}]\d*)?|[{mark}]\d+)"
    amount = rf"(?:\p{{Sc}}[{_GAPS}]?)?{digits}(?:[eE][-+]?\d+|[{_GAPS}]?[%\p{{Sc}}])?"
    return rf"^(?:[-+−]?(?:{amount}|(?i:inf|infinity))|\({amount}\)|\p{{Sc}}-{digits}|{digits}-)$"
