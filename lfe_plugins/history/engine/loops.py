"""Loops that Python runs itself until they are worth compiling.

Importing numba takes longer than scoring a row against its past. Both forms come from one source,
so they agree to the last bit.
"""

from __future__ import annotations

from functools import cache, cached_property
from typing import Any, Callable, ClassVar, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILE_AFTER = 50_000  # Steps that take Python about as long as loading the compiled loops does.
_helpers: list[Callable[..., Any]] = []


def helper(function: Function) -> Function:
    """Let loops call this function. It must be in their file, by which their cache is dated."""
    _helpers.append(function)
    return function


class Loop:
    """Decorates a function of arrays. Call it with about how many steps it will take, first."""

    steps_taken: ClassVar[int] = 0

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, steps: int, *arguments: Any) -> Any:
        Loop.steps_taken += steps
        if Loop.steps_taken >= COMPILE_AFTER:
            return self._compiled(*arguments)
        with np.errstate(all="ignore"):
            return self._function(*arguments)

    @cached_property
    def _compiled(self) -> Callable[..., Any]:
        from lfe_plugins._utils.compiled import kernel

        _register_helpers()
        return kernel(self._function)


@cache
def _register_helpers() -> None:
    from numba.extending import register_jitable

    for function in _helpers:
        register_jitable(forceinline=True, error_model="numpy")(function)
