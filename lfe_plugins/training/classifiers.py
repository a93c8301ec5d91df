"""Training for the paper's strategy: one MLP for each transformation, and the threshold γ."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from lfe_plugins.errors import InputError
from lfe_plugins.parallel import Runner
from lfe_plugins.recommender import Weights
from lfe_plugins.recommender.mlp import MLP
from lfe_plugins.search.paper import FAMILIES, SKETCH
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.history import History, folds_by, label_all, succeeded
from lfe_plugins.training.learners import learner_for
from lfe_plugins.training.network import GENTLY, Network, new_mlp, torch
from lfe_plugins.training.paper_labels import THETA, Limits, label_source

HIDDEN = 400
EPOCHS = 8
BATCH, MIN_STEPS = 256, 100
LEARNING_RATE, MOMENTUM, WEIGHT_DECAY, DROPOUT = 0.05, 0.9, 1e-3, 0.5
LEAST_SPREAD = 0.05  # Or a bin that is nearly always empty would be magnified without limit.
THRESHOLDS = np.linspace(0, 0.99, 100)
MIN_USEFUL = 200  # Samples with a useful transformation; with fewer, the best γ is noise.
QUANTISATION_LEVELS = 15


@dataclass(frozen=True)
class Samples:
    """The training samples of one arity."""

    features: np.ndarray  # (features, width): each feature's representation.
    inputs: np.ndarray  # (samples, arity): positions in `features`.
    useful: np.ndarray  # (samples, transformations)
    families: np.ndarray

    @property
    def names(self) -> list[str]:
        return [t.name for t in FAMILIES[self.inputs.shape[1]]]

    def groups(self, by: str) -> np.ndarray:
        """What validation keeps together: a "family", or a "sample" (a pair in both orders)."""
        return (
            self.families if by == "family" else np.arange(len(self.inputs)) // self.inputs.shape[1]
        )


def label_tables(
    sources: Sequence[CorpusTable],
    model: Any,
    runner: Runner | None = None,
    seed: int = 0,
    limits: Limits | None = None,
) -> History:
    """`model` is a kind of model's name, or any scikit-learn classifier."""
    learner_for(model)
    limits = limits or Limits()
    labels, skipped = label_all(label_source, sources, (model, limits, seed), runner or Runner())
    name = model if isinstance(model, str) else type(model).__name__
    return History(name, labels, skipped, {"seed": seed, "limits": asdict(limits)})


def gather(history: History, theta: float = THETA) -> list[Samples]:
    """The unary samples, then the binary ones if there are any."""
    tables = {source: t for source, t in history.labels.items() if len(t.sketches)}
    if not tables:
        raise InputError("No table has a numeric column that varies and ten rows in two classes.")
    features = np.concatenate([t.sketches for t in tables.values()])
    offsets = np.cumsum([0, *(len(t.sketches) for t in tables.values())])
    gathered = [
        Samples(
            features,
            np.concatenate([t.inputs[arity] + at for t, at in zip(tables.values(), offsets)]),
            np.concatenate([t.gains[arity] for t in tables.values()]) > theta,
            np.repeat([s.family for s in tables], [len(t.inputs[arity]) for t in tables.values()]),
        )
        for arity in FAMILIES
    ]
    return [samples for samples in gathered if len(samples.inputs)]


def fit_weights(
    history: History,
    runner: Runner | None = None,
    *,
    start: Weights | None = None,
    folds: int = 3,
    epochs: int = EPOCHS,
    theta: float = THETA,
) -> Weights:
    """Validate by family and choose γ there (unless `folds` is 0), then fit on everything."""
    runner, seed = runner or Runner(), history.settings["seed"]
    networks = dict(zip(start.transformations, start.networks)) if start else {}
    validation, positives, curves = {}, {}, []
    gathered = gather(history, theta)
    for samples in gathered:
        scores = cross_validate(samples, "family", folds, runner, epochs, seed, starts=networks)
        useful = dict(zip(samples.names, samples.useful.T))
        positives.update({name: float(column.mean()) for name, column in useful.items()})
        if scores:
            validation.update({name: measure(useful[name], scores[name]) for name in scores})
        if scores and samples.useful.any(axis=1).sum() >= MIN_USEFUL:
            curves.append(_f1_by_threshold(samples.useful, np.column_stack(list(scores.values()))))
        jobs = {
            name: (samples.features, samples.inputs, column, networks.get(name), epochs, seed)
            for name, column in useful.items()
        }
        networks.update(succeeded(runner.map(fit_classifier, jobs, "Training")))
    unvalidated = start.threshold if start else 0.5
    threshold = float(THRESHOLDS[np.sum(curves, axis=0).argmax()]) if curves else unvalidated
    provenance = {
        **history.provenance(start),
        "theta": theta,
        "epochs": epochs,
        "threshold_chosen": bool(curves),
        "samples": dict(zip(("unary", "binary"), (len(s.inputs) for s in gathered))),
        "positives": positives,
        "validation": validation,
    }
    trained = tuple(networks), tuple(networks.values())
    return Weights("paper", history.model, SKETCH, *trained, round(threshold, 2), provenance)


