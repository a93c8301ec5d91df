"""New processes: starting up, the command line, and the trainer."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import lfe_plugins
from lfe_plugins import LFETransformer, Recipe
from lfe_plugins.benchmark.compare.methods.with_lfe import warm_up
from lfe_plugins.benchmark.experiments.costs import Cost, cost_of
from lfe_plugins.benchmark.experiments.speed.rows import Row, Setup, check, versus
from lfe_plugins.benchmark.tables import planted_table, shape
from lfe_plugins.training.corpus import list_tables
from lfe_plugins.training.learners import stock_classifier
from lfe_plugins.training.paper_labels import Limits, label_source

HEAVY_MODULES = {"numba", "lightgbm", "torch"}
LFE = "import sys; from lfe_plugins.cli import main; sys.exit(main())"
FIRST_FIT = "from lfe_plugins.benchmark.compare.methods.with_lfe import warm_up; warm_up()"
LOAD_RECIPE = "from lfe_plugins import Recipe; Recipe.load('recipe.json')"


def start_up(setup: Setup) -> Iterator[Row]:
    lfe = LFETransformer().fit(*planted_table(2_000, 8, categories=2, seed=11))
    lfe.trial_recipe_.save("recipe.json")
    pandas = _python("-c", "import pandas").cpu
    for work, code in (("lfe --help", [LFE, "--help"]), ("Load a recipe", [LOAD_RECIPE])):
        yield versus(work, _python("-c", *code).cpu, "import pandas", pandas)
        trace = _python("-X", "importtime", "-c", *code).result.stderr
        imported = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
        yield check("It imports neither numba, LightGBM nor torch", not imported & HEAVY_MODULES)

    environment = _read_only_install(Path.cwd())
    first, second = (_python("-c", FIRST_FIT, environment=environment).cpu for _ in range(2))
    work = "Start and fit 600 rows from a read-only install, second time"
    yield versus(work, second, "first time, compiling", first, at_most=0.5)
    libraries = _python("-c", "import lightgbm, numba, pandas, sklearn.ensemble").cpu
    yield versus("The same", second, "importing the libraries alone", libraries)


def fit_and_apply(setup: Setup) -> Iterator[Row]:
    def fit_here(path: str) -> None:
        frame = pd.read_csv(path) if path.endswith(".csv") else pd.read_parquet(path)
        LFETransformer().fit(frame.drop(columns="target"), frame["target"])

    def apply_here(path: str) -> None:
        recipe = Recipe.load("recipe.json")
        if path.endswith(".csv"):
            recipe.transform(pd.read_csv(path)).to_csv("here.csv", index=False)
        else:
            recipe.transform(pd.read_parquet(path)).to_parquet("here.parquet")

    warm_up()
    for rows, path in ((1_000, "a.csv"), (50_000, "b.csv"), (300_000, "c.parquet")):
        X, y = planted_table(setup.size(rows), 18, categories=2, seed=12)
        frame = X.assign(target=y)
        (frame.to_csv if path.endswith(".csv") else frame.to_parquet)(path, index=False)
        table, baseline = f"{shape(X)} in {Path(path).suffix[1:]}", "pandas in a warm process"
        ours = _lfe("fit", path, "--target", "target", "-o", "recipe.json")
        yield versus(f"lfe fit, {table}", ours, baseline, cost_of(fit_here, path).cpu)
        ours = _lfe("apply", "recipe.json", path, "-o", f"out-{path}")
        yield versus(f"lfe apply, {table}", ours, baseline, cost_of(apply_here, path).cpu)


def trainer(setup: Setup) -> Iterator[Row]:
    folder = Path("history")
    folder.mkdir()
    sizes = [(300, 5), (500, 8), (1_000, 6), (2_000, 5), (setup.size(50_000), 10)]
    for seed, (rows, columns) in enumerate(sizes):
        X, y = planted_table(rows, columns, seed=seed)
        X.assign(target=y).to_parquet(folder / f"table{seed}.parquet")

    source, one_pair = list_tables(folder)[0], Limits(columns=2, pairs=1)
    label_source(source, "lightgbm", one_pair, 0)
    ours, theirs = (
        cost_of(label_source, source, model, one_pair, 0).cpu
        for model in ("lightgbm", stock_classifier("lightgbm"))
    )
    yield versus("The paper's labels for two columns and their pair", ours, "LightGBM", theirs)
    for options in ("--strategy verified", "--strategy paper --max-pairs 6"):
        command = ["train", str(folder), *options.split(), "-o", "weights.npz", "--jobs", "1"]
        first, again = (_lfe(*command, "--cache", "labels") for _ in range(2))
        work = f"lfe train {options}, {len(sizes)} tables"
        yield versus(work, first, "with its labels cached", again)


def _python(*arguments: str, environment: dict[str, str] | None = None) -> Cost:
    command = [sys.executable, *arguments]
    cost = cost_of(subprocess.run, command, env=environment, capture_output=True, text=True)
    if cost.result.returncode:
        sys.exit(cost.result.stderr)
    return cost


def _lfe(*arguments: str) -> float:
    return _python("-c", LFE, *arguments).cpu


def _read_only_install(scratch: Path) -> dict[str, str]:
    """Copy the package where nothing can be cached beside it; return an environment to use it."""
    copy = scratch / "site" / "lfe_plugins"
    shutil.copytree(lfe_plugins.__path__[0], copy, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(copy.rglob("__init__.py")):
        module.with_name("__pycache__").touch()  # A file in its place stops even the superuser.
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return {**environment, "PYTHONPATH": str(copy.parent), "XDG_CACHE_HOME": str(scratch / "cache")}
