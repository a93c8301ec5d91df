"""A query's tables of constants, and the files that hold the large ones in its place."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Union

import numpy as np

from lfe_plugins._utils.atomic import atomic_path

Constants = Union[np.ndarray, Sequence[str]]  # Numbers, or texts.
SCRIPT = "load_side_tables.sql"


@dataclass(frozen=True, eq=False)
class ConstantTable:
    columns: Mapping[str, Constants]
    keys: tuple[str, ...]  # Columns that tell its rows apart, if it is looked up by them.
    label: str
    about: str

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @cached_property
    def digest(self) -> str:
        cells = {
            n: c.tolist() if isinstance(c, np.ndarray) else list(c) for n, c in self.columns.items()
        }
        return blake2b(ascii(cells).encode(), digest_size=6).hexdigest()

    @property
    def side_name(self) -> str:
        """It follows from the contents, so that no query can read another fit's values."""
        return f"lfe_{self.label}_{self.digest}"

    def save(self, path: Path) -> None:
        import pyarrow as pa
        from pyarrow import csv, parquet

        types = {"TEXT": pa.string(), "INT": pa.int32(), "BIGINT": pa.int64()}
        arrays = {
            n: pa.array(c, types.get(type_of(c), pa.float64())) for n, c in self.columns.items()
        }
        write = csv.write_csv if path.suffix == ".csv" else parquet.write_table
        with atomic_path(path) as temporary:
            write(pa.table(arrays), str(temporary))


def type_of(constants: Constants) -> str:
    if not isinstance(constants, np.ndarray):
        return "TEXT"
    if constants.dtype.kind != "i":
        return "DOUBLE PRECISION"
    return "INT" if np.abs(constants).max(initial=0) < 2**31 else "BIGINT"


def taken(constants: Constants, rows: Sequence[int]) -> Constants:
    if isinstance(constants, np.ndarray):
        return constants[list(rows)]
    return [constants[i] for i in rows]
