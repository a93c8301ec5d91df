"""A table divided in two, on which the real model says what some features are worth."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from lfe_plugins.build import Builder
from lfe_plugins.errors import InputError
from lfe_plugins.models import kind_of
from lfe_plugins.models.design import Design
from lfe_plugins.table import Table, to_table
from lfe_plugins.target import Target, to_target
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.learners import seeded, stock_classifier
from lfe_plugins.training.paper_labels import CLASS_ROWS
from lfe_plugins.transformations import Feature

# The real model is fitted several times on each table, so its size is capped.
TRAIN_ROWS, TEST_ROWS, COLUMNS, CLASSES = 3_000, 6_000, 50, 3


@dataclass(frozen=True)
class Holdout:
    """The first `n_train` rows are learnt from, and the others are predicted."""

    table: Table
    target: Target
    n_train: int
    seed: int

    @classmethod
    def of(cls, source: CorpusTable, seed: int) -> Holdout:
        (frame, y), random = source.load(), np.random.default_rng(seed)
        commonest = np.argsort(-np.bincount(y), kind="stable")[:CLASSES]
        rows = random.permutation(np.flatnonzero(np.isin(y, commonest)))
        n_train = min(TRAIN_ROWS, 2 * len(rows) // 3)
        rows = rows[: n_train + TEST_ROWS]
        tested = y[rows[n_train:]]
        if min((tested == label).sum() for label in commonest) < CLASS_ROWS:
            raise InputError("A class is too rare to measure a gain.")
        columns = np.sort(random.permutation(frame.shape[1])[:COLUMNS])
        return cls(
            to_table(frame.iloc[rows, columns]), to_target(y[rows], len(rows)), n_train, seed
        )

    def training(self) -> tuple[Table, Target]:
        return self.table.take(slice(self.n_train)), self.target.take(slice(self.n_train))

    def error(self, model: Any, features: Sequence[Feature]) -> float:
        """1 - ROC AUC, of each class against the rest, with `features` beside the table's own."""
        train, test = slice(self.n_train), slice(self.n_train, None)
        learnt, tested = self.target.take(train), self.target.take(test)
        builder = Builder(self.table, learnt, rows=train)
        design = Design.of(self.table, self.table.readable())
        X = kind_of(model).encoded(design.extended([builder.values(each) for each in features]))
        classifier = seeded(stock_classifier(model) if isinstance(model, str) else model, self.seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Constructed columns are often constant or ill-scaled.
            classifier.fit(X[train], learnt.labels)
            chances, _ = tested.answers_of(classifier, X[test], np.arange(len(learnt.classes)))
        areas = [roc_auc_score(tested.truth(goal), chances[:, goal]) for goal in tested.goals()]
        return 1 - float(np.mean(areas))
