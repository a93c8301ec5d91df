"""Run cases one after another, and keep the latest rows of each in one Markdown table."""

from __future__ import annotations

import json
import os
import platform
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
from tqdm import tqdm

from lfe_plugins.benchmark.experiments.speed import CASES, HOSTS
from lfe_plugins.benchmark.experiments.speed.rows import Row, Setup, check
from lfe_plugins.benchmark.jobs import call_apart, interpreter
from lfe_plugins.benchmark.markdown import markdown_table, publish
from lfe_plugins.errors import InputError, LFEError

CPU_LIMIT = 600
COLUMNS = ["case", "work", "ours", "baseline", "ratio", "target", "met"]


def run_suite(cases: Sequence[str], scale: float, output: Path, pythons: Mapping[str, str]) -> str:
    """Return the table of `cases`. speed.md also holds the other cases saved at this scale."""
    if not 0 < scale <= 1:
        raise InputError(f"--scale must be above 0 and at most 1, not {scale:g}.")
    pythons = {host: interpreter(python) for host, python in pythons.items()}
    saved = {name: output / f"speed-scale-{scale:g}" / f"{name}.json" for name in CASES}
    for name in tqdm(cases, desc="Cases"):
        call = partial(_run_case, name, scale, str(output / "environments"))
        try:
            rows = call_apart(call, CPU_LIMIT, pythons.get(name, sys.executable))["rows"]
        except LFEError as error:
            rows = [check(f"Failed: {error}", False)]
        saved[name].parent.mkdir(exist_ok=True)
        saved[name].write_text(json.dumps([{"case": name, **row} for row in rows]))
    rows = [row for path in saved.values() if path.exists() for row in json.loads(path.read_text())]
    table = pd.DataFrame(rows, columns=COLUMNS).fillna("").set_index("case")
    machine = f"{platform.system()} on {platform.machine()}, {os.cpu_count()} cores"
    shrunk = "" if scale == 1 else f" Inputs at {scale:g} of the size that the targets are set for."
    heading = f"{machine}, Python {platform.python_version()}.{shrunk}"
    publish(output / "speed.md", [heading, table])
    return f"{heading}\n\n{markdown_table(table.loc[list(cases)])}"


def _run_case(name: str, scale: float, environments: str) -> dict[str, list[Row]]:
    if name in HOSTS and find_spec(name) is None:
        return {"rows": [{"work": f"Not run: give --{name}-python, an interpreter that has it"}]}
    case = resolve_name(f"{__package__}.{CASES[name]}")
    return {"rows": list(case(Setup(scale, Path(environments))))}
