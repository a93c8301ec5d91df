"""What to try next, from what a fit found and what it was not told."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from lfe_plugins.report.facts import Facts, Setup
from lfe_plugins.transformations import Itself
from lfe_plugins.verdict import Verdict

FEW_ROWS = 2_000
MANY_FEATURES = 5


class Step(NamedTuple):
    text: str
    python: str = ""
    command: str = ""  # The same, for the command line.


def is_sure(verdict: Verdict) -> bool:
    """Whether the interval of the measure that decided lies above no gain."""
    return verdict.helped and (verdict.score_low if verdict.scoring else verdict.low) > 0


def next_steps(facts: Facts, verdict: Verdict, setup: Setup, weakest: int) -> Iterator[Step]:
    """The most pressing first. `weakest` is a feature's number in the recipe."""
    if suspects := [suspect.profile.name for suspect in facts.suspects]:
        yield Step(
            "If a column under “Check for a leak” is not known when you predict, fit without it.",
            f"X.drop(columns={suspects})",
            shlex.join(["--ignore", *suspects]),
        )
    if facts.features and not verdict.rows:
        yield Step(
            "Let the search test its features.", 'strategy="verified"', "--strategy verified"
        )
        return
    is_by_time = setup.has("time") or verdict.held_out == "in time order"  # Sorted files too.
    if facts.dates and not (is_by_time or setup.has("cv")):
        is_one = len(facts.dates) == 1
        yield Step(
            "If you will predict the future, name the column that dates the rows. Features are "
            "then judged on later rows than chose them.",
            f"time={facts.dates[0]!r}" if is_one else "time=...",
            shlex.join(["--time", facts.dates[0] if is_one else "COLUMN"]),
        )
    if setup.has("time") and not setup.has("entities"):
        yield Step(
            "If customers, machines or the like come back, name their column. Features may then "
            "sum up their past.",
            "entities=...",
            "--entities COLUMN",
        )
    if setup.has("entities") and not setup.has("label_delay"):
        yield Step(
            "Say how soon a label is known, and features may read past labels too.",
            "label_delay=...",
            "--label-delay DURATION",
        )
    if setup.has("time_budget"):
        yield Step(
            "Allow more time: a budget cuts the search short.",
            "time_budget=...",
            "--time-budget SECONDS",
        )
    yield from _if_added(facts, verdict, weakest) if facts.features else _if_none(facts, setup)


def _if_added(facts: Facts, verdict: Verdict, weakest: int) -> Iterator[Step]:
    if not verdict.model:
        yield Step(
            "The gain was measured with a small stand-in. Compare your own model with and without "
            + ("the features." if is_sure(verdict) else "the features before you rely on them."),
            "model=your_estimator",
        )
    if len(facts.features) > MANY_FEATURES:
        yield Step(
            "For a shorter recipe, drop the features whose cards come last, which add least. Each "
            "card ends with its feature's number and name.",
            "lfe.recipe_.select(names_to_keep)",
            f"lfe select RECIPE --drop {weakest} -o SMALLER",
        )
    if any(Itself.name in feature.transformations for feature in facts.features):
        yield Step(
            "Add the features to new rows. The recipe holds no history, so pass the whole past.",
            "lfe.transform(X_new, history=...)",
            "lfe apply RECIPE FILE --history PAST",
        )
    else:
        yield Step("Add the features to new rows.", "lfe.transform(X_new)", "lfe apply RECIPE FILE")


def _if_none(facts: Facts, setup: Setup) -> Iterator[Step]:
    if facts.rows < FEW_ROWS:
        yield Step(f"Add rows if you can. On {facts.rows:,}, only a large gain can be proved.")
    if setup.parameters.get("model") == "lightgbm":  # The default, so perhaps not a choice.
        yield Step(
            "This search was for boosted trees. If your model is linear, it needs other features.",
            'model="linear"',
            "--model linear",
        )
    yield Step(
        "Offer formulas that you know from your field. They are tested like the search's own.",
        'suggestions=["a / b"]',
        "--suggest 'a / b'",
    )
    if not setup.has("keep_rows"):
        yield Step(
            "If the recipe may hold training rows, let features use similar rows and rare keys.",
            "keep_rows=True",
            "--keep-rows",
        )
    yield Step("Or use your columns as they are: the table passes through unchanged.")
