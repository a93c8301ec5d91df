"""What `dfs` could build, listed and not computed, and split by who can judge it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import featuretools as ft
from featuretools import primitives
from featuretools.primitives.base import PrimitiveBase
from featuretools.synthesis import DeepFeatureSynthesis
from featuretools.synthesis.deep_feature_synthesis import check_primitive

from lfe_plugins.adapters.featuretools.leaks import Place, columns_read
from lfe_plugins.adapters.featuretools.primitive import COUNTERPARTS, LFEPrimitive, label_free
from lfe_plugins.adapters.featuretools.request import Request
from lfe_plugins.errors import InputError
from lfe_plugins.transformations import CALENDAR, TRANSFORMATIONS
from lfe_plugins.transformations.keyed import Lookup
from lfe_plugins.transformations.limits import Limits, allowed_transformations

LISTING = (
    "agg_primitives", "where_primitives", "groupby_trans_primitives", "allowed_paths",
    "ignore_dataframes", "ignore_columns", "seed_features", "drop_contains", "drop_exact",
)  # fmt: skip
# Featuretools' own calendar parts are listed and screened in their place.
CALENDAR_PARTS = frozenset(part.name for part in CALENDAR)
# Their state sums up all the training rows, whatever their times.
LOOKUPS = frozenset(name for name, kind in TRANSFORMATIONS.items() if issubclass(kind, Lookup))


@dataclass(frozen=True)
class Candidates:
    kept: list[ft.FeatureBase]  # The target's own columns, and the user's seed features.
    dates: list[ft.FeatureBase]  # Columns that features may read, though `dfs` leaves them out.
    screened: list[ft.FeatureBase]  # What only computing can judge.
    transformations: frozenset[str]  # What the recommender proposes without computing.
    named: frozenset[type[PrimitiveBase]]  # The transform primitives that the user asked for.
    # With `approximate`, Featuretools applies the cutoffs to other features only if it is computing
    # an aggregation too. So where `dfs` would have had one, this one stays.
    anchor: list[ft.FeatureBase]
    limits: Limits  # On the target's columns, by their positions.


def list_candidates(
    request: Request, transformations: Any, label: set[Place], limits: Limits
) -> Candidates:
    transforms = _transform_primitives(request)
    known = [primitive for primitive in transforms if _transformation(primitive, request)]
    allowed = _allowed(request, transformations, [_transformation(p, request) for p in known])
    known = [primitive for primitive in known if _transformation(primitive, request) in allowed]
    seeds = _seed_names(request, label)
    kept, screened = [], []
    for feature in _definitions(request, transforms, known):
        if label and label & columns_read(feature):
            continue
        if isinstance(feature, ft.IdentityFeature) or feature.unique_name() in seeds:
            kept.append(feature)
        elif _holds_an_id(feature) or not limits.may_read(own_columns(feature, request)):
            continue
        elif type(feature) is not ft.TransformFeature or feature.primitive not in known:
            screened.append(feature)
    dates = _date_columns(request, label, {feature.get_name() for feature in kept})
    anchor = aggregations([*kept, *screened])[:1] if request["approximate"] is not None else []
    return Candidates(
        kept, dates, screened, allowed, frozenset(map(type, transforms)), anchor, limits
    )


def own_columns(feature: ft.FeatureBase, request: Request) -> set[int]:
    """The positions of the target's columns that it reads or joins by."""
    own = (column for table, column in columns_read(feature) if table == request.target_name)
    return set(map(request.table.columns.get_loc, own))


def aggregations(features: list[ft.FeatureBase]) -> list[ft.FeatureBase]:
    return [feature for feature in features if isinstance(feature, ft.AggregationFeature)]


def _holds_an_id(feature: ft.FeatureBase) -> bool:
    """`LAST(orders.order_id)` only tells the time, and later rows leave the range that was seen."""
    return any(
        isinstance(part.primitive, (primitives.First, primitives.Last))
        and "index" in part.base_features[0].column_schema.semantic_tags
        for part in [feature, *feature.get_dependencies(deep=True)]
    )


def _transform_primitives(request: Request) -> list[PrimitiveBase]:
    given = request["trans_primitives"]
    if given is None:
        given = [*primitives.get_default_transform_primitives(), primitives.Hour]
    catalogue = primitives.get_aggregation_primitives(), primitives.get_transform_primitives()
    try:
        return [check_primitive(primitive, "transform", *catalogue) for primitive in given]
    except ValueError as error:
        raise InputError(f"trans_primitives cannot be used: {error}") from error


def _transformation(primitive: PrimitiveBase, request: Request) -> str | None:
    """Its name to the recommender, which knows nothing of `primitive_options` or given state."""
    for keys in request["primitive_options"] or {}:
        keys = keys if isinstance(keys, tuple) else (keys,)
        if {primitive, primitive.name, type(primitive)}.intersection(keys):
            return None
    if isinstance(primitive, LFEPrimitive):
        return None if primitive.state else primitive.transformation
    return {kind: name for name, kind in COUNTERPARTS.items()}.get(type(primitive))


def _allowed(request: Request, transformations: Any, named: Iterable[Any]) -> frozenset[str]:
    if transformations is None and request["trans_primitives"] is not None:
        return frozenset(named)
    allowed = allowed_transformations(transformations)
    barred = {
        "read the label, which no Featuretools feature may": allowed - label_free(),
        "would show a row the times after its cutoff": (
            allowed & LOOKUPS if request.has_row_cutoffs else frozenset()
        ),
    }
    if transformations is None or isinstance(transformations, str):
        return allowed.difference(CALENDAR_PARTS, *barred.values())
    for why, names in barred.items():
        if names:
            raise InputError(f"Take {', '.join(sorted(names))} out of transformations: they {why}.")
    return allowed


def _seed_names(request: Request, label: set[Place]) -> set[str]:
    seeds = request["seed_features"] or []
    for seed in seeds:
        if label & columns_read(seed):
            raise InputError(f"The seed feature {seed.get_name()!r} reads the label. Remove it.")
    return {seed.unique_name() for seed in seeds}


def _definitions(
    request: Request, transforms: list[PrimitiveBase], known: list[PrimitiveBase]
) -> list[ft.FeatureBase]:
    alone = len(request.entityset.dataframes) == 1
    depth = min(request.max_depth, 1) if alone else request["max_depth"]  # As `dfs` does.
    settings = dict(request["primitive_options"] or {})
    if alone or request.max_depth <= 2:
        # Nothing is stacked on the target's transforms, so the pairs need not even be listed.
        settings.update({p: {"ignore_dataframes": [request.target_name]} for p in known})
    try:
        synthesis = DeepFeatureSynthesis(
            request.target_name,
            request.entityset,
            trans_primitives=transforms,
            max_depth=depth,
            primitive_options=settings,
            **request.some(*LISTING),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"Featuretools refuses these arguments: {error}") from error
    return synthesis.build_features(return_types=request["return_types"])


def _date_columns(request: Request, label: set[Place], kept: set[str]) -> list[ft.FeatureBase]:
    ignored = (request["ignore_columns"] or {}).get(request.target_name, [])
    return [
        request.column(name)
        for name, column in request.table.ww.columns.items()
        if column.is_datetime
        and "last_time_index" not in column.semantic_tags  # It is known only afterwards.
        and name not in {*ignored, *kept}
        and (request.target_name, name) not in label
    ]
