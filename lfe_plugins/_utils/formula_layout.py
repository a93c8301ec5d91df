"""Laying out formulas, some of which have dozens of terms."""

from __future__ import annotations

import re

_BETWEEN_TERMS = re.compile(r"(?<=[,:;]) | (?=[-+] )|(?<= by) ")
_FOREIGN = r"[^\x00-\x7f](?:[A-Za-z0-9_.]| ?[^\x00-\x7f])*"
_NAMES = re.compile(rf"""(`[^`]*`|"[^"]*"|{_FOREIGN})""")


def terms(formula: str) -> list[str]:
    """The pieces between which a line may break. With spaces between them, they are the formula."""
    return _BETWEEN_TERMS.split(formula)


def runs(text: str) -> list[tuple[str, bool]]:
    """Its pieces, and whether each is a name that may run from right to left. Unless those are
    isolated, a browser shows the two sides of `a / b` the other way round."""
    return [
        (piece, i % 2 == 1 and not piece.isascii()) for i, piece in enumerate(_NAMES.split(text))
    ]


def wrapped(formula: str, width: int, most_lines: int) -> list[str]:
    """Lines that break only between terms. If some terms find no room, the last line says so."""
    lines: list[str] = []
    for term in terms(formula):
        if lines and len(f"{lines[-1]} {term}") <= width:
            lines[-1] += f" {term}"
        else:
            lines.append(term)
    return lines if len(lines) <= most_lines else [*lines[: most_lines - 1], "... and more terms"]
