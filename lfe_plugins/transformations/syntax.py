"""From a formula's text to Python's syntax tree, which is only ever read, never run.

Names and levels are swapped for stand-ins first, so Python's rules for them do not apply.
"""

from __future__ import annotations

import ast
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from lfe_plugins.errors import FormulaError, InputError

MAX_LENGTH = 4_000
MAX_TOKENS = 400
MAX_DEPTH = 50
QUOTED_LENGTH = 200  # Of a formula in an error.

_LETTER = r"[A-Za-z_]|[^\x00-\x7f\s]"
BARE_NAME = re.compile(rf"(?:{_LETTER})(?:{_LETTER}|[0-9.])*")  # It needs no backticks.
_TOKEN = re.compile(
    rf"""(?P<name>{BARE_NAME.pattern}|`(?:[^`]|``)*`)
    |(?P<text>"(?:[^"]|"")*"|'(?:[^']|'')*')
    |(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<mark>\*\*|[<>=!]=|[-+*/^<>(),])
    |(?P<stray>\S)""",
    re.VERBOSE,
)
_VALUE_AHEAD = re.compile(r"\s*(?!(and|or|by)\b)[^-+*/^<>=!),\s]")
_AS_PYTHON = {"^": "**", "by": ", ... ,"}  # So `by` is an argument between two others.
_STRAYS = {
    **dict.fromkeys("`\"'", "this quote is never closed"),
    "=": "write == to compare",
    "&": "write the word and",
    "|": "write the word or",
    **dict.fromkeys("!~", "write the word not"),
    ";": "leave out the part from ; to the closing bracket, which the fit chooses",
}
_BACKTICKS = "A column's name that is not one word goes in backticks, as in `unit price`"


class Token(NamedTuple):
    kind: str  # name, text, number or mark
    text: str  # Without its quotes.
    start: int


class Syntax:
    """A formula's `tree`, with the way back from each node to what the user wrote."""

    def __init__(self, text: str, names: Collection[str], classes: Sequence[str]) -> None:
        self.text = text
        if len(text) > MAX_LENGTH:
            raise self.error(MAX_LENGTH, f"a formula may have at most {MAX_LENGTH:,} characters")
        tokens = list(self._tokens(names, classes))
        if len(tokens) > MAX_TOKENS:
            problem = f"a formula may have at most {MAX_TOKENS} names, numbers and signs"
            raise self.error(tokens[MAX_TOKENS].start, problem)
        self._check_order(tokens)
        words = [_AS_PYTHON.get(t.text, t.text) if t.kind == "mark" else "x" for t in tokens]
        self._owners = [token for token, word in zip(tokens, words) for _ in f"{word} "]
        try:
            self.tree = ast.parse(" ".join(words), mode="eval").body
        except SyntaxError as error:
            token = self._owners[min((error.offset or 1) - 1, len(self._owners) - 1)]
            raise self.error(token.start, f"{token.text!r} cannot come here") from None

    def token(self, node: ast.expr) -> Token:
        """The first of those that the node was made from."""
        return self._owners[node.col_offset]

    def error(self, place: int | ast.expr, problem: str) -> InputError:
        at = place if isinstance(place, int) else self.token(place).start
        start = max(0, at - QUOTED_LENGTH // 2) if len(self.text) > QUOTED_LENGTH else 0
        end = start + QUOTED_LENGTH
        before = "..." * (start > 0) + self.text[start:at]
        after = self.text[at:end] + "..." * (end < len(self.text))
        before, after = ("".join(c if c.isprintable() else " " for c in s) for s in (before, after))
        return FormulaError(
            f"In the formula {before + after!r}, at character {at + 1}: {problem}"
            f"{'' if problem.endswith('?') else '.'}\n"
            f"    {before}{after}\n    {' ' * sum(map(_width, before))}^"
        )

    def _tokens(self, names: Collection[str], classes: Sequence[str]) -> Iterator[Token]:
        at, last = 0, Token("mark", "", 0)
        while found := _TOKEN.search(self.text, at):
            kind, text, at = str(found.lastgroup), found[0], found.end()
            if kind == "stray":
                problem = _STRAYS.get(text, f"{text!r} has no meaning in a formula. {_BACKTICKS}")
                raise self.error(found.start(), problem)
            if text[0] in "`\"'":
                text = text[1:-1].replace(text[0] * 2, text[0])
            elif text in ("and", "or", "by"):
                kind = "mark" if _ends_value(last) or text not in names else kind
            elif text == "not" and (text not in names or _VALUE_AHEAD.match(self.text, at)):
                kind = "mark"
            opens_rate = text == "(" and last.text in ("rate", "word_score", "letter_score")
            yield (last := Token(kind, text, found.start()))
            # Rates are printed with the class as it is spelt, such as >50K.
            for label in classes if opens_rate else ():
                if self.text.startswith(f"{label} by ", at):
                    yield (last := Token("text", label, at))
                    at += len(label)
                    break

    def _check_order(self, tokens: list[Token]) -> None:
        """The commonest slips, which each Python words and places in its own way."""
        opened: list[Token] = []
        for last, token in zip([Token("mark", "", 0), *tokens], tokens):
            mark = token.text if token.kind == "mark" else ""
            if mark == "(":
                opened.append(token)
                if len(opened) > MAX_DEPTH:
                    raise self.too_deep(token.start)
            elif mark == ")":
                if not opened:
                    raise self.error(token.start, "this bracket was never opened")
                opened.pop()
            is_call = mark == "(" and last.kind == "name"
            if _ends_value(last) and mark in ("", "(", "not") and not is_call:
                problem = f"an operator such as * must come before {token.text!r}. {_BACKTICKS}"
                raise self.error(token.start, problem)
            is_start = mark in ("", "(", "not", "-", "+") or (last.text, mark) == ("(", ")")
            if not (_ends_value(last) or is_start):
                raise self.error(token.start, f"a column or a number must come before {mark!r}")
        if opened:
            raise self.error(opened[-1].start, "this bracket is never closed")
        if not (tokens and _ends_value(tokens[-1])):
            raise self.error(len(self.text), "it ends where a column or a number should come")

    def too_deep(self, place: int | ast.expr) -> InputError:
        return self.error(place, f"a formula may be at most {MAX_DEPTH} operations deep")


def _ends_value(token: Token) -> bool:
    return token.kind != "mark" or token.text == ")"


def _width(letter: str) -> int:
    is_wide = unicodedata.east_asian_width(letter) in "WF"
    return 0 if unicodedata.combining(letter) else 1 + is_wide
