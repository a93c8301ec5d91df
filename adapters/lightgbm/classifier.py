"""The estimator for classes."""

from __future__ import annotations

from typing import Any

from lightgbm import LGBMClassifier

from lfe_plugins.adapters.lightgbm import parameters
from lfe_plugins.adapters.lightgbm.base import WithFeatures, validation_sets


class LFELGBMClassifier(WithFeatures, LGBMClassifier):
    """`LGBMClassifier`, which first appends the features of `LFETransformer(model="lightgbm")`.

    The parameters named here are LFETransformer's, and all others are LGBMClassifier's.
    `random_state`, `n_jobs`, the classes' weights and the constraints on columns serve both.

    Attributes
    ----------
    lfe_ : LFETransformer
        The fitted search. Its `recipe_` and `verdict_` are attributes here too.
    feature_name_ : list of str
        The booster's columns: X's, then the new ones. Importances and contributions follow it.
    feature_names_in_, n_features_in_
        X's columns alone.
    coef_ : array
        An importance for each of X's own columns, for scikit-learn's feature selectors.

    Examples
    --------
    >>> import numpy as np
    >>> from lfe_plugins.adapters.lightgbm import LFELGBMClassifier
    >>> X = np.random.default_rng(0).lognormal(size=(1_000, 2))
    >>> model = LFELGBMClassifier(verbose=-1).fit(X, X[:, 0] / X[:, 1] > 1.5)
    >>> model.predict([[3.0, 1.0], [1.0, 3.0]]).tolist()
    [True, False]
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
        eval_class_weight: Any = None,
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
    ) -> LFELGBMClassifier:
        """Search X for features, then boost. Validation sets are transformed, never searched.

        Rows that share a value of `groups` are never split between search and verification.
        """
        self._fit(
            X, y, sample_weight, groups, validation_sets(eval_set, eval_X, eval_y),
            feature_name, categorical_feature, init_model, init_score=init_score,
            eval_names=eval_names, eval_sample_weight=eval_sample_weight,
            eval_class_weight=eval_class_weight,
            eval_init_score=eval_init_score, eval_metric=eval_metric, callbacks=callbacks,
        )  # fmt: skip
        return self

    def predict_proba(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        """As LGBMClassifier's. Its `predict` comes through here too."""
        return super().predict_proba(self.add_features(X), *args, **kwargs)

    def decision_function(self, X: Any, **kwargs: Any) -> Any:
        """The raw scores."""
        return self.predict_proba(X, raw_score=True, **kwargs)

    def _for_the_task(
        self, params: dict[str, Any], y: Any, rows: int, sample_weight: Any
    ) -> tuple[dict[str, Any], Any]:
        return {"task": "classification"}, parameters.search_weights(params, y, rows, sample_weight)
