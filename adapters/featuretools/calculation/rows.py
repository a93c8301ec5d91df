"""Instances of the target, each at its cutoff, and the engine's features for them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import featuretools as ft
import numpy as np
import pandas as pd
from featuretools.utils.wrangle import _check_timedelta
from woodwork.logical_types import Datetime

from lfe_plugins.adapters.featuretools.calculation.aggregations import Cells
from lfe_plugins.adapters.featuretools.calculation.calculator import Calculator, Moments, filled
from lfe_plugins.adapters.featuretools.calculation.clock import (
    Clock,
    TooManyMoments,
    earlier,
    rows_of,
    times_of,
)
from lfe_plugins.adapters.featuretools.calculation.support import is_supported


@dataclass(frozen=True, eq=False)
class Rows:
    entityset: ft.EntitySet
    table: str
    ids: pd.Series
    times: pd.Series
    window: Any  # As `training_window` is given.
    inclusive: bool

    def can_compute(self, feature: ft.FeatureBase) -> bool:
        return self._are_plain and is_supported(feature, self._takes_window)

    def compute(self, features: Sequence[ft.FeatureBase]) -> Iterator[tuple[int, Cells]]:
        """Each feature's position and values, one at a time, in the order that is quickest."""
        calculator, (moments, places) = Calculator(self._clock, features), self._moments
        for position in sorted(range(len(features)), key=lambda i: _what_is_read(features[i])):
            feature = features[position]
            try:
                with np.errstate(all="ignore"):  # A candidate may well take the log of 0.
                    cells = calculator.at_places(feature, moments, places)
                yield position, filled(cells, feature, places < 0)
            except TooManyMoments:
                yield position, self._in_halves(feature)

    def _in_halves(self, feature: ft.FeatureBase) -> Cells:
        cutoffs, numbers = self._cutoffs
        early, parts = numbers < len(cutoffs) // 2, []
        for half in early, ~early:
            some = replace(self, ids=self.ids[half], times=self.times[half])
            parts.append(pd.Series(next(some.compute([feature]))[1], np.flatnonzero(half)))
        return pd.concat(parts).sort_index().values

    @cached_property
    def _clock(self) -> Clock:
        window = None if self.window is None else _check_timedelta(self.window).delta_obj
        return Clock(self.entityset, self._cutoffs[0], window, self.inclusive)

    @cached_property
    def _moments(self) -> tuple[Moments, np.ndarray]:
        rows = rows_of(self.entityset[self.table], self.ids)
        return Moments.seen(self._clock, self.table, rows, self._cutoffs[1])

    @cached_property
    def _cutoffs(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct ones in order, and each row's number."""
        if self.entityset.time_type is None:
            return np.zeros(1), np.zeros(len(self.ids), np.int64)
        return np.unique(times_of(self.times), return_inverse=True)

    @cached_property
    def _are_plain(self) -> bool:
        """Whether every row and cell comes into view once, at a time that can be told."""
        for table in self.entityset.dataframes:
            delays = table.ww.metadata.get("secondary_time_index") or {}
            delayed = [column for columns in delays.values() for column in set(columns)]
            if len(set(delayed) - {table.ww.index, table.ww.time_index}) < len(delayed):
                return False
        if self.ids.empty or self.ids.hasnans or self.times.hasnans:
            return False
        return self.window is None or self._takes_window(_check_timedelta(self.window))

    def _takes_window(self, window: ft.Timedelta) -> bool:
        """A month before 31 March at one is earlier than a month before 30 March at noon."""
        if self.entityset.time_type is not Datetime or not window.has_no_observations():
            return False
        if window.delta_obj not in self._windows:
            starts = pd.Index(earlier(self._cutoffs[0], window.delta_obj))
            self._windows[window.delta_obj] = starts.is_monotonic_increasing
        return self._windows[window.delta_obj]

    @cached_property
    def _windows(self) -> dict[Any, bool]:
        return {}


def _what_is_read(feature: ft.FeatureBase) -> list[str]:
    """Equal for features that differ only in how they sum the same cells up."""
    steps = []
    while isinstance(feature, ft.DirectFeature):
        steps.append(feature.relationship_path_name())
        (feature,) = feature.base_features
    inputs = [each.unique_name() for each in feature.get_dependencies()]
    return [*steps, feature.relationship_path_name(), *inputs]
