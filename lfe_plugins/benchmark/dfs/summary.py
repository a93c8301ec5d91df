"""The two methods side by side, by task and overall."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from lfe_plugins.benchmark.markdown import escape, markdown_table
from lfe_plugins.files import atomic_path

WIDE = 1_000  # Features that exhaustive DFS generates.

BY_TASK = {
    "task": ("Task", ""),
    "generated_dfs": ("DFS features", ",.0f"),
    "generated": ("Ours", ",.0f"),
    "screened": ("On a sample", ",.0f"),
    "error_dfs": ("DFS error", ".4f"),
    "error": ("Our error", ".4f"),
    "seconds_dfs": ("DFS s", ".1f"),
    "seconds": ("Our s", ".1f"),
    "megabytes_dfs": ("DFS MB", ".0f"),
    "megabytes": ("Our MB", ".0f"),
}
OVERALL = {
    "tasks": ("Tasks", ""),
    "count": ("Number", "d"),
    "generated": ("Fewer features, ×", ".0f"),
    "error_dfs": ("DFS mean error", ".4f"),
    "error": ("Our mean error", ".4f"),
    "wins": ("Ours is lower on", "d"),
    "seconds": ("Less time, ×", ".1f"),
    "megabytes": ("Less memory, ×", ".1f"),
    "process_megabytes": ("Smaller process, ×", ".1f"),
}


def write_up(results: pd.DataFrame, output: Path) -> str:
    """Write results.json and summary.md, and return the latter's text."""
    failed = results.reindex(columns=["failure"])["failure"].notna()
    parts = []
    paired = side_by_side(results[~failed])
    if len(paired):
        parts += [markdown_table(overall(paired), OVERALL), markdown_table(paired, BY_TASK)]
    for row in results[failed].itertuples():
        parts.append(f"Left out {escape(row.task)}, as {row.method} failed: {escape(row.failure)}")
    text = "\n\n".join(parts)
    output.mkdir(parents=True, exist_ok=True)
    with atomic_path(output / "results.json") as path:
        results.to_json(path, orient="records", indent=1)
    with atomic_path(output / "summary.md") as path:
        path.write_text(text + "\n", encoding="utf-8")
    return text


def side_by_side(results: pd.DataFrame) -> pd.DataFrame:
    ours, theirs = (results[results["method"] == name] for name in ("pruned", "exhaustive"))
    return ours.merge(theirs, on="task", suffixes=("", "_dfs"))


def overall(paired: pd.DataFrame) -> pd.DataFrame:
    wide = paired[paired["generated_dfs"] >= WIDE]
    subsets = {"All": paired, f"DFS makes {WIDE:,} or more": wide}
    return pd.DataFrame([{"tasks": k, **_overall(v)} for k, v in subsets.items() if len(v)])


def _overall(paired: pd.DataFrame) -> dict[str, float]:
    """Ratios are geometric means. No features, or no memory, count as one."""
    floors = {"generated": 1, "seconds": 0.01, "megabytes": 1, "process_megabytes": 1}
    ratios = {
        name: np.exp(np.log(paired[f"{name}_dfs"].clip(low) / paired[name].clip(low)).mean())
        for name, low in floors.items()
    }
    errors = paired[["error_dfs", "error"]].mean().to_dict()
    wins = int((paired["error"] < paired["error_dfs"]).sum())
    return {"count": len(paired), "wins": wins, **errors, **ratios}
