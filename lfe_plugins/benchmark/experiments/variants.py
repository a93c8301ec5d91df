"""Variants of our own fit, each judged by LightGBM in this process."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from functools import cache

import pandas as pd

from lfe_plugins.benchmark import gains
from lfe_plugins.benchmark.jobs import Record
from lfe_plugins.benchmark.splits import Split
from lfe_plugins.recipe import Recipe

MODEL = "lightgbm"


def judge_variants(
    table: str, split: Split, fits: Mapping[str, Callable[[], Recipe]]
) -> list[Record]:
    """A record for the raw columns and for each fit. Equal recipes are judged once."""

    @cache
    def judge(recipe: str | None) -> dict[str, float]:
        rows = Recipe.from_json(recipe).transform(split.rows) if recipe else split.rows
        return split.judge(MODEL, rows)

    records: list[Record] = [{"method": "raw", **judge(None)}]
    for name, fit in fits.items():
        start, recipe = time.process_time(), fit()
        costs = {"seconds": time.process_time() - start, "added": len(recipe.names)}
        scores = judge(recipe.to_json() if recipe.names else None)
        records.append({"method": name, **costs, **scores})
    return [{"table": table, "seed": 0, "judge": MODEL, **record} for record in records]


def summarise(results: pd.DataFrame, ours: str) -> pd.DataFrame:
    """Each variant's gain, and the lead of `ours` over it."""
    rows = gains.against_raw(results).query("method != 'raw'")
    figures = ["tables", "cut", "median_cut", "hurt", "log_loss_cut", "added", "seconds"]
    leads = gains.head_to_head(rows, ours).reindex(columns=["lead", "low", "high", "won", "lost"])
    return gains.by_method(gains.per_table(rows))[figures].join(leads)
