"""Where the label is stored in an entity set, and which features would read it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

import featuretools as ft
import pandas as pd

from lfe_plugins.adapters.featuretools.examples import Examples

Place = tuple[str, str]  # A table's name and a column's.

CHECKED_ROWS = 5_000
LEAST_ROWS = 20  # On fewer, a column may match the label by chance.


def label_columns(examples: Examples, name: Hashable) -> set[Place]:
    """The target's column of that name, and the label's copies there or in related tables."""
    request = examples.request
    found = {(request.target_name, str(name))} if name in request.table else set()
    ids = examples.keys["instance_id"].to_numpy()
    pairs = pd.DataFrame({"id": ids, "label": examples.target.labels})
    for table, labelled in _related_rows(request.entityset, request.target_name, pairs, set()):
        found.update((table.ww.name, column) for column in _copies(table, labelled))
    return found


def columns_read(feature: ft.FeatureBase) -> set[Place]:
    """Including the keys by which it joins tables."""
    places = set()
    for part in [feature, *feature.get_dependencies(deep=True)]:
        if isinstance(part, ft.IdentityFeature):
            places.add((part.dataframe_name, part.column_name))
        places.update(_foreign_key(link) for _, link in part.relationship_path)
    return places


def _foreign_key(link: ft.Relationship) -> Place:
    saved = link.to_dictionary()
    return saved["child_dataframe_name"], saved["child_column_name"]


def _related_rows(
    entityset: ft.EntitySet, name: str, pairs: pd.DataFrame, seen: set[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each table that joins to this one, with (id, label) pairs for the rows so reached."""
    seen.add(name)
    pairs = pairs.drop_duplicates()
    pairs = pairs.groupby("label").head(CHECKED_ROWS // max(pairs["label"].nunique(), 1))
    yield entityset[name], pairs
    for link in entityset.relationships:
        child, key = _foreign_key(link)
        other = {child: link.parent_name, link.parent_name: child}.get(name)
        if other is None or other in seen:
            continue
        own, theirs = entityset[child].index, entityset[child][key]
        if name != child:
            own, theirs = theirs, own
        joins = pd.DataFrame({"id": own.to_numpy(), "other": theirs.to_numpy()}).dropna()
        joins = joins[joins["id"].isin(pairs["id"]) & joins["other"].isin(entityset[other].index)]
        reached = joins.merge(pairs, on="id")[["other", "label"]].rename(columns={"other": "id"})
        yield from _related_rows(entityset, other, reached, seen)


def _copies(table: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[str]:
    """The columns whose values match the classes one to one."""
    labels, classes = pd.factorize(pairs["label"])
    if len(pairs) < LEAST_ROWS or len(classes) < 2:
        return
    for column, cells in table.take(table.index.get_indexer(pairs["id"])).items():
        # Both are numbered in order of appearance, so a recoding gets the very same numbers.
        if (pd.factorize(cells, use_na_sentinel=False)[0] == labels).all():
            yield str(column)
