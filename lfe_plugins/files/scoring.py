"""Applying a recipe to a file of any size, a part at a time."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from tqdm import tqdm

from lfe_plugins.errors import InputError
from lfe_plugins.files.atomic import atomic_path
from lfe_plugins.files.delimited import CsvFile
from lfe_plugins.files.opening import names_parquet
from lfe_plugins.files.source import Part, Source
from lfe_plugins.recipe import Recipe
from lfe_plugins.table import Column
from lfe_plugins.table.frames import arrow_table
from lfe_plugins.table.gate import refuse_clashes

STANDARD_OUTPUT = "-"
# CSV text under one of these names would only fail later, in whatever opens it.
OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".zip", ".xz")
# Plain numbers. Codes that are padded with zeros, or too long for the type, do not match.
LOSSLESS = {
    pa.int64(): r"^(|0|-?[1-9]\d{0,17})$",
    pa.float64(): r"^(|-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d\d?)?)$",
}

Scored = Iterable[tuple[Part, pa.Table]]  # Each part, and its new columns.


def apply_to_file(
    recipe: Recipe, source: Source, output: str, n_jobs: int | None = None, show: bool = False
) -> int:
    """Write all the file's columns and then the new ones. Return the number of rows."""
    if Path(output).suffix.lower() in OTHER_FORMATS:
        raise InputError(f"Cannot write {output} in that format. Name a .csv or .parquet file.")
    refuse_clashes(source.names, recipe.names, str(source.path))
    columns, rows = _match_columns(recipe, source), 0
    verbatim = isinstance(source, CsvFile) and not names_parquet(output)

    def scored(bar: tqdm) -> Scored:
        nonlocal rows
        for part in source.parts(list(columns) if verbatim else source.names):
            table = source.as_fitted(part, columns).rename_columns([c.name for c in recipe.columns])
            yield part, arrow_table(recipe.names, recipe.features(table, n_jobs))
            rows += len(table)
            bar.update(len(table))

    bar = tqdm(total=source.n_rows, unit=" rows", leave=False, disable=not show)
    with bar, _output_stream(output) as stream:
        if names_parquet(output):
            types = _lossless_types(source, columns) if isinstance(source, CsvFile) else {}
            _write_parquet(scored(bar), stream, types)
        elif isinstance(source, CsvFile):
            _extend_csv(source, recipe.names, scored(bar), stream)
        else:
            _write_csv(scored(bar), stream, "\t" if ".tsv" in Path(output).suffixes else ",")
    return rows


def _match_columns(recipe: Recipe, source: Source) -> dict[str, Column]:
    """The recipe's columns, in order, under the file's names for them."""
    names = [column.name for column in recipe.columns]
    if recipe.named or set(names) <= set(source.names):
        return dict(zip(source.find(names), recipe.columns))
    if len(names) != len(source.names):
        raise InputError(
            f"The recipe was fitted on an array of {len(names)} columns, but {source.path} has "
            f"{len(source.names)}. Keep only those, in order, or name them x0, x1 and so on."
        )
    return dict(zip(source.names, recipe.columns))


@contextmanager
def _output_stream(output: str) -> Iterator[Any]:
    with ExitStack() as stack:
        if output == STANDARD_OUTPUT:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        stream = stack.enter_context(stack.enter_context(atomic_path(output)).open("wb"))
        codec = None
        with suppress(TypeError, ValueError):  # The name does not end in .gz or the like.
            codec = pa.Codec.detect(output).name
        yield stack.enter_context(pa.CompressedOutputStream(stream, codec)) if codec else stream


def _extend_csv(source: CsvFile, names: list[str], scored: Scored, stream: Any) -> None:
    """Each of the file's rows, character for character, and then its new cells."""
    delimiter, newline, mark = source.delimiter, source.newline, None
    text = io.TextIOWrapper(stream, source.encoding, newline="", write_through=True)
    try:
        header = [source.header, *(_quoted(name, delimiter) for name in names)]
        text.write(source.bom + delimiter.join(header) + newline)
        for part, new in scored:
            mark = mark or ("," if source.notation.decimal == "," != delimiter else ".")
            cells = [pc.fill_null(column.cast(pa.string()), "") for column in new.columns]
            if mark == ",":
                cells = [pc.replace_substring(column, ".", ",") for column in cells]
            lines = pc.binary_join_element_wise(
                pa.array(part.records, pa.string()), *cells, delimiter
            )
            text.write(newline.join([*lines.to_pylist(), ""]))
    except UnicodeEncodeError as error:
        raise InputError(
            f"A new column's name holds {error.object[error.start]!r}, which {source.encoding} "
            f"lacks. Save {source.path} in UTF-8, or write Parquet."
        ) from error
    finally:
        text.detach()


def _quoted(name: str, delimiter: str) -> str:
    plain = not set(name).intersection(f'{delimiter}"\r\n')
    return name if plain else '"' + name.replace('"', '""') + '"'


def _write_csv(scored: Scored, stream: Any, delimiter: str) -> None:
    for i, (part, new) in enumerate(scored):
        options = pyarrow.csv.WriteOptions(include_header=not i, delimiter=delimiter)
        try:
            pyarrow.csv.write_csv(_beside(part.table, new), stream, options)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise InputError(f"CSV cannot hold a column ({error}). Write Parquet.") from error


def _write_parquet(scored: Scored, stream: Any, types: dict[str, pa.DataType]) -> None:
    with ExitStack() as stack:
        writer = None
        for part, new in scored:
            table = part.table
            if types:
                table = pa.table({name: _cast(table[name], types[name]) for name in types})
            table = _beside(table, new)
            writer = writer or stack.enter_context(pq.ParquetWriter(stream, table.schema))
            writer.write_table(table)


def _lossless_types(source: CsvFile, fitted: dict[str, Column]) -> dict[str, pa.DataType]:
    """For each column, a number type if it holds all of the file's cells, or else text."""
    levelled = {name for name, column in fitted.items() if column.kind == "category"}
    fitting = {name: [] if name in levelled else list(LOSSLESS) for name in source.names}
    for part in source.parts(source.names):
        for name, types in fitting.items():
            matches = (pc.match_substring_regex(part.table[name], LOSSLESS[t]) for t in types)
            fitting[name] = [t for t, match in zip(types, matches) if np.all(match)]
    return {name: (*types, pa.string())[0] for name, types in fitting.items()}


def _cast(text: pa.ChunkedArray, to: pa.DataType) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(text, ""), None, text).cast(to)


def _beside(table: pa.Table, new: pa.Table) -> pa.Table:
    schema = pa.schema([*table.schema, *new.schema], table.schema.metadata)
    return pa.Table.from_arrays(table.columns + new.columns, schema=schema)
