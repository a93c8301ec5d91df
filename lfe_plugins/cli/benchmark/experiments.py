"""The `lfe benchmark` commands behind our other published figures."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from lfe_plugins.benchmark.experiments.speed import CASES, HOSTS
from lfe_plugins.cli.arguments import positive
from lfe_plugins.cli.benchmark import arguments
from lfe_plugins.cli.benchmark.arguments import DEFAULT, OPTIONS
from lfe_plugins.cli.train import add_running_arguments, runner_of
from lfe_plugins.models import MODELS

RELATIONAL_SETS = ("nycflights13", "lahman")
FOLDS = {"type": int, "choices": range(2, 11), "metavar": "2..10", "help": DEFAULT}


def add_commands(commands: Any) -> None:
    def experiment(name: str, function: str, about: str, **defaults: Any) -> Any:
        """Return an `add_argument` whose values go to `function`, as keywords."""
        parser = arguments.add_benchmark(commands, name, about, _run)
        arguments.add_tables(parser, has_protocol=not name.startswith("paper-"))
        add_running_arguments(parser)
        keywords = ["rivals"] if "rivals" in defaults else []
        parser.set_defaults(task="classification")
        parser.set_defaults(name=name, function=function, keywords=keywords, **defaults)
        return lambda flag, **how: keywords.append(parser.add_argument(flag, **how).dest)

    about = "time every interface beside its baseline"
    add = arguments.add_benchmark(commands, "speed", about, _speed).add_argument
    add("--cases", nargs="+", choices=CASES, default=list(CASES), help="(default: all)")
    add("--scale", type=float, default=1.0, help="shrink the inputs to this share (default: 1)")
    for host in HOSTS:
        where = f"an interpreter that has {host} and this package (default: this one)"
        add(f"--{host}-python", default=sys.executable, metavar="PATH", help=where)

    about = "compare the learned recommender with simpler ways to choose candidates"
    add = experiment("ablation", "ablation:ablate", about)
    add("--budget", type=positive, default=2_000, help=f"candidates a round {DEFAULT}")
    add("--count", type=positive, default=20, help=f"tables to search {DEFAULT}")
    add("--keep-rows", action="store_true", help="let features keep training rows")

    about = "compare, for LightGBM, the weights that each kind of model labelled"
    experiment("labels", "labelling_model:compare_labels", about)("--options", **OPTIONS)

    about = "compare auto-sklearn with and without our features, in the same time"
    add = experiment("autosklearn", "automl:compare_searches", about, jobs=1)
    add("--python", default=sys.executable, help="an interpreter with the autosklearn extra")
    add("--seconds", type=positive, default=120, help=f"for each search {DEFAULT}")
    add("--count", type=positive, default=8, help=f"tables, evenly spaced by name {DEFAULT}")

    about = "compare our AutoGluon generator with TabPrep and with neither, in one model's slot"
    add = experiment("autogluon", "generators:compare_generators", about, jobs=1, task="auto")
    add("--python", default=sys.executable, help="an interpreter with the autogluon extra")
    add(
        "--booster",
        choices=("tabprep", "default"),
        default="tabprep",
        help=f"whose settings {DEFAULT}",
    )
    add("--folds", type=int, default=0, help="bag over so many (default: 0, for one holdout)")

    about = "compare pruned_dfs with exhaustive Deep Feature Synthesis and selection"
    needs = ["featuretools", "tabulate"]
    add = experiment("featuretools", "dfs.comparison:compare_dfs", about, jobs=1, needs=needs)
    add("--options", **OPTIONS)
    add("--max-cutoffs", type=positive, help="evenly spaced times of a set (default: all)")
    add("--fastdfs-python", metavar="PATH", help="an interpreter with fastdfs, to run it too")
    for name in RELATIONAL_SETS:
        add(f"--{name}", type=Path, metavar="FOLDER", help="this relational set's Parquet files")

    for name, rivals, about in (
        ("paper-classifiers", False, "the paper's Table 1: each transformation's classifier"),
        ("paper-representations", True, "the paper's Table 2: the sketch against its rivals"),
    ):
        function = "paper.validation:validate_classifiers"
        add = experiment(name, function, about, split="train", rivals=rivals)
        add("--model", choices=MODELS, default="random_forest", help=DEFAULT)
        add("--folds", default=3, **FOLDS)
        add("--transformations", nargs="+", metavar="NAME", help="only these (default: all 14)")

    about = "the paper's Table 3 and Figure 2: F1 and time beside its baselines"
    add = experiment("paper-methods", "paper.comparison:compare_methods", about, split="paper")
    add("--models", nargs="+", choices=MODELS, default=MODELS[1:], help="(default: the last two)")
    add("--folds", default=10, **FOLDS)
    add("--options", **OPTIONS)

    about = "check the compiled labelling models against the stock ones"
    add = experiment("paper-labels", "paper.agreement:compare_learners", about, split="train")
    add("--models", nargs="+", choices=MODELS, default=MODELS, help="(default: all)")
    add("--tables", type=positive, default=30, help=f"how many to draw {DEFAULT}")


def _run(args: argparse.Namespace) -> str:
    from lfe_plugins.benchmark.experiments.experiment import Experiment

    only_sets = not args.folder and any(vars(args).get(name) for name in RELATIONAL_SETS)
    sources, protocol = [] if only_sets else arguments.sources_of(args), arguments.protocol_of(args)
    protocol = replace(protocol, task=args.task)
    experiment = Experiment(args.name, sources, runner_of(args), args.output, protocol)
    function = resolve_name(f"lfe_plugins.benchmark.experiments.{args.function}")
    return experiment.run(function, **{name: getattr(args, name) for name in args.keywords})


def _speed(args: argparse.Namespace) -> str:
    from lfe_plugins.benchmark.experiments.speed.suite import run_suite

    pythons = {host: getattr(args, f"{host}_python") for host in HOSTS}
    return run_suite(args.cases, args.scale, args.output, pythons)
