"""Recipes: fitted features as versioned data."""

from lfe_plugins.recipe.model import Recipe
from lfe_plugins.recipe.steps import Output, Step

__all__ = ["Output", "Recipe", "Step"]
