"""Tables 1 and 2: how well the classifiers predict which transformations are useful."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from lfe_plugins.benchmark.paper.representations import rival_representations
from lfe_plugins.parallel import Runner
from lfe_plugins.training.classifiers import Samples, cross_validate, gather, measure
from lfe_plugins.training.history import History

SCHEMES = ("sample", "family")


def classifier_table(history: History, runner: Runner, folds: int) -> pd.DataFrame:
    """A row for each transformation and way of validating."""
    return pd.DataFrame(_records(gather(history), runner, folds, history.settings["seed"]))


def representation_table(
    history: History, runner: Runner, folds: int, only: Collection[str] | None = None
) -> pd.DataFrame:
    """The same rows, for the same samples and folds, under each representation."""
    sketched, seed = gather(history), history.settings["seed"]
    variants = {"qsa": sketched}
    for name, features in rival_representations(history, runner).items():
        variants[name] = [replace(samples, features=features) for samples in sketched]
    return pd.DataFrame(
        {"representation": name, **record}
        for name, gathered in variants.items()
        for record in _records(gathered, runner, folds, seed, only)
    )


def _records(
    gathered: Sequence[Samples],
    runner: Runner,
    folds: int,
    seed: int,
    only: Collection[str] | None = None,
) -> Iterator[dict[str, Any]]:
    for samples in gathered:
        useful = dict(zip(samples.names, samples.useful.T))
        for by in SCHEMES:
            held_out = cross_validate(samples, by, folds, runner, seed=seed, only=only)
            for name, scores in held_out.items():
                positives = useful[name].mean()
                yield {
                    "transformation": name,
                    "by": by,
                    "samples": len(scores),
                    "positives": positives,
                    "f1_always": 2 * positives / (1 + positives),  # Of always saying "useful".
                    **measure(useful[name], scores),
                }
