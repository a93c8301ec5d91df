"""Applying a recipe to a file of any size, a part at a time."""

from __future__ import annotations

import codecs
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from tqdm import tqdm

from lfe_plugins._utils.atomic import atomic_path
from lfe_plugins.errors import InputError
from lfe_plugins.files.delimited import CsvFile
from lfe_plugins.files.formats import OTHER_FORMATS, format_suffix, names_parquet, packed
from lfe_plugins.files.parquet import ParquetFile, with_types
from lfe_plugins.files.past import FilePast, query_parts
from lfe_plugins.files.source import Part, Source
from lfe_plugins.history.on_disk import aggregates_by_part
from lfe_plugins.recipe import Recipe
from lfe_plugins.table import Column
from lfe_plugins.table.frames import arrow_table
from lfe_plugins.table.gate import refuse_clashes

STANDARD_OUTPUT = "-"
# Numbers as programs print them. `00123`, `1.10` and `2E10` may be codes, and do not match.
PLAIN = {
    pa.int64(): r"^(|0|-?[1-9]\d{0,17})$",
    pa.float64(): r"^(|-?(0|[1-9]\d{0,14})(\.(0|\d*[1-9]))?|-?[1-9](\.\d*[1-9])?e[-+]\d\d?)$",
}
# In a column that features read as numbers, the value is all that there is to keep.
AMOUNTS = {**PLAIN, pa.float64(): r"^(|-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d\d?)?)$"}
EXACT_DIGITS = 15  # A float64 keeps any number with no more digits than this.

Scored = Iterable[tuple[Part, pa.Table]]  # Each part, and its new columns.


def apply_to_file(
    recipe: Recipe,
    source: Source,
    output: str,
    n_jobs: int | None = None,
    show: bool = False,
    past: FilePast | None = None,
) -> int:
    """Write all the file's columns and then the new ones. Return the number of rows."""
    if format_suffix(output) in OTHER_FORMATS and not names_parquet(output):
        raise InputError(f"Cannot write {output} in that format. Name a .csv or .parquet file.")
    refuse_clashes(source.names, recipe.names, str(source.path))
    source.expect(recipe.columns)
    columns, rows = _match_columns(recipe, source), 0
    by_name, names = replace(recipe, named=True), [column.name for column in columns.values()]
    verbatim = isinstance(source, CsvFile) and not names_parquet(output)
    aggregates: Iterator[np.ndarray] = repeat(np.zeros(0))
    if recipe.history:
        if past is None:
            raise InputError(
                f"Features such as {recipe.history.derived[0].name} sum up earlier rows, which a "
                "recipe does not hold. Name the whole past with --history, once for each file. If "
                f"these rows are part of it, name them too: --history {source.path}"
            )
        reader = by_name.past_reader
        queries = query_parts(source, reader, show)
        aggregates = aggregates_by_part(recipe.history, queries, past.parts(reader))

    def scored(bar: tqdm) -> Scored:
        nonlocal rows
        parts = source.parts(list(columns) if verbatim else source.names)
        for known, part in zip(aggregates, parts):
            new = np.empty((len(part.places), 0))
            if columns:
                table = source.as_fitted(part, columns).rename_columns(names)
                new = by_name.features_given(table, known, n_jobs)
            yield part, arrow_table(recipe.names, new)
            rows += len(new)
            bar.update(len(new))

    bar = tqdm(total=source.n_rows, unit=" rows", leave=False, disable=not show)
    with bar, _output_stream(output) as stream:
        if names_parquet(output):
            _write_parquet(scored(bar), stream, _typing(source, columns))
        elif isinstance(source, CsvFile):
            _extend_csv(source, recipe.names, scored(bar), stream)
        else:
            _write_csv(scored(bar), stream, "\t" if format_suffix(output) == ".tsv" else ",")
    return rows


