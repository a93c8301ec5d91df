"""The forecaster's labels: what a search measured, beside the real model's gain on fresh rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.models import kind_of
from lfe_plugins.recommender.forecast import Forecast
from lfe_plugins.search.evidence import Evidence
from lfe_plugins.search.problem import Request
from lfe_plugins.search.verified import search
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.training.corpus import cut_at_quantile, task_of
from lfe_plugins.training.judges import LOSSES, judge
from lfe_plugins.transformations.limits import Limits

LEAST_ROWS = 900
TRAIN_ROWS = (1_500, 4_000, 8_000)
TEST_ROWS = 10_000
MAX_COLUMNS = 60
MAX_CLASSES = 5
FEWEST = 5  # Rows of each class, or away from the median, on each side of the split.
BORROWED_TARGETS = 2
KEEPING_ROWS = 0.25  # The share of the searches that may keep rows.


@dataclass(frozen=True)
class Outcome:
    evidence: Evidence
    gain: float  # The share of the real model's log loss or squared error that was removed.
    cut: float  # The same of its 1 - AUC, or of its root mean squared error.
    is_borrowed: bool


def label_table(X: pd.DataFrame, y: np.ndarray, model: str, seed: int) -> list[Outcome]:
    """For the table's own label, and with other columns as the label, where features were found."""
    if len(X) < LEAST_ROWS:
        return []
    random = np.random.default_rng([seed, *X.shape])
    X = X.iloc[:, np.sort(random.permutation(X.shape[1])[:MAX_COLUMNS])]
    problems = [(X, y, False)]
    numbers = [name for name in X.select_dtypes("number") if X[name].nunique() > 5]
    for name in random.permutation(numbers)[: BORROWED_TARGETS * (X.shape[1] > 4)]:
        known = X[X[name].notna()]
        labels = known[name].to_numpy(float)
        if task_of(y) == "classification":
            labels = cut_at_quantile(labels, random.uniform(0.15, 0.85))
        problems.append((known.drop(columns=name), labels, True))
    outcomes = (_outcome(*problem, model, random) for problem in problems)
    return [outcome for outcome in outcomes if outcome]


def _outcome(
    X: pd.DataFrame, y: np.ndarray, is_borrowed: bool, model: str, random: np.random.Generator
) -> Outcome | None:
    task = task_of(y)
    usable, labels = (np.isfinite(y), y) if task == "regression" else _common_classes(y)
    rows = random.permutation(np.flatnonzero(usable))
    if len(rows) < LEAST_ROWS:
        return None
    size = min(random.choice(TRAIN_ROWS), 2 * len(rows) // 3)
    # The search gets its rows in the order of the file, as users' files come.
    parts = np.sort(rows[:size]), rows[size : size + TEST_ROWS]
    (train, test), (y_train, y_test) = (X.iloc[p] for p in parts), (labels[p] for p in parts)
    if not all(_varies(part, labels[rows]) for part in (y_train, y_test)):
        return None
    limits = Limits(keep_rows=random.random() < KEEPING_ROWS)
    table = to_table(train).without_rare_levels(limits.least_rows)
    request = Request(kind_of(model), limits, seed=int(random.integers(2**31 - 1)))
    result = search(
        table, to_target(y_train, size, task=task), request, None, None, Runtime(), forecaster=_keep
    )
    if not (result.recipe.outputs and result.evidence):
        return None
    before = judge(model, train, y_train, test, y_test)
    widened = map(result.recipe.transform, (train, test))
    after = judge(model, next(widened), y_train, next(widened), y_test)
    gain, cut = (1 - after[key] / max(before[key], 1e-30) for key in (LOSSES[task], "error"))
    return Outcome(result.evidence, gain, cut, is_borrowed)


def _common_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mask of their rows, which is empty if there is only one, and every row's new code."""
    counts = np.bincount(y)
    common = [label for label in np.argsort(-counts)[:MAX_CLASSES] if counts[label] >= 50]
    return np.isin(y, common) & (len(common) > 1), np.searchsorted(np.sort(common), y)


def _varies(part: np.ndarray, whole: np.ndarray) -> bool:
    if task_of(part) == "regression":
        return int(np.sum(part != np.median(part))) >= FEWEST
    return np.bincount(part, minlength=whole.max() + 1).min() >= FEWEST


def _keep(_: Any) -> Forecast:
    return Forecast(1.0, 0.0, 1.0)
