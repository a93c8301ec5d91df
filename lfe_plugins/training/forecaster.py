"""Training the network that forecasts the real model's gain from a search's evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lfe_plugins.parallel import Runner
from lfe_plugins.recommender import Weights, forecast, load_weights
from lfe_plugins.recommender.mlp import MLP
from lfe_plugins.search.decide import margin_of
from lfe_plugins.training import outcome_labels
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.history import History, folds_by, label_all
from lfe_plugins.training.network import GENTLY, Network, new_mlp, torch
from lfe_plugins.training.outcome_labels import Outcome

HIDDEN = 32
STEPS = 150
LEARNING_RATE = 0.01
WEIGHT_DECAY = 18.0  # Strong, as labels are few and noisy. With less, unseen families fared worse.
DROPOUT = 0.3
FROM_SCRATCH = 100  # With fewer labels, the shipped network is adjusted instead.
HURT = -0.03


def label_tables(
    sources: Sequence[CorpusTable],
    model: str,
    runner: Runner | None = None,
    seed: int = 0,
    task: str = "classification",
) -> History:
    labels, skipped = label_all(_label_outcomes, sources, (model, seed, task), runner or Runner())
    return History(model, labels, skipped, {"seed": seed, "task": task})


def add_forecaster(
    weights: Weights, history: History, *, start: Weights | None = None, folds: int = 3
) -> Weights:
    """`weights` with a forecaster of this history. Validate by family, unless `folds` is 0."""
    listed = [(table.family, each) for table, some in history.labels.items() for each in some]
    outcomes, seed = [outcome for _, outcome in listed], history.settings["seed"]
    first = start.forecaster if start else None
    if first is None and len(outcomes) < FROM_SCRATCH:
        first = load_weights("verified", history.model, task=history.task).forecaster
    pairs = []
    for held_out in folds_by(np.array([family for family, _ in listed]), folds, seed):
        network = fit_network([o for o, out in zip(outcomes, held_out) if not out], first, seed)
        pairs += [(network, outcomes[i]) for i in np.flatnonzero(held_out)]
    validation = {
        "learned": _validation(pairs),
        "fixed": _validation([(None, outcome) for _, outcome in pairs]),
    }
    facts = {**history.provenance(), "outcomes": len(outcomes), "validation": pairs and validation}
    return replace(
        weights,
        networks=(weights.networks[0], fit_network(outcomes, first, seed)),
        provenance={**weights.provenance, "forecaster": facts},
    )


def describe(weights: Weights) -> str:
    facts = weights.provenance["forecaster"]
    learnt = f"The forecaster learnt from {facts['outcomes']:,} searches that found features."
    if not facts["validation"]:
        return learnt
    found = facts["validation"]["learned"]
    return f"{learnt} On unseen families its 90% interval covered {found['covered']:.0%} of them."


def fit_network(outcomes: Sequence[Outcome], start: MLP | None, seed: int) -> MLP:
    """Maximise the likelihood of the real gains and cuts. It starts from trusting the measured, and
    weight decay pulls it back there."""
    if start and not outcomes:
        return start
    random = np.random.default_rng(seed)
    inputs = np.array([outcome.evidence.inputs() for outcome in outcomes])
    measured, errors = np.swapaxes([outcome.evidence.measured() for outcome in outcomes], 0, 1)
    real = np.array([(outcome.gain, max(outcome.cut, -1)) for outcome in outcomes])
    surprises = (real - measured) / forecast.unit(measured, errors)
    rate = LEARNING_RATE * (GENTLY**2 if start else 1)
    if start is None:
        start = new_mlp(inputs, HIDDEN, forecast.OUTPUTS, random)
        start = replace(start, output_weights=0 * start.output_weights)
    network = Network(start)
    hidden, _, output, _ = network.parameters
    optimiser, standard = torch.optim.Adam(network.parameters), network.standardise(inputs)
    wanted = torch.tensor(surprises, dtype=torch.float32)
    for step in range(STEPS):
        kept = random.random((len(inputs), len(start.hidden_bias))) > DROPOUT
        outputs = network.logits(standard, torch.tensor(kept / (1 - DROPOUT)).float())
        shift, stretch = outputs[:, ::2], outputs[:, 1::2]
        scores = ((wanted - shift) / stretch.exp()) ** 2 / forecast.FREEDOM
        loss = (stretch + (forecast.FREEDOM + 1) / 2 * scores.log1p()).sum()
        penalty = WEIGHT_DECAY * ((hidden**2).sum() + (output**2).sum())
        network.descend(optimiser, (loss + penalty) / len(inputs), rate * (1 - step / STEPS))
    return network.to_mlp()


def _label_outcomes(source: CorpusTable, model: str, seed: int, task: str) -> list[Outcome]:
    return outcome_labels.label_table(*source.load(task=task), model, seed)


def _validation(pairs: Sequence[tuple[MLP | None, Outcome]]) -> dict[str, Any]:
    """What the decisions and intervals would have been worth. A dropped set gains nothing."""
    if not pairs:
        return {}
    forecasts = [outcome.evidence.forecast(network) for network, outcome in pairs]
    gains, cuts = np.transpose([(outcome.gain, outcome.cut) for _, outcome in pairs]).clip(-1)
    low, high = np.transpose([each.interval for each in forecasts])
    kept = np.array([margin_of(each) > 0 for each in forecasts])
    return {
        "covered": float(np.mean((low <= gains) & (gains <= high))),
        "width": float(np.median(high - low)),
        "gain": float(np.mean(gains * kept)),
        "cut": float(np.mean(cuts * kept)),
        "hurt": float(np.mean((cuts < HURT) & kept)),
    }
