"""Run one case in the working directory: `python -m ...case NAME SCALE ENVIRONMENTS`."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from lfe_plugins.benchmark.speed import CASES, HOSTS
from lfe_plugins.benchmark.speed.measure import Row, Setup


def main(name: str, scale: str, environments: str) -> None:
    module, function = CASES[name].split(":")
    if name in HOSTS and find_spec(name) is None:
        rows = [Row(f"Not run: give --{name}-python, an interpreter that has {name}", "")]
    else:
        case = getattr(import_module(f"lfe_plugins.benchmark.speed.{module}"), function)
        rows = case(Setup(float(scale), Path.cwd(), Path(environments)))
    # Line by line, so that a case that fails half-way keeps what it had measured.
    with open("rows.jsonl", "a", encoding="utf-8", buffering=1) as file:
        file.writelines(json.dumps(asdict(row)) + "\n" for row in rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
