"""What the words in a page's formulas mean."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from lfe_plugins.transformations import TRANSFORMATIONS, Itself

# Those whose formulas do not show their names.
_WRITTEN = {
    "group_mean": "mean(a by b)",
    "group_offset": "a - mean(a by b)",
    "weighted_sum": "a + 0.5 * b",
    "linear_score": "score",
    "neighbour_rate": "among … nearest",
    "expression": "Your own formula",
    Itself.name: "History",
}
# How each is written, a pattern that finds it, and its meaning.
_OF_HISTORY = (
    ("so far", " so far", "Over all the earlier rows of the same key."),
    ("over …", r" over \d", "Over only the latest rows, or the latest span of time."),
    ("… ago", " ago", "As it stood that long before the row."),
    (
        "by a or b",
        " by [^()]* or ",
        "The earlier rows in which this row's a took part, on either side.",
    ),
    ("by a against b", " against ", "The earlier rows between this row's two, either way round."),
    (
        "signed",
        r"signed\(",
        "A number counts as itself; of two values, the first counts 1 and the second −1. The sign "
        "flips in earlier rows where the key was on the other side than in this row.",
    ),
)
_KEY = "A column, such as a shop, by whose values rows are counted or averaged. Keys follow “by”."


def meanings(names: Collection[str]) -> dict[str, str]:
    """Of those of these transformations that are not plain."""
    declared = ((name, each.explained()) for name, each in TRANSFORMATIONS.items() if name in names)
    return {name: meaning for name, meaning in declared if meaning}


def entries(
    names: Collection[str], formulas: Collection[str], has_classes: bool
) -> Iterator[tuple[str, str]]:
    """Each word as these formulas write it, and its meaning. `names` are their transformations'."""
    written = {**_WRITTEN, "target_rate": "rate" if has_classes else "label_mean"}
    for name, meaning in meanings(names).items():
        yield written.get(name, name), meaning
    text = "\n".join(formulas)
    if Itself.name in names:
        yield from ((word, said) for word, found, said in _OF_HISTORY if re.search(found, text))
    if " by " in text:
        yield "Key", _KEY
