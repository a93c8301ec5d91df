"""Run one method on the working directory's split: `worker.py FILE FUNCTION OPTIONS KEYS`."""

from __future__ import annotations

import json
import os
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def cpu_seconds() -> float:
    """Count finished child processes too, since OpenFE does its work in them."""
    return sum(os.times()[:4])


def save(path: str, train: pd.DataFrame, test: pd.DataFrame) -> None:
    """Write training rows, then test rows, in types that any release of pandas reads alike."""
    rows, columns = pd.concat([train, test], ignore_index=True), {}
    # The types are the training part's: joined, two sets of numeric categories become numbers.
    for index, (kind, (_, column)) in enumerate(zip(train.dtypes, rows.items())):
        if kind.kind != "M":
            column = column.astype("float32" if pd.api.types.is_numeric_dtype(kind) else str)
        columns[str(index)] = column
    pd.DataFrame(columns).to_parquet(path, use_dictionary=False)


def main(method_file: str, function: str, options_json: str, keys_json: str) -> None:
    method, options = runpy.run_path(method_file), json.loads(options_json)
    rows, y = pd.read_parquet("rows.parquet"), np.load("labels.npy")
    rows = rows.astype(dict.fromkeys(json.loads(keys_json), "category"))  # Parquet forgets some.
    train, test = rows.iloc[: len(y)].copy(), rows.iloc[len(y) :].reset_index(drop=True)

    if "warm_up" in method:
        method["warm_up"](**options)
    if Path("later_labels.npy").exists():
        options["later_labels"] = np.load("later_labels.npy")
    start = cpu_seconds()
    first, second, *fitted = method[function](train, y, test, **options)
    seconds = cpu_seconds() - start

    if function == "predict":
        np.save("predictions.npy", first)
        facts = {"model_seconds": seconds, "added": second - rows.shape[1]}
    else:
        save("features.parquet", first, second)
        facts = {"seconds": seconds, "added": first.shape[1] - rows.shape[1]}
    for lfe in fitted:
        if lfe.verdict_.helped:
            for name in ("gain", "low", "high"):
                facts[f"verdict_{name}"] = float(getattr(lfe.verdict_, name))
    Path("result.json").write_text(json.dumps(facts))


if __name__ == "__main__":
    main(*sys.argv[1:])
