"""Parquet files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lfe_plugins.errors import InputError
from lfe_plugins.files.source import Part, Source
from lfe_plugins.table.frames import unique_names


class ParquetFile(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._open() as file:
            self._schema, self.n_rows = file.schema_arrow, file.metadata.num_rows
            if self.n_rows:
                first = file.metadata.row_group(0)
                self.row_bytes = first.total_byte_size // max(first.num_rows, 1)
        self.names = unique_names(self._schema.names, str(path))
        if not self.names:
            raise InputError(f"{path} has no columns.")
        index = (self._schema.pandas_metadata or {}).get("index_columns", [])
        self.index_names = [name for name in self.names if name in index]

    def parts(self, names: Sequence[str]) -> Iterator[Part]:
        passed = 0
        with self._open() as file:
            for batch in file.iter_batches(self.part_rows, columns=list(names), use_threads=False):
                table = pa.Table.from_batches([batch]).select(names)
                yield Part(table, passed + 1 + np.arange(len(table)))
                passed += len(table)
        if not passed:
            yield Part(self._schema.empty_table().select(names), np.zeros(0, int))

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            # Buffered, and not ahead, so that a row group need not fit in memory.
            with pq.ParquetFile(self.path, buffer_size=2**16, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.path} is not a whole Parquet file: {error}") from error
