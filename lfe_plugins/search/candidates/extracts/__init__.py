"""What columns hold that a model cannot read by itself."""

from __future__ import annotations

from lfe_plugins.search.candidates.extracts.dates import date_extracts
from lfe_plugins.search.candidates.extracts.found import Extracts
from lfe_plugins.search.candidates.extracts.places import place_extracts
from lfe_plugins.search.candidates.extracts.text import text_extracts
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import SearchSpace

__all__ = ["Extracts", "extracts"]


def extracts(space: SearchSpace, residual: Residual) -> Extracts:
    finders = (date_extracts, place_extracts, text_extracts)
    return sum((find(space, residual) for find in finders), Extracts())
