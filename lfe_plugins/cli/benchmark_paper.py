"""The `lfe benchmark` commands that rerun the paper's experiments."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfe_plugins.cli.arguments import positive
from lfe_plugins.cli.train import MODELS, add_running_arguments, report_skipped, runner_of

if TYPE_CHECKING:
    import pandas as pd

    from lfe_plugins.training.corpus import Source
    from lfe_plugins.training.history import History

METHODS = (
    "raw_reseeded", "random", "majority", "brute_force", "evaluation", "lfe_unary", "lfe_binary",
    "default",
)  # fmt: skip


def add_commands(commands: Any) -> None:
    about = "the paper's Table 1: each transformation's classifier, and a plot of a sketch"
    add = _add_command(commands, "paper-classifiers", about, _classifiers, "train", folds=3)
    add("--model", choices=MODELS, default="random_forest", help="(default: %(default)s)")

    about = "the paper's Table 2: the sketch against other representations"
    add = _add_command(commands, "paper-representations", about, _representations, "train", folds=3)
    add("--model", choices=MODELS, default="random_forest", help="(default: %(default)s)")
    add("--transformations", nargs="+", metavar="NAME", help="the classifiers (default: all 14)")

    about = "the paper's Table 3 and Figure 2: F1 and time beside its baselines"
    add = _add_command(commands, "paper-methods", about, _methods, "paper", folds=10)
    add("--models", nargs="+", choices=MODELS, default=MODELS[1:], help="(default: the last two)")
    add("--methods", nargs="+", choices=METHODS, default=METHODS, help="(default: all)")
    add("--time-limit", type=float, default=60, help="CPU seconds a fold (default: %(default)s)")
    add("--weights", help="for the paper's method, in place of the shipped ones")

    about = "check the compiled labelling models against the stock ones"
    add = _add_command(commands, "paper-labels", about, _labels, "train")
    add("--models", nargs="+", choices=MODELS, default=MODELS, help="(default: all)")
    add("--tables", type=positive, default=30, help="how many to draw (default: %(default)s)")


def _add_command(
    commands: Any, name: str, about: str, handler: Callable, split: str, folds: int | None = None
) -> Callable[..., Any]:
    parser = commands.add_parser(name, help=about, description=about)
    parser.set_defaults(handler=handler)
    add = parser.add_argument
    add("folder", help="CSV or Parquet tables")
    add("--target", default="target", help="the label column (default: %(default)s)")
    add("--split", default=split, help="of the folder's manifest.csv (default: %(default)s)")
    add("-o", "--output", type=Path, default="lfe-benchmark", help="(default: %(default)s)")
    if folds:
        add(
            "--folds",
            type=int,
            choices=range(2, 11),
            default=folds,
            metavar="2..10",
            help="(default: %(default)s)",
        )
    add_running_arguments(parser)
    return add


def _classifiers(args: argparse.Namespace) -> None:
    _prepare(args)
    from lfe_plugins.benchmark.paper.plots import plot_sketch
    from lfe_plugins.benchmark.paper.validation import classifier_table

    rows = classifier_table(_history(args), runner_of(args), args.folds)
    _save(rows, args, f"paper-classifiers-{args.model}")
    plot_sketch(args.output / "paper-sketch.png")
    index = ["transformation", "samples", "positives", "f1_always"]
    table = rows.pivot(index=index, columns="by", values=["f1", "auc"]).astype(float)
    table.columns = [f"{measure} by {by}" for measure, by in table.columns]
    _show(table.reset_index(index[1:]).loc[rows["transformation"].unique()])


def _representations(args: argparse.Namespace) -> None:
    _prepare(args)
    from lfe_plugins.benchmark.paper.validation import representation_table
    from lfe_plugins.options import one_of
    from lfe_plugins.paper import FAMILIES

    for name in args.transformations or ():
        one_of("Each transformation", name, tuple(t.name for f in FAMILIES.values() for t in f))
    rows = representation_table(_history(args), runner_of(args), args.folds, args.transformations)
    _save(rows, args, f"paper-representations-{args.model}")
    rows = rows.astype({"auc": float})
    means = rows.groupby(["representation", "by"], sort=False)[["f1_always", "f1", "auc"]].mean()
    _show(means.reset_index("by"))


def _methods(args: argparse.Namespace) -> None:
    _prepare(args)
    import pandas as pd

    from lfe_plugins.benchmark.paper.claims import claims, method_summary
    from lfe_plugins.benchmark.paper.comparison import compare_methods
    from lfe_plugins.benchmark.paper.plots import plot_improved

    methods = ["raw", *dict.fromkeys(args.methods)]
    results = compare_methods(
        _sources(args),
        args.models,
        methods,
        runner_of(args),
        weights=args.weights and str(Path(args.weights).resolve()),
        folds=args.folds,
        time_limit=args.time_limit,
        seed=args.seed,
    )
    _save(results, args, "paper-methods")
    plot_improved(results, args.output / "paper-improved.png")
    failed = results[results["status"].str.startswith("failed")]
    report_skipped({f"{r.table} ({r.method}, {r.model})": r.status for r in failed.itertuples()})
    for model, rows in results.groupby("model", sort=False):
        print(f"## {model}\n")
        _show(rows.pivot(index="table", columns="method", values="f1")[methods])
        _show(method_summary(rows))
        if tested := claims(rows):
            _show(pd.Series(tested, name="measured").rename_axis("claim").to_frame())


def _labels(args: argparse.Namespace) -> None:
    _prepare(args)
    from lfe_plugins.benchmark.paper.agreement import agreement_table

    rows = agreement_table(_sources(args), args.models, args.tables, runner_of(args), args.seed)
    _save(rows, args, "paper-labels")
    _show(rows.set_index("model"))


def _prepare(args: argparse.Namespace) -> None:
    from lfe_plugins.cli.benchmark import require_extra

    require_extra()
    args.output.mkdir(parents=True, exist_ok=True)


def _sources(args: argparse.Namespace) -> list[Source]:
    from lfe_plugins.training.corpus import list_tables

    return list_tables(args.folder, split=args.split, target=args.target)


def _history(args: argparse.Namespace) -> History:
    from lfe_plugins.training.classifiers import label_tables

    history = label_tables(_sources(args), args.model, runner_of(args), args.seed)
    report_skipped(history.skipped)
    return history


def _save(rows: pd.DataFrame, args: argparse.Namespace, name: str) -> None:
    from lfe_plugins.errors import InputError
    from lfe_plugins.files import atomic_path

    if rows.empty:
        raise InputError("The tables give too few samples to validate. Add more tables.")
    with atomic_path(args.output / f"{name}.csv") as path:
        rows.to_csv(path, index=False)


def _show(table: pd.DataFrame) -> None:
    from lfe_plugins.benchmark.markdown import markdown_table

    table = table.reset_index()
    formats = {"f": ".4f", "i": ","}
    columns = {name: (name, formats.get(cells.dtype.kind, "")) for name, cells in table.items()}
    print(markdown_table(table, columns), end="\n\n")
