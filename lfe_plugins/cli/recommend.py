"""`lfe recommend`: the paper's paradigms for a file, with no model fitted."""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import asdict

from lfe_plugins.cli import printable
from lfe_plugins.cli.arguments import add_file_arguments, open_input, positive, shows_progress
from lfe_plugins.errors import InputError

HELP = "List the transformations that the paper's method recommends for classes, best first."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", help="a CSV or Parquet file; a large one is sampled")
    add("-t", "--target", required=True, metavar="COLUMN", help="the classes; not an amount")
    add("--ignore", nargs="+", action="extend", default=[], metavar="COLUMN", help="leave out")
    add("--model", default="lightgbm", help="lightgbm (the default), random_forest or linear")
    add("--transformations", metavar="NAMES", help="unary, binary, or names with commas between")
    add("--threshold", type=float, metavar="SCORE", help="gamma; default: chosen in training")
    add("--max-features", type=positive, metavar="N", help="default: the number of columns")
    add("--pairs", type=positive, metavar="N", help="random pairs to score; default: 1000 or more")
    add("--weights", metavar="NPZ", help="from lfe train --strategy paper")
    add("--random-state", "--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--json", action="store_true", help="print a JSON list")
    add_file_arguments(parser)


def run(args: argparse.Namespace) -> None:
    try:
        _recommend(args)
    except InputError as error:
        if "use regression" not in str(error).lower():  # Advice that does not apply here.
            raise
        raise InputError(
            f"{args.target!r} looks like an amount, and the paper's method is for classification. "
            "Use `lfe fit --task regression`, or cut it into classes first."
        ) from error


def _recommend(args: argparse.Namespace) -> None:
    from lfe_plugins._utils.checks import seed_of
    from lfe_plugins.files.training import Roles, read_training_rows
    from lfe_plugins.search.paper import recommend

    source, roles = open_input(args.table, args), Roles(args.target, ignore=args.ignore)
    seed, show = seed_of(args.random_state), shows_progress(args)
    rows = read_training_rows(source, roles, None, seed, show, "classification")
    for note in source.notes:
        print(f"lfe recommend: note: {printable(note)}", file=sys.stderr)
    names = args.transformations
    if names not in (None, "unary", "binary"):
        names = [name.strip() for name in names.split(",")]
    paradigms = recommend(
        rows.X,
        rows.y,
        args.model,
        transformations=names,
        threshold=args.threshold,
        max_features=args.max_features or "auto",
        n_pairs=args.pairs,
        weights=args.weights,
        random_state=args.random_state,
    )
    if args.json:
        print(json.dumps([asdict(paradigm) for paradigm in paradigms], indent=2))
    elif paradigms:
        print("score  transformation  features")
        for p in paradigms:
            print(printable(f"{p.score:.3f}  {p.transformation:<14}  {', '.join(p.features)}"))
    else:
        print("Nothing is recommended: no transformation of a numeric column passed the threshold.")
