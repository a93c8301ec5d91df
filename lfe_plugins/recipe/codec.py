"""A recipe as versioned JSON. Reading only fills in declared dataclasses, so it runs no code."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from lfe_plugins.errors import RecipeError
from lfe_plugins.history.aggregates import Aggregate
from lfe_plugins.history.model import History
from lfe_plugins.recipe.records import check_keys, read_record, read_value, to_plain
from lfe_plugins.recipe.steps import Output, Plan, Step
from lfe_plugins.table import LARGEST, Column
from lfe_plugins.transformations import TRANSFORMATIONS, Transformation
from lfe_plugins.transformations.state import require

FORMAT = "lfe-recipe"
# The fields that format 2 adds to columns and steps have defaults that mean what format 1 meant.
VERSION = 2
MAX_BYTES = 256 * 2**20
PARTS = ("named", "keep_rows", "classes", "outputs", "columns", "steps")
HISTORY_PARTS = ("history", "aggregates")

_dumps = partial(json.dumps, separators=(",", ":"), allow_nan=False)


def encode(recipe: Any) -> str:
    """Compact, with a line for each output, column and step, so that it reads and diffs well."""
    head = {"format": FORMAT, "version": VERSION}
    head.update(named=recipe.named, keep_rows=recipe.keep_rows, classes=recipe.classes)
    lists = {
        "outputs": map(to_plain, recipe.outputs),
        "columns": map(to_plain, recipe.columns),
        "steps": map(_plain_step, recipe.steps),
    }
    if recipe.history:
        head["history"] = to_plain(replace(recipe.history, aggregates=()))
        lists["aggregates"] = map(to_plain, recipe.history.aggregates)
    parts = [_dumps(head)[1:-1]]
    try:
        for key, items in lists.items():
            parts.append(f'"{key}":[' + ",".join(f"\n {_dumps(item)}" for item in items) + "]")
    except (TypeError, ValueError) as error:
        raise RecipeError(
            f"A transformation's state cannot be saved ({error}). Its fields may hold finite "
            "numbers, text, arrays, and lists or dicts of those."
        ) from error
    text = "{" + ",\n".join(parts) + "}\n"
    check_size(len(text), "The recipe")
    return text


def decode(text: str | bytes, source: str = "The text") -> dict[str, Any]:
    """The recipe's fields, checked."""
    check_size(len(text), source)
    try:
        document = json.loads(text, object_pairs_hook=_object, parse_constant=_no_constant)
    except (ValueError, RecursionError) as error:
        raise RecipeError(
            f"{source} is not a recipe, or is cut short: it is not valid JSON ({error})."
        ) from error
    _check_version(document, source)
    _check_transformations(document.get("steps"), source)
    try:
        return _read_parts(document)
    except RecipeError as error:
        raise RecipeError(f"{source} is damaged: {error}. Restore it, or fit again.") from None


def dump_state(fitted: Transformation) -> dict[str, Any]:
    """One transformation's state as JSON values, for a host that stores features its own way."""
    return to_plain(fitted)


def load_state(name: str, state: Any, inputs: int, classes: int = 0) -> Transformation:
    """The inverse of `dump_state`, checked for this many inputs and classes."""
    fitted = read_record(TRANSFORMATIONS[name], state, name)
    with _at(name):
        fitted.check(inputs, classes)
    return fitted


def check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise RecipeError(
            f"{source} takes {size / 2**20:,.0f} MB and a recipe's limit is {MAX_BYTES >> 20} MB. "
            "Fit with a lower max_features, or without the columns that have the most levels."
        )


def _check_version(document: Any, source: str) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise RecipeError(f'{source} is not a recipe: it lacks "format": "{FORMAT}".')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise RecipeError(f"{source} is damaged: its version must be a whole number from 1 up.")
    if version > VERSION:
        raise RecipeError(
            f"{source} is in the newer format {version}, and this release reads formats up to "
            f"{VERSION}. Upgrade lfe-plugins."
        )


