"""One booster in AutoGluon, with nothing, TabPrep or our generator in its slot for features."""

from __future__ import annotations

import time
from functools import partial
from typing import Any

from lfe_plugins.benchmark import gains
from lfe_plugins.benchmark.experiments.experiment import Blocks, Experiment
from lfe_plugins.benchmark.jobs import Record, call_apart, interpreter
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.errors import InputError
from lfe_plugins.training.corpus import CorpusTable

METHODS = ("raw", "tabprep", "lfe")
CPU_LIMIT = 3_600  # For a table's three fits.


def compare_generators(experiment: Experiment, python: str, booster: str, folds: int) -> Blocks:
    if folds == 1 or folds < 0:
        raise InputError("--folds must be 0, for one holdout, or at least 2.")
    settings = experiment.protocol, booster, folds
    rows = experiment.collect(
        _apart, {s.name: (interpreter(python), s, *settings) for s in experiment.sources}
    )
    gained = gains.against_raw(rows.assign(seed=0, judge=booster))
    for task, own in gained.groupby("task"):
        yield f"## {task.capitalize()}"
        figures = ["auc" if task == "classification" else "rmse", "cut", "added", "model_seconds"]
        yield own.set_index(["table", "method"])[figures]
        figures = ["tables", "cut", "median_cut", "won", "lost", "hurt", "added", "model_seconds"]
        yield gains.by_method(gains.per_table(own))[figures]


def _apart(python: str, *arguments: Any) -> list[Record]:
    return call_apart(partial(_fit_each, *arguments), CPU_LIMIT, python)["records"]


def _fit_each(source: CorpusTable, protocol: Protocol, booster: str, folds: int) -> Record:
    from autogluon.tabular import TabularPredictor

    from lfe_plugins.adapters.autogluon import LFEFeatureGenerator
    from lfe_plugins.benchmark.compare.methods import with_lfe, with_tabprep

    split, records = protocol.load(source), []
    rows = split.rows.add_prefix("x ")  # So that none is named as the label is.
    train, test = rows.iloc[: len(split.y_train)], rows.iloc[len(split.y_train) :]
    slots: list[Any] = [
        None,
        with_tabprep.TABPREP,
        {"feature_generators": [(LFEFeatureGenerator, {})]},
    ]
    with_lfe.warm_up(task=split.task)
    # The first fit pays for AutoGluon's imports, so the empty slot runs once more and is dropped.
    for method, slot in [("warm-up", None), *zip(METHODS, slots)]:
        settings = {
            **(with_tabprep.BOOSTER if booster == "tabprep" else {}),
            with_tabprep.SLOT: slot,
        }
        problem = with_tabprep.problem_of(split.y_train)
        predictor = TabularPredictor("label", path=method, verbosity=0, **problem)
        start = time.process_time()
        predictor.fit(
            train.assign(label=split.y_train),
            hyperparameters={"GBM": settings},
            num_bag_folds=folds,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},  # No Ray, no server.
            fit_weighted_ensemble=False,
            calibrate=False,
            raise_on_model_failure=True,
            num_cpus=1,
            num_gpus=0,
        )
        predict = predictor.predict if split.task == "regression" else predictor.predict_proba
        scores = split.score(predict(test).to_numpy())
        records.append({"table": source.name, "task": split.task, "method": method, **scores})
        records[-1].update(model_seconds=time.process_time() - start, added=_added(predictor))
    return {"records": records[1:]}


def _added(predictor: Any) -> int:
    """The columns that the booster of the first fold reads, less those that AutoGluon gave it."""
    model = predictor._trainer.load_model(predictor.model_best)
    model = model.load_child(model.models[0]) if hasattr(model, "load_child") else model
    return model.model.num_feature() - len(model.features)
