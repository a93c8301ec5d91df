"""One method on one split: make its features, judge them, and keep both on disk.

    <split folder>/<method>/[<model>/]features.parquet, made.json, log.txt, <judge>.scores.json

A peer's features are made once and serve every judge. Ours are made for each kind of model.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from lfe_plugins.benchmark.environments import REQUIREMENTS, peer_python
from lfe_plugins.benchmark.judges import judge
from lfe_plugins.benchmark.processes import run_limited
from lfe_plugins.benchmark.splits import Split
from lfe_plugins.files import atomic_path

METHOD_FILES = Path(__file__).with_name("methods")
Record = dict[str, Any]


@dataclass(frozen=True)
class Method:
    """`options` are LFETransformer's, and apply to `lfe` and `paper` alone."""

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        settings = ", ".join(f"{key}={value}" for key, value in sorted(self.options.items()))
        return f"{self.name} ({settings})" if settings else self.name

    @property
    def folder_name(self) -> str:
        return f"{self.name}-{joblib.hash(self.label)[:8]}" if self.options else self.name

    @property
    def is_ours(self) -> bool:
        return self.name != "raw" and self.name not in REQUIREMENTS


@dataclass(frozen=True)
class Trial:
    method: Method
    split: Split
    folder: Path
    environments: Path
    time_limit: float

    def run(self, judges: Sequence[str], coverage: bool = False) -> None:
        """Write whichever of the judges' records are not there yet."""
        for name in judges:
            # The tuned booster is judged on the features that were made for LightGBM.
            model = name.removeprefix("tuned_")
            folder = self.folder / self.method.folder_name / (model if self.method.is_ours else "")
            folder.mkdir(parents=True, exist_ok=True)
            self._retry_if_given_longer(folder)
            made = _kept(folder / "made.json", partial(self._make, folder, model))
            features = folder / "features.parquet"
            _kept(folder / f"{name}.scores.json", partial(self._judge, name, made, features))
            if coverage and "verdict_gain" in made:
                frozen = folder / "frozen.parquet"
                _kept(folder / f"{name}.frozen.json", partial(self._judge, name, made, frozen))

    def _retry_if_given_longer(self, folder: Path) -> None:
        path = folder / "made.json"
        made = json.loads(path.read_text()) if path.exists() else {}
        if made.get("status") == "timeout" and made["time_limit"] < self.time_limit:
            for record in [*folder.glob("*.scores.json"), path]:
                record.unlink()

    def _make(self, folder: Path, model: str) -> Record:
        if self.method.name == "raw":
            return {"status": "ok", "added": 0, "seconds": 0.0}
        # A private folder: OpenFE writes files of fixed names, and a lost worker may still run.
        with tempfile.TemporaryDirectory(dir=folder) as name:
            scratch = Path(name)
            self._write_input(scratch)
            outcome = run_limited(self._command(model), scratch, self.time_limit)
            for result in ("log.txt", "features.parquet", "frozen.parquet"):
                if (scratch / result).exists():
                    (scratch / result).replace(folder / result)
            if outcome.status != "ok":
                why = {"reason": outcome.last_line, "time_limit": self.time_limit}
                return {"status": outcome.status, **why}
            facts = json.loads((scratch / "facts.json").read_text())
        return {"status": "ok", "megabytes": outcome.peak_megabytes, **facts}

    def _write_input(self, scratch: Path) -> None:
        rows = pd.concat([self.split.X_train, self.split.X_test], ignore_index=True)
        rows.columns = [f"c{index}" for index in range(rows.shape[1])]  # Odd names break peers.
        rows.to_parquet(scratch / "rows.parquet")
        np.save(scratch / "labels.npy", self.split.y_train)

    def _command(self, model: str) -> list[str | Path]:
        name, worker = self.method.name, METHOD_FILES / "worker.py"
        if not self.method.is_ours:
            python = peer_python(name, self.environments)
            return [python, "-I", worker, METHOD_FILES / f"with_{name}.py", "{}"]
        strategy = "paper" if name == "paper" else "verified"
        options = {"model": model, "strategy": strategy, **self.method.options}
        return [sys.executable, worker, METHOD_FILES / "with_lfe.py", json.dumps(options)]

    def _judge(self, name: str, made: Record, features: Path) -> Record:
        record = {"method": self.method.label, "judge": name, **made}
        if made["status"] != "ok":
            return record
        train, test = self.split.X_train, self.split.X_test
        if self.method.name != "raw":
            rows = pd.read_parquet(features)
            train, test = rows.iloc[: len(train)], rows.iloc[len(train) :]
        return {**record, **judge(name, train, self.split.y_train, test, self.split.y_test)}


def read_records(split_folder: Path) -> list[Record]:
    """Return every judged result of one split, whichever run wrote it."""
    records = []
    for path in sorted(split_folder.rglob("*.scores.json")):
        record = json.loads(path.read_text())
        frozen = path.with_name(f"{record['judge']}.frozen.json")
        if frozen.exists():
            record["frozen_log_loss"] = json.loads(frozen.read_text())["log_loss"]
        records.append(record)
    return records


def _kept(path: Path, compute: Callable[[], Record]) -> Record:
    """Return the record at `path`, computing and writing it first if it is not there."""
    if not path.exists():
        record = compute()
        with atomic_path(path) as temporary:
            Path(temporary).write_text(json.dumps(record))
    return json.loads(path.read_text())
