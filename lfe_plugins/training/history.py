"""Labelled tables, and how they are divided for validation."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lfe_plugins import __version__
from lfe_plugins.errors import InputError, LFEError
from lfe_plugins.parallel import Failure, Runner
from lfe_plugins.training.corpus import CorpusTable


@dataclass(frozen=True)
class History:
    model: str
    labels: dict[CorpusTable, Any]  # What the strategy's labeller returned for each table.
    skipped: dict[str, str]  # Table names, and why each could not be labelled.
    settings: dict[str, Any]

    @property
    def task(self) -> str:
        return self.settings.get("task", "classification")

    def provenance(self, start: Any = None) -> dict[str, Any]:
        """What every weights file records. It names tables, but holds no rows or paths."""
        return {
            "version": __version__,
            "labels": "model-labelled",
            "tables": [source.name for source in self.labels],
            "families": len({source.family for source in self.labels}),
            "skipped": list(self.skipped),
            "started_from": start and start.provenance,
            **self.settings,
        }


def label_all(
    label: Callable[..., Any], sources: Sequence[CorpusTable], arguments: tuple, runner: Runner
) -> tuple[dict[CorpusTable, Any], dict[str, str]]:
    """Run `label(source, *arguments)` on each table; return the labels and the failures."""
    results = runner.map(label, {source: (source, *arguments) for source in sources}, "Labelling")
    skipped = {s.name: r.message for s, r in results.items() if isinstance(r, Failure)}
    if len(skipped) == len(results):
        why = "".join(f" {name}: {message}" for name, message in list(skipped.items())[:5])
        raise InputError(f"No table could be labelled.{why}")
    return {s: r for s, r in results.items() if s.name not in skipped}, skipped


def folds_by(groups: np.ndarray, folds: int, seed: int) -> list[np.ndarray]:
    """A mask of the held-out samples for each fold. A group is never divided.

    There are fewer folds if there are fewer groups, and none if there is only one.
    """
    names, group = np.unique(groups, return_inverse=True)
    folds = min(folds, len(names))
    if folds < 2:
        return []
    fold = np.random.default_rng(seed).permutation(len(names))[group] % folds
    return [fold == i for i in range(folds)]


def succeeded(results: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """The results of jobs that must all succeed."""
    for result in results.values():
        if isinstance(result, Failure):
            raise LFEError(f"Training failed: {result.message}")
    return results
