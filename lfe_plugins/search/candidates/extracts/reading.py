"""What a glance at a column's distinct texts shows to be worth reading. Labels have no say."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from lfe_plugins import transformations as t
from lfe_plugins.table.strings import GAP
from lfe_plugins.table.texts import Corpus
from lfe_plugins.transformations.quantities import CLOCK, UNIT_PATTERNS

Idea = tuple[type[t.Transformation], tuple[tuple[str, Any], ...]]  # With its settings.

FEW_TEXTS = 4  # Up to this many, a model tells them all apart by itself.
MANY_TEXTS = 40  # From this many, it pays to see what they share.
MOST, SOME = 0.6, 0.1  # Shares of the distinct texts.
SHORT = 12  # Letters, up to which a text is only a number and its units.
LONG_WORD = 11  # The mean letters between gaps, from which runs of letters say more than words.
SEPARATORS = ",/|;:_-> "
MAX_SEPARATORS = 2
MAX_MARKS = 8
CODE = re.compile("(?:[a-z]+[-_#]?)?[0-9]+")
EMAIL = re.compile(r"[^@ ]+@[^@ ]+[.][a-z]+")


@dataclass(frozen=True)
class Reading:
    amounts: tuple[Idea, ...] = ()
    sizes: tuple[Idea, ...] = ()
    parts: tuple[Idea, ...] = ()
    score: type[t.WordScore] | None = None


def reading_of(corpus: Corpus) -> Reading:
    if len(corpus) <= FEW_TEXTS:
        return Reading()
    return corpus.made(Reading, lambda _: _read([t.lower() for t in corpus.glance], len(corpus)))


def _read(texts: list[str], count: int) -> Reading:
    if not texts:
        return Reading()
    if _share(texts, EMAIL.pattern) > MOST:  # The name before the @ is a person's.
        return Reading((), (_idea(t.CharCount), _idea(t.DigitCount)), (_part("@", -1),))
    if _are_codes(texts, count):
        return Reading()
    amounts = _amounts(texts)
    letters = sum(len(re.sub("[^a-z\x80-\U0010ffff]", "", text)) for text in texts) / len(texts)
    if count < MANY_TEXTS or (amounts and letters < SHORT / 2):
        return Reading(amounts)
    words = sum(len(re.split(GAP, text)) for text in texts) / len(texts)
    chunk = sum(map(len, texts)) / sum(len(re.split("[ ,]+", text)) for text in texts)
    is_worded = letters > 2 and (words > 1.2 or chunk > LONG_WORD)
    if not is_worded:
        return Reading(amounts, parts=_parts(texts))
    score = t.LetterScore if chunk > LONG_WORD else t.WordScore
    return Reading(amounts, _sizes(texts), _parts(texts), score)


def _amounts(texts: list[str]) -> tuple[Idea, ...]:
    if _share(texts, "[0-9]") < MOST:
        return ()
    if _share(texts, CLOCK) > MOST:
        return (_idea(t.ClockTime),)
    units = [_share(texts, pattern) for pattern in UNIT_PATTERNS]
    if sum(share > 0 for share in units) > 1 and _share(texts, "|".join(UNIT_PATTERNS)) > MOST:
        return (_idea(t.Duration),)
    later = (n for n in (2, 3) if _share(texts, t.NumberIn(n).pattern) > MOST)
    return (_idea(t.NumberIn), *(_idea(t.NumberIn, place=place) for place in later))


def _are_codes(texts: list[str], count: int) -> bool:
    """Whole numbers that were given as text, or serial numbers: shop 12, but not Rs 4500."""

    def is_code(text: str) -> bool:
        spaced = re.fullmatch("[a-z]+ ([0-9]{1,9})", text)
        return int(spaced[1]) < 3 * count if spaced else bool(CODE.fullmatch(text))

    return all(map(is_code, texts))


def _sizes(texts: list[str]) -> tuple[Idea, ...]:
    marks = Counter(mark for text in texts for mark in set(re.findall("[!-/:-@[-`{-~]", text)))
    common = sorted(marks, key=lambda mark: (-marks[mark], mark))[:MAX_MARKS]
    counted = [_idea(t.Occurrences, mark=m) for m in common if marks[m] > SOME / 4 * len(texts)]
    digits = [_idea(t.DigitCount)] * (_share(texts, "[0-9]") > SOME / 4)
    return (_idea(t.CharCount), _idea(t.WordCount), *digits, *counted)


def _parts(texts: list[str]) -> tuple[Idea, ...]:
    if _share(texts, "^[a-z]+://") > MOST:
        return (_part("/", 3),)
    shares = {mark: sum(mark in text for text in texts) / len(texts) for mark in SEPARATORS}
    marks = [mark for mark in SEPARATORS if shares[mark] > MOST / 2][:MAX_SEPARATORS]
    return tuple(_part(mark, place) for mark in marks for place in (1, -1))


def _share(texts: list[str], pattern: str) -> float:
    search = re.compile(pattern).search
    return sum(map(bool, map(search, texts))) / len(texts)


def _part(separator: str, place: int) -> Idea:
    return _idea(t.Part, separator=separator, place=place)


def _idea(transformation: type[t.Transformation], **settings: Any) -> Idea:
    return transformation, tuple(settings.items())
