"""One auto-sklearn search, run by an interpreter that has it, in a folder that holds its rows.

Arguments: "with" or "without" our features, the seconds for the search, and for one evaluation.
"""

from __future__ import annotations

import json
import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd


def main(side: str, seconds: str, evaluation_seconds: str) -> None:
    from autosklearn import metrics
    from autosklearn.classification import AutoSklearnClassifier

    from lfe_plugins.adapters.autosklearn import ensemble_features, register

    train, test = (pd.read_parquet(f"{name}.parquet") for name in ("train", "test"))
    y = np.load("labels.npy")
    if side == "with":
        register(warm_start=True)
    start = sum(os.times()[:4])
    automl = AutoSklearnClassifier(
        time_left_for_this_task=int(seconds),
        per_run_time_limit=int(evaluation_seconds),
        metric=metrics.roc_auc if y.max() == 1 else metrics.log_loss,  # Its AUC is binary only.
    ).fit(train, y)
    cpu_seconds = sum(os.times()[:4]) - start  # With the evaluations, which are child processes.
    np.save("probabilities.npy", automl.predict_proba(test))
    statuses = Counter(run.status.name for run in automl.automl_.runhistory_.data.values())
    facts = {
        "cpu_seconds": cpu_seconds,
        "finished": statuses["SUCCESS"],
        "crashed": statuses["CRASHED"] + statuses["MEMOUT"],
        "features": ensemble_features(automl)["formula"].nunique(),
    }
    Path("facts.json").write_text(json.dumps(facts))


if __name__ == "__main__":
    main(*sys.argv[1:])
