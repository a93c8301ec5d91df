"""Parquet files."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping, Sequence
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
            categorical = _categorical(file)
            if self.n_rows:
                first = file.metadata.row_group(0)
                self.row_bytes = first.total_byte_size // max(first.num_rows, 1)
        self.names = unique_names(self._schema.names, str(path))
        if not self.names:
            raise InputError(f"{path} has no columns.")
        # Arrow gives a categorical of numbers as plain numbers, but they are codes.
        self.types = {
            field.name: pa.dictionary(pa.int32(), field.type)
            if field.name in categorical and not pa.types.is_dictionary(field.type)
            else field.type
            for field in self._schema
        }
        self._read_as = {name: _workable(held) for name, held in self.types.items()}
        index = (self._schema.pandas_metadata or {}).get("index_columns", [])
        self.index_names = [name for name in self.names if name in index]

    def parts(self, names: Sequence[str]) -> Iterator[Part]:
        passed = 0
        with self._open() as file:
            for batch in file.iter_batches(self.part_rows, columns=list(names), use_threads=False):
                table = self._as_read(pa.Table.from_batches([batch]).select(names))
                yield Part(table, passed + 1 + np.arange(len(table)))
                passed += len(table)
        if not passed:
            yield Part(self._as_read(self._schema.empty_table().select(names)), np.zeros(0, int))

    def _as_read(self, table: pa.Table) -> pa.Table:
        return with_types(table, self._read_as)

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        try:
            # Buffered, and not ahead, so that a row group need not fit in memory.
            with pq.ParquetFile(self.path, buffer_size=2**16, pre_buffer=False) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.path} is not a whole Parquet file: {error}") from error


def with_types(table: pa.Table, types: Mapping[str, pa.DataType]) -> pa.Table:
    for i, field in enumerate(table.schema):
        if (wanted := types[field.name]) != field.type:
            column = table[i].dictionary_encode() if pa.types.is_dictionary(wanted) else table[i]
            table = table.set_column(i, field.with_type(wanted), column.cast(wanted))
    return table


def _categorical(file: pq.ParquetFile) -> set[str]:
    """The columns that were saved as dictionaries. Arrow restores only those of text."""
    saved = (file.metadata.metadata or {}).get(b"ARROW:schema")
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(saved))) if saved else []
    return {
        field.name
        for field in schema
        if pa.types.is_dictionary(field.type) and not pa.types.is_null(field.type.value_type)
    }


def _workable(held: pa.DataType) -> pa.DataType:
    """A type in which rows can be picked and parts joined: no views, and no narrow indices."""
    if pa.types.is_dictionary(held):
        return pa.dictionary(pa.int32(), _workable(held.value_type), held.ordered)
    if pa.types.is_struct(held):
        return pa.struct([field.with_type(_workable(field.type)) for field in held])
    if pa.types.is_list(held) or pa.types.is_large_list(held):
        list_of = pa.list_ if pa.types.is_list(held) else pa.large_list
        return list_of(held.value_field.with_type(_workable(held.value_type)))
    return {"string_view": pa.string(), "binary_view": pa.binary()}.get(str(held), held)
