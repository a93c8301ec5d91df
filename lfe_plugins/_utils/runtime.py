"""A fit's clock, threads and progress bar."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from tqdm.auto import tqdm

STAGES = ("guide", "screen", "verify", "recipe")
# Shares of a time budget.
SCREEN_ENDS = 0.6
FITS_END = 0.88

Result = TypeVar("Result")


class OutOfTime(Exception):
    """The time budget is spent. It never reaches the user."""


class Runtime:
    def __init__(self, seconds: float = float("inf"), threads: int = 1, show: bool = False) -> None:
        self.seconds, self.threads = seconds, threads
        self._start = time.monotonic()
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None
        self._owner = threading.get_ident()
        self._bar = None
        if show:
            layout = "{desc:<8}|{bar}| {elapsed}"
            self._bar = tqdm(total=len(STAGES), leave=False, bar_format=layout, miniters=0)

    def __enter__(self) -> Runtime:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
        if self._bar is not None:
            self._bar.close()

    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def left(self, share: float = 1.0) -> float:
        """Seconds until this share of the budget has gone."""
        return share * self.seconds - self.elapsed()

    def screen_is_over(self) -> bool:
        return self.left(SCREEN_ENDS) < 0

    def check(self) -> None:
        """A model that is cut short would flatter every feature, so it is given up instead."""
        if self._bar is not None:
            self._bar.update(0)  # It shows the time.
        if self.left(FITS_END) < 0:
            raise OutOfTime

    def begin(self, stage: str, done: float = 0.0) -> None:
        """`done` is the share of the stage that has passed."""
        if self._bar is not None:
            self._bar.n = STAGES.index(stage) + done
            self._bar.set_description_str(stage)

    def map(self, function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        """In order, so that results never depend on the threads. A nested call is serial."""
        is_nested = threading.get_ident() != self._owner
        return list((self._pool.map if self._pool and not is_nested else map)(function, items))
