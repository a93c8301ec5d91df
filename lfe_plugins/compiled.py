"""The one way in which functions are compiled."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile once, cache on disk and release the GIL.

    Kernels are serial: numba's thread pool does not survive a fork, which auto-sklearn relies on.
    """
    compile_with = partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return compile_with(cache=True)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return compile_with()
