"""Where the label is stored in an entity set, and which features would read it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

import featuretools as ft
import numpy as np
import pandas as pd

from lfe_plugins.adapters.featuretools.examples import Examples

Place = tuple[str, str]  # A table's name and a column's.

CHECKED_ROWS = 5_000
LEAST_ROWS = 20  # On fewer, a column may match the label by chance.
LEAST_STEPS = 10  # A column with fewer values may rise with an amount by chance.


def label_columns(examples: Examples, name: Hashable) -> set[Place]:
    """The target's column of that name, and the label's copies there or in related tables."""
    request = examples.request
    found = {(request.target_name, str(name))} if name in request.table else set()
    ids = examples.keys["instance_id"].to_numpy()
    # Classes are whole numbers here, and amounts are floats.
    pairs = pd.DataFrame({"id": ids, "label": examples.target.labels})
    for table, labelled in _related_rows(request.entityset, request.target_name, pairs, set()):
        found.update((table.ww.name, column) for column in _copies(table, labelled))
    for table, labelled in _rows_at_cutoffs(examples):
        delayed = set().union(*table.ww.metadata.get("secondary_time_index", {}).values())
        found.update((table.ww.name, c) for c in _copies(table, labelled) if c not in delayed)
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
    pairs = _checked(pairs.drop_duplicates())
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


def _rows_at_cutoffs(examples: Examples) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each child table, with (id, label) pairs for the newest rows that the cutoffs let through.

    A label that changes over time is stored there, and matches no other row of its instance.
    """
    request, keys = examples.request, examples.keys
    instances, dtype = request.table.index, "datetime64[ns]" if request.has_dates else float
    for link in request.entityset.get_backward_relationships(request.target_name):
        name, key = _foreign_key(link)
        child = request.entityset[name]
        if child.ww.time_index is None:
            continue
        rows = pd.DataFrame(
            {
                "row": np.arange(len(child)),
                "instance": instances.get_indexer(child[key]),
                "time": child[child.ww.time_index].astype(dtype).to_numpy(),
            }
        )
        rows = rows.dropna().sort_values("time", kind="stable")
        cutoff = keys["time"].to_numpy() if request.has_row_cutoffs else request.single_cutoff
        cutoffs = pd.DataFrame(
            {
                "instance": instances.get_indexer(keys["instance_id"]),
                "time": rows["time"].max() if cutoff is None else cutoff,
                "label": examples.target.labels,
            }
        )
        cutoffs = cutoffs.dropna().astype({"time": dtype})
        inclusive = cutoff is None or bool(request["include_cutoff_time"])
        newest = pd.merge_asof(
            cutoffs, rows, on="time", by="instance", allow_exact_matches=inclusive
        ).dropna()
        # Rows dated at the cutoff are checked apart, as only some instances may have one.
        dated = [cutoffs.merge(rows, on=["instance", "time"])] if inclusive else []
        for pairs in newest, *dated:
            yield child, _checked(pairs.assign(id=child.index[pairs["row"].astype(int)]))


def _checked(pairs: pd.DataFrame) -> pd.DataFrame:
    if pairs["label"].dtype.kind == "f":
        return pairs.iloc[:: 1 + len(pairs) // CHECKED_ROWS]
    return pairs.groupby("label").head(CHECKED_ROWS // max(pairs["label"].nunique(), 1))


def _copies(table: pd.DataFrame, pairs: pd.DataFrame) -> Iterator[str]:
    """The columns that match the classes one to one, a gap being a class or unknown; or that
    follow an amount."""
    labels = pairs["label"].to_numpy()
    in_order = table.ww.index, table.ww.time_index  # An amount may well rise with these.
    for column, cells in table.take(table.index.get_indexer(pairs["id"])).items():
        if labels.dtype.kind == "f":
            is_copy = column not in in_order and _follows(cells, labels)
        else:
            codes = pd.factorize(cells)[0]
            known = codes >= 0
            is_copy = _match(codes, labels) or (
                not known.all() and _match(codes[known], labels[known])
            )
        if is_copy:
            yield str(column)


def _follows(cells: pd.Series, labels: np.ndarray) -> bool:
    """Whether the known cells are the labels in other units, on another scale or rounded."""
    known = cells.notna().to_numpy()
    if cells.dtype.kind not in "iuf" or known.sum() < LEAST_ROWS:
        return False
    order = np.argsort(labels[known])
    numbers = np.nan_to_num(cells[known].to_numpy(float)[order]) / 2  # So that no step overflows.
    steps, rises = np.diff(numbers), np.diff(labels[known][order]) > 0
    is_steady = ((steps >= 0).all() or (steps <= 0).all()) and not steps[~rises].any()
    return bool(is_steady and np.count_nonzero(steps) > min(LEAST_STEPS, rises.sum() / 2))


def _match(codes: np.ndarray, labels: np.ndarray) -> bool:
    # Both are numbered in order of appearance, so a recoding gets the very same numbers.
    codes, labels = pd.factorize(codes)[0], pd.factorize(labels)[0]
    return len(labels) >= LEAST_ROWS and bool(labels.any()) and np.array_equal(codes, labels)
