"""`lfe fit`: find features for a file, and save their recipe."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfe_plugins.cli import printable
from lfe_plugins.cli.arguments import (
    add_file_arguments,
    add_history_arguments,
    open_input,
    open_past,
    positive,
    shows_progress,
)
from lfe_plugins.cli.listing import numbered_formulas
from lfe_plugins.cli.overwriting import refuse_overwriting, refuse_replacing_other_than
from lfe_plugins.errors import InputError

if TYPE_CHECKING:
    from lfe_plugins import LFETransformer
    from lfe_plugins.files.training import TrainingRows
    from lfe_plugins.report import Report

HELP = "Find features for a CSV or Parquet file, and save their recipe."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", help="a CSV or Parquet file; a large one is sampled")
    add("-t", "--target", required=True, metavar="COLUMN", help="the label")
    add("-o", "--output", required=True, metavar="RECIPE", help="the JSON file to write")
    add("--report", metavar="HTML", help="also write a report")
    add("--max-rows", type=positive, metavar="N", help="sample at most this many rows")
    _add_column_arguments(parser)
    _add_search_arguments(parser)
    add_history_arguments(parser, " (default: the table)")
    add_file_arguments(parser)


def _add_column_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("columns and splits")
    add = group.add_argument
    add("--group", metavar="COLUMN", help="rows that share it, such as a customer, stay together")
    add("--weight", metavar="COLUMN", help="each row's weight")
    add("--ignore", nargs="+", action="extend", default=[], metavar="COLUMN", help="leave out")
    columns: Any = {"nargs": "+", "metavar": "COLUMN"}
    add("--exclude", action="extend", help="the model sees them; no feature reads them", **columns)
    add("--combine", action="append", help="repeatable; a feature reads from one list", **columns)
    add("--entities", action="extend", help="with --time: keys whose past is summed up", **columns)
    add("--label-delay", metavar="DURATION", help="when a label is known, such as 0s or 6h")
    add("--outcomes", action="extend", help="known only when the label is", **columns)
    add = group.add_mutually_exclusive_group().add_argument
    add("--time", metavar="COLUMN", help="dates or numbers; features are judged on later rows")
    add("--cv", type=positive, metavar="N", help="the number of folds inside the fit")


def _add_search_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the search").add_argument
    add("--model", default="lightgbm", help="lightgbm (the default), random_forest or linear")
    add("--task", default="auto", help="auto (the default), classification or regression")
    add("--strategy", default="verified", help="verified (the default) or paper")
    add(
        "--transformations",
        type=_transformations,
        metavar="NAMES",
        help="formulas (all but neighbour rates), or names with commas between",
    )
    add("--keep-rows", action="store_true", help="let features store rows and rare keys")
    add(
        "--suggest",
        dest="suggestions",
        nargs="+",
        action="extend",
        metavar="FORMULA",
        help="your own features, such as 'debt / (income + 1)', to compete with the search's",
    )
    add("--scoring", metavar="NAME", help="a scikit-learn scorer that decides, such as roc_auc")
    add("--max-features", type=_count_or_auto, default="auto", metavar="N", help="default: auto")
    add("--time-budget", type=float, metavar="SECONDS", help="for the search, after reading")
    add("--weights", metavar="NPZ", help="recommender weights from lfe train")
    add("--threshold", type=float, metavar="SCORE", help="the paper strategy's least score")
    add("-j", "--n-jobs", type=int, metavar="N", help="threads; -1 for every core")
    add("--random-state", "--seed", type=int, default=0, metavar="N", help="default: 0")


def run(args: argparse.Namespace) -> None:
    from lfe_plugins._utils.atomic import atomic_path

    refuse_overwriting(args.output, args.table, *args.history)
    refuse_replacing_other_than("a recipe", args.output)
    if args.report:
        refuse_overwriting(args.report, args.table, args.output, *args.history)
        refuse_replacing_other_than("a report", args.report)
    # Both are opened first, so that a bad path fails before the work, and neither is left alone.
    with ExitStack() as stack:
        recipe_path = stack.enter_context(atomic_path(args.output))
        report_path = args.report and stack.enter_context(atomic_path(args.report))
        lfe, rows = _fit(args)
        lfe.recipe_.save(recipe_path)
        if report_path:
            _report(lfe, rows, args).save(report_path)
    if not args.quiet:
        print("\n".join(map(printable, _summary(lfe, rows, args))))


def _fit(args: argparse.Namespace) -> tuple[LFETransformer, TrainingRows]:
    import pandas as pd

    from lfe_plugins import LFETransformer
    from lfe_plugins._utils.checks import one_of, seed_of
    from lfe_plugins.files.past import FilePast
    from lfe_plugins.files.training import Roles, read_training_rows
    from lfe_plugins.models import MODELS
    from lfe_plugins.table.cells import distinct, from_arrow
    from lfe_plugins.target import TASKS
    from lfe_plugins.transformations.limits import allowed_transformations
    from lfe_plugins.transformer import STRATEGIES

    show = shows_progress(args)
    lfe = LFETransformer(verbose=show)
    lfe.set_params(**{name: getattr(args, name) for name in lfe.get_params() if name in args})
    # A slip in these should not wait for a long file to be read.
    one_of("--model", args.model, MODELS)
    one_of("--task", args.task, TASKS)
    one_of("--strategy", args.strategy, STRATEGIES)
    allowed_transformations(args.transformations)
    source = open_input(args.table, args)
    entities, outcomes = (names and source.find(names) for names in (args.entities, args.outcomes))
    is_history = bool(entities or outcomes or args.label_delay)
    if (is_history or args.history) and not (is_history and args.time):
        raise InputError("History features need --time, with --entities or --label-delay.")
    if args.history_labels and not args.history:
        raise InputError("--history-labels names a column of the past. Give --history too.")
    # A group is left out of the table, unless it is an entity too.
    group = args.group and source.find([args.group])[0]
    is_entity = group in (entities or ())
    roles = Roles(args.target, None if is_entity else group, args.time, args.weight, args.ignore)
    ignored = source.find(args.ignore)
    lfe.set_params(
        exclude=[name for name in source.find(args.exclude or ()) if name not in ignored] or None,
        combine=args.combine and [source.find(names) for names in args.combine],
    )
    seed = seed_of(args.random_state)
    rows = read_training_rows(source, roles, args.max_rows, seed, show, args.task)
    for note in source.notes:
        print(f"lfe fit: note: {printable(note)}", file=sys.stderr)
    lfe.set_params(cv=rows.cv or args.cv, time=None, task=rows.task)
    if not is_history:
        return lfe.fit(rows.X, rows.y, groups=rows.groups, sample_weight=rows.weights), rows
    target, time = source.find([args.target, args.time])
    lfe.set_params(cv=None, time=time, entities=entities, outcomes=outcomes)
    past = open_past(args)
    if past is None and len(rows.y) < rows.rows_in_file:
        past = FilePast([source], target, show)
    groups = distinct(from_arrow(rows.X[group])).codes if is_entity else rows.groups
    return lfe.fit(rows.X, pd.Series(rows.y, name=target), groups, rows.weights, past), rows


def _report(lfe: LFETransformer, rows: TrainingRows, args: argparse.Namespace) -> Report:
    return lfe.report().about(
        parameters={**lfe.get_params(deep=False), "time": args.time},
        label=args.target,
        file=Path(args.table).name,
        given_rows=rows.rows_in_file,
        group=args.group or "",
        weight=args.weight or "",
        ignored=args.ignore,
    )


def _summary(lfe: LFETransformer, rows: TrainingRows, args: argparse.Namespace) -> Iterator[str]:
    from lfe_plugins.table.frames import listed

    recipe, report, used = lfe.recipe_, lfe.report(), len(rows.y)
    sampled = f"a sample of {used:,} of " if used < rows.rows_in_file else ""
    yield (
        f"Fitted on {sampled}{rows.rows_in_file:,} rows, {len(recipe.columns):,} columns "
        + (f"and {len(recipe.classes)} classes." if recipe.classes else "and a number to predict.")
    )
    unused = report.facts.unread
    if unused:
        yield f"Passed over as IDs: {listed(unused)}."
    yield f"Features added: {len(recipe.outputs) or 'none'}"
    yield from numbered_formulas(recipe)
    yield f"Verdict: {lfe.verdict_}"
    for warning in report.warnings:
        yield f"Warning: {warning}"
    yield from recipe.stored
    if recipe.history:
        yield "To apply it, name the whole past with --history."
    yield f"Wrote {args.output}{f' and {args.report}' if args.report else ''}."


def _transformations(text: str) -> Any:
    if text in ("all", "formulas", "unary", "binary"):
        return None if text == "all" else text
    return [name.strip() for name in text.split(",")]


def _count_or_auto(text: str) -> Any:
    return int(text) if text.isdecimal() else text
