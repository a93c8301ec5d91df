"""What a report needs to know of the training rows: aggregates of a bounded sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from lfe_plugins.recipe import Recipe
from lfe_plugins.report.profile import Profile, profile
from lfe_plugins.table import LARGEST, Column, Table
from lfe_plugins.target import Classification, Target
from lfe_plugins.transformations import Transformation

SAMPLE_ROWS = 1_000
PLOTTED_FEATURES = 100
PLOTTED_SOURCES = 3
RANKED_COLUMNS = 24
STRONGEST_COLUMNS = 4
SUSPICIOUS = 0.82
LEAST_EVIDENCE = 15  # Changes of label that chance would give. With fewer, anything looks perfect.

Origin = tuple[tuple[str, ...], tuple[int, ...]]


@dataclass(frozen=True)
class FeatureFacts:
    name: str
    formula: str
    transformations: tuple[str, ...]  # Outermost first.
    columns: tuple[str, ...]
    profile: Profile | None  # None past PLOTTED_FEATURES.
    sources: tuple[Profile, ...]


@dataclass(frozen=True)
class Suspect:
    """A column that all but gives the label away."""

    profile: Profile
    score: float  # From 0 for chance to 1 for perfect.
    is_categorical: bool = False

    def __str__(self) -> str:
        group = " If it names a customer or the like, make it the group." * self.is_categorical
        return (
            f"Column {self.profile.name!r} predicts the label almost perfectly on its own. If it "
            f"is derived from the label, or is not known when you predict, leave it out.{group}"
        )


@dataclass(frozen=True)
class Facts:
    model: str
    rows: int
    sampled_rows: int
    columns: int
    unread: tuple[str, ...]  # IDs and free text.
    classes: tuple[str, ...]
    shares: tuple[float, ...]
    features: tuple[FeatureFacts, ...]
    strongest: tuple[Profile, ...]
    suspects: tuple[Suspect, ...]


def collect_facts(table: Table, target: Target, recipe: Recipe, model: str) -> Facts:
    if not target.classes:
        strata = target.strata()
        names = tuple(f"range {i + 1} of the label" for i in range(strata.max() + 1))
        target = Classification(strata, names, target.weights)
    counted = np.flatnonzero(target.weights > 0)
    rows, labels = target.take(counted).sample(SAMPLE_ROWS)
    # Shuffled, so that a file sorted by label does not make every column of ties look perfect.
    order = np.random.default_rng(0).permutation(len(rows))
    sample, labels = table.take(counted[rows[order]]), labels.take(order)

    @cache
    def column_profile(i: int) -> Profile:
        return profile(sample.columns[i], sample.values[i], labels)

    def strongest(columns: Sequence[int], count: int) -> tuple[Profile, ...]:
        profiles = sorted(map(column_profile, columns), key=lambda p: -p.separation)
        return tuple(profiles[:count])

    features, origins = [], _origins(recipe)
    new = recipe.compute(dict(enumerate(sample.values)), len(sample))
    for i, output in enumerate(recipe.outputs):
        transformations, columns = origins[output.slot]
        names, own, sources = tuple(table.columns[c].name for c in columns), None, strongest([], 0)
        if i < PLOTTED_FEATURES:
            own = profile(Column(output.name, "number"), new[:, i], labels)
            sources = strongest(columns, PLOTTED_SOURCES)
        features.append(
            FeatureFacts(output.name, output.formula, transformations, names, own, sources)
        )

    read = table.readable()
    scores = {i: _giveaway(sample.columns[i], sample.values[i], labels.labels) for i in read}
    ranked = sorted(read, key=lambda i: -scores[i])[:RANKED_COLUMNS]
    return Facts(
        model=model,
        rows=len(table),
        sampled_rows=len(sample),
        columns=len(table.columns),
        unread=tuple(table.columns[i].name for i in table.positions("other")),
        classes=target.classes,
        shares=tuple(target.means().tolist()),
        features=tuple(features),
        strongest=strongest([i for i in ranked if scores[i] < SUSPICIOUS], STRONGEST_COLUMNS),
        suspects=tuple(
            Suspect(column_profile(i), scores[i], table.columns[i].is_categorical)
            for i in ranked
            if scores[i] >= SUSPICIOUS
        ),
    )


def _origins(recipe: Recipe) -> dict[int, Origin]:
    """For each slot, its transformations and the columns that they read, folds aside."""

    def combine(fitted: Transformation, inputs: list[Origin]) -> list[Origin]:
        names, columns = (sum(parts, ()) for parts in zip(*inputs[fitted.is_folded :]))
        return [((fitted.name, *names), tuple(dict.fromkeys(columns)))] * fitted.width

    return recipe.plan.walk({i: ((), (i,)) for i in recipe.used_columns}, combine)


def _giveaway(column: Column, values: np.ndarray, labels: np.ndarray) -> float:
    """How rarely the label changes between rows that are next to each other in this column.

    It needs no bins, so it sees sharp thresholds, codes of many levels and telling gaps alike.
    """
    order = np.argsort(values, kind="stable")
    before, after = labels[order[:-1]], labels[order[1:]]
    unavoidable = int(np.count_nonzero(np.bincount(labels))) - 1
    if column.is_categorical:  # Levels have no order, so only rows of one level are compared.
        same = np.diff(np.nan_to_num(values[order], nan=2 * LARGEST)) == 0
        before, after, unavoidable = before[same], after[same], 0
    if len(after) < len(labels) / 2:
        return 0.0
    counts = np.bincount(after)
    by_chance = len(after) - counts @ counts / len(after) - unavoidable
    if by_chance < LEAST_EVIDENCE:
        return 0.0
    return float(1 - (np.count_nonzero(before != after) - unavoidable) / by_chance)
