"""A comparison's results as Markdown, plots and JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import pandas as pd

from lfe_plugins.benchmark import gains
from lfe_plugins.benchmark.compare import EVENT_TITLES, JUDGE_TITLES, REGRESSION_TITLES
from lfe_plugins.benchmark.compare.plots import write_plots
from lfe_plugins.benchmark.markdown import markdown_table, publish
from lfe_plugins.errors import LFEError

TITLES = {"classification": JUDGE_TITLES, "regression": REGRESSION_TITLES, "events": EVENT_TITLES}
FACTS = ["task", "events", "log_label", "train_rows", "test_rows"]
KEYS = ["table", "seed", "judge", "method"]
CLAIMS = ["verdict_gain", "verdict_low", "verdict_high"]
PER_TABLE = ["auc", "rmse", "cut", "log_loss_cut", "squared_error_cut", *CLAIMS, *gains.COSTS]


def write_up(
    results: pd.DataFrame,
    left_out: Sequence[str],
    folder: Path,
    about: pd.DataFrame,
    coverage: bool = False,
) -> str:
    """Write every file of the comparison into `folder`, and return the text of summary.md.

    `about` has a row for each table, by name: where it came from, and whether it is `seen`.
    """
    if "error" not in results:
        raise LFEError(" ".join(["Nothing could be measured.", *left_out[:1]]))
    results.to_json(folder / "results.json", orient="records", indent=1)
    about = results.groupby("table")[FACTS].first().join(about)
    results = results.assign(section=results.task.mask(results.events, "events"))
    gained, summary, cuts, panels = gains.against_raw(results), [], [], {}
    # A cut of one task's error says little of the other's, so only the few event tables mix them.
    for (section, titles), judge in product(TITLES.items(), JUDGE_TITLES):
        title = titles[judge]
        rows, own = (r[(r.judge == judge) & (r.section == section)] for r in (gained, results))
        if len(rows):
            panels[title] = gains.per_table(gains.on_shared_seeds(rows))
            summary += [f"## {title}", *_summary(rows, own), *_by_seen(panels[title], about.seen)]
            if coverage and "verdict_low" in rows and len(covered := gains.coverage(rows)):
                summary.append(markdown_table(covered, decimals=1))
            cuts += [f"## {title}", _cuts(panels[title])]
    write_plots(panels, folder)
    each = results[[*KEYS, "status"]].merge(gained.reindex(columns=[*KEYS, *PER_TABLE]), how="left")
    each.join(about, on="table").to_csv(folder / "per_table.csv", index=False, float_format="%.6g")
    stated = about.loc[:, about.astype(bool).any() | (about.columns == "seen")]
    publish(folder / "per_table.md", [*cuts, "## The tables", stated.apply(_in_words)])
    return publish(folder / "summary.md", summary, [*_unscored(results), *left_out])


def _summary(rows: pd.DataFrame, results: pd.DataFrame) -> Iterator[str]:
    tables, failed = gains.per_table(rows), (results.status != "ok").groupby(results.method).sum()
    methods = gains.by_method(tables).join(failed.rename("failed"), how="right")
    methods.insert(1, "seeds", rows.groupby("method").seed.nunique())
    methods = methods.sort_values("cut", ascending=False)
    yield markdown_table(methods.drop(columns=gains.SCORES))
    yield markdown_table(methods[gains.SCORES].dropna(axis=1, how="all"))
    for ours in tables.method[tables.method.str.startswith("lfe")].unique():
        yield markdown_table(gains.head_to_head(rows, ours).rename_axis(f"Lead of {ours} over"))
    if rows.seed.nunique() > 1:
        seeds = {seed: gains.by_method(gains.per_table(own)) for seed, own in rows.groupby("seed")}
        yield markdown_table(pd.concat(seeds, names=["seed"]).loc[:, "tables":"hurt"])


def _cuts(tables: pd.DataFrame) -> str:
    """Each method's AUC or RMSE, with its cut in brackets."""
    levels = tables.auc.map("AUC {:.4f}".format).where(
        tables.auc.notna(), tables.rmse.map("RMSE {:,.5g}".format)
    )
    changes = tables.cut.map(" ({:+.1f}%)".format).where(tables.method != "raw", "")
    cells = tables.assign(cell=levels + changes).pivot(
        index="table", columns="method", values="cell"
    )
    return markdown_table(cells[["raw", *cells.columns.drop("raw")]])


def _by_seen(tables: pd.DataFrame, seen: pd.Series) -> Iterator[pd.DataFrame]:
    """The tables that shaped a design flatter it, so the others are also summed up alone."""
    parts = {
        key: gains.by_method(own) for key, own in tables.groupby(tables.table.map(_in_words(seen)))
    }
    if len(parts) > 1:
        yield pd.concat(parts, names=["seen"]).loc[:, "tables":"hurt"]


def _in_words(column: pd.Series) -> pd.Series:
    return column.map({True: "yes", False: "no"}) if column.dtype == bool else column


def _unscored(results: pd.DataFrame) -> Iterator[str]:
    failed = results[results.status != "ok"].drop_duplicates(["table", "seed", "method"])
    for row in failed.itertuples():
        yield f"{row.method} on {row.table}, seed {row.seed}: {row.status}, {row.reason}"
    raw = results[results.method == "raw"]
    for row in raw[raw.error < gains.SOLVED_ERROR].itertuples():
        yield f"{row.table}, seed {row.seed}: {row.judge} solves it from the raw columns"
