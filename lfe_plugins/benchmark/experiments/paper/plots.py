"""The paper's two figures."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lfe_plugins.benchmark.experiments.paper.claims import method_summary
from lfe_plugins.recommender.quantile_sketch import PAPER_BINS, quantile_sketch


def plot_sketch(path: Path) -> None:
    """Figure 1, for a feature of the Wisconsin breast cancer table that scikit-learn ships."""
    from sklearn.datasets import load_breast_cancer

    data, name = load_breast_cancer(), "mean area"
    (sketch,) = quantile_sketch(data.data[:, data.feature_names == name], data.target)
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.subplots()
    for shares, label in zip(sketch, data.target_names):
        axes.stairs(shares, np.linspace(-10, 10, PAPER_BINS + 1), fill=True, alpha=0.6, label=label)
    axes.set(xlabel=f"{name}, scaled to [-10, 10]", ylabel="share of the class", xlim=(-10, 10))
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)


def plot_improved(results: pd.DataFrame, path: Path) -> None:
    """Figure 2, with the tables that were made worse beside those that were improved."""
    models = results["model"].unique()
    figure = Figure(figsize=(4.2 * len(models), 3.2), layout="constrained")
    for axes, model in zip(figure.subplots(1, len(models), squeeze=False)[0], models):
        rows = results[results["model"] == model]
        summary = method_summary(rows).drop("raw").astype(float)[::-1]
        percent = 100 / rows["table"].nunique()
        axes.barh(summary.index, summary["wins"] * percent, label="improved")
        axes.barh(summary.index, -summary["losses"] * percent, label="made worse")
        axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):.0f}%")
        axes.set(title=model, xlabel="tables", xlim=(-100, 100))
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    figure.savefig(path, dpi=110)
