"""A fit's clock, threads and progress bar."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from tqdm.auto import tqdm

STAGES = ("guide", "recommend", "screen", "verify", "recipe")

Result = TypeVar("Result")


class Pace:
    def __init__(self, seconds: float = float("inf"), threads: int = 1, show: bool = False) -> None:
        self.seconds = seconds
        self._start = time.monotonic()
        self._threads = ThreadPoolExecutor(threads) if threads > 1 else None
        self._bar = tqdm(total=len(STAGES), leave=False, unit="stage") if show else None

    def __enter__(self) -> Pace:
        return self

    def __exit__(self, *error: object) -> None:
        if self._threads:
            self._threads.shutdown(cancel_futures=True)
        if self._bar is not None:
            self._bar.close()

    def elapsed(self) -> float:
        return time.monotonic() - self._start

    def past(self, share: float) -> bool:
        """Whether this share of the time budget has gone."""
        return self.elapsed() > share * self.seconds

    def must_stop(self) -> bool:
        return self.past(0.5)

    def begin(self, stage: str) -> None:
        if self._bar is not None:
            self._bar.n = STAGES.index(stage)
            self._bar.set_description(stage)

    def map(self, function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        """In order, so that results never depend on the threads. Calls must not nest."""
        return list((self._threads.map if self._threads else map)(function, items))
