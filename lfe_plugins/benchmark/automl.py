"""auto-sklearn with and without our features, in the same wall time."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.benchmark.judges import score
from lfe_plugins.benchmark.markdown import markdown_table
from lfe_plugins.benchmark.processes import ONE_THREAD, run_limited
from lfe_plugins.benchmark.splits import Split, split_table
from lfe_plugins.errors import LFEError
from lfe_plugins.parallel import Failure, cached_map
from lfe_plugins.training.corpus import Source

SIDES = ("without", "with")
# auto-sklearn's own tenth of the search is too short for one model when the search takes minutes.
EVALUATION_SHARE = 1 / 3
SPARE_SECONDS = 600  # For imports, compilation and predictions, before a search counts as hung.
# Arrow's own allocator reserves a gigabyte of addresses, which auto-sklearn's memory limit counts.
ENVIRONMENT = {**ONE_THREAD, "ARROW_DEFAULT_MEMORY_POOL": "system"}
COLUMNS = {
    "table": ("Table", ""),
    "without_error": ("Error without", ".4f"),
    "with_error": ("Error with", ".4f"),
    "cut": ("Cut", ".1%"),
    "without_finished": ("Evaluations without", ".0f"),
    "with_finished": ("Evaluations with", ".0f"),
    "with_features": ("Features", ".0f"),
}


def evenly_spaced(sources: Sequence[Source], count: int) -> list[Source]:
    """A choice that looks at nothing but the names' order."""
    ordered = sorted(sources, key=lambda source: source.name)
    count = min(count, len(ordered))
    return [ordered[i * len(ordered) // count] for i in range(count)]


def compare_searches(sources: Sequence[Source], python: Path, seconds: int, output: Path) -> str:
    """Write `autosklearn.csv` in `output`, and return the results as Markdown."""
    jobs = {source.name: (source, python.absolute(), seconds) for source in sources}
    results = cached_map(_search_both_ways, jobs, cache=output / "autosklearn", progress="Tables")
    failures = [f"{name}: {r.message}" for name, r in results.items() if isinstance(r, Failure)]
    rows = [{"table": name, **r} for name, r in results.items() if not isinstance(r, Failure)]
    if not rows:
        raise LFEError(f"No search finished. {failures[0]}")
    table = pd.DataFrame(rows)
    table["cut"] = 1 - table.with_error / table.without_error.where(table.without_error > 0)
    table.to_csv(output / "autosklearn.csv", index=False)
    mean = table.mean(numeric_only=True).to_frame().T.assign(table="Mean")
    lower = (table.with_error < table.without_error).sum()
    return "\n\n".join(
        [
            markdown_table(pd.concat([table, mean]), COLUMNS),
            f"Our features lowered the error on {lower} of {len(table)} tables; the median cut is "
            f"{table.cut.median():.1%}. Evaluations that crashed or ran out of memory: "
            f"{table.without_crashed.sum()} without, {table.with_crashed.sum()} with. "
            f"A search got {table.without_cpu_seconds.mean():.0f} CPU seconds on average without, "
            f"and {table.with_cpu_seconds.mean():.0f} with.",
            *(f"Left out, {failure}" for failure in failures),
        ]
    )


def _search_both_ways(source: Source, python: Path, seconds: int) -> dict[str, Any]:
    """Side by side: the limit is wall time, so both must meet the same load on the machine."""
    search = partial(_search, split_table(*source.load()), python, seconds)
    with ThreadPoolExecutor(len(SIDES)) as threads:
        results = dict(zip(SIDES, threads.map(search, SIDES)))
    return {f"{side}_{name}": value for side in SIDES for name, value in results[side].items()}


def _search(split: Split, python: Path, seconds: int, side: str) -> dict[str, Any]:
    limits = [str(seconds), str(int(seconds * EVALUATION_SHARE))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        split.X_train.to_parquet(folder / "train.parquet")
        split.X_test.to_parquet(folder / "test.parquet")
        np.save(folder / "labels.npy", split.y_train)
        command = [str(python), "-m", "lfe_plugins.benchmark.automl_worker", side, *limits]
        outcome = run_limited(command, folder, seconds + SPARE_SECONDS, ENVIRONMENT)
        if outcome.status != "ok":
            raise LFEError(f"The search {side} our features did not finish: {outcome.last_line}")
        facts = json.loads((folder / "facts.json").read_text())
        if not facts["finished"]:  # Its dummy model would swamp every mean.
            raise LFEError(f"The search {side} our features finished no model. Raise --seconds.")
        return {**score(split.y_test, np.load(folder / "probabilities.npy")), **facts}
