"""What must hold for a loaded recipe to compute what a fitted one would."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from lfe_plugins.errors import RecipeError
from lfe_plugins.recipe.model import Recipe, Step
from lfe_plugins.recipe.values import require
from lfe_plugins.table import LARGEST, Column
from lfe_plugins.transformations import Transformation
from lfe_plugins.transformations.fingerprint import PRIME, Fingerprint
from lfe_plugins.transformations.keyed import Lookup, Repeats, TargetRate
from lfe_plugins.transformations.linear import LinearScore, WeightedSum
from lfe_plugins.transformations.neighbours import FARTHEST, NeighbourRate
from lfe_plugins.transformations.unary import Band, Curve, Rescaling

# What a slot may hold, for each kind of input. "result" is the result of an earlier step.
_VALUES = {"number", "code", "category", "datetime", "result"}
ACCEPTS = {
    "number": _VALUES - {"category"},
    "key": _VALUES,
    "any": _VALUES,
    "datetime": {"datetime"},
    "fingerprint": {"fingerprint"},
}


def check_recipe(recipe: Recipe) -> None:
    require(recipe.columns, "it has no columns")
    names = [column.name for column in recipe.columns] + recipe.names
    require(_distinct(names), "two of its columns and outputs have the same name")
    slots: list[str] = [column.kind for column in recipe.columns]
    for i, step in enumerate(recipe.steps):
        fitted = step.transformation
        try:
            _check_inputs(step, slots)
            check_state(fitted, len(step.inputs), len(recipe.classes))
        except RecipeError as error:
            raise RecipeError(f"in steps[{i}] ({fitted.name}), {error}") from None
        slots += ["fingerprint" if isinstance(fitted, Fingerprint) else "result"] * fitted.width
    for i in recipe.used_columns:
        _check_levels(recipe.columns[i])
    for i, output in enumerate(recipe.outputs):
        made = len(recipe.columns) <= output.slot < len(slots)
        require(made, f"outputs[{i}].slot is not the result of a step")
        require(abs(output.fill or 0) <= LARGEST, f"outputs[{i}].fill is too large")


def _check_levels(column: Column) -> None:
    fits = bool(column.levels) == (column.kind == "category") and _distinct(column.levels)
    require(
        fits, f"column {column.name!r} must have distinct levels if it is a category, else none"
    )


def _check_inputs(step: Step, slots: Sequence[str]) -> None:
    fitted, count = step.transformation, len(step.inputs)
    takes = fitted.takes + fitted.takes[-1:] * (fitted.variadic * (count - len(fitted.takes)))
    require(count == len(takes), f"there are {count} inputs in place of {len(takes)}")
    for slot, wanted in zip(step.inputs, takes):
        require(0 <= slot < len(slots), f"input {slot} is not a column or an earlier result")
        # The paper's frequency is declared on numbers, but counts any level.
        accepted = ACCEPTS["key" if wanted == "number" and fitted.name == "frequency" else wanted]
        require(slots[slot] in accepted, f"input {slot} is of kind {slots[slot]}, not {wanted}")


@singledispatch
def check_state(fitted: Transformation, inputs: int, classes: int) -> None:
    """Most transformations have no state, or none that its type does not already vouch for."""


@check_state.register(Rescaling)
def _rescaling(fitted: Rescaling, inputs: int, classes: int) -> None:
    require(fitted.scale > 0, "scale must be above 0")


@check_state.register(Curve)
def _curve(fitted: Curve, inputs: int, classes: int) -> None:
    _ordered(fitted.knots, "knots")
    _field(fitted, "heights", fitted.knots.shape)
    require(0 <= fitted.label < classes, "label is not one of the classes")


@check_state.register(Band)
def _band(fitted: Band, inputs: int, classes: int) -> None:
    _ordered(fitted.edges, "edges")


@check_state.register(Fingerprint)
def _fingerprint(fitted: Fingerprint, inputs: int, classes: int) -> None:
    _field(fitted, "origins", (inputs,))
    _field(fitted, "steps", (inputs,), low=math.ulp(0))
    _field(fitted, "multipliers", (inputs,), 0, PRIME)


@check_state.register(Lookup)
def _lookup(fitted: Lookup, inputs: int, classes: int) -> None:
    _field(fitted, "values", (_cells(fitted, inputs) + 1,))


@check_state.register(TargetRate)
def _target_rate(fitted: TargetRate, inputs: int, classes: int) -> None:
    _field(fitted, "labels", (None,), 0, classes - 1)
    _field(fitted, "values", (_cells(fitted, inputs) + 1, None, len(fitted.labels)), 0, 1)


@check_state.register(Repeats)
def _repeats(fitted: Repeats, inputs: int, classes: int) -> None:
    _field(fitted, "values", (_cells(fitted, inputs) + 1, None, 1), low=0)


@check_state.register(LinearScore)
def _linear_score(fitted: LinearScore, inputs: int, classes: int) -> None:
    _weighted_sum(fitted, inputs, classes)
    _field(fitted, "labels", (fitted.width,), 0, classes - 1)


@check_state.register(WeightedSum)
def _weighted_sum(fitted: WeightedSum, inputs: int, classes: int) -> None:
    _field(fitted, "weights", (None, inputs))
    for name in ("lows", "centres", "highs"):
        _field(fitted, name, (inputs,))
    require((fitted.lows <= fitted.highs).all(), "lows must not be above highs")


@check_state.register(NeighbourRate)
def _neighbour_rate(fitted: NeighbourRate, inputs: int, classes: int) -> None:
    _field(fitted, "points", (inputs - 1, None), -2, FARTHEST)
    rows = (fitted.points.shape[1],)
    require(rows[0] <= 2**16, "there are too many points")  # The kernel keeps positions in 16 bits.
    _field(fitted, "point_labels", rows, 0, classes - 1)
    _field(fitted, "point_fingerprints", rows, 0, PRIME)
    _field(fitted, "point_masses", rows, low=0)
    _field(fitted, "labels", (None,), 0, classes - 1)
    outputs = fitted.labels.shape
    _field(fitted, "counts", outputs, 1, 2**16)
    _field(fitted, "powers", outputs, 0, 64)
    _field(fitted, "softness", outputs, low=math.ulp(0))
    _field(fitted, "pulls", outputs, low=0)
    _field(fitted, "priors", outputs, 0, 1)
    _axes(fitted, inputs - 1)


def _axes(fitted: NeighbourRate, columns: int) -> None:
    _field(fitted, "absent", (columns,), -2, FARTHEST)
    _field(fitted, "mismatch", (columns,), 0, FARTHEST)
    require(
        len(fitted.knots) == len(fitted.places) == columns, "each column needs knots and places"
    )
    reach = 0
    for i, (knots, places) in enumerate(zip(fitted.knots, fitted.places)):
        _ordered(knots, "knots")
        if fitted.mismatch[i]:
            require(places.shape == (0,), "a category has no places")
            reach += fitted.mismatch[i]
        else:
            _array(places, "places", knots.shape, 0, FARTHEST)
            reach += np.ptp(np.r_[places, fitted.points[i], fitted.absent[i]])
    require(reach < FARTHEST, "distances would not fit in 16 bits")


def _cells(fitted: Lookup, inputs: int) -> int:
    """Check the combinations of levels, and return how many there are."""
    cells, keys = fitted.cells, inputs - (len(fitted.takes) - 1)
    _array(np.nan_to_num(cells), "cells", (None, keys))
    ordered = np.fmin(cells, np.inf)[np.lexsort(cells.T)]
    require((ordered[1:] != ordered[:-1]).any(axis=1).all(), "cells repeats a combination")
    return len(cells)


def _ordered(array: np.ndarray, name: str) -> None:
    _array(array, name, (None,))
    require((array[:-1] <= array[1:]).all(), f"{name} must be in ascending order")


def _field(
    fitted: Transformation, name: str, shape: tuple, low: float = -np.inf, high: float = np.inf
) -> None:
    _array(getattr(fitted, name), name, shape, low, high)


def _array(
    array: np.ndarray, name: str, shape: tuple, low: float = -np.inf, high: float = np.inf
) -> None:
    """In `shape`, None stands for any length but 0."""
    fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape))
    wanted = " x ".join("n" if n is None else str(n) for n in shape)
    require(fits and array.size, f"{name} has shape {array.shape}, not {wanted}")
    require(((array >= low) & (array <= high)).all(), f"{name} holds a null or is out of range")


def _distinct(items: Sequence[Any]) -> bool:
    return len(set(items)) == len(items)
