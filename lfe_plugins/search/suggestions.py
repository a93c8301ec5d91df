"""The user's own formulas, as features that may enter the search."""

from __future__ import annotations

from typing import Any

from pandas.api.types import is_list_like

from lfe_plugins.errors import InputError
from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.transformations.feature import Feature, columns_of, parts_of
from lfe_plugins.transformations.limits import Limits
from lfe_plugins.transformations.parsing import parse_formula


def read_suggestions(
    suggestions: Any, table: Table, target: Target, limits: Limits
) -> tuple[Feature, ...]:
    if suggestions is None:
        return ()
    features = {}
    for text in suggestions if is_list_like(suggestions) else [suggestions]:
        feature = parse_formula(text, table.columns, target.classes)
        if not limits.may_read(columns_of(feature)):
            raise InputError(
                f"The suggestion {text!r} reads a column that exclude bars, or columns that are in "
                "no one list of combine. A LightGBM model's constraints count as those two."
            )
        kinds = [part.transformation for part in parts_of(feature) if isinstance(part, Feature)]
        if not limits.keep_rows and any(kind.needs_rows for kind in kinds):
            raise InputError(f"The suggestion {text!r} would store rare keys. Pass keep_rows=True.")
        features[feature] = text
    return tuple(features)
