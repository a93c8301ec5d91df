"""Data frames as Markdown tables."""

from __future__ import annotations

import re
from collections.abc import Mapping

import pandas as pd


def escape(text: object) -> str:
    """Keep a name or a message as plain text on one line."""
    return re.sub(r"([\\`*|<>\[\]&]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(str(text).split()))


def markdown_table(frame: pd.DataFrame, columns: Mapping[str, tuple[str, str]]) -> str:
    """`columns` gives each shown column's heading and format; a missing value is left blank."""
    cells = {
        escape(heading): ["" if pd.isna(v) else escape(format(v, spec)) for v in frame[name]]
        for name, (heading, spec) in columns.items()
    }
    alignment = ["right" if spec else "left" for _, spec in columns.values()]
    return pd.DataFrame(cells).to_markdown(index=False, disable_numparse=True, colalign=alignment)
