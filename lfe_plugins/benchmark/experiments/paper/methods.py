"""The feature engineering methods of the paper's Table 3. Each sees training rows only."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif
from sklearn.metrics import f1_score

from lfe_plugins.build import Builder, build_recipe
from lfe_plugins.recipe import Recipe
from lfe_plugins.recommender import load_weights
from lfe_plugins.search.paper import SKETCH, numeric_columns
from lfe_plugins.table import Table, to_table
from lfe_plugins.target import Target, to_target
from lfe_plugins.training.judges import JUDGES, Problem, forest
from lfe_plugins.training.learners import learner_for
from lfe_plugins.training.paper_labels import Trial, filled, stratified_folds
from lfe_plugins.transformations import PAPER_BINARY, PAPER_UNARY, TRANSFORMATIONS, Family, Feature
from lfe_plugins.transformations.limits import Limits
from lfe_plugins.transformer import LFETransformer

RANDOM_RUNS = 5
UNLIMITED = Limits(keep_rows=True)  # As in the paper, `frequency` counts rare values too.
INNER_FOLDS = 3  # Methods that evaluate a model hold out one of these.


class OutOfTime(Exception):
    """A method used up its CPU seconds on a fold."""


@dataclass(frozen=True)
class Fold:
    """Training rows, and what a method may spend on them."""

    X: pd.DataFrame
    y: np.ndarray
    model: str
    options: dict[str, Any]  # For our default strategy.
    seed: int
    time_limit: float
    started: float = field(default_factory=time.process_time)

    @cached_property
    def table(self) -> Table:
        return to_table(self.X)

    @cached_property
    def target(self) -> Target:
        return to_target(self.y, len(self.y))

    def seconds(self) -> float:
        """The CPU time spent so far. Raises OutOfTime past the limit."""
        spent = time.process_time() - self.started
        if spent > self.time_limit:
            raise OutOfTime
        return spent

    def columns(self) -> Iterator[int]:
        for column in numeric_columns(self.table).tolist():
            self.seconds()
            yield column

    def recipe(self, features: Sequence[Feature]) -> Recipe:
        return build_recipe(features, self.table, self.target, self.model, UNLIMITED)


def predict(
    model: str, train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame, seed: int
) -> np.ndarray:
    """The other benchmarks' judge, but with scikit-learn's default forest, as in the paper."""
    judge = partial(forest, trees=100, seed=seed) if model == "random_forest" else JUDGES[model]
    return np.unique(y)[judge(Problem.from_frames(train, y, test)).argmax(axis=1)]


def _random(fold: Fold) -> Recipe:
    """Of several draws of a transformation, or none, for each feature, keep the best."""
    random, columns = np.random.default_rng(fold.seed), list(fold.columns())
    held_out = stratified_folds(fold.y, INNER_FOLDS, fold.seed)[0]
    train, target = fold.table.take(~held_out), fold.target.take(~held_out)

    def draw() -> list[Feature]:
        picks = random.integers(len(PAPER_UNARY) + 1, size=len(columns))
        return [Feature(PAPER_UNARY[t - 1], (c,)) for c, t in zip(columns, picks) if t]

    def score(features: list[Feature]) -> float:
        fold.seconds()
        X = build_recipe(features, train, target, fold.model, UNLIMITED).transform(fold.X)
        predicted = predict(fold.model, X[~held_out], fold.y[~held_out], X[held_out], fold.seed)
        return f1_score(fold.y[held_out], predicted, average="macro")

    return fold.recipe(max((draw() for _ in range(RANDOM_RUNS)), key=score))


def _majority(fold: Fold) -> Recipe:
    """The transformation that was most often useful in training, on every feature."""
    trained = load_weights("paper", fold.model, sketch=SKETCH)
    positives = trained.provenance["positives"]
    commonest = TRANSFORMATIONS[max((t.name for t in PAPER_UNARY), key=positives.__getitem__)]
    return fold.recipe([Feature(commonest, (column,)) for column in fold.columns()])


def _brute_force(fold: Fold) -> Recipe:
    """Build every transformation of every feature, and select by F-value, as DSM does."""
    builder, built = Builder(fold.table, fold.target, UNLIMITED), {}
    for column in fold.columns():
        for feature in (Feature(t, (column,)) for t in PAPER_UNARY):
            built[feature] = filled(builder.values(feature))
    if not built:
        return fold.recipe([])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About constant columns, which are dropped below.
        merits = np.nan_to_num(f_classif(np.transpose(list(built.values())), fold.y)[0])
    features, best = list(built), np.argsort(-merits, kind="stable")[: len(fold.table.columns)]
    return fold.recipe([features[i] for i in best if merits[i] > 0])


def _evaluation_based(fold: Fold) -> Recipe:
    """Train the model on each transformation of a feature; keep the best, if it is a gain."""
    held_out = stratified_folds(fold.y, INNER_FOLDS, fold.seed)[:1]
    labels = np.unique(fold.y) if len(fold.target.classes) > 2 else np.array([1])
    learner = learner_for(fold.model)
    trials = [Trial(learner, (fold.y == c).astype(np.intp), held_out, fold.seed) for c in labels]
    features = []
    for column in fold.columns():
        gains = np.array([trial.unary_gains(fold.table.values[column]) for trial in trials])
        best = gains.mean(axis=0).argmax()
        if gains[:, best].mean() > 0:
            label = int(labels[gains[:, best].argmax()])
            settings = (("label", label),) if PAPER_UNARY[best].reads_label else ()
            features.append(Feature(PAPER_UNARY[best], (column,), settings))
    return fold.recipe(features)


def _lfe(family: Family, fold: Fold) -> Recipe:
    """With no threshold, since the paper has each method add as many features as there are."""
    names, seed = [t.name for t in family], fold.seed
    lfe = LFETransformer(fold.model, "paper", names, random_state=seed, threshold=0, keep_rows=True)
    return lfe.fit(fold.X, fold.y).recipe_


def _default(fold: Fold) -> Recipe:
    lfe = LFETransformer(fold.model, random_state=fold.seed, **fold.options)
    return lfe.fit(fold.X, fold.y).recipe_


METHODS: dict[str, Callable[[Fold], Recipe] | None] = {
    "raw": None,
    "raw_reseeded": None,  # Another seed for the model: what a change of nothing is worth.
    "random": _random,
    "majority": _majority,
    "brute_force": _brute_force,
    "evaluation": _evaluation_based,
    "lfe_unary": partial(_lfe, PAPER_UNARY),
    "lfe_binary": partial(_lfe, PAPER_BINARY),
    "default": _default,
}
