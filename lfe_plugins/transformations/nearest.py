"""The compiled form of the neighbour search. A test holds it equal to the NumPy form."""

from __future__ import annotations

import numpy as np

from lfe_plugins._utils.compiled import kernel
from lfe_plugins.transformations.axes import FARTHEST

LANES = 128


@kernel
def nearest(
    queries: np.ndarray,
    marks: np.ndarray,
    radii: np.ndarray,
    points: np.ndarray,
    point_marks: np.ndarray,
    mismatch: np.ndarray,
    count: int,
    by_numbers: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    size = points.shape[1]
    positions = np.empty((len(queries), count), np.int32)
    found = np.empty((len(queries), count), np.int32)
    distances = np.full(-(-size // LANES) * LANES, FARTHEST, np.int16)
    least = np.empty(LANES, np.int16)
    keys = np.empty(len(distances), np.int32)
    for row in range(len(queries)):
        _measure(
            queries[row],
            marks[row],
            radii[row],
            points,
            point_marks,
            mismatch,
            by_numbers,
            distances[:size],
        )
        kept = _shortlist(distances, count, least, keys)
        # Ranking by counting has no branches to mispredict.
        if kept > 256:
            keys[:kept].sort()
            kept = count
        for i in range(kept):
            rank, key = np.int32(0), keys[i]
            for j in range(kept):
                rank = np.int32(rank + (keys[j] < key))
            if rank < count:
                positions[row, rank], found[row, rank] = key & 0xFFFF, key >> 16
    return positions, found


@kernel
def _measure(
    query: np.ndarray,
    mark: int,
    radius: int,
    points: np.ndarray,
    point_marks: np.ndarray,
    mismatch: np.ndarray,
    by_numbers: bool,
    distances: np.ndarray,
) -> None:
    distances[:] = 0
    for column in range(len(query)):
        own, others = query[column], points[column]
        if not mismatch[column]:
            for i in range(len(distances)):
                gap = np.int16(others[i] - own)
                distances[i] += max(gap, np.int16(-gap))
    if by_numbers:
        _bar(distances, mark, radius, point_marks)
    for column in range(len(query)):
        own, others, cost = query[column], points[column], mismatch[column]
        if cost:
            for i in range(len(distances)):
                differs = (others[i] != own) & (distances[i] != FARTHEST)
                distances[i] += cost if differs else np.int16(0)
    if not by_numbers:
        _bar(distances, mark, radius, point_marks)


@kernel
def _bar(distances: np.ndarray, mark: int, radius: int, point_marks: np.ndarray) -> None:
    for i in range(len(distances)):
        barred = (point_marks[i] == mark) | (distances[i] <= radius)
        distances[i] = max(distances[i], np.int16(FARTHEST * barred))


@kernel
def _shortlist(distances: np.ndarray, count: int, least: np.ndarray, keys: np.ndarray) -> int:
    """Put at least the `count` nearest in `keys`, as distance and position; return how many."""
    least[:] = FARTHEST
    for start in range(0, len(distances), LANES):
        block = distances[start : start + LANES]
        for lane in range(len(block)):
            least[lane] = min(least[lane], block[lane])
    # Each lane's minimum is a point, so the count-th smallest of them bounds the count-th nearest.
    low, bound = 0, FARTHEST
    while low < bound:
        middle, within = (low + bound) // 2, np.int16(0)
        for lane in range(len(least)):
            within = np.int16(within + (least[lane] <= np.int16(middle)))
        low, bound = (low, middle) if within >= count else (middle + 1, bound)
    kept = 0
    for lane in range(LANES):
        if least[lane] <= bound:
            for i in range(lane, len(distances), LANES):
                if distances[i] <= bound:
                    keys[kept] = (np.int32(distances[i]) << 16) | i
                    kept += 1
    return kept
