"""The labelled rows, each with its cutoff time, and features computed for some of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import featuretools as ft
import numpy as np
import pandas as pd
from featuretools.computational_backends.utils import bin_cutoff_times
from woodwork.exceptions import TypeConversionError

from lfe_plugins.adapters.featuretools.calculation.matrix import latest, typed
from lfe_plugins.adapters.featuretools.calculation.rows import Rows
from lfe_plugins.adapters.featuretools.request import TIMING, Request
from lfe_plugins.errors import InputError, InputTypeError
from lfe_plugins.target import Target, to_target

LEAST_CUTOFFS = 8
LEAST_OF_A_STRATUM = 100
BATCH, ENGINE_BATCH = 500, 50  # Features computed at once. Featuretools has a cost for each call.
KEPT_CELLS = (
    16_000_000  # Of Featuretools' values, so that it need not go through the cutoffs again.
)

Features = list[ft.FeatureBase]


@dataclass(frozen=True)
class Examples:
    """In time order, so that the search's contiguous blocks are periods."""

    request: Request
    keys: pd.DataFrame  # `instance_id`, and `time` if each row has a cutoff of its own.
    target: Target
    groups: np.ndarray | None
    anchor: Sequence[ft.FeatureBase] = ()  # Computed beside any others: see `Candidates`.
    _kept: dict[str, pd.Series] = field(default_factory=dict)

    @classmethod
    def of(cls, request: Request, y: Any, groups: Any, task: str) -> Examples:
        keys = _requested_rows(request)
        labels = _by_row(y, "y", request)
        _check_instances(labels, request)
        keys = keys[_positions(labels, keys) >= 0]
        if keys.empty:
            raise InputError("y labels none of the rows that cutoff_time and instance_ids select.")
        target = to_target(labels.iloc[_positions(labels, keys)], len(keys), task=task)
        return cls(request, keys, target, _groups(groups, keys, request))

    def __len__(self) -> int:
        return len(self.keys)

    def sample(self, size: int, seed: int, few_cutoffs: bool = False) -> Examples:
        """At most `size` rows, rare classes included."""
        pool = np.arange(len(self))
        if few_cutoffs and self.request.has_row_cutoffs:
            pool = self._rows_of_few_cutoffs(size, seed)
        rows = pool[self.target.take(pool).sample(size, seed)[0]]
        groups = None if self.groups is None else self.groups[rows]
        keys, target = self.keys.iloc[rows], self.target.take(rows)
        return Examples(self.request, keys, target, groups, self.anchor)

    @cached_property
    def n_cutoffs(self) -> int:
        return self.keys["time"].nunique() if "time" in self.keys else 1

    def by_speed(self, features: Sequence[ft.FeatureBase]) -> tuple[Features, Features]:
        """Those that the engine computes, and those that cost Featuretools a pass a cutoff."""
        quick: Features = []
        slow: Features = []
        for feature in features:
            is_quick = self.request["approximate"] is None and self._rows.can_compute(feature)
            (quick if is_quick else slow).append(feature)
        return quick, slow

    def can_afford(self, features: Sequence[ft.FeatureBase]) -> bool:
        return self.n_cutoffs <= LEAST_CUTOFFS or not self.by_speed(features)[1]

    def compute(self, features: Sequence[ft.FeatureBase]) -> pd.DataFrame:
        """The values that `dfs` would give these rows."""
        quick, columns = self.by_speed(features)[0], {}
        for batch in self.batches(features):
            columns.update(batch.items())
        if quick:
            columns.update(
                typed(self._frame({n: columns[n] for n in column_names(quick)}), quick).items()
            )
        return self._frame({name: columns[name] for name in column_names(features)})

    def batches(self, features: Sequence[ft.FeatureBase]) -> Iterator[pd.DataFrame]:
        """The same, a few columns at a time, in any order and with the engine's plain dtypes."""
        quick, slow = self.by_speed(features)
        stream = self._rows.compute(quick)
        while quick and (some := list(islice(stream, ENGINE_BATCH))):
            yield self._frame({quick[position].get_name(): cells for position, cells in some})
        for start in range(0, len(slow), BATCH):
            batch = slow[start : start + BATCH]
            new = [f for f in batch if not self._kept.keys() >= set(f.get_feature_names())]
            columns = {**self._kept, **(dict(self._calculate(new).items()) if new else {})}
            if len(columns) * len(self) <= KEPT_CELLS:
                self._kept.update(columns)
            yield self._frame({name: columns[name] for name in column_names(batch)})

    def _frame(self, columns: dict[str, Any]) -> pd.DataFrame:
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)), copy=False)

    @cached_property
    def _rows(self) -> Rows:
        request, keys = self.request, self.keys
        if not request.has_row_cutoffs:
            time = request.single_cutoff
            keys = keys.assign(time=latest(request.entityset) if time is None else time)
        timing = request["training_window"], request["include_cutoff_time"]
        return Rows(
            request.entityset, request.target_name, keys["instance_id"], keys["time"], *timing
        )

    def _calculate(self, features: list[ft.FeatureBase]) -> pd.DataFrame:
        features = list({f.unique_name(): f for f in [*features, *self.anchor]}.values())
        timing = self.request.some(*TIMING)
        if self.request.has_row_cutoffs:
            timing.update(cutoff_time=self.keys, instance_ids=None)
        else:
            timing.update(instance_ids=self.keys["instance_id"])
        with np.errstate(all="ignore"):  # A candidate may well take the log of 0.
            matrix = ft.calculate_feature_matrix(features, self.request.entityset, **timing)
        return matrix.reset_index(drop=True)

    def _rows_of_few_cutoffs(self, size: int, seed: int) -> np.ndarray:
        """Featuretools pays for each distinct cutoff, so draw whole cutoffs until they suffice."""
        keys = self.keys.copy()
        if self.request["approximate"] is not None:
            keys.ww.init()
            keys = bin_cutoff_times(keys, self.request["approximate"])
        cutoff, distinct = pd.factorize(keys["time"])
        turn = np.random.default_rng(seed).permutation(len(distinct))[cutoff]
        enough = [LEAST_CUTOFFS - 1, np.sort(turn)[:size][-1]]
        strata = self.target.strata()
        for stratum in np.unique(strata):
            turns = np.sort(turn[strata == stratum])
            enough.append(turns[: min(LEAST_OF_A_STRATUM, (len(turns) + 1) // 2)][-1])
        return np.flatnonzero(turn <= max(enough))


def column_names(features: Sequence[ft.FeatureBase]) -> list[str]:
    return [name for feature in features for name in feature.get_feature_names()]


def _requested_rows(request: Request) -> pd.DataFrame:
    if request.has_row_cutoffs:
        return _cutoff_keys(request).sort_values("time", kind="stable")
    ids = request.table[request.table.ww.index]
    if request["cutoff_time"] is not None:  # Rows that do not exist yet have nothing to teach.
        ids = ids[ids.isin(request.empty_matrix(instance_ids=None, approximate=None).index)]
    if request["instance_ids"] is not None:
        ids = ids[ids.isin(request["instance_ids"])]
    return pd.DataFrame({"instance_id": ids.to_numpy()})


def _cutoff_keys(request: Request) -> pd.DataFrame:
    cutoffs, schema = request["cutoff_time"], request.table.ww
    keys = {}
    for name, other in ("instance_id", schema.index), ("time", schema.time_index):
        if name not in cutoffs and other not in cutoffs:
            either = repr(name) if other is None else f"{name!r} or {other!r}"
            raise InputError(f"cutoff_time needs a column named {either}.")
        keys[name] = cutoffs[name if name in cutoffs else other].reset_index(drop=True)
    return _as_featuretools_reads(pd.DataFrame(keys), request)


def _as_featuretools_reads(keys: pd.DataFrame, request: Request) -> pd.DataFrame:
    """It casts the ids to the index's type, parses times in text, and drops their zone."""
    schema = request.table.ww
    try:
        keys.ww.init(logical_types={"instance_id": schema.logical_types[schema.index]})
    except TypeConversionError as error:
        raise InputError(f"The instances are not values of {schema.index!r}: {error}") from error
    if request.has_dates and not keys.ww.columns["time"].is_datetime:
        raise InputError(
            f"The cutoff times, such as {keys['time'].tolist()[:1]}, are not dates. "
            "Convert them with pandas.to_datetime."
        )
    return keys.copy()


def _by_row(values: Any, name: str, request: Request) -> pd.Series:
    """A series indexed by instance, or by instance and cutoff time."""
    if isinstance(values, str):
        if request.has_row_cutoffs and values in request["cutoff_time"]:
            index = pd.MultiIndex.from_frame(_cutoff_keys(request))
            values = request["cutoff_time"][values].set_axis(index)
        elif values in request.table:
            values = request.table[values]
        else:
            raise InputError(
                f"{name} is {values!r}, but neither {request.target_name!r} nor cutoff_time "
                "has such a column."
            )
    if not isinstance(values, pd.Series):
        raise InputTypeError(
            f"{name} must be a column's name or a pandas Series indexed like the target table, "
            f"not {type(values).__name__}: Featuretools reorders rows, so positions would not do."
        )
    if values.index.nlevels > 1 + request.has_row_cutoffs:
        raise InputError(
            f"{name} has {values.index.nlevels} index levels. Index it by instance or, "
            "with a cutoff_time table, by instance and time."
        )
    if values.index.nlevels > 1:
        keys = _as_featuretools_reads(
            values.index.to_frame(False, ["instance_id", "time"]), request
        )
        values = values.set_axis(pd.MultiIndex.from_frame(keys))
    if values.index.has_duplicates:
        repeated = values.index[values.index.duplicated()].tolist()[0]
        raise InputError(
            f"{name} has several values for {repeated!r}. If an instance has several cutoff "
            f"times, put {name} in a column of cutoff_time and pass that column's name."
        )
    return values


def _check_instances(labels: pd.Series, request: Request) -> None:
    ids = labels.index.get_level_values(0)
    unknown = ids[~ids.isin(request.table.index)]
    if len(unknown):
        raise InputError(
            f"y is matched by index, but {len(unknown):,} of its index values, such as "
            f"{unknown.tolist()[0]!r}, are not in {request.target_name!r}. "
            f"Index y by the column {request.table.ww.index!r}."
        )


def _positions(values: pd.Series, keys: pd.DataFrame) -> np.ndarray:
    """Where each row is in `values`, or -1."""
    wanted = pd.MultiIndex.from_frame(keys) if values.index.nlevels > 1 else keys["instance_id"]
    return values.index.get_indexer(wanted)


def _groups(groups: Any, keys: pd.DataFrame, request: Request) -> np.ndarray | None:
    if groups is None:
        ids = keys["instance_id"]
        return ids.to_numpy() if ids.duplicated().any() else None
    groups = _by_row(groups, "groups", request)
    positions = _positions(groups, keys)
    if (positions < 0).any():
        raise InputError(f"groups lacks {(positions < 0).sum():,} of the rows that y labels.")
    return groups.to_numpy()[positions]
