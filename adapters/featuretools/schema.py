"""Feature definitions that hold none of the data."""

from __future__ import annotations

from copy import deepcopy

import featuretools as ft
from featuretools.entityset.deserialize import description_to_entityset


def emptied(entityset: ft.EntitySet) -> ft.EntitySet:
    """A copy without rows or categories."""
    description = deepcopy(entityset.to_dictionary())
    description["id"] = f"{entityset.id} schema"  # Featuretools looks entity sets up by their id.
    for table in description["dataframes"].values():
        for column in table["column_typing_info"]:
            column["physical_type"].get("cat_values", []).clear()
    return description_to_entityset(description)


def without_data(features: list[ft.FeatureBase], empty: ft.EntitySet) -> list[ft.FeatureBase]:
    """Copies that refer to an empty entity set, as loaded definitions do.

    A definition otherwise takes every row into a pickle, and every category into `save_features`.
    """
    parts = [part for f in features for part in (f, *f.get_dependencies(deep=True))]
    links = [link for part in parts for _, link in part.relationship_path]
    return deepcopy(features, {id(holder.entityset): empty for holder in [*parts, *links]})
