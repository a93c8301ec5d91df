"""A recipe's steps, and the one walk over them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Optional, TypeVar

import numpy as np

from lfe_plugins.history.aggregates import quoted
from lfe_plugins.table import Column
from lfe_plugins.transformations import Transformation
from lfe_plugins.transformations.base import unbracketed

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Step:
    """Inputs are slots: the table's columns are numbered first, then each step's results."""

    transformation: Transformation
    inputs: tuple[int, ...]


@dataclass(frozen=True)
class Output:
    """A new column of a recipe.

    Attributes
    ----------
    name : str
        The column's name, which LightGBM and XGBoost accept.
    formula : str
        The whole formula, for reading.
    slot : int
        The step's result that holds its values.
    fill : float or None
        What replaces a missing result.
    """

    name: str
    formula: str
    slot: int
    # Loading evaluates the annotation.
    fill: Optional[float] = None  # noqa: UP045


@dataclass(frozen=True, eq=False)
class Plan:
    columns: tuple[Column, ...]
    steps: tuple[Step, ...]

    @cached_property
    def used_columns(self) -> list[int]:
        slots = {slot for step in self.steps for slot in step.inputs}
        return sorted(slot for slot in slots if 0 <= slot < len(self.columns))

    @cached_property
    def worded_columns(self) -> set[int]:
        """Those whose text is read."""
        return {step.inputs[0] for step in self.steps if step.transformation.takes == ("text",)}

    @cached_property
    def text_columns(self) -> set[int]:
        """Those of which only the text is read."""
        others = (step for step in self.steps if step.transformation.takes != ("text",))
        return self.worded_columns.difference(*(step.inputs for step in others))

    def walk(
        self,
        columns: Mapping[int, Value],
        visit: Callable[[Transformation, list[Value]], Iterable[Value]],
    ) -> dict[int, Value]:
        """Something for each slot, given it for the used columns and how a step makes it."""
        slots, free = dict(columns), len(self.columns)
        for step in self.steps:
            for result in visit(step.transformation, [slots[i] for i in step.inputs]):
                slots[free], free = result, free + 1
        return slots

    def formulas(self, classes: Sequence[str], names: Sequence[str] = ()) -> dict[int, str]:
        """Each slot's formula, over the columns' own names or over `names`."""
        names = names or [c.name if c.derived else quoted(c.name) for c in self.columns]
        formulas = self.walk(
            dict(enumerate(names)),
            lambda fitted, inputs: [
                fitted.formula(inputs, i, classes) for i in range(fitted.width)
            ],
        )
        return {slot: unbracketed(formula) for slot, formula in formulas.items()}

    def listed_keys(self) -> dict[int, np.ndarray]:
        """For each slot that serves as a key, the values that are listed."""
        keys: dict[int, np.ndarray] = {}
        for step in self.steps:
            for position, values in step.transformation.listed_keys(len(step.inputs)).items():
                slot = step.inputs[position]
                keys[slot] = np.union1d(keys.get(slot, values), values)
        return keys

    def for_new_rows(self) -> Plan:
        """With plain lookups. The slots stay as they are, so folds are left over for `only`."""
        plain = (
            Step(step.transformation.for_new_rows(), step.inputs[step.transformation.is_folded :])
            for step in self.steps
        )
        return Plan(self.columns, tuple(plain))

    def only(self, slots: Sequence[int]) -> tuple[Plan, list[int]]:
        """With just the steps that these slots need, and their new numbers."""
        width = len(self.columns)
        firsts, needed = [width], set(slots)
        for step in self.steps:
            firsts.append(firsts[-1] + step.transformation.width)
        kept = []
        for step, first, end in reversed(list(zip(self.steps, firsts, firsts[1:]))):
            if results := sorted(needed.intersection(range(first, end))):
                needed.update(step.inputs)
                kept.append((step, first, results))
        moved, steps = {i: i for i in range(width)}, []
        for step, first, results in reversed(kept):
            fitted = step.transformation
            if len(results) < fitted.width:
                fitted = fitted.only([slot - first for slot in results])
            steps.append(Step(fitted, tuple(moved[slot] for slot in step.inputs)))
            moved.update({slot: len(moved) + i for i, slot in enumerate(results)})
        return Plan(self.columns, tuple(steps)), [moved[slot] for slot in slots]

    def without_spare_derived(self) -> tuple[Plan, list[int], int]:
        """Also the derived columns that stay, counted from the first, and by how much the slots of
        the steps' results fall."""
        own = sum(not column.derived for column in self.columns)
        kept = [*range(own), *(i for i in self.used_columns if i >= own)]
        moved, fall = {old: new for new, old in enumerate(kept)}, len(self.columns) - len(kept)
        steps = (
            Step(step.transformation, tuple(moved.get(slot, slot - fall) for slot in step.inputs))
            for step in self.steps
        )
        plan = Plan(tuple(self.columns[i] for i in kept), tuple(steps))
        return plan, [i - own for i in kept[own:]], fall
