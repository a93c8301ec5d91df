"""Which definitions the engine computes. Featuretools computes the others."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import featuretools as ft
from featuretools import primitives

from lfe_plugins.adapters.featuretools.calculation.aggregations import AGGREGATIONS
from lfe_plugins.adapters.featuretools.primitive import LFEPrimitive


def _named(names: str) -> frozenset[type]:
    return frozenset(getattr(primitives, name) for name in names.split())


# All of these read one row, and not the cutoff. A primitive's own flags do not always tell.
TOTAL = _named(
    "AddNumeric SubtractNumeric MultiplyNumeric Absolute Negate AddNumericScalar "
    "SubtractNumericScalar ScalarSubtractNumericFeature MultiplyNumericScalar Sine Cosine Tangent "
    "Year Quarter Month Day DayOfYear Weekday Hour Minute Second"
) | {LFEPrimitive}
PARTIAL = _named(
    "DivideNumeric DivideNumericScalar DivideByFeature NaturalLogarithm SquareRoot "
    "ModuloNumeric ModuloNumericScalar ModuloByFeature"
)
# What these make of a gap depends on its dtype, and an aggregate's dtype depends on its batch.
OF_COLUMNS = _named(
    "Equal NotEqual EqualScalar NotEqualScalar GreaterThan GreaterThanScalar GreaterThanEqualTo "
    "GreaterThanEqualToScalar LessThan LessThanScalar LessThanEqualTo LessThanEqualToScalar "
    "IsWeekend And Or Not IsNull IsIn NumCharacters NumWords Haversine Latitude Longitude"
)


def is_supported(feature: ft.FeatureBase, takes_window: Callable[[Any], bool]) -> bool:
    return all(_can_compute(part, takes_window) for part in _parts(feature))


def _can_compute(feature: ft.FeatureBase, takes_window: Callable[[Any], bool]) -> bool:
    kind = type(feature.primitive)
    if type(feature) is ft.TransformFeature:
        if kind in OF_COLUMNS:
            return not any(isinstance(part, ft.AggregationFeature) for part in _parts(feature))
        return kind in TOTAL or kind in PARTIAL
    if type(feature) is ft.AggregationFeature:
        return (
            kind in AGGREGATIONS
            and getattr(feature.primitive, "skipna", True)
            and (not feature.use_previous or takes_window(feature.use_previous))
            and not _may_hold_nan_beside_gaps(feature.base_features[0])
        )
    return type(feature) in (ft.IdentityFeature, ft.DirectFeature)


def _may_hold_nan_beside_gaps(feature: ft.FeatureBase) -> bool:
    """In a nullable dtype 0 / 0 is no gap, so pandas skips it in some aggregates only."""
    return any(
        type(part.primitive) in PARTIAL and any(map(_is_nullable, _parts(part)))
        for part in _parts(feature)
    )


def _is_nullable(feature: ft.FeatureBase) -> bool:
    is_column = isinstance(feature, ft.IdentityFeature)
    return is_column and feature.column_schema.logical_type.primary_dtype == "Int64"


def _parts(feature: ft.FeatureBase) -> list[ft.FeatureBase]:
    return [feature, *feature.get_dependencies(deep=True)]
