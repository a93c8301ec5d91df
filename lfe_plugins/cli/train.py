"""`lfe train`: learn a recommender from your own tables."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfe_plugins.cli import printable
from lfe_plugins.cli.arguments import positive
from lfe_plugins.cli.overwriting import refuse_replacing_other_than
from lfe_plugins.errors import InputError

if TYPE_CHECKING:
    from lfe_plugins.parallel import Runner
    from lfe_plugins.training.corpus import CorpusTable

HELP = "Train a recommender on a folder of tables or on OpenML data sets."
_TASKS = ("classification", "regression")
_LIMITS = ("rows", "classes", "columns", "pairs", "repeats")
_PAPER_ONLY = ("classifier", "parameters", "theta", *(f"max_{limit}" for limit in _LIMITS))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tables").add_argument
    add("folder", nargs="?", help="CSV or Parquet tables, with an optional manifest.csv")
    add("--openml", nargs="+", type=positive, default=[], metavar="ID", help="data sets to fetch")
    add("-t", "--target", default="target", help="the folder's label column (default: %(default)s)")
    add("--split", default="train", help="of manifest.csv, if it has any (default: %(default)s)")

    add = parser.add_argument_group("weights").add_argument
    add("-o", "--output", type=Path, required=True, help="an .npz file, or a folder to put one in")
    add("--strategy", choices=("verified", "paper"), default="verified", help="(default: verified)")
    add("--model", default="lightgbm", help="lightgbm (the default), random_forest or linear")
    add("--task", choices=_TASKS, default=_TASKS[0], help="(default: %(default)s)")
    add("--start", metavar="WEIGHTS", help="'shipped' or a path, to go on from (default: scratch)")
    add("--forecaster-only", action="store_true", help="keep the ranker of --start as it is")
    add("--epochs", type=positive, help="passes over the samples (default: 20; 2 for paper)")
    add("--folds", type=int, default=3, help="to validate by family; 0 skips it (default: 3)")

    add = parser.add_argument_group("labels for --strategy paper").add_argument
    add("--theta", type=float, help="the rise in F1 that counts as useful (default: 0.01)")
    add("--classifier", metavar="CLASS", help="label with this one, such as sklearn.svm.SVC")
    add("--parameters", type=json.loads, metavar="JSON", help="the classifier's parameters")
    for limit, default in zip(_LIMITS, (500, 5, 50, 60, 12)):
        add(f"--max-{limit}", type=positive, metavar="N", help=f"from a table (default: {default})")
    add_running_arguments(parser)


def add_running_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--cache", type=Path, default="lfe-cache", help="finished jobs (default: %(default)s)")
    add("-j", "--jobs", type=int, default=-1, help="processes (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask cluster")
    add("--seed", type=_seed, default=0, help="(default: %(default)s)")
    add("-q", "--quiet", action="store_true", help="show no progress")


def run(args: argparse.Namespace) -> None:
    _check(args)
    path, sources = _output_path(args), _sources(args)
    weights, summary, levels = (_paper if args.strategy == "paper" else _verified)(args, sources)
    path.parent.mkdir(parents=True, exist_ok=True)
    weights.save(path, levels)
    facts = weights.provenance
    print(f"Learnt from {len(facts['tables'])} tables in {facts['families']} families.")
    print(f"{summary}\nWrote {path}")


def runner_of(args: argparse.Namespace) -> Runner:
    from lfe_plugins.parallel import Runner

    return Runner(args.cache, args.jobs, args.scheduler, progress=not args.quiet)


def report_skipped(skipped: Mapping[str, str]) -> None:
    for name, why in skipped.items():
        print(printable(f"Skipped {name}: {why}"), file=sys.stderr)


def _seed(text: str) -> int:
    return 0 if text == "0" else positive(text)


def _verified(args: argparse.Namespace, sources: list[CorpusTable]) -> tuple[Any, str, int | None]:
    from lfe_plugins.training import forecaster, ranker
    from lfe_plugins.training.screen_labels import SKETCH, TRANSFORMATIONS

    settings, runner = _fit_settings(args, sketch=SKETCH, outputs=TRANSFORMATIONS), runner_of(args)
    start, summary = settings.get("start"), []
    if args.forecaster_only:
        weights, start = settings["start"], None
    else:
        history = ranker.label_tables(sources, args.model, runner, args.seed, args.task)
        report_skipped(history.skipped)
        weights = ranker.fit_weights(history, runner, **settings)
        summary.append(ranker.describe(weights))
    outcomes = forecaster.label_tables(sources, args.model, runner, args.seed, args.task)
    weights = forecaster.add_forecaster(weights, outcomes, start=start, folds=args.folds)
    return weights, "\n".join([*summary, forecaster.describe(weights)]), None


def _paper(args: argparse.Namespace, sources: list[CorpusTable]) -> tuple[Any, str, int | None]:
    from lfe_plugins.search.paper import SKETCH
    from lfe_plugins.training import classifiers
    from lfe_plugins.training.paper_labels import Limits

    settings, runner = _fit_settings(args, sketch=SKETCH), runner_of(args)
    limits = Limits(**_given(**{limit: getattr(args, f"max_{limit}") for limit in _LIMITS}))
    model = _classifier(args.classifier, args.parameters) if args.classifier else args.model
    history = classifiers.label_tables(sources, model, runner, args.seed, limits)
    report_skipped(history.skipped)
    weights = classifiers.fit_weights(history, runner, **settings, **_given(theta=args.theta))
    return weights, classifiers.describe(weights), classifiers.QUANTISATION_LEVELS


def _check(args: argparse.Namespace) -> None:
    from lfe_plugins.models import kind_of

    kind_of(args.model)
    if args.folder is None and not args.openml:
        raise InputError("Give a folder of tables, or OpenML ids with --openml.")
    given = [name for name in _PAPER_ONLY if getattr(args, name) is not None]
    if given and args.strategy != "paper":
        raise InputError(f"--{given[0].replace('_', '-')} needs --strategy paper.")
    if args.strategy == "paper" and args.task == "regression":
        raise InputError("--strategy paper is for classification. Leave it out for regression.")
    if args.forecaster_only and not (args.start and args.strategy == "verified"):
        raise InputError("--forecaster-only needs --start, and the verified strategy.")
    if args.parameters is not None and not args.classifier:
        raise InputError("--parameters needs --classifier.")
    if args.theta is not None and not 0 <= args.theta < 1:
        raise InputError(f"--theta is a rise in F1, from 0 to below 1, not {args.theta}.")
    if args.folds < 0 or args.folds == 1:
        raise InputError("--folds must be 2 or more, or 0 to skip validation.")


def _output_path(args: argparse.Namespace) -> Path:
    """Checked before the long work, and without creating anything."""
    from lfe_plugins.recommender import weights_name

    path = args.output
    if path.suffix != ".npz" or path.is_dir():
        path /= weights_name(args.strategy, args.model, args.task)
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write in {folder}. Give -o an .npz file or a writable folder.")
    refuse_replacing_other_than("recommender weights", path)
    return path


def _sources(args: argparse.Namespace) -> list[CorpusTable]:
    from lfe_plugins.training.corpus import list_tables, openml_tables

    local = list_tables(args.folder, split=args.split, target=args.target) if args.folder else []
    # Classification can learn from amounts too, by cutting them in two.
    if args.task == "regression" and local:
        local = [source for source in local if source.may_be_for(args.task)]
        if not local and not args.openml:
            raise InputError(f"The manifest of {args.folder} lists no regression tables.")
    return [*local, *openml_tables(args.openml)]


def _fit_settings(args: argparse.Namespace, **layout: Any) -> dict[str, Any]:
    from lfe_plugins.recommender import load_weights

    path = None if args.start == "shipped" else args.start
    start = (
        load_weights(args.strategy, args.model, path, task=args.task, **layout)
        if args.start
        else None
    )
    return _given(start=start, folds=args.folds, epochs=args.epochs)


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _classifier(name: str, parameters: Any) -> Any:
    from pkgutil import resolve_name

    try:
        return resolve_name(name)(**(parameters or {}))
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot make the classifier {name}: {error}") from error
