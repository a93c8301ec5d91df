"""A recipe as versioned JSON. Reading only fills in declared dataclasses, so it runs no code."""

from __future__ import annotations

import json
from functools import partial
from typing import Any

from lfe_plugins.errors import RecipeError
from lfe_plugins.recipe.checks import check_recipe, check_state
from lfe_plugins.recipe.model import Output, Recipe, Step
from lfe_plugins.recipe.values import READERS, check_keys, each, read_record, require, to_plain
from lfe_plugins.table import Column
from lfe_plugins.transformations import TRANSFORMATIONS, Transformation

FORMAT = "lfe-recipe"
VERSION = 1
MAX_BYTES = 256 * 2**20

_dumps = partial(json.dumps, separators=(",", ":"), allow_nan=False)


def encode(recipe: Recipe) -> str:
    """Compact, with a line for each output, column and step, so that it reads and diffs well."""
    head = {"format": FORMAT, "version": VERSION, "named": recipe.named, "classes": recipe.classes}
    lists = {
        "outputs": map(to_plain, recipe.outputs),
        "columns": map(to_plain, recipe.columns),
        "steps": map(_plain_step, recipe.steps),
    }
    parts = [_dumps(head)[1:-1]]
    for key, items in lists.items():
        parts.append(f'"{key}":[' + ",".join(f"\n {_dumps(item)}" for item in items) + "]")
    text = "{" + ",\n".join(parts) + "}\n"
    check_size(len(text), "The recipe")
    return text


def decode(text: str | bytes, source: str = "The text") -> Recipe:
    check_size(len(text), source)
    try:
        document = json.loads(text, object_pairs_hook=_object, parse_constant=_no_constant)
    except (ValueError, RecursionError) as error:
        raise RecipeError(
            f"{source} is not a recipe, or is cut short: it is not valid JSON ({error})."
        ) from error
    _check_version(document, source)
    try:
        return _read_recipe(document)
    except RecipeError as error:
        raise RecipeError(f"{source} is damaged: {error}. Restore it, or fit again.") from None


def dump_state(fitted: Transformation) -> dict[str, Any]:
    """One transformation's state as JSON values, for a host that stores features its own way."""
    return to_plain(fitted)


def load_state(name: str, state: Any, inputs: int, classes: int = 0) -> Transformation:
    """The inverse of `dump_state`, checked for this many inputs and classes."""
    fitted = _read_state(name, state, name)
    check_state(fitted, inputs, classes)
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


def _plain_step(step: Step) -> dict[str, Any]:
    fitted = step.transformation
    return {"transformation": fitted.name, "inputs": to_plain(step.inputs), **dump_state(fitted)}


def _read_step(value: Any, place: str) -> Step:
    check_keys(value, place, ("transformation", "inputs"), known=value)
    state = dict(value)
    name = READERS["str"](state.pop("transformation"), f"{place}.transformation")
    inputs = READERS["tuple[int, ...]"](state.pop("inputs"), f"{place}.inputs")
    return Step(_read_state(name, state, place), inputs)


def _read_state(name: str, state: Any, place: str) -> Transformation:
    require(name in TRANSFORMATIONS, f"{place} names an unknown transformation {name!r}")
    return read_record(TRANSFORMATIONS[name], state, place)


def _read_recipe(document: dict[str, Any]) -> Recipe:
    readers = {
        "columns": each(partial(read_record, Column)),
        "named": READERS["bool"],
        "classes": READERS["tuple[str, ...]"],
        "steps": each(_read_step),
        "outputs": each(partial(read_record, Output)),
    }
    check_keys(document, "it", readers, known={*readers, "format", "version"})
    recipe = Recipe(**{key: read(document[key], key) for key, read in readers.items()})
    check_recipe(recipe)
    return recipe


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    require(len(entries) == len(pairs), "an object repeats a key")
    return entries


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not allowed")
