"""From one row per table, seed, method and judge to the figures that compare the methods."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import stats

SOLVED_ERROR = 0.002  # A share of less error than this is noise, so such a table is left out.
HURT_CUT = -3
SHORTEST_SECONDS = 0.01  # The resolution of a child process's clock.
_AVERAGED = [
    "cut",
    "error",
    "log_loss",
    "log_loss_cut",
    "f1",
    "f1_gain",
    "added",
    "seconds",
    "model_seconds",
    "megabytes",
]


def against_raw(results: pd.DataFrame) -> pd.DataFrame:
    """Return the finished results, each with its gains over the raw columns of the same split."""
    keys = ["table", "seed", "judge"]
    finished = results[results.status == "ok"]
    raw = finished.loc[finished.method == "raw", [*keys, "error", "log_loss", "f1"]]
    rows = finished.merge(raw, on=keys, suffixes=("", "_raw"))
    rows = rows[rows.error_raw >= SOLVED_ERROR]
    return rows.assign(
        cut=(100 * (1 - rows.error / rows.error_raw)).clip(lower=-100),
        log_loss_cut=(100 * (1 - rows.log_loss / rows.log_loss_raw)).clip(lower=-100),
        f1_gain=rows.f1 - rows.f1_raw,
    )


def per_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Average one judge's rows over seeds: tables, not seeds, are the independent samples."""
    rows = rows.reindex(columns=["table", "method", *_AVERAGED])
    return rows.groupby(["table", "method"], as_index=False).mean()


def geometric_mean(seconds: pd.Series) -> float:
    return float(stats.gmean(seconds.clip(lower=SHORTEST_SECONDS)))


def by_method(tables: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Summarise each method over the tables that it finished, and count those that it did not."""
    summary = tables.groupby("method").agg(
        tables=("cut", "size"),
        mean_cut=("cut", "mean"),
        median_cut=("cut", "median"),
        worst_cut=("cut", "min"),
        hurt=("cut", lambda cuts: (cuts < HURT_CUT).sum()),
        error=("error", "mean"),
        log_loss=("log_loss", "mean"),
        log_loss_cut=("log_loss_cut", "mean"),
        f1=("f1", "mean"),
        f1_gain=("f1_gain", "mean"),
        added=("added", "median"),
        seconds=("seconds", geometric_mean),
        model_seconds=("model_seconds", geometric_mean),
        megabytes=("megabytes", "median"),
    )
    summary.loc[summary.index == "raw", "seconds"] = np.nan
    failed = (results.status != "ok").groupby(results.method).sum().rename("failed")
    return summary.join(failed, how="right").sort_values("mean_cut", ascending=False)


def head_to_head(tables: pd.DataFrame, ours: str) -> pd.DataFrame:
    """Compare `ours` with each other method, on the tables that both finished."""
    mine = tables[tables.method == ours].set_index("table")
    rows = {}
    for method, theirs in tables[tables.method != ours].set_index("table").groupby("method"):
        shared = mine.index.intersection(theirs.index)
        if len(shared):
            rows[method] = _paired(mine.loc[shared], theirs.loc[shared])
    leads = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
    leads.loc[leads.index == "raw", "speed_up"] = np.nan
    return leads


def _paired(ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, float]:
    lead = (ours.cut - theirs.cut).to_numpy()
    resampled = np.random.default_rng(0).choice(lead, (10_000, len(lead))).mean(axis=1)
    low, high = np.quantile(resampled, [0.05, 0.95]) if len(lead) > 1 else (np.nan, np.nan)
    with_model = [geometric_mean(side.seconds + side.model_seconds) for side in (ours, theirs)]
    return {
        "tables": len(lead),
        "our_cut": ours.cut.mean(),
        "their_cut": theirs.cut.mean(),
        "lead": lead.mean(),
        "low": low,
        "high": high,
        "won": (lead > 0).sum(),
        "lost": (lead < 0).sum(),
        "p_value": stats.wilcoxon(lead[lead != 0]).pvalue if lead.any() else np.nan,
        "speed_up": geometric_mean(theirs.seconds) / geometric_mean(ours.seconds),
        "speed_up_with_model": with_model[1] / with_model[0],
    }


def coverage(rows: pd.DataFrame) -> pd.DataFrame:
    """How often the verdict's interval holds the gain that its features give on the test rows."""
    if "frozen_log_loss" not in rows:
        return pd.DataFrame()
    rows = rows.dropna(subset=["frozen_log_loss", "verdict_low", "verdict_high"])
    fresh = 1 - rows.frozen_log_loss / rows.log_loss_raw
    checks = rows.assign(
        covered=100 * fresh.between(rows.verdict_low, rows.verdict_high),
        below=100 * (fresh < rows.verdict_low),
        above=100 * (fresh > rows.verdict_high),
        claimed=100 * rows.verdict_gain,
        fresh=100 * fresh,
        width=100 * (rows.verdict_high - rows.verdict_low),
    )
    return checks.groupby("method").agg(
        fits=("covered", "size"),
        covered=("covered", "mean"),
        below=("below", "mean"),
        above=("above", "mean"),
        claimed=("claimed", "mean"),
        fresh=("fresh", "mean"),
        width=("width", "median"),
    )
