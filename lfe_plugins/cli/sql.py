"""`lfe sql`: write a recipe as one query."""

from __future__ import annotations

import argparse
import sys

from lfe_plugins.cli.arguments import add_recipe_arguments, load_recipe
from lfe_plugins.cli.overwriting import refuse_replacing_other_than

HELP = "Write a recipe as one SQL query that adds its features to a table."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recipe_arguments(parser)
    parser.add_argument("--table", required=True, help="the table or view, as [schema.]name")
    parser.add_argument("--dialect", default="duckdb", help="duckdb (the default) or postgres")
    parser.add_argument(
        "--label", metavar="COLUMN", help="past labels, if not under the target's name"
    )
    parser.add_argument("-o", "--output", help="the file to write (default: standard output)")


def run(args: argparse.Namespace) -> None:
    from lfe_plugins._utils.atomic import atomic_path

    # Bytes, because translating line ends would change a level that holds one.
    query = f"{load_recipe(args).to_sql(args.table, args.dialect, args.label)};\n".encode()
    if args.output is None:
        sys.stdout.buffer.write(query)
        return
    refuse_replacing_other_than("a query", args.output)
    with atomic_path(args.output) as temporary:
        temporary.write_bytes(query)
