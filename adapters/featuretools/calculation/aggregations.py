"""Featuretools' standard aggregation primitives, each as the engine computes it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from featuretools import primitives
from featuretools.utils import convert_time_units
from pandas.api.extensions import take

from lfe_plugins.history.engine import Spells

Cells = Any  # An array of NumPy's or of pandas'.

# What each primitive reads of the one pass that serves them all.
STATISTICS_READ = {
    primitives.Sum: ["sum"],
    primitives.NumTrue: ["sum"],
    primitives.PercentTrue: ["sum"],
    primitives.Any: ["sum"],
    primitives.All: ["min"],
    primitives.Mean: ["mean"],
    primitives.Min: ["min"],
    primitives.Max: ["max"],
    primitives.Std: ["std"],
    primitives.Variance: ["variance"],
    primitives.Skew: ["skew", "count", "variance"],
}
NOISE = 1e-14  # pandas takes smaller sums of squares and cubes as 0.


@dataclass(frozen=True, eq=False)
class Groups:
    """One child feature's cells, and which of them each parent sees at its cutoff."""

    cells: Cells  # In the order of their table.
    spells: Spells
    cutoffs: np.ndarray
    statistics: Collection[str]  # All that will be asked for.

    def __getitem__(self, statistic: str) -> np.ndarray:
        return self._summed_up[statistic]

    @cached_property
    def _summed_up(self) -> dict[str, np.ndarray]:
        names = list(self.statistics)
        return dict(zip(names, self.spells.aggregates(names, self.numbers)))

    @property
    def numbers(self) -> np.ndarray:
        if isinstance(self.cells, np.ndarray) and self.cells.dtype != object:
            return self.cells.astype(float, copy=False)
        return pd.Series(self.cells).to_numpy(float, na_value=np.nan)

    @cached_property
    def sizes(self) -> np.ndarray:
        """NaN for an empty group."""
        sizes = self.spells.count()
        return np.where(sizes > 0, sizes, np.nan)

    @cached_property
    def coded(self) -> tuple[np.ndarray, Cells]:
        """Codes in the order of the values, and those values."""
        return pd.factorize(self.cells, sort=True)

    @cached_property
    def ends(self) -> list[Cells]:
        """The first and the last row's cells, missing or not."""
        return self.extremes(np.arange(len(self.cells)), self.cells)

    def extremes(self, codes: np.ndarray, cells: Cells) -> list[Cells]:
        found = self.spells.aggregates(["min", "max"], np.where(codes < 0, np.nan, codes))
        return [take(cells, at, allow_fill=True) for at in np.nan_to_num(found, nan=-1).astype(int)]

    def known(self) -> np.ndarray:
        return self.spells.where(~pd.isna(self.cells)).count().astype(float)

    def truths(self, true: np.ndarray) -> Cells:
        return pd.arrays.BooleanArray(true, np.isnan(self.sizes))


def _skew(groups: Groups, _: Any) -> np.ndarray:
    skew, count = groups["skew"], groups["count"]
    squares = groups["variance"] * (count - 1)
    cubes = skew * squares * np.sqrt(squares / (count - 1)) * (count - 2) / count
    return np.where((np.abs(cubes) < NOISE) | (squares < NOISE) & (count > 2), 0, skew)


def _mode(groups: Groups, _: Any) -> Cells:
    codes, values = groups.coded
    return take(values, groups.spells.mode(codes), allow_fill=True)


def _time_since(end: int) -> Callable[[Groups, Any], np.ndarray]:
    def since(groups: Groups, primitive: Any) -> np.ndarray:
        elapsed = (groups.cutoffs - groups.ends[end]).astype("timedelta64[us]")
        return convert_time_units(elapsed / np.timedelta64(1, "s"), primitive.unit)

    return since


def _average_time_between(groups: Groups, primitive: Any) -> np.ndarray:
    first, last = groups.extremes(*groups.coded)
    seconds = (last - first) / np.timedelta64(1, "s") / (groups.known() - 1)
    return convert_time_units(seconds, primitive.unit)


AGGREGATIONS: dict[type, Callable[[Groups, Any], Cells]] = {
    primitives.Count: lambda groups, _: groups.known(),
    primitives.Sum: lambda groups, _: groups["sum"],
    primitives.Mean: lambda groups, _: groups["mean"],
    primitives.Min: lambda groups, _: groups["min"],
    primitives.Max: lambda groups, _: groups["max"],
    primitives.Std: lambda groups, _: groups["std"],
    primitives.Variance: lambda groups, _: groups["variance"],
    primitives.Skew: _skew,
    primitives.Median: lambda groups, _: groups.spells.median(groups.numbers),
    primitives.NumTrue: lambda groups, _: groups["sum"],
    primitives.PercentTrue: lambda groups, _: groups["sum"] / groups.sizes,
    primitives.Any: lambda groups, _: groups.truths(groups["sum"] > 0),
    primitives.All: lambda groups, _: groups.truths(groups["min"] != 0),
    primitives.NumUnique: lambda g, _: g.spells.distinct(g.coded[0]) + 0 * g.sizes,
    primitives.Mode: _mode,
    primitives.First: lambda groups, _: groups.ends[0],
    primitives.Last: lambda groups, _: groups.ends[1],
    primitives.TimeSinceFirst: _time_since(0),
    primitives.TimeSinceLast: _time_since(1),
    primitives.AvgTimeBetween: _average_time_between,
}
