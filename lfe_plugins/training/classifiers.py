"""Training for the paper's strategy: one MLP for each transformation, and the threshold γ."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from lfe_plugins.errors import InputError
from lfe_plugins.parallel import Runner
from lfe_plugins.recommender import Weights
from lfe_plugins.recommender.mlp import MLP
from lfe_plugins.search.paper import FAMILIES, SKETCH
from lfe_plugins.training.calibration import Calibration
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.history import History, folds_by, label_all, succeeded
from lfe_plugins.training.learners import learner_for
from lfe_plugins.training.network import GENTLY, Network, new_mlp, torch
from lfe_plugins.training.paper_labels import THETA, Limits, label_source
from lfe_plugins.training.threshold import best_threshold, try_thresholds

HIDDEN = 400
EPOCHS = 2  # With more, the networks learn their tables and do worse on other families.
BATCH, MIN_STEPS, MIN_GENTLE_STEPS = 256, 100, 8
LEARNING_RATE, MOMENTUM, WEIGHT_DECAY, DROPOUT = 0.05, 0.9, 1e-3, 0.5
LEAST_SPREAD = 0.05  # Or a bin that is nearly always empty would be magnified without limit.
QUANTISATION_LEVELS = 12


@dataclass(frozen=True)
class PaperHistory(History):
    judge: Any  # What labelled: a kind of model's name, or a classifier. It also chooses γ.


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


@dataclass(frozen=True)
class HeldOut:
    """One transformation's cross-validation."""

    networks: list[MLP]  # For each fold.
    scores: np.ndarray  # Each sample's, from the network that did not see it.


def label_tables(
    sources: Sequence[CorpusTable],
    model: Any,
    runner: Runner | None = None,
    seed: int = 0,
    limits: Limits | None = None,
) -> PaperHistory:
    """`model` is a kind of model's name, or any scikit-learn classifier."""
    learner_for(model)
    limits = limits or Limits()
    labels, skipped = label_all(label_source, sources, (model, limits, seed), runner or Runner())
    name = model if isinstance(model, str) else type(model).__name__
    return PaperHistory(name, labels, skipped, {"seed": seed, "limits": asdict(limits)}, model)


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
    history: PaperHistory,
    runner: Runner | None = None,
    *,
    start: Weights | None = None,
    folds: int = 3,
    epochs: int = EPOCHS,
    theta: float = THETA,
) -> Weights:
    """Validate by family, calibrate and choose γ there (unless `folds` is 0); then fit on all."""
    runner, seed = runner or Runner(), history.settings["seed"]
    gathered, (networks, calibration) = gather(history, theta), _uncalibrated(start)
    useful = {name: column for s in gathered for name, column in zip(s.names, s.useful.T)}
    families = np.unique(gathered[0].families)
    unseen = [families[mask] for mask in folds_by(families, folds, seed)]
    held_out: dict[str, HeldOut] = {}
    for samples in gathered:
        masks = [np.isin(samples.families, some) for some in unseen]
        held_out.update(cross_validate(samples, masks, runner, epochs, seed, starts=networks))
        jobs = {
            name: (samples.features, samples.inputs, useful[name], networks.get(name), epochs, seed)
            for name in samples.names
        }
        networks.update(succeeded(runner.map(fit_classifier, jobs, "Training")))

    def weights_of(trained: dict[str, MLP], lines: dict[str, Calibration]) -> Weights:
        scaled = (lines.get(name, Calibration()).applied(each) for name, each in trained.items())
        return Weights("paper", history.model, SKETCH, tuple(trained), tuple(scaled))

    fitted = {name: Calibration.of(useful[name], each.scores) for name, each in held_out.items()}
    advisers = [
        (
            weights_of({name: each.networks[fold] for name, each in held_out.items()}, fitted),
            [source for source in history.labels if source.family in some],
        )
        for fold, some in enumerate(unseen if held_out.keys() == useful.keys() else [])
    ]
    # A γ belongs to the scale that it was chosen on, so the two change together or not at all.
    if tried := try_thresholds(advisers, history.judge, runner, seed):
        threshold, calibration = best_threshold(tried), {**calibration, **fitted}
    else:
        threshold = start.threshold if start else 0.5
    provenance = {
        **history.provenance(start),
        "theta": theta,
        "epochs": epochs,
        "threshold_chosen": bool(tried),
        "thresholds": tried,
        "calibration": {name: list(line) for name, line in calibration.items()},
        "samples": dict(zip(("unary", "binary"), (len(s.inputs) for s in gathered))),
        "positives": {name: float(column.mean()) for name, column in useful.items()},
        "validation": {name: measure(useful[name], each.scores) for name, each in held_out.items()},
    }
    return replace(weights_of(networks, calibration), threshold=threshold, provenance=provenance)


