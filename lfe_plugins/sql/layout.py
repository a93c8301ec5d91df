"""Lines that a person can read: wrapped expressions, comments and names."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Callable

WIDTH = 100
SHORTEST = 12  # Of a line, without its margin.
LONGEST_LABEL = 24
_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`"""
# How poor a place for a new line it is before each word. Each enclosing bracket or CASE adds 2.
_COSTS = {
    **dict.fromkeys(["WHEN", "ELSE", "FROM", "WHERE", "CROSS", "ORDER", "RANGE"], -1),
    "THEN": 0,
    **dict.fromkeys(["AND", "OR", "+", "-", "OVER"], 1),
    **dict.fromkeys(["UNION", "GROUP"], -2),
    **dict.fromkeys(["AS", "END", "*", "/"], 4),
}
_OTHER_COST = 12


def wrapped(text: str, indent: int, spell: Callable[[str], str]) -> list[str]:
    """Only the spaces of `text` are broken at, and none in what `spell` makes of a word."""
    words = re.findall(rf"(?:{_QUOTED}|\S)+", text)
    depths, costs, depth = [], [], 0
    for previous, word in zip(["", *words], words):
        depths.append(depth)
        cost = _OTHER_COST if "EXTRACT(" in previous else _COSTS.get(word, _OTHER_COST)
        costs.append(2 * depth + (0 if previous.endswith(",") else cost))
        for mark in re.findall(r"[()]|\bCASE\b|\bEND\b", re.sub(_QUOTED, "", word)):
            depth += 1 if mark in ("(", "CASE") else -1
    words, lines, start = list(map(spell, words)), list[str](), 0
    while start < len(words):
        margin = indent + 2 * min(max(depths[start], 1), 4) * bool(lines)
        end, length, breaks = start, margin - 1, list[int]()
        while end < len(words) and (not breaks or length + len(words[end]) < WIDTH):
            length, end = length + 1 + len(words[end]), end + 1
            breaks += [end] * (length > margin + SHORTEST)
        if end < len(words):
            end = min(reversed(breaks), key=costs.__getitem__)
        lines.append(" " * margin + " ".join(words[start:end]))
        start = end
    return lines


def comment(text: str, indent: int = 0) -> list[str]:
    """Nothing in the text can end it or go beyond it. Spark would fill in ${name}, and would join
    the next line to one that ends in a backslash."""
    plain = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text).replace("${", "$ {")
    lines = textwrap.wrap(plain, WIDTH - indent - 3, break_on_hyphens=False)
    return [f"{' ' * indent}-- {line}{' ' * line.endswith(chr(92))}" for line in lines]


def label_of(text: str) -> str:
    """What is left of any text for a name that needs no quotes."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "_".join(re.findall("[a-z0-9]+", plain))[:LONGEST_LABEL].strip("_") or "value"
