"""What is to be predicted. Each task is a subclass of `Target`."""

from lfe_plugins.target.base import Target
from lfe_plugins.target.classification import Classification
from lfe_plugins.target.gate import to_target

__all__ = ["Classification", "Target", "to_target"]
