"""Does it matter to LightGBM which kind of model labelled the recommender's training samples?"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lfe_plugins import LFETransformer, Recipe
from lfe_plugins.benchmark.experiments.experiment import Blocks, Experiment
from lfe_plugins.benchmark.experiments.variants import MODEL, judge_variants, summarise
from lfe_plugins.benchmark.jobs import Record
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.models import MODELS
from lfe_plugins.recommender import Weights, load_weights
from lfe_plugins.recommender.mlp import MLP
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.transformer import STRATEGIES


def compare_labels(experiment: Experiment, options: dict[str, Any]) -> Blocks:
    jobs = {}
    for strategy in STRATEGIES:
        settings = experiment.protocol, [load_weights(strategy, model) for model in MODELS], options
        jobs.update({f"{strategy} on {s.name}": (s, *settings) for s in experiment.sources})
    for strategy, rows in experiment.collect(_measure, jobs).groupby("strategy", sort=False):
        consulted = f"{rows.table[rows.consulted].nunique()} of {rows.table.nunique()} tables"
        yield f"The {strategy} strategy consulted its weights on {consulted}."
        yield summarise(rows, MODEL).drop(columns="seconds").rename_axis("Labelled with")


@dataclass(frozen=True, eq=False)
class _Watched(MLP):
    """A network that notes each time that it is run."""

    runs: list[int] = field(default_factory=list)

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        self.runs.append(len(inputs))
        return super().logits(inputs)


def _measure(
    source: CorpusTable, protocol: Protocol, weights: list[Weights], options: dict[str, Any]
) -> list[Record]:
    split, strategy = protocol.load(source), weights[0].strategy
    runs: list[int] = []

    def fit(trained: Weights) -> Recipe:
        """Everything but the recommender's networks and threshold stays as it is for LightGBM."""
        networks = tuple(_Watched(**vars(network), runs=runs) for network in trained.networks)
        borrowed = replace(trained, model=MODEL, networks=networks)
        lfe = LFETransformer(MODEL, strategy, weights=borrowed, **options)
        return lfe.fit(split.X_train, split.y_train).recipe_

    records = judge_variants(source.name, split, {w.model: partial(fit, w) for w in weights})
    return [{**record, "strategy": strategy, "consulted": bool(runs)} for record in records]
