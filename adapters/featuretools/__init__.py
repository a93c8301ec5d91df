"""Deep Feature Synthesis that keeps only the features that help, at any number of cutoffs."""

from __future__ import annotations

from importlib.util import find_spec

import pandas as pd

if find_spec("featuretools") is None or int(pd.__version__.split(".")[0]) >= 3:
    raise ImportError(
        "This adapter needs Featuretools, which needs pandas before 3. "
        'In a clone of lfe-plugins, run: pip install ".[featuretools]".'
    )

from lfe_plugins.adapters.featuretools.calculation.matrix import calculate_feature_matrix
from lfe_plugins.adapters.featuretools.dfs import pruned_dfs
from lfe_plugins.adapters.featuretools.primitive import LFEPrimitive
from lfe_plugins.adapters.featuretools.selector import LFEPrimitiveSelector

__all__ = ["LFEPrimitive", "LFEPrimitiveSelector", "calculate_feature_matrix", "pruned_dfs"]
