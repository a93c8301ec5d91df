"""LightGBM's estimators, trained on the table plus the features that were found to help them."""

from lfe_plugins.adapters.lightgbm.classifier import LFELGBMClassifier
from lfe_plugins.adapters.lightgbm.columns import _Columns  # noqa: F401  Pickles name it here.
from lfe_plugins.adapters.lightgbm.regressor import LFELGBMRegressor

__all__ = ["LFELGBMClassifier", "LFELGBMRegressor"]
