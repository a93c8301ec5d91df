"""The screening kernel beside a plain NumPy version, which a test also holds it equal to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.benchmark.experiments.costs import median_seconds
from lfe_plugins.benchmark.experiments.speed.rows import Row, Setup, check, versus
from lfe_plugins.benchmark.tables import planted_table
from lfe_plugins.search.candidates.operands import column_operands
from lfe_plugins.search.candidates.pairs import FORMS, Pairs
from lfe_plugins.search.problem import Problem, Request
from lfe_plugins.search.screen import kernels
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.splits import make_splits
from lfe_plugins.table import LARGEST, to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformations.limits import Limits


def kernel(setup: Setup) -> Iterator[Row]:
    for rows in (setup.size(6_000), setup.size(24_000)):
        pairs = all_pairs(*planted_table(rows, 12, seed=7))
        which, forms = arithmetic_candidates(pairs)
        ours = median_seconds(pairs.screen, which, forms, repeats=5)
        theirs = median_seconds(screen_in_numpy, pairs, which, forms, repeats=3)
        nanoseconds = 1e9 / (rows * len(which))
        work = f"Screen {len(which)} candidates on {rows:,} rows, for each candidate and row"
        yield versus(work, ours * nanoseconds, "NumPy", theirs * nanoseconds, "ns", at_most=1 / 15)
    gains = pairs.screen(which, forms), screen_in_numpy(pairs, which, forms)
    yield check("The gains agree", np.allclose(*gains, rtol=0.01, atol=0.05))


def all_pairs(X: Any, y: Any, keep_rows: bool = False) -> Pairs:
    table, target = to_table(X), to_target(y, len(y))
    splits = make_splits(table, target, None, None, len(y), 0)
    space, residual = Problem.of(
        table, splits, Request(limits=Limits(keep_rows=keep_rows)), Runtime()
    ).space()
    return Pairs(space, residual, column_operands(space))


def arithmetic_candidates(pairs: Pairs) -> tuple[np.ndarray, ...]:
    """All but the scaled ones, whose factor the declared form rounds."""
    plain = [f.kernel <= kernels.DIVIDE and "scaled" not in f.name for f in FORMS]
    return np.nonzero(pairs.applicable & plain)


def screen_in_numpy(pairs: Pairs, which: np.ndarray, forms: np.ndarray) -> np.ndarray:
    """Each candidate is built by its transformation's declared form."""
    residual, gains = pairs.residual, []
    predictions = 1 / (1 + np.exp(-residual.logits))
    hessians = residual.weights * np.maximum(predictions * (1 - predictions), 1e-3)
    for pair, form in zip(which, (FORMS[i] for i in forms)):
        inputs = [pairs.values[pairs.first[pair]], pairs.values[pairs.second[pair]]]
        values = form.transformation().evaluate(inputs[:: -1 if form.reversed else 1])[0]
        gains.append(_gain(_bins(values.astype(np.float32), residual.probes), residual, hessians))
    return np.array(gains)


def _bins(values: np.ndarray, probes: np.ndarray) -> np.ndarray:
    known = np.abs(values) <= LARGEST
    sample = np.sort(values[probes][known[probes]])
    edges = np.zeros(kernels.EDGES, np.float32)
    if len(sample):
        edges[:-2] = sample[kernels.EDGE_RANKS * len(sample) // kernels.PROBES]
    edges.sort()
    repeated = np.append(False, edges[1:] == edges[:-1])
    edges[repeated] = np.nextafter(edges[repeated], np.float32(np.inf))
    return np.where(known, np.searchsorted(edges, values, side="right") + 1, 0)


def _gain(bins: np.ndarray, residual: Residual, hessians: np.ndarray) -> float:
    gain = 0.0
    for gradients, curvatures in zip(residual.gradients, hessians):
        g, h = np.bincount(bins, gradients), np.bincount(bins, curvatures)
        level, noise = g.sum() ** 2 / (h.sum() + kernels.RIDGE), gradients @ gradients / h.sum() / 2
        gains = []
        for pulls, masses, luck in ((g, h, kernels.LUCK), (*_tied(g, h), 0)):
            freedom = max((h / (masses + kernels.RIDGE)).sum() - 1, 0)
            chance = noise * (freedom + luck * np.sqrt(freedom / 15))
            gains.append((g @ (pulls / (masses + kernels.RIDGE)) - level) / 2 - chance)
        gain += max(gains)
    return gain


def _tied(g: np.ndarray, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's gradient and hessian, with what its neighbours lend it."""
    filled, pulls, masses = np.flatnonzero(h[1:]) + 1, g.copy(), h.copy()
    steps = np.diff(np.eye(len(filled)), axis=0)
    tie = kernels.TIE * h.sum() / kernels.BINS
    spread = np.linalg.inv(np.diag(h[filled]) + tie * steps.T @ steps)
    masses[filled] = 1 / spread.diagonal()
    pulls[filled] = spread @ g[filled] * masses[filled]
    return pulls, masses
