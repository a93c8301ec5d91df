"""The paper's labels: does a constructed feature alone beat the feature or pair it came from?"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.recommender.quantile_sketch import quantile_sketch
from lfe_plugins.search.paper import FAMILIES, numeric_columns, random_pairs
from lfe_plugins.table import Table, to_table
from lfe_plugins.target import Classification
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.learners import Learner, learner_for
from lfe_plugins.transformations import PAPER_BINARY, PAPER_UNARY, Transformation
from lfe_plugins.transformations.statistics import present

FOLDS = 10
THETA = 0.01  # The rise in F1 that makes a transformation useful.


@dataclass(frozen=True)
class Limits:
    """How much of each table is labelled, so that no table crowds out the others."""

    rows: int = 500
    classes: int = 5  # The commonest, each against the rest.
    columns: int = 50  # For each class.
    pairs: int = 60  # For the whole table; each is labelled in both orders.

    def __post_init__(self) -> None:
        if self.rows < 2 * FOLDS:
            raise InputError(f"{FOLDS}-fold labels need at least {2 * FOLDS} rows from a table.")


@dataclass(frozen=True)
class Problem:
    """One class against the rest, with the features and pairs to label."""

    label: int
    columns: np.ndarray  # (features, 1)
    pairs: np.ndarray  # (pairs, 2)


@dataclass(frozen=True)
class TableLabels:
    """Row i of `gains[arity]` is the rise in F1 by transformation for `inputs[arity][i]`."""

    sketches: np.ndarray  # (features, 2 * bins)
    origins: np.ndarray  # (features, 2): the class and the column that each sketch shows.
    inputs: dict[int, np.ndarray]  # (samples, arity): positions in `sketches`.
    gains: dict[int, np.ndarray]


@dataclass(frozen=True)
class Trial:
    """Scores columns by cross-validation, all on the same folds so that differences are paired."""

    learner: Learner
    y: np.ndarray
    held_out: np.ndarray  # (folds, rows)
    seed: int

    def score(self, columns: Sequence[np.ndarray]) -> float:
        return self._f1(self._predict(columns, self.held_out))

    def score_of(self, transformation: type[Transformation], inputs: Sequence[np.ndarray]) -> float:
        target = Classification(self.y, ("rest", "class"), np.ones(len(self.y)))
        # With no fitted state, one construction serves every fold.
        groups = self.held_out[:, None] if fields(transformation) else [self.held_out]
        predicted = np.zeros(len(self.y), bool)
        for held_out in groups:
            train = ~held_out[0]
            fitted = transformation.fit([column[train] for column in inputs], target.take(train))
            predicted |= self._predict(list(fitted.evaluate(inputs)), held_out)
        return self._f1(predicted)

    def unary_gains(self, column: np.ndarray) -> np.ndarray:
        return np.array([self.score_of(t, [column]) for t in PAPER_UNARY]) - self.score([column])

    def binary_gains(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """A row for (a, b), and one for (b, a), where only the ratio tells a model anything new."""
        forward = [self.score_of(t, [a, b]) for t in PAPER_BINARY]
        backward = [
            self.score_of(t, [b, a]) if t.name == "ratio" else score
            for t, score in zip(PAPER_BINARY, forward)
        ]
        return np.array([forward, backward]) - self.score([a, b])

    def _predict(self, columns: Sequence[np.ndarray], held_out: np.ndarray) -> np.ndarray:
        return self.learner(np.array([filled(c) for c in columns]), self.y, held_out, self.seed)

    def _f1(self, predicted: np.ndarray) -> float:
        """The mean of both classes' F1, over the held-out predictions of all folds together."""
        tested = self.held_out.any(axis=0)
        right, wrong, missed, hit = np.bincount((2 * self.y + predicted)[tested], minlength=4)
        return sum(n / max(2 * n + wrong + missed, 1) for n in (right, hit))


def label_source(source: CorpusTable, model: Any, limits: Limits, seed: int) -> TableLabels:
    """Label a table with a kind of model's name, or with a scikit-learn classifier."""
    frame, y = source.load()
    table, learner = to_table(frame), learner_for(model)
    origins: dict[tuple[int, int], int] = {}
    inputs: dict[int, list] = {1: [], 2: []}
    gains: dict[int, list] = {1: [], 2: []}
    for problem in problems(table, y, limits, seed):
        rows = sample_rows(y == problem.label, limits.rows, seed)
        hits = (y[rows] == problem.label).astype(np.intp)
        trial = Trial(learner, hits, stratified_folds(hits, FOLDS, seed), seed)
        at = {
            c: origins.setdefault((problem.label, c), len(origins)) for c in problem.columns[:, 0]
        }
        values = {c: table.values[c][rows] for c in at}
        for column in at:
            inputs[1].append([at[column]])
            gains[1].append(trial.unary_gains(values[column]))
        for a, b in problem.pairs:
            inputs[2] += [[at[a], at[b]], [at[b], at[a]]]
            gains[2].extend(trial.binary_gains(values[a], values[b]))
    # Sketches show every row, as they will when a recommendation is made.
    sketches = [quantile_sketch(table.values[c][:, None], y == label) for label, c in origins]
    return TableLabels(
        np.reshape(sketches, (len(origins), -1 if origins else 0)),
        np.array(list(origins), np.intp).reshape(-1, 2),
        {arity: np.array(inputs[arity], np.intp).reshape(-1, arity) for arity in (1, 2)},
        {
            arity: np.array(gains[arity], np.float32).reshape(-1, len(family))
            for arity, family in FAMILIES.items()
        },
    )


def problems(table: Table, y: np.ndarray, limits: Limits, seed: int) -> Iterator[Problem]:
    counts = np.bincount(y)
    commonest = np.argsort(-counts, kind="stable")[: limits.classes] if len(counts) > 2 else [1]
    labels = [int(c) for c in commonest if FOLDS <= counts[c] <= len(y) - FOLDS]
    random, usable = np.random.default_rng(seed), numeric_columns(table)
    for label in labels:
        columns = np.sort(random.permutation(usable)[: limits.columns])
        pairs = random_pairs(len(columns), -(-limits.pairs // len(labels)), random)
        yield Problem(label, columns[:, None], columns[pairs])


def sample_rows(hits: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """At most `limit` rows, in the classes' proportions but with a row of each for every fold."""
    if len(hits) <= limit:
        return np.arange(len(hits))
    random = np.random.default_rng(seed)
    kept = int(np.clip(round(limit * hits.mean()), FOLDS, limit - FOLDS))
    parts = ((np.flatnonzero(hits), kept), (np.flatnonzero(~hits), limit - kept))
    return np.sort(np.concatenate([random.choice(rows, n, replace=False) for rows, n in parts]))


def stratified_folds(y: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """(folds, rows), true where a row is held out. Classes may have fewer rows than folds."""
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    return np.argsort(order) % folds == np.arange(folds)[:, None]


def filled(column: np.ndarray) -> np.ndarray:
    """Most classifiers accept no gaps, so those take the median."""
    missing = np.isnan(column)
    return np.where(missing, np.median(present(column)), column) if missing.any() else column
