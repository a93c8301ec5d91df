"""OpenFE's ten best features."""

from __future__ import annotations

import numpy as np
import pandas as pd
from openfe import OpenFE, transform

KEPT_FEATURES = 10
# OpenFE drops candidates whose first-round scores tie, and on a tiny first block they all do.
ROWS_FOR_DEFAULT_BLOCKS = 500


def generate(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    ranked = OpenFE().fit(
        train.copy(),
        pd.DataFrame({"label": y}),
        task="regression" if y.dtype.kind == "f" else "classification",
        n_data_blocks=8 if len(train) >= ROWS_FOR_DEFAULT_BLOCKS else 2,
        n_jobs=1,
        verbose=False,
    )
    test = test.set_axis(test.index + len(train))
    return transform(train, test, ranked[:KEPT_FEATURES], n_jobs=1)
