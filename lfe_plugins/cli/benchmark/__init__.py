"""`lfe benchmark`: measure gain and speed beside other tools."""

from __future__ import annotations

import argparse
from importlib.util import find_spec

from lfe_plugins.cli.benchmark import compare, experiments
from lfe_plugins.errors import LFEError

HELP = "measure gain and speed beside other tools"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(title="benchmarks", metavar="BENCHMARK", required=True)
    compare.add_command(commands)
    experiments.add_commands(commands)


def run(args: argparse.Namespace) -> None:
    if missing := [name for name in args.needs if find_spec(name) is None]:
        extras = "featuretools,benchmark" if "featuretools" in missing else "benchmark"
        raise LFEError(f"Missing {', '.join(missing)}: in a clone, pip install '.[{extras}]'.")
    args.output = args.output.resolve()
    args.output.mkdir(parents=True, exist_ok=True)
    print(args.handler(args))
