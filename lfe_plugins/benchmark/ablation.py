"""What the learned recommender adds, on families of tables that its weights never saw."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lfe_plugins.benchmark.judges import judge
from lfe_plugins.benchmark.markdown import markdown_table
from lfe_plugins.benchmark.splits import split_table
from lfe_plugins.benchmark.summary import against_raw, geometric_mean, head_to_head
from lfe_plugins.errors import InputError
from lfe_plugins.mlp import MLP
from lfe_plugins.pace import Pace
from lfe_plugins.parallel import Runner
from lfe_plugins.search import Request, search, warm_up
from lfe_plugins.search.pairs import COLUMN_INPUTS, FORMS, Pairs
from lfe_plugins.sketch.pairs import QSA_INPUTS
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.training import ranker
from lfe_plugins.training.corpus import Source
from lfe_plugins.training.history import folds_by, succeeded

MODEL = "lightgbm"
LEARNED, EXHAUSTIVE = "Recommender", "Exhaustive"
LEAST_ROWS, LEAST_CANDIDATES = 2_000, 1_000  # For a table to be searched from end to end.
COLUMNS = {
    "method": ("Candidates chosen by", ""),
    "found": ("Top-ten gain in 10%", ".1%"),
    "found_own": ("Own labels only", ".1%"),
    "cut": ("Mean cut %", ".2f"),
    "log_loss_cut": ("Log loss cut %", ".2f"),
    "lead": ("Recommender's lead", "+.2f"),
    "low": ("90% from", "+.2f"),
    "high": ("to", "+.2f"),
    "seconds": ("CPU s", ".2f"),
}


@dataclass(frozen=True)
class Scorer:
    """Ranks candidates from their pairs' sketches."""

    name: str
    network: MLP | None = None

    def recommend(self, pairs: Pairs) -> np.ndarray:
        return self(pairs.sketch())

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        if self.network:
            return self.network.logits(inputs)
        noise = np.random.default_rng(0).random((len(inputs), len(FORMS)))
        if self.name != "Product of importances":
            return noise
        importances = inputs[:, COLUMN_INPUTS - 1] * inputs[:, 2 * COLUMN_INPUTS - 1]
        return importances[:, None] + 1e-9 * noise


def ablate(
    sources: Sequence[Source], runner: Runner, budget: int, allowed: frozenset[str], count: int
) -> str:
    """Train on two thirds of the families, measure on the others, and return Markdown."""
    history = ranker.label_tables(sources, MODEL, runner)
    masks = folds_by(np.array([source.family for source in history.labels]), 3, seed=0)
    if not masks:
        raise InputError("The ablation needs tables of two or more families.")
    unseen = [source for source, out in zip(history.labels, masks[0]) if out]
    rankings = {s: [r for r in history.labels[s] if _is_measurable(r)] for s in unseen}
    measurable = [ranking for some in rankings.values() for ranking in some]
    if not measurable:
        raise InputError("No held-out table has 100 candidates. Add tables with more columns.")

    def trained(name: str, drop: np.ndarray | None) -> Scorer:
        families = {source.family for source in unseen}
        weights = ranker.fit_weights(history, runner, folds=0, leave_out=families, drop_inputs=drop)
        return Scorer(name, weights.networks[0])

    inputs = np.arange(measurable[0]["inputs"].shape[1])
    qsa = (inputs < 2 * COLUMN_INPUTS) & (inputs % COLUMN_INPUTS < QSA_INPUTS)
    scorers = [
        trained(LEARNED, None),
        trained("Recommender without QSA", qsa),
        trained("Recommender on QSA alone", ~qsa),
        *map(Scorer, ("Product of importances", "Random", EXHAUSTIVE)),
    ]
    own = [ranking for ranking in measurable if not ranking["borrowed"]]
    table = pd.DataFrame(
        {"found": _found(scorer, measurable), "found_own": _found(scorer, own)}
        for scorer in scorers
    ).set_index(pd.Index([scorer.name for scorer in scorers], name="method"))

    wide = [s for s, some in rankings.items() if any(map(_is_wide, some))]
    wide = [s for s in wide if len(s.load()[1]) >= LEAST_ROWS][:count]
    results = runner.map(_search, {s: (s, scorers, budget, allowed) for s in wide}, "Searching")
    records = [r for some in succeeded(results).values() for r in some]
    searched = 0
    if records:
        rows = against_raw(pd.DataFrame(records).assign(seed=0, judge=MODEL, status="ok"))
        figures = {"cut": "mean", "log_loss_cut": "mean", "seconds": geometric_mean}
        leads = head_to_head(rows, LEARNED)[["lead", "low", "high"]]
        table, searched = (
            table.join([rows.groupby("method").agg(figures), leads]),
            rows.table.nunique(),
        )
    return (
        f"{markdown_table(table.reset_index().reindex(columns=list(COLUMNS)), COLUMNS)}\n\n"
        f"{len(measurable)} rankings ({len(own)} with the table's own label) and {searched} "
        f"searches with a budget of {budget:,} candidates, all of unseen families."
    )


def _found(scorer: Scorer, rankings: list[ranker.Ranking]) -> float:
    if scorer.name == EXHAUSTIVE or not rankings:
        return float("nan")
    return float(np.mean([ranker.gain_found(r["gains"], scorer(r["inputs"])) for r in rankings]))


def _is_measurable(ranking: ranker.Ranking) -> bool:
    return ranker.fits_a_top_ten(ranking["gains"]) and ranker.has_gain(ranking)


def _is_wide(ranking: ranker.Ranking) -> bool:
    return bool(np.isfinite(ranking["gains"]).sum() >= LEAST_CANDIDATES)


def _search(
    source: Source, scorers: list[Scorer], budget: int, allowed: frozenset[str]
) -> list[dict[str, Any]]:
    warm_up()
    split = split_table(*source.load())
    table, target = to_table(split.X_train), to_target(split.y_train, len(split.y_train))
    raw = judge(MODEL, split.X_train, split.y_train, split.X_test, split.y_test)
    records = [{"method": "raw", "seconds": 0.0, **raw}]
    for scorer in scorers:
        start = time.process_time()
        recipe = search(
            table, target, Request(MODEL, allowed), None, None, Pace(),
            scorer.recommend, 10**9 if scorer.name == EXHAUSTIVE else budget,
        ).recipe  # fmt: skip
        seconds, scores = time.process_time() - start, raw
        if recipe.outputs:
            train, test = recipe.transform(split.X_train), recipe.transform(split.X_test)
            scores = judge(MODEL, train, split.y_train, test, split.y_test)
        records.append({"method": scorer.name, "seconds": seconds, **scores})
    return [{"table": source.name, **record} for record in records]
