"""Run many jobs and gather their records; run one in a limited process of its own."""

from __future__ import annotations

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from lfe_plugins.errors import LFEError
from lfe_plugins.parallel import Failure, Runner

Record = dict[str, Any]

ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    "PYTHONDONTWRITEBYTECODE": "",  # uv installs none, so libraries would compile at every start.
}
POLL_SECONDS = 0.1
# The limit is on CPU time so that a busy machine fails nobody; this also catches an idle hang.
WALL_TIME_FACTOR = 20
_CALL = """
import json, pathlib, pickle
call = pickle.loads(pathlib.Path("call.pkl").read_bytes())
pathlib.Path("result.json").write_text(json.dumps(call()))
"""


def collect(
    runner: Runner, function: Callable[..., list[Record]], jobs: Mapping[str, tuple]
) -> tuple[pd.DataFrame, list[str]]:
    """Return the records of all the jobs, and a note for each that failed."""
    records, left_out = [], []
    for name, result in runner.map(function, jobs, "Measuring").items():
        if isinstance(result, Failure):
            left_out.append(f"{name}: {result.message}")
        else:
            records += result
    if not records:
        raise LFEError(" ".join(["Nothing could be measured.", *left_out[:1]]))
    return pd.DataFrame(records), left_out


def call_apart(
    call: Callable[[], Record], cpu_limit: float, python: str = sys.executable, **variables: str
) -> Record:
    """Run a picklable call in a new process and an empty folder, by `run_limited`, or raise."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "call.pkl").write_bytes(pickle.dumps(call))
        record = run_limited([python, "-c", _CALL], Path(folder), cpu_limit, **variables)
    if record["status"] != "ok":
        raise LFEError(record["reason"])
    return record


def run_limited(
    command: Sequence[str | Path], folder: Path, cpu_limit: float, **variables: str
) -> Record:
    """Run `command` on one thread in `folder`, where its output goes to `log.txt`.

    The record's `status` is "failed" or "timeout", with a `reason`, or "ok", with what the command
    wrote to `result.json` and the `peak_megabytes` of its largest process.
    """
    log, environment = folder / "log.txt", {**os.environ, **ENVIRONMENT, **variables}
    deadline, peak = time.monotonic() + WALL_TIME_FACTOR * cpu_limit, 0
    with log.open("w") as file:
        process = psutil.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )
    try:
        while process.poll() is None:
            seconds = 0.0
            for member in _family(process):
                with suppress(psutil.NoSuchProcess):
                    seconds += sum(member.cpu_times()[:4])
                    peak = max(peak, member.memory_info().rss)
            if seconds > cpu_limit or time.monotonic() > deadline:
                return {"status": "timeout", "reason": f"stopped after {seconds:.0f} CPU seconds"}
            time.sleep(min(max(POLL_SECONDS, seconds / 50), 1))  # A look costs milliseconds.
    finally:
        for member in _family(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
    if process.returncode or not (folder / "result.json").exists():  # OpenFE fails by `exit()`.
        lines = log.read_text(errors="replace").strip().splitlines()
        return {"status": "failed", "reason": lines[-1] if lines else f"exit {process.returncode}"}
    result = json.loads((folder / "result.json").read_text())
    return {"status": "ok", "peak_megabytes": peak / 1e6, **result}


def interpreter(name: str) -> str:
    """The absolute path of a program that the user named."""
    if not (path := shutil.which(name)):
        raise LFEError(f"{name} is not a program. Give the path of a Python interpreter.")
    return os.path.abspath(path)


def _family(process: psutil.Popen) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        if process.poll() is None:
            return [process, *process.children(recursive=True)]
    return []
