"""What a case is given, what it reports, and the instruments that it uses."""

from __future__ import annotations

import os
import statistics
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

MEMORY_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Setup:
    scale: float
    scratch: Path
    environments: Path

    def size(self, full: int, least: int = 300) -> int:
        return max(round(full * self.scale), min(least, full))


@dataclass(frozen=True)
class Row:
    """One line of the suite's table. `met` is None where there is no target."""

    work: str
    ours: str
    baseline: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def versus(
    work: str,
    ours: float,
    baseline: str,
    theirs: float,
    unit: str = "s",
    at_most: float | None = None,
) -> Row:
    """`at_most` is the target for ours divided by theirs."""
    figures = f"{_figure(ours)} {unit}", f"{baseline}: {_figure(theirs)} {unit}"
    ratio = ours / max(theirs, 1e-9)
    if at_most is None:
        return Row(work, *figures, _times(ratio))
    target = f"at most {at_most:g}×" if at_most >= 1 else _times(at_most)
    return Row(work, *figures, _times(ratio), target, bool(ratio <= at_most))


def check(work: str, holds: bool) -> Row:
    return Row(work, "yes" if holds else "no", target="yes", met=bool(holds))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _times(ratio: float) -> str:
    return f"{_figure(1 / ratio)}× less" if 0 < ratio < 1 else f"{_figure(ratio)}×"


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
