"""The estimator for a number."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.utils import column_or_1d

from lfe_plugins.adapters.lightgbm.base import WithFeatures, validation_sets
from lfe_plugins.adapters.lightgbm.objectives import judged_by_objective
from lfe_plugins.errors import InputError


class LFELGBMRegressor(WithFeatures, LGBMRegressor):
    """`LGBMRegressor`, which first appends the features of `LFETransformer(model="lightgbm")`.

    Its parameters and attributes are those of `LFELGBMClassifier`, with LGBMRegressor's in place of
    LGBMClassifier's. With an objective other than squared error, such as "poisson", "tweedie" or
    "l1", features are kept only if they lower that loss for a booster with that objective.

    Examples
    --------
    >>> import numpy as np
    >>> from lfe_plugins.adapters.lightgbm import LFELGBMRegressor
    >>> X = np.random.default_rng(0).normal(size=(1_000, 2))
    >>> model = LFELGBMRegressor(verbose=-1).fit(X, X[:, 0] - X[:, 1])
    >>> model.predict([[2.0, 1.0]]).round().tolist()
    [1.0]
    """

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
        groups: Any = None,
    ) -> LFELGBMRegressor:
        """Search X for features, then boost. Validation sets are transformed, never searched.

        Rows that share a value of `groups` are never split between search and verification.
        """
        self._fit(
            X, _as_labels(y), sample_weight, groups, validation_sets(eval_set, eval_X, eval_y),
            feature_name, categorical_feature, init_model, init_score=init_score,
            eval_names=eval_names, eval_sample_weight=eval_sample_weight,
            eval_init_score=eval_init_score, eval_metric=eval_metric, callbacks=callbacks,
        )  # fmt: skip
        return self

    def predict(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        """As LGBMRegressor's."""
        return super().predict(self.add_features(X), *args, **kwargs)

    def _for_the_task(
        self, params: dict[str, Any], y: Any, rows: int, sample_weight: Any
    ) -> tuple[dict[str, Any], Any]:
        if rows == 1:
            raise InputError("X has 1 sample, so there is nothing to learn from.")
        return {"task": "regression", **judged_by_objective(params, y, rows)}, sample_weight


def _as_labels(y: Any) -> Any:
    """One that LightGBM takes stays as it is, so that it can be recognised in a validation set."""
    if y is None or (isinstance(y, (list, np.ndarray, pd.Series)) and np.ndim(y) == 1):
        return y
    cells = np.asarray(y)
    return column_or_1d(cells, warn=True) if cells.shape[1:] == (1,) else cells
