"""Run a command on one thread, under a limit on its CPU time, and watch its memory."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)
# uv installs no bytecode, so a child that may not write it would compile its libraries every time.
CACHE_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
POLL_SECONDS = 0.1
# The limit is on CPU time so that a busy machine fails nobody; this also catches an idle hang.
WALL_TIME_FACTOR = 20


@dataclass(frozen=True)
class Outcome:
    status: str  # "ok", "failed" or "timeout"
    peak_megabytes: float  # Of the largest process, its libraries included.
    last_line: str


def run_limited(
    command: Sequence[str | Path],
    folder: Path,
    cpu_limit: float,
    environment: Mapping[str, str] = ONE_THREAD,
) -> Outcome:
    """Run `command` in `folder`, where its output goes to `log.txt`."""
    log = folder / "log.txt"
    deadline = time.monotonic() + WALL_TIME_FACTOR * cpu_limit
    with log.open("w") as output:
        process = psutil.Popen(
            command,
            cwd=folder,
            env={**os.environ, **CACHE_BYTECODE, **environment},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    peak = 0
    try:
        while process.poll() is None:
            seconds, resident = _usage(process)
            peak = max(peak, resident)
            if seconds > cpu_limit or time.monotonic() > deadline:
                return Outcome("timeout", peak / 1e6, f"stopped after {seconds:.0f} CPU seconds")
            time.sleep(POLL_SECONDS)
    finally:
        _stop(process)
    lines = log.read_text(errors="replace").strip().splitlines()
    last_line = lines[-1] if lines else f"exit status {process.returncode}"
    return Outcome("failed" if process.returncode else "ok", peak / 1e6, last_line)


def _family(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def _usage(process: psutil.Process) -> tuple[float, int]:
    """Return the CPU seconds of a process and its descendants, and the largest one's bytes."""
    seconds, resident = 0.0, 0
    for member in _family(process):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(member.cpu_times()[:4])
            resident = max(resident, member.memory_info().rss)
    return seconds, resident


def _stop(process: psutil.Popen) -> None:
    if process.poll() is None:
        for member in _family(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
