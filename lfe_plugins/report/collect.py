"""Summing up the training rows for a report, from a bounded sample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lfe_plugins.recipe import Recipe
from lfe_plugins.recipe.steps import Output
from lfe_plugins.report.facts import Facts, FeatureFacts, Knots, Suspect
from lfe_plugins.report.leaks import SUSPICIOUS, Giveaway
from lfe_plugins.report.profile import Bins, Profile
from lfe_plugins.search.guesses import Guesses
from lfe_plugins.table import Column, Table
from lfe_plugins.target import Target
from lfe_plugins.transformations import Band, Curve, Itself, LogOdds, Transformation, WeightedSum
from lfe_plugins.transformations.base import unbracketed
from lfe_plugins.transformations.scores import WordScore
from lfe_plugins.transformations.statistics import rounded_like

COLUMN_ROWS = 1_000  # Every column is looked at, and a leak shows in few rows.
FEATURE_ROWS = 4_000  # What a feature adds is often too slight to see in fewer.
PLOTTED_FEATURES = 100
PLOTTED_SOURCES = 3
RANKED_COLUMNS = 24
STRONGEST_COLUMNS = 4
LISTED_WORDS = 6  # Each way.
SLIGHT_WORD = 0.2  # A share of the strongest word's points.
RESHAPING = (Band, Curve, LogOdds)


def collect_facts(
    table: Table, target: Target, recipe: Recipe, model: str, guesses: Guesses | None = None
) -> Facts:
    sample = _Sample.of(table, target, COLUMN_ROWS)
    giveaway, bar = Giveaway(sample.target), SUSPICIOUS[target.task]
    read = table.positions("number", "code", "category", "datetime")
    scores = {i: giveaway(table.columns[i], np.asarray(sample.table.values[i])) for i in read}
    ranked = sorted(read, key=lambda i: -scores[i])[:RANKED_COLUMNS]
    strongest = sample.strongest([i for i in ranked if scores[i] < bar], STRONGEST_COLUMNS)
    suspects = tuple(
        Suspect(sample.column(i), scores[i], table.columns[i].is_categorical)
        for i in ranked
        if scores[i] >= bar
    )
    features: tuple[FeatureFacts, ...] = ()
    if recipe.outputs:
        sample = _Sample.of(table, target, FEATURE_ROWS, guesses)
        features = _features(recipe, sample)
    means = target.means()
    if not target.classes:
        means = rounded_like(means, sample.target.truth(0))
    return Facts(
        model=model,
        rows=len(table),
        sampled_rows=len(sample.table),
        columns=len(table.columns) - len(table.derived()),
        unread=tuple(table.columns[i].name for i in table.positions("other")),
        classes=target.classes,
        shares=tuple(means.tolist()),
        features=features,
        strongest=strongest,
        suspects=suspects,
        dates=tuple(table.columns[i].name for i in table.positions("datetime")),
        holds_rows=recipe.holds_rows,
    )


@dataclass(frozen=True)
class _Sample:
    table: Table
    target: Target
    misses: dict[str, np.ndarray]  # For each class, or "": the label less the model's guess.
    guessed: np.ndarray  # Each row's weight, or 0 if it has no guess.
    profiles: dict[int, Profile]

    @classmethod
    def of(cls, table: Table, target: Target, size: int, guesses: Guesses | None = None) -> _Sample:
        if guesses:
            pool, drawn = guesses.rows, guesses.target
        else:
            pool = np.flatnonzero(target.weights > 0)
            drawn = target.take(pool)
        rows, drawn = drawn.sample(size)
        # Shuffled, so that a file sorted by label does not make every column of ties look perfect.
        order = np.random.default_rng(0).permutation(len(rows))
        rows, drawn = rows[order], drawn.take(order)
        misses, guessed = {}, np.zeros(len(rows))
        if guesses:
            predictions = guesses.predictions[rows]
            guessed = drawn.weights * ~np.isnan(predictions[:, 0])
            for goal in drawn.goals() if guessed.any() else ():
                truth = drawn.truth(goal).astype(float)
                gaps = np.nan_to_num(truth - predictions[:, goal].clip(truth.min(), truth.max()))
                name = drawn.classes[goal] if drawn.classes else ""
                misses[name] = gaps - guessed @ gaps / guessed.sum()
        labels = target.reweighed(pool[rows], drawn.weights)
        return cls(table.take(pool[rows]), labels, misses, guessed, {})

    def column(self, i: int) -> Profile:
        if i not in self.profiles:
            bins = Bins.of(self.table.columns[i], self.table.values[i])
            self.profiles[i] = bins.profile(self.target)
        return self.profiles[i]

    def strongest(self, columns: Sequence[int], count: int) -> tuple[Profile, ...]:
        plain = (i for i in columns if self.table.columns[i].kind != "text")
        return tuple(sorted(map(self.column, plain), key=lambda p: -p.separation)[:count])

    def missed(self, bins: Bins) -> tuple[str, Profile | None]:
        """Of the class whose errors differ most between these bins."""
        if not self.misses:
            return "", None
        mass = np.bincount(bins.of_rows, self.guessed).clip(1e-12)

        def explained(name: str) -> float:
            return (np.bincount(bins.of_rows, self.guessed * self.misses[name]) ** 2 / mass).sum()

        name = max(self.misses, key=explained)
        return name, bins.means(self.misses[name], self.guessed)


@dataclass(frozen=True)
class _Slot:
    """One result of one of a recipe's steps, or a column."""

    values: np.ndarray
    formula: str
    columns: tuple[int, ...]  # Those that it reads, folds aside.
    transformations: tuple[str, ...] = ()
    fitted: Transformation | None = None
    result: int = 0
    inputs: Sequence[_Slot] = ()
    offset: float = 0.0  # What a centred sum lacks of its formula.

    def bins(self, name: str) -> Bins:
        return Bins.of(Column(name, "number"), self.values + self.offset)


