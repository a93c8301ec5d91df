"""The account of a search: what was picked, kept and dropped."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from lfe_plugins.search.pooling import Support
from lfe_plugins.search.problem import Problem
from lfe_plugins.search.rotation import Rotation
from lfe_plugins.search.screen.greedy import Choice
from lfe_plugins.search.screen.space import Candidate
from lfe_plugins.transformations.feature import Term, columns_of
from lfe_plugins.verdict import Findings, Pick

NO_BETTER = "The model did no better when these were added."
UNPICKED = "You suggested it, but it added too little to the columns and picks."


def findings_of(
    problem: Problem,
    rotations: Sequence[Rotation],
    kept: Sequence[tuple[str, Choice]] = (),
    reasons: Mapping[Choice, str] = {},
    support: Mapping[Term, Support] = {},
) -> Findings:
    """`kept` has each output's formula and pick. Of the others, the first rotation's are listed."""
    copies, first = Counter(choice for _, choice in kept), rotations[0]
    seen = {choice.feature for choice in copies}
    why = {choice.feature: reason for choice, reason in reasons.items()}
    suggested = [
        Choice(Candidate(f, np.zeros(0)), np.zeros(1)) for f in problem.request.suggestions
    ]
    dropped = {}
    for choice in [*(pick for picks in first.families.values() for pick in picks), *suggested]:
        if choice.feature not in seen:
            seen.add(choice.feature)
            dropped[choice] = why.get(
                choice.feature, UNPICKED if choice in suggested else NO_BETTER
            )
    total = sum(choice.gain for choice in (copies or dropped)) or 1.0

    def pick(formula: str, choice: Choice) -> Pick:
        own = support.get(choice.feature, Support(np.nan, np.nan))
        return Pick(
            formula,
            choice.candidate.transformation.name,
            tuple(problem.rows.columns[i].name for i in columns_of(choice.feature)),
            choice.gain / total / max(copies[choice], 1),
            dropped.get(choice, ""),
            own.held_out,
            own.recurrence,
        )

    picks = [pick(formula, choice) for formula, choice in kept]
    picks += map(pick, first.builder.formulas([choice.feature for choice in dropped]), dropped)
    tally: Counter[str] = sum((rotation.tally for rotation in rotations), Counter())
    return Findings(tuple(picks), tuple(tally.items()))