def _match_columns(recipe: Recipe, source: Source) -> dict[str, Column]:
    """The columns that features read, under the file's names for them."""
    names, used = [column.name for column in recipe.columns], recipe.used_columns
    if recipe.named or set(names) <= set(source.names):
        # An unread column `A` must not stand in for a missing `a`.
        found = source.find([*(names[i] for i in used), *set(names).intersection(source.names)])
        return {name: recipe.columns[i] for name, i in zip(found, used)}
    if len(names) != len(source.names):
        raise InputError(
            f"The recipe was fitted on an array of {len(names)} columns, but {source.path} has "
            f"{len(source.names)}. Keep only those, in order, or name them x0, x1 and so on."
        )
    return {source.names[i]: recipe.columns[i] for i in used}


@contextmanager
def _output_stream(output: str) -> Iterator[Any]:
    if output == STANDARD_OUTPUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_path(output) as path, path.open("wb") as raw, packed(raw, output, "w") as stream:
        yield stream


def _extend_csv(source: CsvFile, names: list[str], scored: Scored, stream: Any) -> None:
    """Each of the file's rows, character for character, and then its new cells."""
    delimiter, newline, mark = source.delimiter, source.newline, None
    encode = codecs.getincrementalencoder(source.encoding)().encode
    try:
        header = [source.header, *(_quoted(name, delimiter) for name in names)]
        stream.write(encode(source.bom + delimiter.join(header) + newline))
        for part, new in scored:
            mark = mark or ("," if source.notation.decimal == "," != delimiter else ".")
            cells = [pc.fill_null(column.cast(pa.string()), "") for column in new.columns]
            if mark == ",":
                cells = [pc.replace_substring(column, ".", ",") for column in cells]
            lines = pc.binary_join_element_wise(
                pa.array(part.records, pa.string()), *cells, delimiter
            )
            stream.write(encode(newline.join([*lines.to_pylist(), ""])))
    except UnicodeEncodeError as error:
        raise InputError(
            f"A new column's name holds {error.object[error.start]!r}, which {source.encoding} "
            f"lacks. Save {source.path} in UTF-8, or write Parquet."
        ) from error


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


def _write_parquet(scored: Scored, stream: Any, typed: Callable[[pa.Table], pa.Table]) -> None:
    with ExitStack() as stack:
        writer = None
        for part, new in scored:
            table = _beside(typed(part.table), new)
            writer = writer or stack.enter_context(pq.ParquetWriter(stream, table.schema))
            writer.write_table(table)


def _typing(source: Source, read: dict[str, Column]) -> Callable[[pa.Table], pa.Table]:
    """What gives the user's own columns the types that they have in Parquet output."""
    if isinstance(source, ParquetFile):
        return lambda table: with_types(table, source.types)
    amounts = {name for name, column in read.items() if column.kind == "number"}
    fitted = {**source.expected, **read}
    levelled = {name for name, column in fitted.items() if column.kind == "category"}
    fitting = {name: [] if name in levelled else list(PLAIN) for name in source.names}
    for part in source.parts(source.names):
        for name, types in fitting.items():
            fitting[name] = [t for t in types if _holds(t, part.table[name], name in amounts)]
    chosen = {name: (*types, pa.string())[0] for name, types in fitting.items()}
    return lambda table: pa.table({name: _cast(table[name], to) for name, to in chosen.items()})


def _holds(number: pa.DataType, text: pa.ChunkedArray, amounts: bool) -> bool:
    """Whether every cell survives as that type of number."""
    if not np.all(pc.match_substring_regex(text, (AMOUNTS if amounts else PLAIN)[number])):
        return False
    if amounts or number == pa.int64():
        return True
    long = text.filter(pc.greater(pc.binary_length(text), EXACT_DIGITS))
    return _digits(long).equals(_digits(long.cast(number).cast(pa.string())))


def _digits(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    """The significant ones, which do not depend on how a number is printed."""
    mantissas = pc.list_element(pc.split_pattern(numbers, "e"), 0)
    return pc.utf8_trim(pc.replace_substring(mantissas, ".", ""), "-0")


def _cast(text: pa.ChunkedArray, to: pa.DataType) -> pa.ChunkedArray:
    return pc.if_else(pc.equal(text, ""), None, text).cast(to)


def _beside(table: pa.Table, new: pa.Table) -> pa.Table:
    schema = pa.schema([*table.schema, *new.schema], table.schema.metadata)
    return pa.Table.from_arrays(table.columns + new.columns, schema=schema)
