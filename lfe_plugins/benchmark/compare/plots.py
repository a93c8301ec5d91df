"""The comparison's two plots, each with a panel for every judge."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from lfe_plugins.benchmark.gains import geometric_mean

Panels = Mapping[str, pd.DataFrame]  # A title, and one row for each table and method.
Styles = dict[str, dict[str, Any]]
CUT_LABEL = "Error removed (%)"


def write_plots(panels: Panels, folder: Path) -> None:
    panels = {title: rows[rows.method != "raw"] for title, rows in panels.items()}
    panels = {title: rows for title, rows in panels.items() if len(rows)}
    if not panels:
        return
    methods = sorted({method for rows in panels.values() for method in rows.method})
    styles = {
        method: {"color": f"C{index}", "marker": marker}
        for (index, method), marker in zip(enumerate(methods), cycle("sDo^vP<X>"))
    }
    _gain_against_time(panels, styles).savefig(folder / "gain_against_time.png", dpi=130)
    _gain_per_table(panels, styles).savefig(folder / "gain_per_table.png", dpi=130)


def _figure(panels: Panels, styles: Styles, height: float, sharey: bool) -> tuple[Figure, Any]:
    figure = Figure(figsize=(2 + 3.6 * len(panels), height), layout="constrained")
    axes = figure.subplots(1, len(panels), sharey=sharey, squeeze=False)[0]
    for axis, title in zip(axes, panels):
        axis.set_title(title)
        axis.grid(alpha=0.25)
        axis.spines[["top", "right"]].set_visible(False)
    keys = [axes[0].scatter([], [], **style) for style in styles.values()]
    figure.legend(keys, list(styles), loc="outside lower center", ncols=4, frameon=False)
    return figure, axes


def _gain_against_time(panels: Panels, styles: Styles) -> Figure:
    figure, axes = _figure(panels, styles, height=4, sharey=False)
    for axis, tables in zip(axes, panels.values()):
        for method, rows in tables.groupby("method"):
            point = geometric_mean(rows.seconds.fillna(0) + rows.model_seconds), rows.cut.mean()
            axis.scatter(*point, s=70, **styles[method])
            axis.annotate(
                f"n={len(rows)}", point, xytext=(7, -3), textcoords="offset points", fontsize=8
            )
        axis.axhline(0, color="black", linewidth=0.8)
        axis.set(xscale="log", xlabel="CPU seconds, features and model")
        axis.margins(0.2)
        axis.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axis.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{seconds:g}"))
        axis.xaxis.set_minor_formatter(NullFormatter())
    axes[0].set_ylabel(f"{CUT_LABEL}, mean of n tables")
    return figure


def _gain_per_table(panels: Panels, styles: Styles) -> Figure:
    names = pd.concat(panels.values()).groupby("table").cut.mean().sort_values().index
    figure, axes = _figure(panels, styles, height=2 + 0.24 * len(names), sharey=True)
    for axis, tables in zip(axes, panels.values()):
        for method, rows in tables.groupby("method"):
            axis.scatter(rows.cut, names.get_indexer(rows.table), alpha=0.8, **styles[method])
        axis.axvline(0, color="black", linewidth=0.8)
        axis.set_xlabel(CUT_LABEL)
    axes[0].set_yticks(range(len(names)), names, parse_math=False)
    return figure
