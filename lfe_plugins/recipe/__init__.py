"""Recipes: fitted features as versioned data."""

from lfe_plugins.recipe.model import Output, Recipe, Step

__all__ = ["Output", "Recipe", "Step"]
