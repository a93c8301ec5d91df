"""What a folder's manifest says of its tables, beyond what training needs."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.training.corpus import MANIFEST

PROVENANCE = ["split", "source", "origin", "licence"]
COLUMNS = [*PROVENANCE, "order", "time_column", "entity_columns", "label_delay"]


@dataclass(frozen=True)
class Events:
    """An event table's roles, as the manifest writes them."""

    time: str
    entities: tuple[str, ...]
    label_delay: str

    def order(self, X: pd.DataFrame) -> np.ndarray:
        """The positions of the rows that have a time, from first to last.

        Ties are shuffled, since a file may list the rows of one moment by their result.
        """
        if absent := [name for name in (self.time, *self.entities) if name not in X]:
            raise InputError(f"The manifest's time or entity column {absent[0]!r} is not there.")
        times = X[self.time].reset_index(drop=True)
        if times.dtype.kind not in "Mfiu":
            raise InputError(f"The time column {self.time!r} must hold dates or numbers.")
        shuffled = times.sample(frac=1, random_state=0)
        return shuffled.dropna().sort_values(kind="stable").index.to_numpy()

    def parameters(self, X: pd.DataFrame) -> dict[str, object]:
        """As `LFETransformer` takes them."""
        is_dated = X[self.time].dtype.kind == "M"
        delay = self.label_delay if is_dated else float(self.label_delay)
        return {"time": self.time, "entities": list(self.entities), "label_delay": delay}


def read_manifest(folder: str | None) -> pd.DataFrame:
    """A row of text for each table that is listed, by name. What is not stated is empty."""
    if folder is None or not Path(folder, MANIFEST).is_file():
        return pd.DataFrame(columns=COLUMNS, dtype=str)
    listed = pd.read_csv(Path(folder, MANIFEST), dtype=str, keep_default_na=False, index_col="name")
    return listed.reindex(columns=COLUMNS, fill_value="")


def event_tables(manifest: pd.DataFrame) -> dict[str, Events]:
    """The tables that have a `label_delay`."""
    return {
        row.Index: Events(
            row.time_column, tuple(filter(None, row.entity_columns.split(";"))), row.label_delay
        )
        for row in manifest[manifest.label_delay != ""].itertuples()
    }
