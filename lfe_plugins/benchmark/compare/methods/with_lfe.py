"""This package's transformer, in either strategy."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins import LFETransformer
from lfe_plugins.benchmark.tables import planted_table


def warm_up(**options: Any) -> None:
    """Load the libraries, kernels and weights first, as the peers' imports are not timed either."""
    X, y = planted_table(600, 4, categories=1)
    generate(X, y, X, **options)


def generate(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, **options: Any
) -> tuple[pd.DataFrame, pd.DataFrame, LFETransformer]:
    lfe = LFETransformer(**{"n_jobs": 1, "random_state": 0, **options})
    return lfe.fit_transform(train, y), lfe.transform(test), lfe
