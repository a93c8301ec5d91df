"""A recipe as Featuretools feature definitions."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import featuretools as ft
import numpy as np
import pandas as pd
from featuretools.primitives.base import PrimitiveBase

from lfe_plugins.adapters.featuretools.primitive import COUNTERPARTS, LFEPrimitive
from lfe_plugins.recipe import Recipe
from lfe_plugins.table import Column
from lfe_plugins.transformations import Transformation

# Featuretools' forms of the others can give infinities, so they are used only if asked for.
ALWAYS_DEFINED = ("sum", "difference", "product")


@dataclass(frozen=True)
class _Slot:
    feature: ft.FeatureBase
    column: Column
    values: pd.Series
    formula: str
    origin: tuple[Transformation, list[_Slot]] | None = None  # None for the recipe's columns.


class Translator:
    """`inputs` are the features that the recipe's columns stand for, and `rows` their values."""

    def __init__(
        self,
        recipe: Recipe,
        inputs: Sequence[ft.FeatureBase],
        rows: pd.DataFrame,
        named: Collection[type[PrimitiveBase]],
        taken: Collection[str],
    ) -> None:
        self._recipe, self._named, self._taken = recipe, named, set(taken)
        columns = (
            _Slot(feature, column, rows[feature.get_name()], feature.get_name())
            for feature, column in zip(inputs, recipe.columns)
        )
        # Whatever can be a primitive has one result.
        self._slots = recipe.plan.walk(
            dict(enumerate(columns)), lambda fitted, slots: [self._translate(fitted, slots)]
        )

    def outputs(self) -> list[ft.FeatureBase]:
        features = []
        for output in self._recipe.outputs:
            slot = self._slots[output.slot]
            native = not isinstance(slot.feature.primitive, LFEPrimitive)
            needs_fill = output.fill is not None and not (native and slot.values.notna().all())
            if needs_fill and slot.origin:
                slot = self._translate(*slot.origin, output.fill)
            features.append(slot.feature)
        return features

    def _translate(
        self, fitted: Transformation, inputs: list[_Slot], fill: float | None = None
    ) -> _Slot:
        primitive = LFEPrimitive.of(fitted, [slot.column for slot in inputs], fill)
        values = pd.Series(primitive.compute(*(slot.values for slot in inputs)))
        name = self._unique(primitive.generate_name([slot.formula for slot in inputs]))
        own = self._counterpart(primitive, inputs, values) if fill is None else None
        feature = ft.TransformFeature([slot.feature for slot in inputs], own or primitive, name)
        formula = fitted.formula([slot.formula for slot in inputs], 0, ())
        return _Slot(feature, Column(name, "number"), values, formula, (fitted, inputs))

    def _counterpart(
        self, ours: LFEPrimitive, inputs: list[_Slot], values: pd.Series
    ) -> PrimitiveBase | None:
        """Featuretools' own primitive, if it takes these inputs and gives the same values."""
        kind = COUNTERPARTS.get(ours.transformation)
        if kind is None or not (kind in self._named or ours.transformation in ALWAYS_DEFINED):
            return None
        if not all("numeric" in slot.feature.column_schema.semantic_tags for slot in inputs):
            return None
        with np.errstate(all="ignore"):
            theirs = kind()(*(slot.values for slot in inputs)).to_numpy(float, na_value=np.nan)
        return kind() if np.array_equal(theirs, values, equal_nan=True) else None

    def _unique(self, stem: str) -> str:
        """Featuretools tells features, and columns, apart by name alone."""
        name, copies = stem, 1
        while name in self._taken:
            copies += 1
            name = f"{stem}_{copies}"
        self._taken.add(name)
        return name
