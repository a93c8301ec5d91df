"""One method on one split: make its features, judge them, and keep both on disk.

    <split folder>/<method>/[<model>/]features.parquet, made.json, log.txt, <judge>.scores.json

A method that brings its own model leaves predictions.npy in place of features.
A peer's features are made once and serve every judge. Ours are made for each kind of model.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from lfe_plugins._utils.atomic import atomic_path
from lfe_plugins.benchmark.compare import OURS, PEERS
from lfe_plugins.benchmark.compare.environments import REQUIREMENTS, peer_python
from lfe_plugins.benchmark.jobs import Record, run_limited
from lfe_plugins.benchmark.splits import Split

METHOD_FILES = Path(__file__).with_name("methods")


@dataclass(frozen=True)
class Method:
    name: str
    options: Mapping[str, Any] = field(default_factory=dict)  # LFETransformer's, for ours alone.

    @property
    def label(self) -> str:
        settings = ", ".join(f"{key}={value}" for key, value in sorted(self.options.items()))
        return f"{self.name} ({settings})" if settings else self.name

    @property
    def folder_name(self) -> str:
        return f"{self.name}-{joblib.hash(self.label)[:8]}" if self.options else self.name


@dataclass(frozen=True)
class Trial:
    method: Method
    split: Split
    folder: Path
    environments: Path
    time_limit: float

    def run(self, judge: str) -> Record:
        """Return the judge's record, doing whichever parts of the work are not on disk yet."""
        model = judge.removeprefix("tuned_")  # The tuned booster gets LightGBM's features.
        folder = self.folder / self.method.folder_name / (model if self.method.name in OURS else "")
        folder.mkdir(parents=True, exist_ok=True)
        made = _read(folder / "made.json")
        if not made or (made["status"] == "timeout" and made["time_limit"] < self.time_limit):
            made = {**self._make(folder, model), "time_limit": self.time_limit}
            _write(folder / "made.json", made)

        path = folder / f"{judge}.scores.json"
        record = _read(path)
        if "error" not in record:
            record = {"method": self.method.label, "judge": judge, **made}
        if made["status"] == "ok" and "error" not in record:
            try:
                record.update(self._scores(judge, folder))
            except Exception as error:  # Such as too many features for the memory.
                record.update(status="failed", reason=f"the judge raised {error!r}")
        _write(path, record)
        return record

    def _scores(self, judge: str, folder: Path) -> Record:
        if (folder / "predictions.npy").exists():
            return self.split.score(np.load(folder / "predictions.npy"))
        is_raw = self.method.name == "raw"
        rows = self.split.rows if is_raw else pd.read_parquet(folder / "features.parquet")
        return self.split.judge(judge, rows)

    def _make(self, folder: Path, model: str) -> Record:
        name, worker = self.method.name, METHOD_FILES / "worker.py"
        if name == "raw":
            return {"status": "ok", "added": 0}
        python: list[str | Path] = [sys.executable]
        if peer := PEERS.get(name):
            rows = self.split.plain().rows if peer.is_plain else self.split.rows
            file, function, options = peer.file, peer.function, peer.options
            roles = self.split.roles if peer.reads_history else {}
            if file in REQUIREMENTS:
                python = [peer_python(file, self.environments), "-I"]
        else:
            rows, file, function = self.split.rows, "lfe", "generate"
            options = {"model": model, "task": self.split.task, **OURS[name], **self.method.options}
            roles = {} if options.get("strategy") == "paper" else self.split.roles
        settings = json.dumps({**roles, **options})
        command = [*python, worker, METHOD_FILES / f"with_{file}.py", function, settings]
        keys = json.dumps(list(rows.select_dtypes("category")))
        # A private folder: OpenFE writes files of fixed names, and a lost worker may still run.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            rows.to_parquet(Path(scratch, "rows.parquet"))
            np.save(Path(scratch, "labels.npy"), self.split.y_train)
            if roles:
                np.save(Path(scratch, "later_labels.npy"), self.split.y_test)
            made = run_limited([*command, keys], Path(scratch), self.time_limit)
            for result in ("log.txt", "features.parquet", "predictions.npy"):
                if Path(scratch, result).exists():
                    Path(scratch, result).replace(folder / result)
        return made


def read_records(split_folder: Path) -> list[Record]:
    """Return every judged result of one split, whichever run wrote it."""
    return [_read(path) for path in sorted(split_folder.rglob("*.scores.json"))]


def _read(path: Path) -> Record:
    return json.loads(path.read_text()) if path.exists() else {}


def _write(path: Path, record: Record) -> None:
    with atomic_path(path) as temporary:
        Path(temporary).write_text(json.dumps(record))
