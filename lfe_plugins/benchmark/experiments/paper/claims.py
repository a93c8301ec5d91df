"""The paper's claims about Table 3, tested on its rerun."""

from __future__ import annotations

import pandas as pd

BASELINES = ["random", "majority", "brute_force", "evaluation"]
LFE = ["lfe_unary", "lfe_binary"]
_TIE = 1e-9


def f1_gains(results: pd.DataFrame) -> pd.DataFrame:
    """(tables, methods): F1 less that of the raw columns, for one model. NaN if unfinished."""
    f1 = results.pivot(index="table", columns="method", values="f1")[results["method"].unique()]
    return f1.drop(columns="raw").sub(f1["raw"], axis=0)[f1["raw"].notna()]


def method_summary(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each method, for one model. Means are over the tables that it finished."""
    gains, by_method = f1_gains(results), results.groupby("method", sort=False)
    figures = {
        "mean_gain": gains.mean(),
        "standard_error": gains.sem(),
        "wins": (gains > _TIE).sum(),
        "ties": (gains.abs() <= _TIE).sum(),
        "losses": (gains < -_TIE).sum(),
        "timeouts": by_method["status"].agg(lambda status: (status == "timeout").sum()),
        "seconds": by_method["seconds"].sum(),
    }
    return pd.DataFrame(figures).reindex(results["method"].unique()).rename_axis("method")


def claims(results: pd.DataFrame) -> dict[str, float]:
    """For one model, and among the paper's own methods. A tie for best counts as best."""
    gains = f1_gains(results).reindex(columns=BASELINES + LFE)

    def share_won(ours: list[str]) -> float:
        best = gains[BASELINES + ours].max(axis=1)
        return (gains[ours].max(axis=1) >= best - _TIE)[best > _TIE].mean()

    return {
        "LFE (unary or binary) is best, of tables that any method improves": share_won(LFE),
        "LFE unary is best, of tables that a unary method improves": share_won(["lfe_unary"]),
        "Nothing improves, of all tables": 1 - (gains[BASELINES + LFE] > _TIE).any(axis=1).mean(),
        "Mean F1 gain of LFE unary": gains["lfe_unary"].mean(),
        "Mean F1 gain of LFE binary": gains["lfe_binary"].mean(),
    }
