"""From chosen features to a recipe: learn each one's state from the training rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.models import accepts_missing
from lfe_plugins.recipe.folding import FoldChooser, FoldRatings
from lfe_plugins.recipe.model import Recipe
from lfe_plugins.recipe.names import output_names
from lfe_plugins.recipe.steps import Output, Plan, Step
from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.transformations.base import Transformation, is_built_in
from lfe_plugins.transformations.feature import Feature, Term, columns_of, parts_of
from lfe_plugins.transformations.limits import Limits
from lfe_plugins.transformations.statistics import landmarks

FILL_ROWS = 500
PROBED_ROWS = 64


def build_recipe(
    features: Sequence[Feature],
    table: Table,
    target: Target,
    model: str,
    limits: Limits | None = None,
) -> Recipe:
    limits = limits or Limits()
    table = table.without_rare_levels(limits.least_rows)
    return Builder(table, target, limits).recipe(features, fill=not accepts_missing(model))


class Builder:
    """Fits features on one table. Their values are computed only if something needs them."""

    def __init__(
        self,
        table: Table,
        target: Target,
        limits: Limits | None = None,
        seed: int = 0,
        rows: np.ndarray | slice | None = None,
        fold_ratings: FoldRatings | None = None,
    ) -> None:
        """With `rows`, state is learnt from those alone, and `target` is theirs. Builders
        of one table may share its `fold_ratings`."""
        self.table, self.target, self.limits, self.seed = table, target, limits or Limits(), seed
        self._rows = slice(None) if rows is None else rows
        self._steps: list[Step] = []
        self._slots: dict[Term, int] = {i: i for i in range(len(table.columns))}
        self._origins: dict[int, tuple[Step, int]] = {}  # A slot's step, and which of its results.
        self._values: dict[int, np.ndarray] = {}
        self._ratings = fold_ratings or FoldRatings(table, target, self._rows)
        self._folds = FoldChooser(self._ratings, self._rows, self.limits)

    def add(self, features: Iterable[Term]) -> None:
        for variants in fitted_together(features):
            if new := [feature for feature in variants if feature not in self._slots]:
                self._fit(new)

    def values(self, term: Term) -> np.ndarray:
        if term not in self._slots:
            self.add([term])
        return self._slot_values(self._slots[term])

    def fitting_values(self, term: Term) -> np.ndarray:
        return self.values(term)[self._rows]

    def varies(self, term: Term) -> bool:
        values = self.values(term)
        missing = np.isnan(values)
        return bool(np.fmin.reduce(values) < np.fmax.reduce(values) or 0 < missing.mean() < 1)

    def unfitted(self, limits: Limits | None = None) -> Builder:
        """For the same rows, with nothing fitted yet."""
        return Builder(
            self.table, self.target, limits or self.limits, self.seed, self._rows, self._ratings
        )

    def on(self, table: Table, target: Target) -> Builder:
        """For other rows of the same table. What either of the two fits, both have."""
        twin = Builder(table, target, self.limits, self.seed)
        twin._steps, twin._slots, twin._origins = self._steps, self._slots, self._origins
        return twin

    def formulas(self, terms: Sequence[Term]) -> list[str]:
        self.add(terms)
        formulas = self._plan().formulas(self.target.classes)
        return [formulas[self._slots[term]] for term in terms]

    def recipe(self, features: Sequence[Feature], fill: bool = False) -> Recipe:
        """With `fill`, a missing result becomes the feature's median, for models that take none."""
        self.add(features)
        formulas, table, classes = self.formulas(features), self.table, self.target.classes
        slots = [self._slots[feature] for feature in features]
        outputs = map(Output, output_names(self._plan(), classes, slots), formulas, slots)
        steps, keep_rows = tuple(self._steps), self.limits.keep_rows
        recipe = Recipe(table.columns, table.named, classes, steps, tuple(outputs), keep_rows)
        recipe = recipe.select(recipe.names)
        if not (fill and features):
            return recipe
        sample = table.take(np.arange(0, len(table), 1 + len(table) // FILL_ROWS))
        new = recipe.compute(dict(enumerate(sample.values)), len(sample))
        medians = (float(landmarks(column, 0.5)) for column in new.T)
        filled = (replace(output, fill=median) for output, median in zip(recipe.outputs, medians))
        return replace(recipe, outputs=tuple(filled))

    def _plan(self) -> Plan:
        return Plan(self.table.columns, tuple(self._steps))

    def _fit(self, variants: list[Feature]) -> None:
        first = variants[0]
        terms, inputs = first.inputs, list(map(self.fitting_values, first.inputs))
        settings = {"least_rows": self.limits.least_rows, "seed": self.seed, **dict(first.settings)}
        if first.variant is not None:
            settings["variants"] = [feature.variant for feature in variants]
        fold = None
        if first.transformation.wants_folds(inputs, self.target, **settings):
            fold = self._folds.choose(columns_of(first), inputs)
        if fold is not None:
            terms, settings["folds"] = (fold, *terms), self.fitting_values(fold)
        fitted = first.transformation.fit(inputs, self.target, **settings)
        if not is_built_in(first.transformation):
            _check_row_by_row(fitted, inputs)
        step = Step(fitted, tuple(self._slots[term] for term in terms))
        self._steps.append(step)
        for output, feature in enumerate(variants):
            self._slots[feature] = slot = len(self.table.columns) + len(self._origins)
            self._origins[slot] = step, output

    def _slot_values(self, slot: int) -> np.ndarray:
        if slot < len(self.table.columns):
            return self.table.values[slot]
        if slot not in self._values:
            step, output = self._origins[slot]
            results = step.transformation.evaluate([self._slot_values(i) for i in step.inputs])
            self._values.update(enumerate(results, start=slot - output))
        return self._values[slot]


def fitted_together(terms: Iterable[Term]) -> list[list[Feature]]:
    """The features of each step that these terms need, inputs first."""
    together: dict[Feature, list[Feature]] = {}
    for part in dict.fromkeys(part for term in terms for part in parts_of(term)):
        if isinstance(part, Feature):
            together.setdefault(replace(part, variant=None), []).append(part)
    return list(together.values())


def _check_row_by_row(fitted: Transformation, inputs: Sequence[np.ndarray]) -> None:
    """Otherwise a row would be served with another value than it was trained with."""
    probe = np.array([values[:: 1 + len(values) // PROBED_ROWS] for values in inputs])
    if fitted.is_folded or probe.shape[1] < 2:
        return
    apart = [fitted.evaluate(list(part.copy())) for part in np.array_split(probe, 2, axis=1)]
    if not np.allclose(np.hstack(apart), fitted.evaluate(list(probe)), equal_nan=True):
        raise InputError(
            f"{fitted.name!r} gives a row a value that depends on the other rows, so new rows "
            "would get wrong ones. Learn statistics such as a mean in fit, not in apply."
        )
