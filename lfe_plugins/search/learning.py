"""The final recipe: each feature's state is learnt again, from as many rows as help it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lfe_plugins.build import Builder, fitted_together
from lfe_plugins.recipe import Recipe
from lfe_plugins.search import settings
from lfe_plugins.search.problem import Problem
from lfe_plugins.search.screen.greedy import Choice
from lfe_plugins.search.shaping import shape_for_model
from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.transformations import Count, Feature, Repeats
from lfe_plugins.transformations.feature import columns_of
from lfe_plugins.transformations.keyed import Cells, Lookup


def final_recipe(
    picks: list[Choice], problem: Problem, table: Table, target: Target
) -> tuple[Recipe, dict[Feature, Choice]]:
    request, runtime = problem.request, problem.guide.runtime
    affordable = settings.ROWS_PER_SECOND * runtime.left(0.95) / len(picks)
    most = int(np.clip(affordable, len(problem.rows), len(target)))

    def sample(size: float) -> tuple[Table, Target]:
        if size >= len(target):
            return table, target
        rows, own = target.sample(int(size), request.seed)
        return replace(table, values=_Taken(table.values, rows)), own  # type: ignore[arg-type]

    builder = Builder(*sample(min(most, settings.STATE_ROWS)), request.limits, request.seed)
    steps = fitted_together(pick.feature for pick in picks)
    for done, variants in enumerate(steps):
        runtime.begin("recipe", done / len(steps))
        wanted = min(_helpful_rows(variants[0], builder), most) if most > len(builder.table) else 0
        # A builder of many rows is dropped after its one step, with all that it computed.
        (builder.on(*sample(wanted)) if wanted > len(builder.table) else builder).add(variants)
    shaping = (
        builder if len(target) <= settings.MAX_ROWS else builder.on(*sample(settings.MAX_ROWS))
    )
    features = shape_for_model(picks, problem, shaping.values, shaping.target)
    return builder.recipe(list(features), request.fills), features


def _helpful_rows(feature: Feature, builder: Builder) -> float:
    kind = feature.transformation
    if any(builder.table.columns[i].kind == "text" for i in columns_of(feature)):
        return 0  # Each further row would have to be parsed.
    if issubclass(kind, (Count, Repeats)):
        return np.inf
    if not issubclass(kind, Lookup):
        return 0
    keys = list(map(builder.values, feature.inputs[len(kind.takes) - 1 :]))
    cells = Cells.of(keys, 1).of_rows
    # Enough for the cell of most rows, though not of the rarest few.
    thin = np.quantile(np.bincount(cells)[cells], 0.1)
    return len(cells) * settings.CELL_ROWS / thin


class _Taken(Sequence):
    """Some rows of each column, copied only when that column is read."""

    def __init__(self, values: Sequence[np.ndarray], rows: np.ndarray) -> None:
        self._values, self._rows = values, rows
        self._taken: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, column: Any) -> Any:
        if column not in self._taken:
            self._taken[column] = self._values[column][self._rows]
        return self._taken[column]
