"""Near-copies: rows far nearer to each other than their surroundings explain, with one label."""

from __future__ import annotations

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from lfe_plugins.search import settings
from lfe_plugins.table import Table
from lfe_plugins.target import Target
from lfe_plugins.transformations.axes import REACH, axis, coordinates
from lfe_plugins.transformations.nearest import nearest

NEIGHBOURS = 48
PROBES = 400  # Rows that are looked at first. Most tables need no more.
PROBES_DOUBT = 2.0  # So few rows may only rule near-copies out. All the rows decide the rest.
LEAST_ROWS = 200
WIDER = (0.6, 0.5, 0.4)
LARGEST_UNIT = 0.03  # Of the rows. Links that chain further are too loose.
NONE = np.zeros((2, 0), np.intp)


def twin_links(table: Table, target: Target, columns: list[int], seed: int) -> np.ndarray:
    """(2, links): pairs of rows that are near-copies in these numbers, if there are many."""
    if len(table) < LEAST_ROWS or len(columns) < 2:
        return NONE
    reach = REACH / len(columns)
    points = np.array(
        [coordinates(table.values[i], *axis(table.values[i], reach, False)) for i in columns],
        np.int16,
    )
    mismatch = np.zeros(len(columns), np.int16)
    marks = np.arange(len(table), dtype=np.int32)

    def neighbours(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        radii = np.full(len(rows), -1, np.int16)
        return nearest(
            points.T[rows].copy(), marks[rows], radii, points, marks, mismatch, NEIGHBOURS
        )

    probes = np.random.default_rng(seed).permutation(len(table))[:PROBES]
    found, distances = neighbours(probes)
    # Where rows fill so many dimensions, distances to the nearest shrink at a known rate.
    growth = np.log((distances[:, -1] + 1) / (distances[:, NEIGHBOURS // 2 - 1] + 1))
    dimensions = np.log(2) / max(float(np.median(growth)), 0.03)
    ratio = min((settings.CHANCE_TWINS / NEIGHBOURS) ** (1 / dimensions), settings.TWIN_RATIO)
    differs = target.strata()[found] != target.strata()[probes, None]
    if not _are_twinned(distances, differs, ratio, PROBES_DOUBT):
        return NONE
    found, distances = neighbours(marks)
    differs = target.strata()[found] != target.strata()[:, None]
    if not _are_twinned(distances, differs, ratio, 0):
        return NONE
    for share in (*WIDER, ratio):
        # Now that they are known to be there, the looser ones are gathered too.
        rows, places = np.nonzero((distances < share * distances[:, -1:]) & ~differs)
        links = np.array([rows, found[rows, places]])
        if np.bincount(linked(links, len(table))).max() < LARGEST_UNIT * len(table):
            break
    return links


def _are_twinned(distances: np.ndarray, differs: np.ndarray, ratio: float, doubt: float) -> bool:
    """Each count is given the benefit of `doubt` standard errors."""
    is_twin = distances < ratio * distances[:, -1:]
    paired = is_twin[:, 0]
    # If labels are only smooth, the first row beyond the twins differs little more often.
    counts = paired.sum(), differs[paired, is_twin[paired].sum(axis=1)].sum()
    pairs, beyond = (count + doubt * np.sqrt(count) for count in counts)
    dissent = differs[paired, 0].sum()
    return bool(
        pairs >= settings.LEAST_TWINS * len(paired)
        and beyond >= max(8, settings.LEAST_CONTRAST * len(paired))
        and dissent - doubt * np.sqrt(dissent) <= settings.TWIN_DISSENT * beyond
    )


def linked(links: np.ndarray, size: int) -> np.ndarray:
    """For each row, a number that it shares with all that a chain of links reaches."""
    graph = coo_matrix((np.ones(links.shape[1], bool), tuple(links)), (size, size))
    return connected_components(graph, directed=False)[1]
