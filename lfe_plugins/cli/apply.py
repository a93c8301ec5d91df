"""`lfe apply`: append a recipe's features to a file."""

from __future__ import annotations

import argparse
import sys

from lfe_plugins.cli import printable
from lfe_plugins.cli.arguments import (
    add_file_arguments,
    add_history_arguments,
    add_recipe_arguments,
    load_recipe,
    open_input,
    open_past,
    shows_progress,
)
from lfe_plugins.cli.overwriting import refuse_overwriting

HELP = "Append a recipe's features to a CSV or Parquet file."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recipe_arguments(parser)
    add = parser.add_argument
    add("table", help="a CSV or Parquet file of any size")
    add("-o", "--output", default="-", help="a CSV or .parquet file (default: standard output)")
    add("-j", "--n-jobs", type=int, metavar="N", help="threads; -1 for every core")
    add_history_arguments(parser)
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from lfe_plugins._utils.checks import thread_count
    from lfe_plugins.files.scoring import STANDARD_OUTPUT, apply_to_file

    printed = args.output == STANDARD_OUTPUT
    written = "/dev/stdout" if printed else args.output
    refuse_overwriting(written, args.recipe, args.table, *args.history)
    recipe, source = load_recipe(args), open_input(args.table, args)
    threads = thread_count(args.n_jobs)
    rows = apply_to_file(
        recipe, source, args.output, threads, shows_progress(args), open_past(args)
    )
    if not args.quiet and not printed:
        done = f"Wrote {rows:,} rows with {len(recipe.names)} new columns to {args.output}."
        print(printable(done), file=sys.stderr)
