"""Tables with text, and text that is hard to read."""

import numpy as np
import pandas as pd
from samples import feature

PIECES = [
    *"0123456789", "12", "000", "59", "1,200", "1.200,5", "9" * 20, *" .,:-/$€%–'\\_@", " ", " ",
    "\t", "\xa0", "\n", " to ", "k", "M", "bn", "h", "min", " Years", "pm", "AM", "noon", "NA",
    "None", "red", "Red", "oak", "CAFÉ", "café", "cafe\u0301", "İ", "ß", "ΣΟΦΌΣ",
    "Мир", "日本", "🙂",
]  # fmt: skip
QUANTITIES = [
    "10.30am", "7:30 p.m.", ".5 hours", "1:30 h", "2 beds, 500k", "−5", "$-5", "900k - 1.2m",
    "50-70k", "500-1k",
]  # fmt: skip


def scrambled(rows, seed):
    """Pieces of numbers, units and words in any order, and some missing cells."""
    random = np.random.default_rng(seed)
    cells = ["".join(random.choice(PIECES, random.integers(0, 9))) for _ in range(rows)]
    cells[:3] = [None, "red oak " * 200, "2 h 5 min, 10:30:15pm"]
    cells[3 : 3 + len(QUANTITIES)] = QUANTITIES
    return pd.DataFrame({"x": pd.Series(cells, dtype=object)})


def text_features():
    plain = "char_count word_count digit_count number_in duration clock_time"
    parts = [(",", 1), (" ", -1), ("-", 2), (" TO ", -1), ("É", 1)]
    return [
        *(feature(name, 0) for name in plain.split()),
        feature("number_in", 0, place=2),
        *(feature("occurrences", 0, mark=mark) for mark in (",", "00", "R")),
        *(feature("has", 0, word=word) for word in ("red", "Café", "red oak", "мир", "12")),
        *(feature("part", 0, separator=mark, place=place) for mark, place in parts),
        *(feature(name, 0, variant=1) for name in ("word_score", "letter_score")),
    ]


def titles(rows, seed, vocabulary=300):
    """Five common words each and one that is its own, and the sum of the words' effects."""
    random = np.random.default_rng(seed)
    names = np.random.default_rng(0).choice(list("abcdefghijklmnop"), (vocabulary, 7))
    names = np.array(["".join(name[: 3 + i % 5]) for i, name in enumerate(names)])
    words = random.integers(0, vocabulary, (rows, 5))
    cells = [f"{' '.join(names[own])} secret{seed}x{i}" for i, own in enumerate(words)]
    effects = np.random.default_rng(1).normal(size=vocabulary)[words].sum(axis=1)
    return pd.DataFrame({"title": cells, "fee": random.gamma(3, 20, rows)}), effects
