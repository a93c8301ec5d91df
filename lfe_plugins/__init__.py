"""Learned feature engineering for tables."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lfe_plugins._utils.version import __version__
from lfe_plugins.errors import LFEError

if TYPE_CHECKING:
    from lfe_plugins.recipe import Recipe
    from lfe_plugins.search.paper import Paradigm, recommend
    from lfe_plugins.transformations import Transformation
    from lfe_plugins.transformer import LFETransformer

__all__ = [
    "LFEError",
    "LFETransformer",
    "Paradigm",
    "Recipe",
    "Transformation",
    "__version__",
    "recommend",
]

# Imported on first use, so that replaying a recipe does not pay for the search's libraries.
_HOMES = {
    "LFETransformer": "transformer",
    "Paradigm": "search.paper",
    "Recipe": "recipe",
    "Transformation": "transformations",
    "recommend": "search.paper",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