def _features(recipe: Recipe, sample: _Sample) -> tuple[FeatureFacts, ...]:
    def evaluate(fitted: Transformation, inputs: list[_Slot]) -> Iterator[_Slot]:
        read = inputs[fitted.is_folded :]
        columns = tuple(dict.fromkeys(i for each in read for i in each.columns))
        names = (fitted.name, *(name for each in read for name in each.transformations))
        offsets = np.zeros(fitted.width)
        if isinstance(fitted, WeightedSum):
            offsets = fitted.weights @ (fitted.centres + np.array([i.offset for i in inputs]))
        for i, values in enumerate(fitted.evaluate([each.values for each in inputs])):
            formula = fitted.formula([each.formula for each in inputs], i, recipe.classes)
            yield _Slot(values, formula, columns, names, fitted, i, inputs, float(offsets[i]))

    formulas, values = recipe.plan.formulas(recipe.classes), sample.table.values
    columns = {
        i: _Slot(values[i], formulas[i], (i,), (Itself.name,) * recipe.columns[i].derived)
        for i in recipe.used_columns
    }
    slots = recipe.plan.walk(columns, evaluate)
    return tuple(
        _feature(output, slots[output.slot], sample, recipe.keep_rows, i < PLOTTED_FEATURES)
        for i, output in enumerate(recipe.outputs)
    )


def _feature(
    output: Output, own: _Slot, sample: _Sample, keep_rows: bool, is_plotted: bool
) -> FeatureFacts:
    columns = tuple(sample.table.columns[i].name for i in own.columns)
    facts = FeatureFacts(output.name, output.formula, own.transformations, columns, None, ())
    if not is_plotted:
        return facts
    shown, bins = own, own.bins(output.name)
    facts = replace(facts, profile=bins.profile(sample.target))
    if isinstance(own.fitted, RESHAPING):
        (shown,) = own.inputs
        bins = shown.bins(unbracketed(shown.formula))
        facts = replace(facts, inner=bins.profile(sample.target))
    if isinstance(own.fitted, Curve):
        facts = replace(facts, knots=_knots(own.fitted, shown.offset))
    if isinstance(shown.fitted, WordScore) and not keep_rows:  # Or they could be one row's words.
        facts = replace(facts, words=_words(shown.fitted, shown.result))
    is_its_column = len(own.columns) == 1 and set(shown.transformations) <= {Itself.name}
    missed_class, missed = sample.missed(bins)
    return replace(
        facts,
        sources=sample.strongest(() if is_its_column else own.columns, PLOTTED_SOURCES),
        missed=missed,
        missed_class=missed_class,
        offset=own.offset,
    )


def _knots(curve: Curve, offset: float) -> Knots:
    places, heights = (tuple(each.tolist()) for each in (curve.knots + offset, curve.heights))
    return Knots(places, heights, curve.missing, type(curve) is Curve and len(places) > 4)


def _words(score: WordScore, result: int) -> tuple[tuple[str, float], ...]:
    points = score.points[result].mean(axis=0)
    order = np.argsort(-points, kind="stable")
    ends = dict.fromkeys([*order[:LISTED_WORDS], *order[::-1][:LISTED_WORDS]])
    least = SLIGHT_WORD * np.abs(points).max(initial=0)
    return tuple((score.terms[i].strip(), float(points[i])) for i in ends if abs(points[i]) > least)
