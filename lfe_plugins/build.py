"""From chosen features to a recipe: learn each one's state from the training rows."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Union

import numpy as np

from lfe_plugins.recipe import Output, Recipe, Step
from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.transformations import Fingerprint, Transformation
from lfe_plugins.transformations.base import quantiles, unbracketed

FINGERPRINT_COLUMNS = 16
MANY_LEVELS = 30
MAX_NAME = 60  # PostgreSQL cuts names at 63 bytes.
FILL_ROWS = 500


@dataclass(frozen=True)
class Feature:
    """A transformation of columns (by position) or of other features, not yet fitted.

    Features that differ only in `variant`, such as the class of a rate, are fitted as one step.
    """

    transformation: type[Transformation]
    inputs: tuple[Source, ...]
    settings: tuple[tuple[str, Any], ...] = ()
    variant: Hashable = None


Source = Union[Feature, int]


def walk(source: Source) -> Iterator[Source]:
    """All that a feature is made of, inputs first, and then the feature itself."""
    if isinstance(source, Feature):
        for part in source.inputs:
            yield from walk(part)
    yield source


def columns_of(source: Source) -> list[int]:
    return list(dict.fromkeys(part for part in walk(source) if not isinstance(part, Feature)))


def build_recipe(features: Sequence[Feature], table: Table, target: Target, model: str) -> Recipe:
    builder = Builder(table, target)
    builder.add(features)
    return builder.recipe(features, model)


class Builder:
    """Fits features on one table. Their values are computed only if something needs them."""

    def __init__(self, table: Table, target: Target, rows: np.ndarray | None = None) -> None:
        """With `rows`, state is learnt from those alone, and `target` is theirs."""
        self.table, self.target = table, target
        self._rows = slice(None) if rows is None else rows
        self._steps: list[Step] = []
        self._slots: dict[Source, int] = {i: i for i in range(len(table.columns))}
        self._origins: dict[int, tuple[Step, int]] = {}  # A slot's step, and which of its results.
        self._values = dict(enumerate(table.values))
        self._fingerprint: Feature | None = None

    def add(self, features: Iterable[Source]) -> None:
        wanted = dict.fromkeys(part for feature in features for part in walk(feature))
        together: dict[Feature, list[Feature]] = {}
        for feature in wanted:
            if isinstance(feature, Feature) and feature not in self._slots:
                together.setdefault(replace(feature, variant=None), []).append(feature)
        for variants in together.values():
            self._fit(variants)

    def values(self, source: Source) -> np.ndarray:
        if source not in self._slots:
            self.add([source])
        return self._slot_values(self._slots[source])

    def fitting_values(self, source: Source) -> np.ndarray:
        return self.values(source)[self._rows]

    def on(self, rows: np.ndarray) -> Builder:
        """What is fitted so far, to be computed on these rows only."""
        if len(rows) == len(self.table):
            return self
        twin = copy(self)
        twin._values = {slot: values[rows] for slot, values in self._values.items()}
        return twin

    def fingerprint(self) -> Feature:
        """Over the columns that best tell rows apart."""
        if self._fingerprint is None:
            usable = self.table.readable()
            stride = 1 + len(self.table) // 2_000
            sample = self.table.take(slice(None, None, stride))
            usable.sort(key=lambda i: _chance_of_a_tie(sample.values[i]))
            chosen = usable[:FINGERPRINT_COLUMNS]
            # A recipe stores the levels of what it reads, so names and the like are a last resort.
            discreet = [i for i in usable if len(sample.columns[i].levels) <= MANY_LEVELS]
            discreet = discreet[:FINGERPRINT_COLUMNS]
            if discreet and (
                discreet == chosen
                or _distinct_rows(sample, discreet) >= 0.9 * _distinct_rows(sample, chosen)
            ):
                chosen = discreet
            self._fingerprint = Feature(Fingerprint, tuple(sorted(chosen)))
        return self._fingerprint

    def formula(self, source: Source) -> str:
        self.add([source])
        return unbracketed(self._slot_formula(self._slots[source]))

    def recipe(self, features: Sequence[Feature], model: str) -> Recipe:
        """The recipe of all that was added, with these features as its outputs."""
        taken = {_plain(column.name).lower() for column in self.table.columns}
        formulas = [self.formula(feature) for feature in features]
        outputs = tuple(
            Output(_unique_name(formula, taken), formula, self._slots[feature])
            for feature, formula in zip(features, formulas)
        )
        table = self.table
        recipe = Recipe(
            table.columns, table.named, self.target.classes, tuple(self._steps), outputs
        )
        if model == "lightgbm" or not features:
            return recipe
        sample = table.take(np.arange(0, len(table), 1 + len(table) // FILL_ROWS))
        new = recipe.compute(dict(enumerate(sample.values)), len(sample))
        filled = (replace(o, fill=float(quantiles(v, 0.5))) for o, v in zip(outputs, new.T))
        return replace(recipe, outputs=tuple(filled))

    def _fit(self, variants: list[Feature]) -> None:
        first = variants[0]
        sources, settings = first.inputs, dict(first.settings)
        if first.transformation.takes[0] == "fingerprint":
            sources = (self.fingerprint(), *sources)
        if first.variant is not None:
            settings["variants"] = [feature.variant for feature in variants]
        inputs = list(map(self.fitting_values, sources))
        fitted = first.transformation.fit(inputs, self.target, **settings)
        step = Step(fitted, tuple(self._slots[source] for source in sources))
        self._steps.append(step)
        for output, feature in enumerate(variants):
            self._slots[feature] = slot = len(self.table.columns) + len(self._origins)
            self._origins[slot] = step, output

    def _slot_values(self, slot: int) -> np.ndarray:
        if slot not in self._values:
            step, output = self._origins[slot]
            results = step.transformation.evaluate([self._slot_values(i) for i in step.inputs])
            self._values.update(enumerate(results, start=slot - output))
        return self._values[slot]

    def _slot_formula(self, slot: int) -> str:
        if slot not in self._origins:
            return self.table.columns[slot].name
        step, output = self._origins[slot]
        inputs = [self._slot_formula(i) for i in step.inputs]
        return step.transformation.formula(inputs, output, self.target.classes)


def _chance_of_a_tie(values: np.ndarray) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ counts) / len(values) ** 2


def _distinct_rows(table: Table, columns: list[int]) -> int:
    return len(np.unique(np.fmin([table.values[i] for i in columns], np.inf), axis=1).T)


def _plain(text: str) -> str:
    """Without what LightGBM and XGBoost refuse in a name, or would rewrite."""
    text = re.sub(r" ([-+*/]) ", r"\1", text).replace(", ", "&")
    return re.sub(r"""[\s,:;\[\]{}"'`<>\\\x00-\x1f]+""", "_", text)


def _unique_name(formula: str, taken: set[str]) -> str:
    """Unique even to a database that ignores case, and never a spreadsheet formula."""
    stem = re.sub(r"^(?=[-=+@])", "_", _plain(formula))
    if len(stem.encode()) > MAX_NAME:
        stem = stem.encode()[: MAX_NAME - 5].decode(errors="ignore") + "...)"
    name, copies = stem, 1
    while name.lower() in taken:
        copies += 1
        name = f"{stem}_{copies}"
    taken.add(name.lower())
    return name
