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
    parser.add_argument(
        "--dialect", default="duckdb", help="duckdb (the default), postgres or spark"
    )
    parser.add_argument(
        "--label", metavar="COLUMN", help="past labels, if not under the target's name"
    )
    types = parser.add_mutually_exclusive_group().add_argument
    types(
        "--type", type=_typed, action="append", default=[], metavar="COLUMN=TYPE",
        help="repeatable; a column's type in the database, such as price=TEXT",
    )  # fmt: skip
    types("--any-types", action="store_true", help="a longer query that tests each column's type")
    parser.add_argument(
        "--side-tables",
        metavar="FOLDER",
        help="write large lookups there, with a script to load them",
    )
    parser.add_argument("-o", "--output", help="the file to write (default: standard output)")


def run(args: argparse.Namespace) -> None:
    from lfe_plugins._utils.atomic import atomic_path

    if args.output is not None:
        refuse_replacing_other_than("a query", args.output)
    options = {
        "types": "any" if args.any_types else dict(args.type),
        "side_tables": args.side_tables,
    }
    query = load_recipe(args).to_sql(args.table, args.dialect, args.label, **options)
    # Bytes, because translating line ends would change a name that holds one.
    script = f"{query};\n".encode()
    if args.output is None:
        sys.stdout.buffer.write(script)
        return
    with atomic_path(args.output) as temporary:
        temporary.write_bytes(script)


def _typed(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    if not (column and kind):
        raise argparse.ArgumentTypeError(f"{text!r} is not a column and a type, such as price=TEXT")
    return column, kind
