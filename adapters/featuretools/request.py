"""The arguments of a `dfs` call, checked once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any

import featuretools as ft
import pandas as pd
from woodwork.logical_types import Datetime

from lfe_plugins.errors import InputError, InputTypeError

# Which rows `calculate_feature_matrix` returns, and what data each of them may see.
TIMING = ("cutoff_time", "instance_ids", "training_window", "approximate", "include_cutoff_time")


@dataclass(frozen=True)
class Request:
    arguments: Mapping[str, Any]  # All that `dfs` takes, with its defaults.

    @classmethod
    def of(cls, **given: Any) -> Request:
        request = cls({**_defaults(), **named_arguments((), given)})
        if not isinstance(request.entityset, ft.EntitySet):
            kind = type(request.entityset).__name__
            raise InputTypeError(f"entityset must be a Featuretools EntitySet, not {kind}.")
        if request.target_name not in request.entityset.dataframe_dict:
            raise InputError(
                f"target_dataframe_name is {request.target_name!r}. "
                f"Choose from {', '.join(request.entityset.dataframe_dict)}."
            )
        if request.has_dates and getattr(request.single_cutoff, "tzinfo", None):
            raise InputError(
                "cutoff_time has a time zone, but an entity set's times have none. "
                "Give it on their clock, as in cutoff.tz_convert(zone).tz_localize(None)."
            )
        return request

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]

    def some(self, *names: str) -> dict[str, Any]:
        return {name: self[name] for name in names}

    @property
    def entityset(self) -> ft.EntitySet:
        return self["entityset"]

    @property
    def target_name(self) -> str:
        return self["target_dataframe_name"]

    @property
    def table(self) -> pd.DataFrame:
        return self.entityset[self.target_name]

    @property
    def max_depth(self) -> float:
        return float("inf") if self["max_depth"] in (None, -1) else self["max_depth"]

    @property
    def has_row_cutoffs(self) -> bool:
        return isinstance(self["cutoff_time"], pd.DataFrame)

    @property
    def single_cutoff(self) -> Any:
        """The one cutoff time of all the rows, or None."""
        given = None if self.has_row_cutoffs else self["cutoff_time"]
        try:
            return pd.to_datetime(given) if isinstance(given, str) else given
        except ValueError as error:
            raise InputError(f"cutoff_time is not a date: {error}") from error

    @property
    def has_dates(self) -> bool:
        return self.entityset.time_type is Datetime

    def column(self, name: str) -> ft.FeatureBase:
        return ft.IdentityFeature(self.table.ww[name])

    def empty_matrix(self, **arguments: Any) -> pd.DataFrame:
        """The rows that `dfs` would return, without any feature."""
        index = self.table.ww.index
        arguments = {**self.some(*TIMING), **arguments}
        matrix = ft.calculate_feature_matrix([self.column(index)], self.entityset, **arguments)
        return matrix.drop(columns=index)


def named_arguments(positional: tuple[Any, ...], keywords: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return dict(signature(ft.dfs).bind(*positional, **keywords).arguments)
    except TypeError as error:
        raise InputTypeError(f"These are not arguments of featuretools.dfs: {error}.") from error


def _defaults() -> dict[str, Any]:
    return {name: parameter.default for name, parameter in signature(ft.dfs).parameters.items()}
