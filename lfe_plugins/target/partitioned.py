"""A bounded sample of a Dask DataFrame, to fit on."""

from __future__ import annotations

from collections import Counter
from itertools import accumulate
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.table.gate import check_width
from lfe_plugins.table.partitioned import is_partitioned
from lfe_plugins.target.gate import check_length, one_column, require_labels, row_weights
from lfe_plugins.target.sampling import ClassSample, Tally, are_zero, numbers_in, sample_size


def draw_sample(
    X: Any, y: Any, groups: Any, sample_weight: Any, cv: Any, seed: int, task: str = "auto"
) -> tuple[pd.DataFrame, Any, Any, Any, str, int]:
    """X, y, groups and weights of a sample, in row order, then the task and row count of all y.

    They need not be partitioned alike.
    """
    import dask

    if X.ndim != 2:
        raise InputError("X is a Dask Series. Pass a DataFrame: X.to_frame().")
    check_width(len(X.columns))
    require_labels(y)
    given = {"X": X, "y": y, "groups": groups, "sample_weight": sample_weight}
    parts = {name: _parts(cells, name) for name, cells in given.items() if cells is not None}
    lengths, tallies = dask.compute(
        {name: list(map(dask.delayed(len), some)) for name, some in parts.items()},
        list(map(dask.delayed(_tally), parts["y"])),
    )
    for name in parts:
        check_length(sum(lengths[name]), sum(lengths["X"]), name)
    total = sum(tallies, Tally())
    task = total.task(task)
    sample = ClassSample(total.strata(task), sample_size(len(X.columns)), seed)
    if not (sample.complete or cv is None or isinstance(cv, Integral) or _splits_any_rows(cv)):
        raise InputError("cv names rows, but X is so large that it is sampled. Pass a splitter.")
    strata = list(map(dask.delayed(_zeros), parts["y"])) if task == "regression" else parts["y"]
    counts = [tally.strata(task) for tally in tallies]
    rows, weights = _choose(sample, strata, counts, lengths["y"])
    (taken,) = dask.compute({name: _take(parts[name], lengths[name], rows) for name in parts})
    frame = _joined(taken.pop("X"), X._meta)
    columns = {name: np.concatenate(some) for name, some in taken.items()}
    if sample_weight is not None:
        weights = weights * row_weights(columns["sample_weight"], len(rows))
    weighted = sample_weight is not None or not sample.complete
    return (
        frame,
        columns["y"],
        columns.get("groups"),
        weights if weighted else None,
        task,
        total.rows,
    )


def _tally(labels: np.ndarray) -> Tally:
    return Tally.of(labels, numbers_in(labels))


def _zeros(labels: np.ndarray) -> np.ndarray:
    return are_zero(numbers_in(labels))


def _splits_any_rows(cv: Any) -> bool:
    return hasattr(cv, "split") and not hasattr(cv, "test_fold")


def _parts(cells: Any, name: str) -> list[Any]:
    from dask import delayed

    if name == "X":
        return cells.to_delayed()
    if is_partitioned(cells):
        return [delayed(one_column)(part, name) for part in cells.to_delayed()]
    return [delayed(one_column(cells, name), traverse=False)]


def _choose(
    sample: ClassSample, labels: list[Any], counts: list[Counter], lengths: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The sampled rows' positions in the whole table, and their weights."""
    import dask

    shared = dask.delayed(sample, traverse=False)
    before = (dask.delayed(c, traverse=False) for c in accumulate(counts, initial=Counter()))
    rows, weights = zip(*dask.compute(*map(shared.pick, labels, before)))
    positions = [some + start for some, start in zip(rows, accumulate(lengths, initial=0))]
    return np.concatenate(positions), np.concatenate(weights)


def _take(parts: list[Any], lengths: list[int], rows: np.ndarray) -> list[Any]:
    starts = np.cumsum([0, *lengths[:-1]])
    by_part = np.split(rows, np.searchsorted(rows, starts[1:]))
    return [part.take(some - start, axis=0) for part, some, start in zip(parts, by_part, starts)]


def _joined(frames: list[pd.DataFrame], meta: pd.DataFrame) -> pd.DataFrame:
    frame = pd.concat([part for part in frames if len(part)] or frames[:1], ignore_index=True)
    # Parts with different categories lose the dtype, which is what marks numbers as codes.
    return frame.astype(dict.fromkeys(meta.select_dtypes("category").columns, "category"))