def describe(weights: Weights) -> str:
    facts = weights.provenance
    counts = " and ".join(f"{count:,} {arity}" for arity, count in facts["samples"].items())
    how = "chosen on unseen families" if facts.get("threshold_chosen", True) else "not tuned"
    lines = [f"{counts} samples; threshold {weights.threshold:g} ({how})."]
    if not facts["validation"]:
        return f"{lines[0]}\nNot validated: that takes two or more folds and families."
    lines.append(f"{'On unseen families':<20}{'useful':>7}{'F1':>6}{'AUC':>6}")
    for name, found in facts["validation"].items():
        area = "-" if found["auc"] is None else f"{found['auc']:.2f}"
        lines.append(f"{name:<20}{facts['positives'][name]:>7.1%}{found['f1']:>6.2f}{area:>6}")
    return "\n".join(lines)


def cross_validate(
    samples: Samples,
    by: str,
    folds: int,
    runner: Runner,
    epochs: int = EPOCHS,
    seed: int = 0,
    *,
    starts: dict[str, MLP] | None = None,
    only: Collection[str] | None = None,
) -> dict[str, np.ndarray]:
    """Each transformation's held-out scores; none if the samples cannot be divided."""
    masks = folds_by(samples.groups(by), folds, seed)
    jobs = {
        (name, fold): (
            samples.features, samples.inputs, useful, mask, (starts or {}).get(name), epochs, seed,
        )
        for name, useful in zip(samples.names, samples.useful.T)
        for fold, mask in enumerate(masks)
        if only is None or name in only
    }  # fmt: skip
    scores = {name: np.zeros(len(samples.inputs)) for name, _ in jobs}
    for (name, fold), found in succeeded(runner.map(_score_held_out, jobs, "Validating")).items():
        scores[name][masks[fold]] = found
    return scores


def measure(useful: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    """F1 of the "useful" class at a score of one half, and the area under the ROC curve."""
    return {
        "f1": float(f1_score(useful, scores > 0.5, zero_division=0)),
        "auc": float(roc_auc_score(useful, scores)) if 0 < useful.mean() < 1 else None,
    }


def fit_classifier(
    features: np.ndarray,
    inputs: np.ndarray,
    useful: np.ndarray,
    start: MLP | None,
    epochs: int,
    seed: int,
) -> MLP:
    """Minibatch SGD with dropout and weight decay. Half of each batch is the minority class."""
    random, rows = np.random.default_rng(seed), _rows(features, inputs)
    network = Network(start or new_mlp(rows, HIDDEN, 2, random, LEAST_SPREAD))
    optimiser = torch.optim.SGD(network.parameters, LEARNING_RATE, MOMENTUM, 0, WEIGHT_DECAY)
    standard, labels = network.standardise(rows), torch.from_numpy(useful.astype(np.int64))
    classes = [np.flatnonzero(useful == label) for label in np.unique(useful)]
    hidden = len(network.parameters[1])
    masks = (random.random((2 * BATCH, hidden)) >= DROPOUT) / (1 - DROPOUT)
    dropout = torch.from_numpy(masks.astype(np.float32))  # Each step takes a random window of it.
    steps = max(epochs * len(useful) // BATCH, epochs if start else MIN_STEPS)
    first_rate = LEARNING_RATE * (GENTLY if start else 1)
    for step in range(steps):
        drawn = np.concatenate([random.choice(c, BATCH // len(classes)) for c in classes])
        batch, at = torch.from_numpy(random.permutation(drawn)), random.integers(BATCH)
        logits = network.logits(standard.index_select(0, batch), dropout[at : at + BATCH])
        loss = torch.nn.functional.cross_entropy(logits, labels[batch])
        network.descend(optimiser, loss, first_rate * (1 - step / steps))
    return network.to_mlp()


def _score_held_out(
    features: np.ndarray,
    inputs: np.ndarray,
    useful: np.ndarray,
    held_out: np.ndarray,
    *settings: Any,
) -> np.ndarray:
    network = fit_classifier(features, inputs[~held_out], useful[~held_out], *settings)
    return network.probabilities(_rows(features, inputs[held_out]))[:, 1]


def _rows(features: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """A sample is its features' representations, side by side."""
    return features[inputs].reshape(len(inputs), -1)


def _f1_by_threshold(useful: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """F1 of recommending each sample's best-scored transformation if it passes each threshold."""
    right = useful[np.arange(len(useful)), scores.argmax(axis=1)]
    recommended = scores.max(axis=1) > THRESHOLDS[:, None]
    possible = useful.any(axis=1).sum()
    return 2 * (recommended & right).sum(axis=1) / np.maximum(recommended.sum(axis=1) + possible, 1)
