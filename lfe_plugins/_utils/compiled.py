"""The one way in which functions are compiled."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Callable

import numba
from numba.core.caching import FunctionCache


class _OptionalCache(FunctionCache):
    """The cache only saves time, so a damaged file or a full disk must not stop the work."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()  # So that the function is saved afresh.
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile once, cache on disk and release the GIL.

    Kernels are serial: numba's thread pool does not survive a fork, which auto-sklearn relies on.
    """
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # Neither the package's folder nor the user's can be written.
        compiled._cache = _OptionalCache(function)  # What cache=True does, with our class.
    return compiled