def describe(weights: Weights) -> str:
    facts = weights.provenance
    counts = " and ".join(f"{count:,} {arity}" for arity, count in facts["samples"].items())
    how = "chosen on unseen families" if facts.get("threshold_chosen", True) else "not tuned"
    lines = [f"{counts} samples; threshold {weights.threshold:g} ({how})."]
    if not facts["validation"]:
        return f"{lines[0]}\nNot validated: that takes two or more folds and families."
    lines.append(f"{'On unseen families':<20}{'useful':>7}{'F1':>6}{'balanced F1':>13}{'AUC':>6}")
    for name, found in facts["validation"].items():
        f1, balanced, area = (
            "-" if found.get(key) is None else f"{found[key]:.2f}"
            for key in ("f1", "balanced_f1", "auc")
        )
        lines.append(f"{name:<20}{facts['positives'][name]:>7.1%}{f1:>6}{balanced:>13}{area:>6}")
    if tried := facts.get("thresholds"):
        hurt = f"hurt, of {tried[0]['tables']}"
        lines.append(f"{'Threshold':<10}{'features':>9}{'error cut':>17}{hurt:>14}")
        lines += [
            "{threshold:<10g}{features:>9.1f}{cut:>10.1%} ± {standard_error:.1%}{hurt:>14}".format(
                **t
            )
            for t in tried
        ]
    return "\n".join(lines)


def cross_validate(
    samples: Samples,
    masks: Sequence[np.ndarray],
    runner: Runner,
    epochs: int = EPOCHS,
    seed: int = 0,
    *,
    starts: dict[str, MLP] | None = None,
    only: Collection[str] | None = None,
) -> dict[str, HeldOut]:
    """Hold out each mask's samples in turn. Nothing is returned if that leaves none to train on."""
    if not masks or any(mask.all() for mask in masks):
        return {}
    jobs = {
        (name, fold): (
            samples.features, samples.inputs[~mask], useful[~mask], (starts or {}).get(name),
            epochs, seed,
        )
        for name, useful in zip(samples.names, samples.useful.T)
        for fold, mask in enumerate(masks)
        if only is None or name in only
    }  # fmt: skip
    found = {name: HeldOut([], np.zeros(len(samples.inputs))) for name, _ in jobs}
    for (name, fold), network in succeeded(runner.map(fit_classifier, jobs, "Validating")).items():
        rows = _rows(samples.features, samples.inputs[masks[fold]])
        found[name].networks.append(network)
        found[name].scores[masks[fold]] = network.probabilities(rows)[:, 1]
    return found


def measure(useful: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    """The area under the ROC curve, and F1 of the "useful" class at a score of one half.

    The balanced F1 weighs both classes alike, so that a coin scores 0.5, as it does in the paper.
    """
    said, has_both = scores > 0.5, 0 < useful.mean() < 1
    even = compute_sample_weight("balanced", useful)
    return {
        "f1": float(f1_score(useful, said, zero_division=0)),
        "balanced_f1": float(f1_score(useful, said, sample_weight=even)) if has_both else None,
        "auc": float(roc_auc_score(useful, scores)) if has_both else None,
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
    steps = max(epochs * len(useful) // BATCH, MIN_GENTLE_STEPS if start else MIN_STEPS)
    first_rate = LEARNING_RATE * (GENTLY if start else 1)
    for step in range(steps):
        drawn = np.concatenate([random.choice(c, BATCH // len(classes)) for c in classes])
        batch, at = torch.from_numpy(random.permutation(drawn)), random.integers(BATCH)
        logits = network.logits(standard.index_select(0, batch), dropout[at : at + BATCH])
        loss = torch.nn.functional.cross_entropy(logits, labels[batch])
        network.descend(optimiser, loss, first_rate * (1 - step / steps))
    return network.to_mlp()


def _uncalibrated(start: Weights | None) -> tuple[dict[str, MLP], dict[str, Calibration]]:
    """The networks on the balanced scale that training works on, and their lines back."""
    if start is None:
        return {}, {}
    stored = start.provenance.get("calibration", {})
    lines = {name: Calibration(*stored.get(name, ())) for name in start.transformations}
    networks = zip(start.transformations, start.networks)
    return {name: lines[name].inverse().applied(network) for name, network in networks}, lines


def _rows(features: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """A sample is its features' representations, side by side."""
    return features[inputs].reshape(-1, inputs.shape[1] * features.shape[1])