def _check_transformations(steps: Any, source: str) -> None:
    for step in steps if isinstance(steps, list) else ():
        name = step.get("transformation") if isinstance(step, dict) else None
        if isinstance(name, str) and name not in TRANSFORMATIONS:
            raise RecipeError(
                f"{source} names the unknown transformation {name!r}. If it is your own, import "
                "the module that defines it first."
            )


def _plain_step(step: Step) -> dict[str, Any]:
    fitted = step.transformation
    return {"transformation": fitted.name, "inputs": to_plain(step.inputs), **dump_state(fitted)}


def _read_step(value: Any, place: str) -> Step:
    check_keys(value, place, ("transformation", "inputs"), known=value)
    state = dict(value)
    name = read_value(str, state.pop("transformation"), f"{place}.transformation")
    inputs = read_value(tuple[int, ...], state.pop("inputs"), f"{place}.inputs")
    return Step(read_record(TRANSFORMATIONS[name], state, place), inputs)


def _read_parts(document: dict[str, Any]) -> dict[str, Any]:
    if document["version"] == 1:
        document = {"keep_rows": True, **document}
    parts = PARTS + HISTORY_PARTS * any(key in document for key in HISTORY_PARTS)
    check_keys(document, "it", parts, known={*parts, "format", "version"})

    def each(key: str, read: Any) -> tuple:
        items = read_value(list, document[key], key)
        return tuple(read(item, f"{key}[{i}]") for i, item in enumerate(items))

    columns, steps = each("columns", partial(read_record, Column)), each("steps", _read_step)
    outputs = each("outputs", partial(read_record, Output))
    classes = read_value(tuple[str, ...], document["classes"], "classes")
    require(not any(column.derived for column in columns), "one of its columns is derived")
    history = None
    if "history" in document:
        aggregates = each("aggregates", partial(read_record, Aggregate))
        history = replace(
            read_record(History, document["history"], "history"), aggregates=aggregates
        )
        with _at("history"):
            require(aggregates, "there are no aggregates")
            history.check([column.name for column in columns])
    _check(Plan(columns + (history.derived if history else ()), steps), outputs, len(classes))
    named, keep_rows = (read_value(bool, document[key], key) for key in PARTS[:2])
    return dict(zip(PARTS, (named, keep_rows, classes, outputs, columns, steps)), history=history)


def _check(plan: Plan, outputs: Sequence[Output], classes: int) -> None:
    """What must hold for a loaded recipe to compute what a fitted one would."""
    require(plan.columns, "it has no columns")
    names = [c.name for c in plan.columns if not c.derived] + [output.name for output in outputs]
    require(len(set(names)) == len(names), "two of its columns and outputs have the same name")
    for column in plan.columns:
        with _at(f"column {column.name!r}"):
            column.check()
    places = (f"steps[{i}] ({step.transformation.name})" for i, step in enumerate(plan.steps))

    def check_step(fitted: Transformation, kinds: list[str]) -> list[str]:
        with _at(next(places)):
            wanted = fitted.input_kinds(len(kinds))
            require(len(kinds) == len(wanted), f"{len(kinds)} inputs in place of {len(wanted)}")
            for kind, needed in zip(kinds, wanted):
                require(_serves_as(kind, needed), f"an input is of kind {kind}, not {needed}")
            fitted.check(len(kinds), classes)
        return [fitted.gives] * fitted.width

    try:
        slots = plan.walk({i: str(plan.columns[i].kind) for i in plan.used_columns}, check_step)
    except KeyError as slot:
        raise RecipeError(f"input {slot} is not a column or an earlier result") from None
    for i, output in enumerate(outputs):
        is_made = output.slot >= len(plan.columns) and output.slot in slots
        require(is_made, f"outputs[{i}].slot is not the result of a step")
        require(abs(output.fill or 0) <= LARGEST, f"outputs[{i}].fill is too large")


def _serves_as(kind: str, needed: str) -> bool:
    if needed == "text":
        return kind in ("text", "category")
    if needed in ("datetime", "fold") or kind in ("text", "other", "fold"):
        return kind == needed
    return (kind, needed) != ("category", "number")


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise RecipeError(f"in {place}, {error}") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    require(len(entries) == len(pairs), "an object repeats a key")
    return entries


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not allowed")
