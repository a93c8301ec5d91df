"""Training for the verified strategy: one MLP that ranks candidates by the screen's gain."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.parallel import Runner
from lfe_plugins.recommender import Weights
from lfe_plugins.recommender.mlp import MLP
from lfe_plugins.training import screen_labels
from lfe_plugins.training.corpus import CorpusTable
from lfe_plugins.training.history import History, folds_by, label_all, succeeded
from lfe_plugins.training.network import GENTLY, Network, new_mlp, torch

HIDDEN = 256
EPOCHS = 20
LEARNING_RATE, WEIGHT_DECAY = 3e-3, 0.05
PROBLEMS_PER_STEP = 4
TOP, SHORTLIST = 10, 0.1

# "inputs" is (pairs, inputs), and "gains" (pairs, transformations), NaN where not applicable.
Ranking = dict[str, np.ndarray]


def label_tables(
    sources: Sequence[CorpusTable],
    model: str,
    runner: Runner | None = None,
    seed: int = 0,
    task: str = "classification",
) -> History:
    layout = (screen_labels.SKETCH, tuple(screen_labels.TRANSFORMATIONS))
    labels, skipped = label_all(
        _label_rankings, sources, (model, seed, layout, task), runner or Runner()
    )
    return History(model, labels, skipped, {"seed": seed, "task": task})


def fit_weights(
    history: History,
    runner: Runner | None = None,
    *,
    start: Weights | None = None,
    folds: int = 3,
    epochs: int = EPOCHS,
    leave_out: Collection[str] = (),
    drop_inputs: np.ndarray | None = None,
) -> Weights:
    """Validate by family (unless `folds` is 0), then fit on everything.

    For ablations, `leave_out` names families to ignore, and `drop_inputs` masks inputs to ignore.
    """
    kept = {s: labels for s, labels in history.labels.items() if s.family not in leave_out}
    listed = [(s.family, r) for s, rankings in kept.items() for r in rankings if has_gain(r)]
    if not listed:
        raise InputError("No candidate feature helped on any table. Add tables with more columns.")
    rankings, seed = [ranking for _, ranking in listed], history.settings["seed"]
    masks = folds_by(np.array([family for family, _ in listed]), folds, seed)
    settings = (start and start.networks[0], drop_inputs, epochs, seed)
    jobs = {
        fold: ([r for r, out in zip(rankings, held_out) if not out], *settings)
        for fold, held_out in enumerate([*masks, np.zeros(len(rankings), bool)])
    }
    *validated, final = succeeded((runner or Runner()).map(fit_ranker, jobs, "Training")).values()
    scored = [
        (rankings[i]["gains"], network.logits(rankings[i]["inputs"]))
        for network, held_out in zip(validated, masks)
        for i in np.flatnonzero(held_out)
    ]
    provenance = {
        **replace(history, labels=kept).provenance(start),
        "rankings": len(rankings),
        "epochs": epochs,
        "validation": _validation(scored, len(masks), seed),
    }
    names = tuple(screen_labels.TRANSFORMATIONS)
    return Weights(
        "verified",
        history.model,
        screen_labels.SKETCH,
        names,
        (final,),
        0.0,
        provenance,
        history.task,
    )


def describe(weights: Weights) -> str:
    found = weights.provenance["validation"]
    if not found:
        return "Not validated: that takes two or more folds, and families with 100 candidates."
    return (
        f"On unseen families, the best {SHORTLIST:.0%} of candidates hold {found['found']:.0%} "
        f"of the top-ten gain (random candidates: {found['random']:.0%})."
    )


def gain_found(gains: np.ndarray, scores: np.ndarray, shortlist: float = SHORTLIST) -> float:
    """The top ten gains among the best-scored candidates, as a share of the top ten of all."""
    applicable = ~np.isnan(gains)
    gains = gains[applicable].clip(0)
    best = np.argsort(-scores[applicable], kind="stable")[: int(np.ceil(shortlist * len(gains)))]
    return float(np.sort(gains[best])[-TOP:].sum() / np.sort(gains)[-TOP:].sum())


def fit_ranker(
    rankings: Sequence[Ranking],
    start: MLP | None,
    drop_inputs: np.ndarray | None,
    epochs: int,
    seed: int,
) -> MLP:
    """Minimise each ranking's cross-entropy between the scores' softmax and the shares of gain."""
    random = np.random.default_rng(seed)
    first_rate = LEARNING_RATE * (GENTLY if start else 1)
    if start is None:
        sample = np.concatenate([r["inputs"][:: 1 + len(r["inputs"]) // 200] for r in rankings])
        start = new_mlp(sample, HIDDEN, rankings[0]["gains"].shape[1], random)
    if drop_inputs is not None:
        scale = start.input_scale.copy()
        scale[drop_inputs] = 0
        start = replace(start, input_scale=scale)
    network = Network(start)
    optimiser = torch.optim.AdamW(network.parameters, weight_decay=WEIGHT_DECAY)
    tensors = [_tensors(network, ranking) for ranking in rankings]
    order = np.concatenate([random.permutation(len(rankings)) for _ in range(epochs)])
    for done in range(0, len(order), PROBLEMS_PER_STEP):
        batch = (tensors[i] for i in order[done : done + PROBLEMS_PER_STEP])
        losses = [
            -shares @ network.logits(inputs).view(-1)[applicable].log_softmax(0)
            for inputs, applicable, shares in batch
        ]
        rate = first_rate * (1 - done / len(order))
        network.descend(optimiser, torch.stack(losses).mean(), rate)
    return network.to_mlp()


def _label_rankings(
    source: CorpusTable, model: str, seed: int, layout: tuple, task: str
) -> list[Ranking]:
    """`layout` is here so that labels for another sketch miss the cache."""
    return screen_labels.label_table(*source.load(task=task), model, seed)


def has_gain(ranking: Ranking) -> bool:
    return bool((ranking["gains"] > 0).any())


def fits_a_top_ten(gains: np.ndarray) -> bool:
    """Whether the shortlist of these candidates has room for one."""
    return bool(np.count_nonzero(~np.isnan(gains)) >= TOP / SHORTLIST)


def _tensors(network: Network, ranking: Ranking) -> tuple[torch.Tensor, ...]:
    gains = ranking["gains"].ravel()
    applicable = np.flatnonzero(~np.isnan(gains))
    positive = gains[applicable].clip(0).astype(np.float32)
    shares = torch.from_numpy(positive / positive.sum())
    return network.standardise(ranking["inputs"]), torch.from_numpy(applicable), shares


def _validation(
    scored: Sequence[tuple[np.ndarray, np.ndarray]], folds: int, seed: int
) -> dict[str, Any]:
    """Means over the rankings whose shortlist has room for a top ten."""
    large = [(g, s) for g, s in scored if fits_a_top_ten(g)]
    if not large:
        return {}
    random = np.random.default_rng(seed)
    return {
        "folds": folds,
        "rankings": len(large),
        "found": float(np.mean([gain_found(gains, scores) for gains, scores in large])),
        "random": float(np.mean([gain_found(g, random.random(g.shape)) for g, _ in large])),
    }
