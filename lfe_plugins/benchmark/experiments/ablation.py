"""What the learned recommender adds, on families of tables that its weights never saw."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.benchmark.experiments.experiment import Blocks, Experiment
from lfe_plugins.benchmark.experiments.variants import MODEL, judge_variants, summarise
from lfe_plugins.benchmark.jobs import Record
from lfe_plugins.benchmark.markdown import markdown_table
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.errors import InputError
from lfe_plugins.models import KINDS
from lfe_plugins.recipe import Recipe
from lfe_plugins.recommender.mlp import MLP
from lfe_plugins.recommender.pair_sketch import QSA_INPUTS
from lfe_plugins.search.candidates.pairs import COLUMN_INPUTS, FORMS, Pairs
from lfe_plugins.search.problem import Request
from lfe_plugins.search.verified import search
from lfe_plugins.search.warm import warm_up
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.training import ranker
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.history import folds_by
from lfe_plugins.transformations.limits import Limits

LEARNED, EXHAUSTIVE = "Recommender", "Exhaustive"
LEAST_ROWS, LEAST_CANDIDATES = 2_000, 1_000  # For a table to be searched from end to end.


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


def ablate(experiment: Experiment, budget: int, count: int, keep_rows: bool) -> Blocks:
    """Train on two thirds of the families, and measure on the others."""
    runner = experiment.runner
    history = ranker.label_tables(experiment.sources, MODEL, runner)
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
    found = {s.name: [_found(s, measurable), _found(s, own)] for s in scorers[:-1]}
    table = pd.DataFrame(found, ["Top-ten gain in a tenth, %", "Own labels only, %"]).T
    yield f"{len(measurable)} rankings of unseen families, {len(own)} with the table's own label:"
    yield markdown_table(table.rename_axis("Candidates chosen by"), decimals=1)

    wide = [s for s, some in rankings.items() if any(map(_is_wide, some))]
    if wide := [s for s in wide if len(s.load()[1]) >= LEAST_ROWS][:count]:
        request = Request(KINDS[MODEL], Limits(keep_rows=keep_rows))
        jobs = {s.name: (s, experiment.protocol, request, scorers, budget) for s in wide}
        yield f"Searches with a budget of {budget:,} candidates:"
        yield summarise(experiment.collect(_search, jobs), LEARNED)


def _found(scorer: Scorer, rankings: list[ranker.Ranking]) -> float:
    shares = [ranker.gain_found(r["gains"], scorer(r["inputs"])) for r in rankings]
    return 100 * pd.Series(shares, dtype=float).mean()


def _is_measurable(ranking: ranker.Ranking) -> bool:
    return ranker.fits_a_top_ten(ranking["gains"]) and ranker.has_gain(ranking)


def _is_wide(ranking: ranker.Ranking) -> bool:
    return bool(np.isfinite(ranking["gains"]).sum() >= LEAST_CANDIDATES)


def _search(
    source: CorpusTable, protocol: Protocol, request: Request, scorers: list[Scorer], budget: int
) -> list[Record]:
    warm_up()
    split = protocol.load(source)
    table, target = to_table(split.X_train), to_target(split.y_train, len(split.y_train))

    def fit(scorer: Scorer) -> Recipe:
        limit = 10**9 if scorer.name == EXHAUSTIVE else budget
        return search(table, target, request, None, None, Runtime(), scorer.recommend, limit).recipe

    return judge_variants(source.name, split, {s.name: partial(fit, s) for s in scorers})
