"""A comparison's results as Markdown, plots and JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from lfe_plugins.benchmark import summary
from lfe_plugins.benchmark.markdown import escape, markdown_table
from lfe_plugins.benchmark.plots import write_plots

TITLES = {
    "lightgbm": "LightGBM",
    "tuned_lightgbm": "Tuned LightGBM",
    "random_forest": "Random forest",
    "linear": "Logistic regression",
}
GAIN_COLUMNS = {
    "method": ("Method", ""),
    "tables": ("Tables", ".0f"),
    "failed": ("Failed", ".0f"),
    "mean_cut": ("Mean cut %", ".1f"),
    "median_cut": ("Median cut %", ".1f"),
    "worst_cut": ("Worst cut %", ".1f"),
    "hurt": ("Hurt", ".0f"),
    "added": ("Features added", ",.0f"),
    "seconds": ("CPU s", ".2f"),
    "model_seconds": ("Model's CPU s", ".2f"),
    "megabytes": ("Peak MB", ",.0f"),
}
SCORE_COLUMNS = {
    "method": ("Method", ""),
    "error": ("Error", ".4f"),
    "log_loss": ("Log loss", ".4f"),
    "log_loss_cut": ("Log loss cut %", ".1f"),
    "f1": ("F1", ".4f"),
    "f1_gain": ("F1 gain", "+.4f"),
}
LEAD_COLUMNS = {
    "tables": ("Tables", ".0f"),
    "our_cut": ("Our cut %", ".1f"),
    "their_cut": ("Their cut %", ".1f"),
    "lead": ("Lead", "+.1f"),
    "low": ("90% from", "+.1f"),
    "high": ("90% to", "+.1f"),
    "won": ("Won", ".0f"),
    "lost": ("Lost", ".0f"),
    "p_value": ("Wilcoxon p", ".2g"),
    "speed_up": ("Their CPU ÷ ours", ".1f"),
    "speed_up_with_model": ("With the model", ".1f"),
}
COVERAGE_COLUMNS = {
    "method": ("Verdict of", ""),
    "fits": ("Fits", ".0f"),
    "covered": ("Covered %", ".0f"),
    "below": ("Test gain below %", ".0f"),
    "above": ("Test gain above %", ".0f"),
    "claimed": ("Mean claimed gain %", ".1f"),
    "fresh": ("Mean test gain %", ".1f"),
    "width": ("Median width", ".1f"),
}


def write_up(results: pd.DataFrame, left_out: Sequence[str], folder: Path) -> str:
    """Write every file of the comparison into `folder`, and return the text of summary.md."""
    results.to_json(folder / "results.json", orient="records", indent=1)
    rows = summary.against_raw(results)
    judged = {name: rows[rows.judge == name] for name in TITLES if (rows.judge == name).any()}
    blocks = [
        block
        for name, own in judged.items()
        for block in (f"## {TITLES[name]}", *_judge_tables(own, results[results.judge == name]))
    ]
    if notes := [*_unscored(results), *left_out]:
        blocks += ["## Failed or left out", "\n".join(f"- {escape(note)}" for note in notes)]
    text = "\n\n".join(blocks) + "\n"
    (folder / "summary.md").write_text(text, encoding="utf-8")

    panels = {TITLES[name]: summary.per_table(own) for name, own in judged.items()}
    cuts = [f"## {title}\n\n{_cuts(tables)}\n" for title, tables in panels.items()]
    (folder / "per_table.md").write_text("\n".join(cuts), encoding="utf-8")
    write_plots(panels, folder)
    return text


def _judge_tables(rows: pd.DataFrame, results: pd.DataFrame) -> Iterator[str]:
    tables = summary.per_table(rows)
    methods = summary.by_method(tables, results).reset_index()
    yield markdown_table(methods, GAIN_COLUMNS)
    yield markdown_table(methods, SCORE_COLUMNS)
    for ours in sorted(name for name in set(tables.method) if name.split()[0] == "lfe"):
        leads = summary.head_to_head(tables, ours).reset_index()
        yield markdown_table(leads, {"method": (f"{ours} against", ""), **LEAD_COLUMNS})
    if rows.seed.nunique() > 1:
        yield _seeds(rows[rows.method != "raw"])
    if len(coverage := summary.coverage(rows)):
        yield markdown_table(coverage.reset_index(), COVERAGE_COLUMNS)


def _seeds(rows: pd.DataFrame) -> str:
    seeds = rows.groupby(["method", "seed"], as_index=False).agg(
        tables=("cut", "size"),
        mean_cut=("cut", "mean"),
        median_cut=("cut", "median"),
        hurt=("cut", lambda cuts: (cuts < summary.HURT_CUT).sum()),
    )
    headings = {**GAIN_COLUMNS, "seed": ("Seed", "d")}
    return markdown_table(seeds, {name: headings[name] for name in seeds})


def _cuts(tables: pd.DataFrame) -> str:
    cuts = tables.pivot(index="table", columns="method", values="cut")
    cuts["raw"] = tables[tables.method == "raw"].set_index("table").error
    methods = {name: (f"{name} cut %", ".1f") for name in cuts if name != "raw"}
    columns = {"table": ("Table", ""), "raw": ("Raw error", ".4f"), **methods}
    return markdown_table(cuts.reset_index(), columns)


def _unscored(results: pd.DataFrame) -> Iterator[str]:
    failed = results[results.status != "ok"].drop_duplicates(["table", "seed", "method"])
    for row in failed.itertuples():
        yield f"{row.method} on {row.table}, seed {row.seed}: {row.status}, {row.reason}"
    raw = results[results.method == "raw"]
    for row in raw[raw.error < summary.SOLVED_ERROR].itertuples():
        yield f"{row.table}, seed {row.seed}: {row.judge} solves it from the raw columns"
