"""Run cases one after another, and keep the latest rows of each in one Markdown table."""

from __future__ import annotations

import json
import os
import platform
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from lfe_plugins.benchmark.markdown import markdown_table
from lfe_plugins.benchmark.processes import run_limited
from lfe_plugins.benchmark.speed import CASES
from lfe_plugins.benchmark.speed.measure import Row
from lfe_plugins.errors import InputError
from lfe_plugins.files import atomic_path

CPU_LIMIT = 600
COLUMNS = {
    "case": ("Case", ""),
    "work": ("Work", ""),
    "ours": ("Ours", ""),
    "baseline": ("Baseline", ""),
    "ratio": ("Ratio", ""),
    "target": ("Target", ""),
    "met": ("Met", ""),
}


def run_suite(
    cases: Sequence[str],
    scale: float,
    output: Path,
    environments: Path,
    pythons: Mapping[str, Path],
) -> str:
    """Return the table of `cases`. speed.md also holds the other cases saved at this scale."""
    for python in pythons.values():
        if not python.is_file():
            raise InputError(f"There is no interpreter at {python}.")
    folder = output / f"speed-scale-{scale:g}"
    folder.mkdir(parents=True, exist_ok=True)
    with tqdm(cases, desc="Cases") as bar:
        for name in bar:
            bar.set_postfix_str(name)
            python = pythons.get(name, Path(sys.executable)).absolute()
            rows = _run_case(name, scale, python, environments, folder / f"{name}.log")
            with atomic_path(folder / f"{name}.json") as path:
                path.write_text(json.dumps(rows))
    saved = [name for name in CASES if (folder / f"{name}.json").exists()]
    (output / "speed.md").write_text(_table(saved, scale, folder), encoding="utf-8")
    return _table(cases, scale, folder)


def _run_case(
    name: str, scale: float, python: Path, environments: Path, log: Path
) -> list[dict[str, Any]]:
    command = [str(python), "-m", "lfe_plugins.benchmark.speed.case", name, str(scale)]
    with tempfile.TemporaryDirectory(dir=log.parent) as scratch:
        written = Path(scratch, "rows.jsonl")
        written.touch()
        outcome = run_limited([*command, environments], written.parent, CPU_LIMIT)
        rows = [json.loads(line) for line in written.read_text(encoding="utf-8").splitlines()]
        Path(scratch, "log.txt").replace(log)
    if outcome.status != "ok":
        rows.append(asdict(Row(f"Failed: {outcome.last_line}", "", met=False)))
    return rows


def _table(cases: Sequence[str], scale: float, folder: Path) -> str:
    rows = [
        {**row, "case": name, "met": {True: "yes", False: "NO", None: ""}[row["met"]]}
        for name in cases
        for row in json.loads((folder / f"{name}.json").read_text())
    ]
    machine = f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores"
    shrunk = "" if scale == 1 else f" Inputs at {scale:g} of the size that the targets are set for."
    heading = f"{machine}, Python {platform.python_version()}.{shrunk}"
    return f"{heading}\n\n{markdown_table(pd.DataFrame(rows), COLUMNS)}\n"
