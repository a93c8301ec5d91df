"""The Data Science Machine: exhaustive Deep Feature Synthesis by Featuretools, then selection."""

from __future__ import annotations

import featuretools as ft
import lightgbm
import numpy as np
import pandas as pd

KEPT_FEATURES = 20
TRANSFORMS = [
    "add_numeric",
    "subtract_numeric",
    "multiply_numeric",
    "divide_numeric",
    "natural_logarithm",
    "square_root",
    "absolute",
    "sine",
]
AGGREGATIONS = ["count", "mean", "std", "min", "max"]
SYNTHESIS = {
    "target_dataframe_name": "rows",
    "trans_primitives": TRANSFORMS,
    "agg_primitives": AGGREGATIONS,
    "max_depth": 2,
}


def entity_set(rows: pd.DataFrame) -> ft.EntitySet:
    """Return the table as `rows`, with a parent table for each categorical column."""
    numeric = set(rows.select_dtypes("number"))
    keys = [name for name in rows if name not in numeric]
    table = rows.assign(**{key: pd.factorize(rows[key])[0] for key in keys}, row=range(len(rows)))
    types = {name: "Double" if name in numeric else "Categorical" for name in rows}
    entities = ft.EntitySet().add_dataframe(table, "rows", index="row", logical_types=types)
    for key in keys:
        entities.normalize_dataframe("rows", f"by_{key}", key)
    return entities


def select(matrix: pd.DataFrame, y: np.ndarray, candidates: list[str]) -> list[str]:
    """Return the candidate columns that gain most in a booster fitted on all of `matrix`."""
    numbers = matrix.select_dtypes(["number", "bool"])
    values = numbers.to_numpy(np.float32, na_value=np.nan)
    values[np.isinf(values)] = np.nan
    kind = lightgbm.LGBMRegressor if y.dtype.kind == "f" else lightgbm.LGBMClassifier
    booster = kind(
        num_leaves=15,
        colsample_bytree=0.2,
        max_bin=63,
        importance_type="gain",
        n_jobs=1,
        random_state=0,
        verbose=-1,
    )
    gains = pd.Series(booster.fit(values, y).feature_importances_, numbers.columns)
    return gains[gains.index.isin(candidates) & (gains > 0)].nlargest(KEPT_FEATURES).index.tolist()


def generate(
    train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    entities = entity_set(pd.concat([train, test], ignore_index=True))
    train_ids, test_ids = np.split(np.arange(len(train) + len(test)), [len(train)])
    matrix, definitions = ft.dfs(entityset=entities, instance_ids=train_ids, **SYNTHESIS)
    by_name = {feature.get_name(): feature for feature in definitions}
    chosen = select(matrix, y, [name for name in by_name if name not in train])
    if not chosen:
        return train, test
    new_test = ft.calculate_feature_matrix(
        [by_name[name] for name in chosen], entities, instance_ids=test_ids
    )
    return train.join(matrix[chosen]), test.join(new_test.reset_index(drop=True))
