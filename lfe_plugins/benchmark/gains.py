"""From one row per table, seed, method and judge to the figures that compare the methods."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import stats

SOLVED_ERROR = 0.002  # A share of less error than this is noise, so such a table is left out.
HURT_CUT = -3
TIED_CUT = 0.05  # It rounds to 0.0, and a solver's last digits can give as much.
SHORTEST_SECONDS = 0.01  # The resolution of a child process's clock.
SCORES = ["auc", "error", "log_loss", "log_loss_cut", "f1", "f1_gain", "squared_error_cut"]
COSTS = ["added", "seconds", "model_seconds", "peak_megabytes"]


def against_raw(results: pd.DataFrame) -> pd.DataFrame:
    """Return the scored results, each with its gains over the raw columns of the same split."""
    keys, scores = ["table", "seed", "judge"], ["error", "log_loss", "f1", "squared_error"]
    results = results.assign(**{name: np.nan for name in scores if name not in results})
    raw = results.loc[results.method == "raw", [*keys, *scores]]
    rows = results.dropna(subset="error").merge(raw, on=keys, suffixes=("", "_raw"))
    rows = rows[rows.error_raw >= SOLVED_ERROR]

    def cut(score: str) -> pd.Series:
        return (100 * (1 - rows[score] / rows[f"{score}_raw"])).clip(lower=-100)

    return rows.assign(
        auc=(1 - rows.error).where(rows.squared_error.isna()),
        rmse=np.sqrt(rows.squared_error),
        cut=cut("error"),
        log_loss_cut=cut("log_loss"),
        squared_error_cut=cut("squared_error"),
        f1_gain=rows.f1 - rows.f1_raw,
    )


def on_shared_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the seeds that most methods have run, as a split moves every method's figures."""
    methods = rows.groupby("seed").method.transform("nunique")
    return rows[methods == methods.max()]


def per_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Average one judge's rows over seeds: tables, not seeds, are the independent samples."""
    rows = rows.reindex(columns=["table", "method", "cut", "rmse", *SCORES, *COSTS])
    return rows.groupby(["table", "method"], as_index=False, sort=False).mean()


def geometric_mean(seconds: pd.Series) -> float:
    return float(stats.gmean(seconds.clip(lower=SHORTEST_SECONDS)))


def by_method(tables: pd.DataFrame) -> pd.DataFrame:
    """Summarise each method over the tables that it finished."""
    return tables.groupby("method", sort=False).agg(
        tables=("cut", "size"),
        cut=("cut", "mean"),
        median_cut=("cut", "median"),
        worst_cut=("cut", "min"),
        won=("cut", lambda cuts: (cuts > TIED_CUT).sum()),
        lost=("cut", lambda cuts: (cuts < -TIED_CUT).sum()),
        hurt=("cut", lambda cuts: (cuts < HURT_CUT).sum()),
        **{name: (name, geometric_mean if "seconds" in name else "median") for name in COSTS},
        **{name: (name, "mean") for name in SCORES},
    )


def head_to_head(rows: pd.DataFrame, ours: str) -> pd.DataFrame:
    """Compare `ours` with each other method, on the splits that both finished."""
    rows = rows.reindex(columns=["table", "seed", "method", "cut", *COSTS])
    own = rows[rows.method == ours].drop(columns="method")
    pairs = rows[rows.method != ours].merge(own, on=["table", "seed"], suffixes=("", "_ours"))
    pairs = pairs.groupby(["method", "table"]).mean()
    leads = {method: _paired(rows) for method, rows in pairs.groupby("method")}
    return pd.DataFrame.from_dict(leads, orient="index").rename_axis("method")


def _paired(rows: pd.DataFrame) -> dict[str, float]:
    lead = (rows.cut_ours - rows.cut).to_numpy()
    resampled = np.random.default_rng(0).choice(lead, (10_000, len(lead))).mean(axis=1)
    low, high = np.quantile(resampled, [0.05, 0.95]) if len(lead) > 1 else (np.nan, np.nan)
    decided = lead[abs(lead) > TIED_CUT]
    theirs = geometric_mean(rows.seconds.fillna(0) + rows.model_seconds)
    return {
        "tables": len(lead),
        "lead": lead.mean(),
        "low": low,
        "high": high,
        "won": (lead > TIED_CUT).sum(),
        "lost": (lead < -TIED_CUT).sum(),
        "p_value": stats.wilcoxon(decided).pvalue if len(decided) else np.nan,
        "speed_up": geometric_mean(rows.seconds) / geometric_mean(rows.seconds_ours),
        "speed_up_with_model": theirs / geometric_mean(rows.seconds_ours + rows.model_seconds_ours),
    }


def coverage(rows: pd.DataFrame) -> pd.DataFrame:
    """How often the verdict's interval holds the test rows' gain, where features were added."""
    rows = rows.dropna(subset=["verdict_low", "verdict_high"])
    fresh = 1 - (rows.log_loss / rows.log_loss_raw).fillna(
        rows.squared_error / rows.squared_error_raw
    )
    shares = {
        "Covered %": fresh.between(rows.verdict_low, rows.verdict_high),
        "Test gain below %": fresh < rows.verdict_low,
        "Test gain above %": fresh > rows.verdict_high,
        "Mean claimed gain %": rows.verdict_gain,
        "Mean test gain %": fresh,
    }
    methods = pd.DataFrame(shares).groupby(rows.method)
    widths = 100 * (rows.verdict_high - rows.verdict_low).groupby(rows.method).median()
    return (100 * methods.mean()).assign(median_width=widths, verdicts=methods.size())
