"""Results as Markdown, in which each figure has one heading and one format."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

FIGURES = {
    "auc": ("AUC", ".4f"),
    "rmse": ("RMSE", ",.5g"),
    "cut": ("Mean cut %", ".1f"),
    "median_cut": ("Median cut %", ".1f"),
    "worst_cut": ("Worst cut %", ".1f"),
    "log_loss_cut": ("Log loss cut %", ".1f"),
    "squared_error_cut": ("Squared error cut %", ".1f"),
    "added": ("Features added", ",.0f"),
    "seconds": ("CPU s", ".2f"),
    "model_seconds": ("Model's CPU s", ".2f"),
    "peak_megabytes": ("Peak MB", ",.0f"),
    "lead": ("Lead", "+.1f"),
    "low": ("90% from", "+.1f"),
    "high": ("90% to", "+.1f"),
    "p_value": ("Wilcoxon p", ".2g"),
    "speed_up": ("Their CPU ÷ ours", ".1f"),
    "speed_up_with_model": ("With the model", ".1f"),
}


def escape(text: object) -> str:
    """Keep a name or a message as plain text on one line."""
    return re.sub(r"([\\`*|<>\[\]&]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(str(text).split()))


def markdown_table(frame: pd.DataFrame, decimals: int = 4) -> str:
    """Show the index, then every column. `decimals` is for small figures not in FIGURES."""
    cells, alignment = {}, []
    for name, column in frame.reset_index().items():
        spec = ""
        if pd.api.types.is_numeric_dtype(column):
            places = 1 if column.abs().max() >= 10 else decimals
            spec = f",.{places if (column.dropna() % 1).any() else 0}f"
        words = name.replace("_", " ")
        heading, spec = FIGURES.get(name, (words[:1].upper() + words[1:], spec))
        cells[escape(heading)] = ["" if pd.isna(v) else escape(format(v, spec)) for v in column]
        alignment.append("right" if spec else "left")
    return pd.DataFrame(cells).to_markdown(index=False, disable_numparse=True, colalign=alignment)


def publish(path: Path, blocks: Sequence[str | pd.DataFrame], left_out: Sequence[str] = ()) -> str:
    """Write paragraphs and tables to `path`, then what could not be measured; return that text."""
    parts = [block if isinstance(block, str) else markdown_table(block) for block in blocks]
    if left_out:
        parts += ["## Failed or left out", "\n".join(f"- {escape(note)}" for note in left_out)]
    text = "\n\n".join(parts)
    path.write_text(text + "\n", encoding="utf-8")
    return text
