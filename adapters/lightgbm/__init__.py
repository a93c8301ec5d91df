"""LightGBM's classifier, trained on the table plus the features that were found to help it."""

from lfe_plugins.adapters.lightgbm.classifier import LFELGBMClassifier
from lfe_plugins.adapters.lightgbm.columns import _Columns  # noqa: F401  Pickles name it here.

__all__ = ["LFELGBMClassifier"]
