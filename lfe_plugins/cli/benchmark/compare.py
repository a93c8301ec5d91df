"""`lfe benchmark compare`."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lfe_plugins.benchmark.compare import JUDGE_TITLES, OURS, PEERS
from lfe_plugins.cli.arguments import positive
from lfe_plugins.cli.benchmark import arguments
from lfe_plugins.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

METHODS, JUDGES = ("raw", *PEERS, *OURS), tuple(JUDGE_TITLES)
# Those that bring their own model are slow, so they run only when they are named.
USUAL_METHODS = [
    name for name in METHODS if name not in PEERS or PEERS[name].function == "generate"
]
TASKS = ("auto", "classification", "regression")


def add_command(commands: Any) -> None:
    about = "compare the gain of raw columns, peer tools and both strategies"
    parser = arguments.add_benchmark(commands, "compare", about, _compare)
    arguments.add_tables(parser)
    add = parser.add_argument
    add("--task", choices=TASKS, default="auto", help="(default: each table's own)")
    add("--options", **arguments.OPTIONS)
    add("--seeds", nargs="+", type=int, default=[0], help="one split for each (default: 0)")
    add(
        "--methods",
        nargs="+",
        choices=METHODS,
        default=USUAL_METHODS,
        help="(default: all but the two boosters)",
    )
    add("--judges", nargs="+", choices=JUDGES, default=JUDGES[:3], help="(default: first three)")
    add("--skip", nargs="+", type=_pair, default=[], metavar="METHOD:JUDGE", help="pairs to omit")
    add(
        "--seen",
        nargs="+",
        default=[],
        metavar="NAME",
        help="tables or splits that shaped a method",
    )
    add("--coverage", action="store_true", help="check each verdict's interval on the test rows")
    add("--time-limit", type=positive, default=300, help="CPU seconds a fit (default: 300)")
    add("--redo", action="store_true", help="discard the saved results of --methods first")
    add("--jobs", type=int, default=1, help="trials at once; -1 for every core (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="run the trials on this Dask cluster")


def _compare(args: argparse.Namespace) -> str:
    from lfe_plugins import LFETransformer
    from lfe_plugins.benchmark.compare.comparison import Comparison
    from lfe_plugins.benchmark.compare.trial import Method
    from lfe_plugins.benchmark.compare.write_up import write_up
    from lfe_plugins.parallel import Runner

    options, known = dict(args.options), LFETransformer().get_params()
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f"--options has {', '.join(unknown)}. Choose from {', '.join(known)}.")
    if isinstance(options.get("weights"), str):  # Each fit runs in a folder of its own.
        options["weights"] = str(Path(options["weights"]).resolve())
    sources = [source for source in arguments.sources_of(args) if source.may_be_for(args.task)]
    if not sources:
        raise InputError(f"The manifest lists no such table for {args.task}. Leave out --task.")
    about = _about([source.name for source in sources], args.folder, args.seen)
    comparison = Comparison(
        output=args.output,
        protocol=replace(arguments.protocol_of(args), task=args.task),
        seeds=args.seeds,
        methods=[Method(name, options if name in OURS else {}) for name in args.methods],
        judges=args.judges,
        skipped=args.skip,
        time_limit=args.time_limit,
        redo=args.redo,
    )
    runner = Runner(n_jobs=args.jobs, scheduler=args.scheduler, progress=True)
    summary = write_up(*comparison.run(sources, runner), args.output, about, args.coverage)
    print(f"Tables and plots are in {args.output}", file=sys.stderr)
    return summary


def _about(names: list[str], folder: str | None, seen: list[str]) -> pd.DataFrame:
    from lfe_plugins.benchmark.manifest import PROVENANCE, read_manifest

    manifest = read_manifest(folder)
    if unknown := sorted(set(seen) - {*names, *manifest.index, *manifest.split}):
        raise InputError(f"--seen has {', '.join(unknown)}, which is neither a table nor a split.")
    about = manifest[PROVENANCE].reindex(names, fill_value="")
    return about.assign(seen=about.index.isin(seen) | about.split.isin(seen))


def _pair(text: str) -> tuple[str, str]:
    method, _, judge = text.partition(":")
    if method not in METHODS or judge not in JUDGES:
        raise argparse.ArgumentTypeError(f"{text!r} is not a pair like tabprep:random_forest")
    return method, judge
