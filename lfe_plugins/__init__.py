"""Learned feature engineering for tabular classification."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lfe_plugins.errors import LFEError

if TYPE_CHECKING:
    from lfe_plugins.paper import Paradigm, recommend
    from lfe_plugins.recipe import Recipe
    from lfe_plugins.transformer import LFETransformer

__version__ = "0.1.0"
__all__ = ["LFEError", "LFETransformer", "Paradigm", "Recipe", "recommend"]

# Imported on first use, so that replaying a recipe does not pay for the search's libraries.
_HOMES = {
    "LFETransformer": "transformer",
    "Paradigm": "paper",
    "Recipe": "recipe",
    "recommend": "paper",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
