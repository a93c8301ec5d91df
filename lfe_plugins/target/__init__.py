"""What is to be predicted. Each task is a subclass of `Target`."""

from lfe_plugins.target.base import Target
from lfe_plugins.target.classification import Classification
from lfe_plugins.target.gate import TASKS, to_target
from lfe_plugins.target.regression import Regression

__all__ = ["TASKS", "Classification", "Regression", "Target", "to_target"]
