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
from lfe_plugins.transformations import PAPER_BINARY, PAPER_UNARY, Ratio, Transformation
from lfe_plugins.transformations.statistics import present

THETA = 0.01  # The rise in F1 that makes a transformation useful.
# One cross-validation of 500 rows errs by more than θ. Repeats of two folds cut that error most
# for their cost, since each fit is small and tests half of the rows.
FOLDS, FEWEST_REPEATS = 2, 3
CLASS_ROWS = 10  # The fewest on each side of a problem.


@dataclass(frozen=True)
class Limits:
    """How much of each table is labelled, so that no table crowds out the others."""

    rows: int = 500  # For each repeat.
    classes: int = 5  # The commonest, each against the rest.
    columns: int = 50  # For each class.
    pairs: int = 60  # For the whole table; each is labelled in both orders.
    repeats: int = 12  # Of the cross-validation, for a label that stays in doubt.

    def __post_init__(self) -> None:
        if self.rows < 2 * CLASS_ROWS:
            raise InputError(f"Labels need at least {2 * CLASS_ROWS} rows from a table.")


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

    def _predict(self, columns: Sequence[np.ndarray], held_out: np.ndarray) -> np.ndarray:
        return self.learner(np.array([filled(c) for c in columns]), self.y, held_out, self.seed)

    def _f1(self, predicted: np.ndarray) -> float:
        """The mean of both classes' F1, over the held-out predictions of all folds together."""
        tested = self.held_out.any(axis=0)
        right, wrong, missed, hit = np.bincount((2 * self.y + predicted)[tested], minlength=4)
        return sum(n / max(2 * n + wrong + missed, 1) for n in (right, hit))


@dataclass(frozen=True)
class Repeats:
    """Trials on fresh rows and folds, whose paired gains are averaged."""

    draws: tuple[tuple[np.ndarray, Trial], ...]  # Each trial, after the rows that it is of.

    @classmethod
    def of(
        cls,
        learner: Learner,
        hits: np.ndarray,
        rows: int,
        seed: int,
        repeats: int = Limits.repeats,
        folds: int = FOLDS,
    ) -> Repeats:
        def draw(its_seed: int) -> tuple[np.ndarray, Trial]:
            drawn = sample_rows(hits, rows, its_seed)
            y = hits[drawn].astype(np.intp)
            return drawn, Trial(learner, y, stratified_folds(y, folds, its_seed), its_seed)

        return cls(tuple(draw(seed * repeats + repeat) for repeat in range(repeats)))

    def unary_gains(self, column: np.ndarray) -> np.ndarray:
        return self._gains([column], [(t, 1) for t in PAPER_UNARY])

    def binary_gains(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """A row for (a, b), and one for (b, a), where only the ratio tells a model anything new."""
        *forward, inverse = self._gains([a, b], [*((t, 1) for t in PAPER_BINARY), (Ratio, -1)])
        return np.array([forward, np.where([t is Ratio for t in PAPER_BINARY], inverse, forward)])

    def _gains(
        self, parents: list[np.ndarray], candidates: list[tuple[type[Transformation], int]]
    ) -> np.ndarray:
        """A candidate is a transformation, and 1 or -1 for the order of its inputs. One whose gain
        is two standard errors short of θ is repeated no more, which saves most of the work."""
        gains = np.full((len(candidates), len(self.draws)), np.nan)
        doubtful = np.arange(len(candidates))
        for repeat, (rows, trial) in enumerate(self.draws):
            inputs = [parent[rows] for parent in parents]
            baseline = trial.score(inputs)
            for i in doubtful:
                transformation, order = candidates[i]
                gains[i, repeat] = trial.score_of(transformation, inputs[::order]) - baseline
            if repeat + 1 >= FEWEST_REPEATS:
                so_far = gains[doubtful, : repeat + 1]
                errors = so_far.std(axis=1) / np.sqrt(repeat)
                doubtful = doubtful[so_far.mean(axis=1) + 2 * errors > THETA]
            if not len(doubtful):
                break
        return np.nanmean(gains, axis=1)


def label_source(source: CorpusTable, model: Any, limits: Limits, seed: int) -> TableLabels:
    """Label a table with a kind of model's name, or with a scikit-learn classifier."""
    frame, y = source.load()
    table, learner = to_table(frame), learner_for(model)
    origins: dict[tuple[int, int], int] = {}
    inputs: dict[int, list] = {1: [], 2: []}
    gains: dict[int, list] = {1: [], 2: []}
    for problem in problems(table, y, limits, seed):
        repeats = Repeats.of(learner, y == problem.label, limits.rows, seed, limits.repeats)
        at = {
            c: origins.setdefault((problem.label, c), len(origins)) for c in problem.columns[:, 0]
        }
        for column in at:
            inputs[1].append([at[column]])
            gains[1].append(repeats.unary_gains(table.values[column]))
        for a, b in problem.pairs:
            inputs[2] += [[at[a], at[b]], [at[b], at[a]]]
            gains[2].extend(repeats.binary_gains(table.values[a], table.values[b]))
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
    labels = [int(c) for c in commonest if CLASS_ROWS <= counts[c] <= len(y) - CLASS_ROWS]
    random, usable = np.random.default_rng(seed), numeric_columns(table)
    for label in labels:
        columns = np.sort(random.permutation(usable)[: limits.columns])
        pairs = random_pairs(len(columns), -(-limits.pairs // len(labels)), random)
        yield Problem(label, columns[:, None], columns[pairs])


def sample_rows(hits: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """At most `limit` rows, in the classes' proportions but with CLASS_ROWS of each."""
    if len(hits) <= limit:
        return np.arange(len(hits))
    random = np.random.default_rng(seed)
    kept = int(np.clip(round(limit * hits.mean()), CLASS_ROWS, limit - CLASS_ROWS))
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
