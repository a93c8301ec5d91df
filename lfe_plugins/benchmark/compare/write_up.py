"""A comparison's results as Markdown, plots and JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import pandas as pd

from lfe_plugins.benchmark import gains
from lfe_plugins.benchmark.compare import JUDGE_TITLES, REGRESSION_TITLES
from lfe_plugins.benchmark.compare.plots import write_plots
from lfe_plugins.benchmark.markdown import markdown_table, publish
from lfe_plugins.errors import LFEError

TITLES = {"classification": JUDGE_TITLES, "regression": REGRESSION_TITLES}


def write_up(
    results: pd.DataFrame, left_out: Sequence[str], folder: Path, coverage: bool = False
) -> str:
    """Write every file of the comparison into `folder`, and return the text of summary.md."""
    if "error" not in results:
        raise LFEError(" ".join(["Nothing could be measured.", *left_out[:1]]))
    results.to_json(folder / "results.json", orient="records", indent=1)
    gained, summary, cuts, panels = gains.against_raw(results), [], [], {}
    # A cut of one task's error says little of the other's, so they are never averaged.
    for (task, titles), judge in product(TITLES.items(), JUDGE_TITLES):
        title = titles[judge]
        rows, own = (r[(r.judge == judge) & (r.task == task)] for r in (gained, results))
        if len(rows):
            panels[title] = gains.per_table(rows)
            summary += [f"## {title}", *_summary(rows, own)]
            if coverage and "verdict_low" in rows and len(covered := gains.coverage(rows)):
                summary.append(markdown_table(covered, decimals=1))
            cuts += [f"## {title}", _cuts(panels[title])]
    write_plots(panels, folder)
    publish(folder / "per_table.md", cuts)
    return publish(folder / "summary.md", summary, [*_unscored(results), *left_out])


def _summary(rows: pd.DataFrame, results: pd.DataFrame) -> Iterator[str]:
    tables, failed = gains.per_table(rows), (results.status != "ok").groupby(results.method).sum()
    methods = gains.by_method(tables).join(failed.rename("failed"), how="right")
    methods = methods.sort_values("cut", ascending=False)
    yield markdown_table(methods.drop(columns=gains.SCORES))
    yield markdown_table(methods[gains.SCORES].dropna(axis=1, how="all"))
    for ours in tables.method[tables.method.str.startswith("lfe")].unique():
        yield markdown_table(gains.head_to_head(tables, ours).rename_axis(f"Lead of {ours} over"))
    if rows.seed.nunique() > 1:
        seeds = {seed: gains.by_method(gains.per_table(own)) for seed, own in rows.groupby("seed")}
        yield markdown_table(pd.concat(seeds, names=["seed"]).loc[:, "tables":"hurt"])


def _cuts(tables: pd.DataFrame) -> str:
    cuts = tables.pivot(index="table", columns="method", values="cut").add_prefix("Cut %: ")
    raw = tables[tables.method == "raw"].set_index("table").error.map("{:.4f}".format)
    return markdown_table(raw.to_frame("raw_error").join(cuts.drop(columns="Cut %: raw")), 1)


def _unscored(results: pd.DataFrame) -> Iterator[str]:
    failed = results[results.status != "ok"].drop_duplicates(["table", "seed", "method"])
    for row in failed.itertuples():
        yield f"{row.method} on {row.table}, seed {row.seed}: {row.status}, {row.reason}"
    raw = results[results.method == "raw"]
    for row in raw[raw.error < gains.SOLVED_ERROR].itertuples():
        yield f"{row.table}, seed {row.seed}: {row.judge} solves it from the raw columns"
