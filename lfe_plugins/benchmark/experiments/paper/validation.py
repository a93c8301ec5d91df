"""Tables 1 and 2: how well the classifiers predict which transformations are useful."""

from __future__ import annotations

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from lfe_plugins._utils.checks import one_of
from lfe_plugins.benchmark.experiments.experiment import Blocks, Experiment
from lfe_plugins.benchmark.experiments.paper.plots import plot_sketch
from lfe_plugins.benchmark.experiments.paper.representations import rival_representations
from lfe_plugins.errors import InputError
from lfe_plugins.training.classifiers import cross_validate, gather, label_tables, measure
from lfe_plugins.training.history import folds_by
from lfe_plugins.transformations import PAPER_BINARY, PAPER_UNARY


def validate_classifiers(
    experiment: Experiment, model: str, folds: int, transformations: list[str] | None, rivals: bool
) -> Blocks:
    """Table 1, on the sketch; or with its `rivals`, Table 2, on the same samples and folds."""
    runner, seed, only = experiment.runner, experiment.protocol.seed, transformations
    for name in only or ():
        one_of("Each transformation", name, tuple(t.name for t in (*PAPER_UNARY, *PAPER_BINARY)))
    history = label_tables(experiment.sources, model, runner, seed)
    experiment.left_out.extend(f"{table}: {why}" for table, why in history.skipped.items())
    gathered, records = gather(history), []
    variants: dict[str, np.ndarray] = {"qsa": gathered[0].features}
    variants.update(rival_representations(history, runner) if rivals else {})
    for representation, samples, by in product(variants, gathered, ("sample", "family")):
        samples = replace(samples, features=variants[representation])
        masks = folds_by(samples.groups(by), folds, seed)
        for name, held_out in cross_validate(samples, masks, runner, seed=seed, only=only).items():
            useful = samples.useful[:, list(samples.names).index(name)]
            keys = {"representation": representation, "transformation": name, "by": by}
            always = 2 * useful.mean() / (1 + useful.mean())  # The F1 of always saying "useful".
            shares = {"samples": len(useful), "positives": useful.mean(), "f1_always": always}
            records.append({**keys, **shares, **measure(useful, held_out.scores)})
    if not records:
        raise InputError("The tables give too few samples to validate. Add more tables.")
    rows = experiment.save(pd.DataFrame(records).astype({"balanced_f1": float, "auc": float}))
    plot_sketch(experiment.output / "paper-sketch.png")
    shown = "representation" if rivals else "transformation"
    yield rows.groupby([shown, "by"], sort=False).mean(numeric_only=True)
