"""A history of tables: a folder of CSV and Parquet files, or OpenML ids."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.files import read_table

MANIFEST = "manifest.csv"
SUFFIXES = (".csv", ".parquet")
_MOST_NUMERIC_CLASSES = 20  # With no task given, a number with more values is a quantity.


@dataclass(frozen=True)
class CorpusTable:
    """Where a table is, and what is known of it. Small enough to be a job's argument."""

    name: str
    family: str  # Variants of one table share a family, and are never split by validation.
    location: str | int  # A file's absolute path, or an OpenML id.
    target: str | None = "target"  # Of a file; an OpenML table names its own.
    task: str | None = None  # "regression", another word for classification, or None to infer.
    stamp: tuple[int, ...] = ()  # Changes with the file, so that stale cached results are missed.

    def load(
        self, quantile: float = 0.5, task: str = "classification"
    ) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the features and labels, without the unlabelled rows.

        Labels are floats for regression, and otherwise class codes from 0. For classification, a
        regression target becomes two classes, cut at `quantile`. "auto" is the table's own task.
        """
        frame, target = self._read()
        if target not in frame.columns:
            raise InputError(f"{self.name} has no column {target!r}. Name the label with --target.")
        frame = frame[frame[target].notna()].reset_index(drop=True)
        labels = frame.pop(target)
        if labels.nunique() < 2:
            raise InputError(f"The column {target!r} of {self.name} has fewer than two values.")
        if self._is_regression(labels, 2 if task == "regression" else _MOST_NUMERIC_CLASSES):
            amounts = labels.to_numpy(float)
            cuts = task == "classification"
            return frame, cut_at_quantile(amounts, quantile) if cuts else amounts
        if task == "regression":
            raise InputError(f"The column {target!r} of {self.name} holds classes, not amounts.")
        return frame, pd.factorize(labels.astype(str), sort=True)[0]

    def may_be_for(self, task: str) -> bool:
        """False if the manifest gives it the other task."""
        return (
            task == "auto" or not self.task or (self.task == "regression") == (task == "regression")
        )

    def _read(self) -> tuple[pd.DataFrame, str | None]:
        if isinstance(self.location, str):
            return read_table(self.location), self.target
        from sklearn.datasets import fetch_openml

        data = fetch_openml(data_id=self.location, as_frame=True)
        return data.frame, next(iter(data.target_names), None)

    def _is_regression(self, labels: pd.Series, most_classes: int) -> bool:
        if self.task:
            return self.task == "regression"
        return pd.api.types.is_numeric_dtype(labels) and labels.nunique() > most_classes


def task_of(y: np.ndarray) -> str:
    """Of labels as `CorpusTable.load` gives them."""
    return "regression" if y.dtype.kind == "f" else "classification"


def cut_at_quantile(values: np.ndarray, quantile: float = 0.5) -> np.ndarray:
    """Code the values above the quantile as 1; if it is the maximum, those that reach it."""
    cut = np.quantile(values, quantile)
    return (values > cut if cut < values.max() else values >= cut).astype(np.intp)


def list_tables(
    folder: str | os.PathLike,
    *,
    split: str | None = None,
    target: str = "target",
) -> list[CorpusTable]:
    """List the tables in `folder` and in its `tables` subfolder, by name.

    An optional manifest.csv has a `name` column, and any of `family`, `split`, `task`, `target`
    and `synthetic`. With one, only the tables that it lists in `split` (None for all) are used.
    The split "train" leaves out synthetic tables, which teach their generators' habits.
    """
    folder = Path(folder).resolve()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a folder of CSV or Parquet tables.")
    files = _table_files(folder)
    if (folder / MANIFEST).is_file():
        entries = _manifest_entries(folder / MANIFEST, split)
    else:
        entries = [{"name": name} for name in files]
    if not entries:
        where = f" in the split {split!r}" if split and files else ""
        raise InputError(f"{folder} has no CSV or Parquet tables{where}.")
    # A listed table with no file stays in, to be reported when it is loaded.
    return [_source(e, files.get(e["name"], folder / f"{e['name']}.csv"), target) for e in entries]


def openml_tables(ids: Iterable[int]) -> list[CorpusTable]:
    """Tables that scikit-learn's loader fetches, and caches, when they are loaded."""
    return [CorpusTable(f"openml-{i}", f"openml-{i}", int(i)) for i in dict.fromkeys(ids)]


def _table_files(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted([*folder.glob("*"), *folder.glob("tables/*")]):
        if path.suffix.lower() not in SUFFIXES or path.name == MANIFEST:
            continue
        if path.stem in files:
            raise InputError(f"{files[path.stem]} and {path} have the same name. Rename one.")
        files[path.stem] = path
    return files


def _manifest_entries(path: Path, split: str | None) -> list[dict[str, str]]:
    try:
        manifest = pd.read_csv(path, dtype=str, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    if "name" not in manifest or manifest["name"].duplicated().any():
        raise InputError(f"{path} needs a column 'name' that lists each table once.")
    return [
        entry
        for entry in manifest.sort_values("name").to_dict("records")
        if (split is None or entry.get("split", split) == split)
        and (split != "train" or entry.get("synthetic", "").lower() not in ("true", "1"))
    ]


def _source(entry: dict[str, str], path: Path, target: str) -> CorpusTable:
    return CorpusTable(
        name=entry["name"],
        family=entry.get("family") or entry["name"],
        location=str(path),
        target=entry.get("target") or target,
        task=entry.get("task") or None,
        stamp=(path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else (),
    )
