"""The one way in which functions are compiled."""

from __future__ import annotations

from typing import Any, Callable

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile once, cache on disk and release the GIL.

    Kernels are serial: numba's thread pool does not survive a fork, which auto-sklearn relies on.
    """
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
