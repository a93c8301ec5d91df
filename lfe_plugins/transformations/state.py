"""A transformation's fitted state: its types, its checks, and what it reveals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from lfe_plugins.errors import RecipeError

# Annotations of array fields. Loading converts and checks the fields by them.
Floats = np.ndarray
Ints = Annotated[np.ndarray, int]


@dataclass(frozen=True)
class Stored:
    """What a fitted transformation keeps of the training rows. `Stored()` is only statistics.

    Attributes
    ----------
    keys : sequence of int
        The inputs, by position, whose values it lists.
    rows : int
        How many training rows it keeps, with their labels.

    Examples
    --------
    >>> from lfe_plugins.transformations import Stored
    >>> Stored(keys=[1])  # Of a mean by key, whose second input is the key.
    Stored(keys=[1], rows=0)
    """

    keys: Sequence[int] = ()
    rows: int = 0


def require(holds: Any, problem: str) -> None:
    if not holds:
        raise RecipeError(problem)


def require_array(
    array: np.ndarray, name: str, shape: tuple, low: float = -np.inf, high: float = np.inf
) -> None:
    """In `shape`, None stands for any length but 0."""
    fits = array.ndim == len(shape) and all(
        found > 0 if wanted is None else found == wanted
        for wanted, found in zip(shape, array.shape)
    )
    described = " x ".join("n" if n is None else str(n) for n in shape)
    require(fits, f"{name} has shape {array.shape}, not {described}")
    require(((array >= low) & (array <= high)).all(), f"{name} holds a null or is out of range")


def require_ordered(array: np.ndarray, name: str, may_be_empty: bool = False) -> None:
    require_array(array, name, (len(array) if may_be_empty else None,))
    require((array[:-1] <= array[1:]).all(), f"{name} must be in ascending order")
