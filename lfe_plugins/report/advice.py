"""What to try next, from what a fit found and what it was not told."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from lfe_plugins.report.facts import Facts, Setup
from lfe_plugins.transformations import Itself
from lfe_plugins.verdict import Verdict

FEW_ROWS = 2_000
MANY_FEATURES = 5


class Step(NamedTuple):
    text: str
    code: str = ""


def is_sure(verdict: Verdict) -> bool:
    """Whether the interval of the measure that decided lies above no gain."""
    return verdict.helped and (verdict.score_low if verdict.scoring else verdict.low) > 0


def next_steps(facts: Facts, verdict: Verdict, setup: Setup) -> list[Step]:
    """The most pressing first."""
    return [
        Step(text, command if setup.file else python)
        for text, python, command in _steps(facts, verdict, setup)
    ]


def _steps(facts: Facts, verdict: Verdict, setup: Setup) -> Iterator[tuple[str, str, str]]:
    """Each with what to write in Python, and on the command line."""
    if facts.suspects:
        yield (
            "If a column under “Check for a leak” is not known when you predict, fit without it.",
            "X.drop(columns=...)",
            "--ignore COLUMN",
        )
    if facts.features and not verdict.rows:
        yield "Let the search test its features.", 'strategy="verified"', "--strategy verified"
        return
    is_by_time = setup.has("time") or verdict.held_out == "in time order"  # Sorted files too.
    if facts.dates and not (is_by_time or setup.has("cv")):
        yield (
            "If you will predict the future, name the column that dates the rows. Features are "
            "then judged on later rows than chose them.",
            "time=...",
            "--time COLUMN",
        )
    if setup.has("time") and not setup.has("entities"):
        yield (
            "If customers, machines or the like come back, name their column. Features may then "
            "sum up their past.",
            "entities=...",
            "--entities COLUMN",
        )
    if setup.has("entities") and not setup.has("label_delay"):
        yield (
            "Say how soon a label is known, and features may read past labels too.",
            "label_delay=...",
            "--label-delay DURATION",
        )
    if setup.has("time_budget"):
        yield "Allow more time: a budget cuts the search short.", "time_budget=", "--time-budget"
    yield from _if_added(facts, verdict) if facts.features else _if_none(facts, setup)


def _if_added(facts: Facts, verdict: Verdict) -> Iterator[tuple[str, str, str]]:
    if not verdict.model:
        yield (
            "The gain was measured with a small stand-in. Compare your own model with and without "
            + ("the features." if is_sure(verdict) else "the features before you rely on them."),
            "model=your_estimator",
            "",
        )
    if len(facts.features) > MANY_FEATURES:
        yield (
            "For a shorter recipe, drop features from the end of the list, which add least.",
            "lfe.recipe_.select(names)",
            "lfe select",
        )
    if any(Itself.name in feature.transformations for feature in facts.features):
        yield (
            "Add the features to new rows. The recipe holds no history, so pass the whole past.",
            "lfe.transform(X_new, history=...)",
            "lfe apply --history FILE",
        )
    else:
        yield "Add the features to new rows.", "lfe.transform(X_new)", "lfe apply"


def _if_none(facts: Facts, setup: Setup) -> Iterator[tuple[str, str, str]]:
    if facts.rows < FEW_ROWS:
        yield f"Add rows if you can. On {facts.rows:,}, only a large gain can be proved.", "", ""
    yield (
        "Offer formulas that you know from your field. They are tested like the search's own.",
        'suggestions=["a / b"]',
        "--suggest 'a / b'",
    )
    if not setup.has("keep_rows"):
        yield (
            "If the recipe may hold training rows, let features use similar rows and rare keys.",
            "keep_rows=True",
            "--keep-rows",
        )
    yield "Or use your columns as they are: the table passes through unchanged.", "", ""
