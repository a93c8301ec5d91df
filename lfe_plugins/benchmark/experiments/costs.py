"""The time and memory that a call takes in this process."""

from __future__ import annotations

import os
import statistics
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psutil

MEMORY_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Cost:
    result: Any
    cpu: float  # Of this process and the children that it waited for.
    wall: float
    peak_megabytes: float  # Of this process.
    extra_megabytes: float  # The peak, less what the process held beforehand; at least 1.


def cost_of(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Cost:
    process, finished = psutil.Process(), threading.Event()
    resident = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(MEMORY_POLL_SECONDS):
            resident.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    cpu, wall = _cpu_seconds(), time.perf_counter()
    try:
        result = function(*args, **kwargs)
    finally:
        finished.set()
    cpu, wall = _cpu_seconds() - cpu, time.perf_counter() - wall
    peak = max(process.memory_info().rss, *resident)
    return Cost(result, cpu, wall, peak / 1e6, max((peak - resident[0]) / 1e6, 1))


def median_seconds(function: Callable[..., Any], *args: Any, repeats: int) -> float:
    """The median CPU time of a quick call, after one call that is not counted."""
    function(*args)
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*args)
        times.append(time.process_time() - start)
    return statistics.median(times)


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
