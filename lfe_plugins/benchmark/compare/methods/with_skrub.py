"""What skrub's TableVectorizer makes of dates and strings, beside the original columns."""

from __future__ import annotations

import numpy as np
import pandas as pd
from skrub import StringEncoder, TableVectorizer


def generate(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    names = train.select_dtypes(exclude="number").columns
    if names.empty:
        return train, test
    # The judges encode columns of few levels themselves.
    encoder = TableVectorizer(
        low_cardinality="drop", high_cardinality=StringEncoder(random_state=0)
    )
    new_train, new_test = encoder.fit_transform(train[names]), encoder.transform(test[names])
    return train.join(new_train, rsuffix=" (skrub)"), test.join(new_test, rsuffix=" (skrub)")
