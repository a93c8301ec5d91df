"""`lfe benchmark autosklearn` and `lfe benchmark labels`: what those adapters gain."""

from __future__ import annotations

import argparse
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfe_plugins.cli.arguments import positive
from lfe_plugins.errors import InputError

if TYPE_CHECKING:
    from lfe_plugins.training.corpus import Source

SHORTEST_SEARCH = 30  # auto-sklearn refuses less.


def add_commands(commands: Any) -> None:
    about = "compare auto-sklearn with and without our features, in the same time"
    add = add_table_command(commands, "autosklearn", about, _autosklearn)
    add("--python", default=sys.executable, help="an interpreter with the autosklearn extra")
    add("--seconds", type=positive, default=120, help="for each search (default: %(default)s)")
    add("--count", type=positive, default=8, help="tables, evenly spaced by name (default: 8)")

    about = "compare, for LightGBM, the weights that each kind of model labelled"
    add = add_table_command(commands, "labels", about, _labels)
    add("--time-ordered", nargs="+", default=[], metavar="NAME", help="train on their first rows")
    add("--jobs", type=int, default=1, help="tables at once; -1 for every core (default: 1)")


def add_table_command(commands: Any, name: str, about: str, handler: Any) -> Any:
    parser = commands.add_parser(name, help=about, description=about)
    parser.set_defaults(handler=handler, time_ordered=[], environments=None)
    add = parser.add_argument
    add("folder", nargs="?", help="CSV or Parquet tables (default: four tables from PyPI)")
    add("--target", default="target", help="the label column (default: %(default)s)")
    add("--split", help="use only this split of the folder's manifest.csv")
    add("--tables", nargs="+", metavar="NAME", help="use only these tables")
    add("-o", "--output", type=Path, default="lfe-benchmark", help="(default: %(default)s)")
    return add


def _autosklearn(args: argparse.Namespace) -> None:
    if args.seconds < SHORTEST_SEARCH:
        raise InputError(f"--seconds must be at least {SHORTEST_SEARCH}, auto-sklearn's minimum.")
    if not (python := shutil.which(args.python)):
        raise InputError(f"--python names {args.python}, which is not a program.")
    sources = _tables(args)
    from lfe_plugins.benchmark.automl import compare_searches, evenly_spaced

    chosen = evenly_spaced(sources, args.count)
    print(compare_searches(chosen, Path(python), args.seconds, args.output))


def _labels(args: argparse.Namespace) -> None:
    sources = _tables(args)
    from lfe_plugins.benchmark.labelling_model import compare_labels

    print(compare_labels(sources, args.time_ordered, args.output, args.jobs))


def _tables(args: argparse.Namespace) -> list[Source]:
    from lfe_plugins.cli.benchmark import _prepare, _sources

    _prepare(args)
    return _sources(args)
