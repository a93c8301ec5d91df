"""The verified strategy's labels: every pair's gain in an exhaustive screen of a table."""

from __future__ import annotations

from typing import Any

import numpy as np

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.models import kind_of
from lfe_plugins.search.candidates import singles
from lfe_plugins.search.candidates.operands import column_operands
from lfe_plugins.search.candidates.pairs import FORMS, SKETCH, Pairs
from lfe_plugins.search.problem import Problem, Request
from lfe_plugins.search.screen.greedy import explain, least_gain
from lfe_plugins.search.splits import make_splits
from lfe_plugins.search.splits.given import weighed_rows
from lfe_plugins.table import Table, to_table
from lfe_plugins.target import Classification, Target, to_target
from lfe_plugins.training.corpus import task_of

__all__ = ["SKETCH", "TRANSFORMATIONS", "label_table"]

TRANSFORMATIONS = tuple(form.name for form in FORMS)
MAX_ROWS = 5_000
MAX_COLUMNS = 40
BORROWED_TARGETS = 2
LEAST_AMOUNTS = 5  # A column with no more values than this is not borrowed as a number.
LEAST_BORROWING = (800, 8)  # Rows and columns: smaller tables teach little.


def label_table(X: Any, y: np.ndarray, model: str, seed: int) -> list[dict[str, Any]]:
    """One ranking for the table's own label, and more with other columns as the label.

    Labels that are floats ask for regression.
    """
    random = np.random.default_rng(seed)
    table = to_table(X)
    rows, target = to_target(y, len(table), task=task_of(y)).simplified().sample(MAX_ROWS, seed)
    order = random.permutation(len(rows))
    table, target = table.take(rows[order]), target.take(order)
    usable = table.positions("number", "code", "category")
    problems = [(random.permutation(usable), target, False)]
    if len(table) >= LEAST_BORROWING[0] and len(usable) >= LEAST_BORROWING[1]:
        amounts = [i for i in table.positions("number") if _is_amount(table.values[i])]
        for column in random.permutation(usable if target.classes else amounts)[:BORROWED_TARGETS]:
            others = random.permutation([i for i in usable if i != column])
            problems.append((others, _borrowed(table.values[column], target, random), True))
    rankings = []
    for columns, labels, borrowed in problems:
        if len(columns) > 1 and np.bincount(labels.strata(), minlength=2)[:2].min() >= 10:
            ranking = _ranking(_subset(table, columns[:MAX_COLUMNS]), labels, model, seed)
            rankings += [{**ranking, "borrowed": borrowed}] if ranking else []
    return rankings


def _ranking(table: Table, target: Target, model: str, seed: int) -> dict[str, Any]:
    rows, target, _, _ = weighed_rows(target, None, None)
    table = table.take(rows)
    splits = make_splits(table, target, None, None, MAX_ROWS, seed)
    space, residual = Problem.of(
        table, splits, Request(kind_of(model), seed=seed), Runtime()
    ).space()
    operands = column_operands(space)
    if len(operands) < 2:
        return {}
    # Gains count beyond those of the parent columns, as they do in a search.
    explain(residual, singles.bare_columns(operands, residual), least_gain(residual) / 2)
    pairs = Pairs(space, residual, operands)
    gains = np.full(pairs.applicable.shape, np.nan, np.float32)
    gains[pairs.applicable] = pairs.screen(*np.nonzero(pairs.applicable))
    return {"inputs": pairs.sketch(), "gains": gains, "noise": least_gain(residual)}


def _is_amount(values: np.ndarray) -> bool:
    known = values[np.isfinite(values)]
    return len(known) > len(values) / 2 and len(np.unique(known)) > LEAST_AMOUNTS


def _borrowed(values: np.ndarray, like: Target, random: np.random.Generator) -> Target:
    if not like.classes:
        known = np.isfinite(values)
        return to_target(np.where(known, values, 0), len(values), known, like.task)
    cut = np.quantile(np.nan_to_num(values), random.uniform(0.2, 0.8))
    return Classification((values > cut).astype(np.intp), ("low", "high"), np.ones(len(values)))


def _subset(table: Table, columns: np.ndarray) -> Table:
    return Table(tuple(table.columns[i] for i in columns), tuple(table.values[i] for i in columns))
