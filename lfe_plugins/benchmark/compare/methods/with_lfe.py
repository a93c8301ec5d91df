"""This package's transformer, in either strategy."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins import LFETransformer
from lfe_plugins.benchmark.tables import planted_table

LOADING = ("model", "strategy", "task", "keep_rows", "weights")  # Others may name columns.


def warm_up(**options: Any) -> None:
    """Load the libraries, kernels and weights first, as the peers' imports are not timed either."""
    X, y = planted_table(600, 4, categories=1)
    settings = {name: options[name] for name in LOADING if name in options}
    if "label_delay" in options:
        X["at"] = X.index
        settings.update(time="at", entities="key0", label_delay=0)
    LFETransformer(n_jobs=1, **settings).fit_transform(X, y)


def generate(
    train: pd.DataFrame,
    y: np.ndarray,
    test: pd.DataFrame,
    later_labels: np.ndarray | None = None,
    **options: Any,
) -> tuple[pd.DataFrame, pd.DataFrame, LFETransformer]:
    lfe, past = LFETransformer(**{"n_jobs": 1, "random_state": 0, **options}), []
    if later_labels is not None:
        past = [pd.concat([train, test], ignore_index=True), np.append(y, later_labels)]
    return lfe.fit_transform(train, y), lfe.transform(test, *past), lfe
