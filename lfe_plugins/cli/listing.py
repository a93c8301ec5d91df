"""A recipe's features, as a terminal shows them."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lfe_plugins._utils.formula_layout import wrapped

if TYPE_CHECKING:
    from lfe_plugins.recipe import Recipe

FORMULA_LINES = 4  # The recipe and the report hold all of a longer one.


def numbered_formulas(recipe: Recipe) -> Iterator[str]:
    """`lfe select` takes these numbers."""
    width = shutil.get_terminal_size((100, 0)).columns
    for number, output in enumerate(recipe.outputs, start=1):
        first, *rest = wrapped(output.formula, width - 8, FORMULA_LINES)
        yield f"{number:4}. {first}"
        yield from (f"{'':8}{line}" for line in rest)
