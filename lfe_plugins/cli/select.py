"""`lfe select`: a smaller recipe with only some of the features."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lfe_plugins.cli import printable
from lfe_plugins.cli.listing import numbered_formulas
from lfe_plugins.cli.overwriting import refuse_overwriting, refuse_replacing_other_than

if TYPE_CHECKING:
    from lfe_plugins.recipe.steps import Output

HELP = "Save a smaller recipe with only some of a recipe's features."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help="a recipe file from `lfe fit`")
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    for option, text in (
        ("--keep", "numbers, formulas or names"),
        ("--drop", "keep all but these"),
    ):
        add(option, nargs="+", action="extend", metavar="FEATURE", help=text)
    parser.add_argument("-o", "--output", required=True, metavar="RECIPE", help="the file to write")
    parser.add_argument("-q", "--quiet", action="store_true", help="no summary")


def run(args: argparse.Namespace) -> None:
    from lfe_plugins.recipe import Recipe

    refuse_overwriting(args.output, args.recipe)
    refuse_replacing_other_than("a recipe", args.output)
    recipe = Recipe.load(args.recipe)
    chosen = recipe.select(_names(args.keep or args.drop, recipe.outputs))
    if args.drop:
        chosen = recipe.select(name for name in recipe.names if name not in chosen.names)
    chosen.save(args.output)
    if not args.quiet:
        lines = [
            f"Features kept: {len(chosen.names)} of {len(recipe.names)}",
            *numbered_formulas(chosen),
            *chosen.stored,
            f"Wrote {args.output}.",
        ]
        print("\n".join(map(printable, lines)))


def _names(given: Sequence[str], outputs: Sequence[Output]) -> list[str]:
    """`lfe fit` prints each feature's number and formula, so either may stand for its name."""
    names = {str(number): output.name for number, output in enumerate(outputs, start=1)}
    names |= {output.formula: output.name for output in outputs}
    names |= {output.name: output.name for output in outputs}
    return [names.get(text, text) for text in given]
