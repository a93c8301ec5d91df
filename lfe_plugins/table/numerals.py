"""Numbers as people and spreadsheets write them."""

from __future__ import annotations

import re
import unicodedata

MARKS = {".": ",", ",": "."}  # Each decimal mark, and the one that then groups thousands.

_GAPS = " '’\u00a0\u2009\u202f"
_SYMBOLS = map(chr, (*range(0x100), *range(0xE00, 0xE80), *range(0x20A0, 0x20D0), 0xFFE5))
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_CURRENCY = "".join(symbol for symbol in _SYMBOLS if unicodedata.category(symbol) == "Sc")


def _pattern(mark: str) -> re.Pattern:
    grouped = rf"[1-9]\d{{0,2}}(?:[{MARKS[mark]}{_GAPS}]\d{{3}})+"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    digits = rf"(?:(?:\d+|{grouped}{lakhs})(?:[{mark}]\d*)?|[{mark}]\d+)"
    sign = f"[{_CURRENCY}][{_GAPS}]?"
    amount = rf"(?:{sign})?{digits}(?:[eE][-+]?\d+|[{_GAPS}]?[%{_CURRENCY}])?"
    return re.compile(
        rf"[-+−]?(?:{amount}|inf|infinity)|\({amount}\)|{sign}-{digits}|{digits}-", re.ASCII
    )


PATTERNS = {mark: _pattern(mark) for mark in MARKS}
PLAIN = {
    mark: str.maketrans(
        {**dict.fromkeys(f"{other}{_GAPS}{_CURRENCY})"), "(": "-", "−": "-", mark: ".", "%": "e-2"}
    )
    for mark, other in MARKS.items()
}


def parse_number(word: str, mark: str) -> float:
    """ValueError if it is none. With no `mark` known, a comma could be either, so it is refused."""
    if mark != "," and "_" not in word:  # Python alone reads 2024_01 as a number.
        try:
            return float(word)
        except ValueError:
            pass
    word = word.lower() if word.isascii() else word.translate(_FULL_WIDTH).lower()
    if (not mark and "," in word) or not PATTERNS[mark or "."].fullmatch(word):
        raise ValueError(word)
    plain = word.translate(PLAIN[mark or "."])
    return -float(plain[:-1]) if plain.endswith("-") else float(plain)
