"""Numbers, parts and words, from free text and from the levels of categories."""

from __future__ import annotations

import numpy as np

from lfe_plugins import transformations as t
from lfe_plugins.search.candidates import singles
from lfe_plugins.search.candidates.extracts.dates import waves_of
from lfe_plugins.search.candidates.extracts.found import (
    Extracts,
    feature_of,
    key_operand,
    standing_out,
    usable,
)
from lfe_plugins.search.candidates.extracts.reading import Reading, reading_of
from lfe_plugins.search.candidates.operands import Operand, feature_operand
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import Candidate, SearchSpace
from lfe_plugins.table.strings import ManyStrings
from lfe_plugins.table.texts import Texts
from lfe_plugins.transformations import Feature
from lfe_plugins.transformations.scores import common_terms

MAX_COLUMNS = 12
MAX_SCORED = 4  # Columns, as each one's score costs several regressions.
MAX_GOALS = 5
WORDS = 12  # Of each column, that are candidates by themselves.
WORD_ROWS = 20
LEAST_STANDING = 9.0  # A word's squared z.
NUMBERS, KEYS = 8, 3  # That join the columns in pairs.


def text_extracts(space: SearchSpace, residual: Residual) -> Extracts:
    readings = _readings(space)
    if not readings:
        return Extracts()

    def features(kind: str) -> list[Feature]:
        wanted = ((i, idea) for i, reading in readings.items() for idea in getattr(reading, kind))
        return usable(space, [Feature(idea, (i,), settings) for i, (idea, settings) in wanted])

    amounts = features("amounts")
    clocks = (each for each in amounts if each.transformation is t.ClockTime)
    waves = usable(space, [wave for clock in clocks for wave in waves_of(clock, 24.0)])
    candidates = singles.built(space, residual, amounts + waves + features("sizes"))
    scored = [(i, reading.score) for i, reading in readings.items() if reading.score]
    for i, score in scored[:MAX_SCORED]:
        if not space.runtime.screen_is_over():
            candidates += _scores(space, residual, i, score)
            candidates += singles.built(space, residual, _telling_words(space, residual, i))
    numbers = [each for each in amounts if each.transformation is not t.ClockTime][:NUMBERS]
    operands = [feature_operand(space, each) for each in numbers]
    keys = [key_operand(space, key) for key in features("parts")]
    return Extracts(candidates, operands + _most_telling(keys, residual))


def _most_telling(keys: list[Operand], residual: Residual) -> list[Operand]:
    """Those whose levels differ most in their labels, for their number."""

    def merit(key: Operand) -> float:
        sizes = np.bincount(key.codes)
        sums = np.array([np.bincount(key.codes, truth) for truth in residual.truth])
        return float((standing_out(sums, sizes, residual.truth) - 2).sum())

    return sorted(keys, key=merit, reverse=True)[:KEYS]


def _readings(space: SearchSpace) -> dict[int, Reading]:
    """Of the columns with something to read, first those that a model can use least as they are."""
    table = space.table
    columns = [i for i in table.positions("text") if space.limits.may_read([i])]
    sources = {
        i: values.source
        for i in columns + space.columns("category")
        if isinstance(values := table.values[i], Texts)
    }
    found = ((i, reading_of(sources[i])) for i in sorted(sources, key=lambda i: -len(sources[i])))
    return dict([(i, reading) for i, reading in found if reading != Reading()][:MAX_COLUMNS])


def _scores(
    space: SearchSpace, residual: Residual, column: int, score: type[t.WordScore]
) -> list[Candidate]:
    goals = np.sort(np.argsort(-np.abs(residual.gradients).sum(axis=1), kind="stable")[:MAX_GOALS])
    features = [Feature(score, (column,), variant=int(residual.labels[goal])) for goal in goals]
    return singles.built(space, residual, usable(space, features))


def _telling_words(space: SearchSpace, residual: Residual, column: int) -> list[Feature]:
    """Those in whose rows the guide errs most."""
    x = space.table.values[column]
    assert isinstance(x, Texts)
    found, texts = t.WordScore.terms_in(x), x.positions()
    gradients, texts = residual.gradients[:, texts >= 0], texts[texts >= 0]
    by_text = [np.bincount(texts, each, found.held.shape[0]) for each in (None, *gradients)]
    common = common_terms(found, by_text[0], WORD_ROWS)
    if not len(common):
        return []
    sizes, *sums = (np.array(by_text, np.float32) @ found.held)[:, common]
    standing = standing_out(np.array(sums), sizes, gradients)
    best = np.argsort(-standing, kind="stable")[: min(WORDS, np.sum(standing > LEAST_STANDING))]
    words = ManyStrings(found.spelt(common[best])).tolist()
    return usable(space, [feature_of(t.Has, column, word=word.strip()) for word in words])
