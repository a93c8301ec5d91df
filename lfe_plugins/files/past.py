"""Files as the past that history features sum up, read a part at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from lfe_plugins.errors import InputError
from lfe_plugins.files.source import Source
from lfe_plugins.history.model import History
from lfe_plugins.history.past import Past
from lfe_plugins.history.rows import RowReader, Rows


@dataclass(frozen=True)
class FilePast(Past):
    sources: Sequence[Source]
    label: str | None = None  # The column of labels, if it has another name than at fit.
    show: bool = False

    def parts(self, reader: RowReader) -> Iterator[Rows]:
        history = reader.history
        labels = [self._label_in(source, history) for source in self.sources]
        for source, label in zip(self.sources, labels):
            for table in _tables(source, history, history.values, label, self.show):
                yield reader.events(table)

    def _label_in(self, source: Source, history: History) -> str:
        name = history.label.name if self.label is None else self.label
        try:
            return source.find([name])[0] if history.reads_labels else name
        except InputError as error:
            raise InputError(
                f"{error} The features read past labels: name their column with --history-labels. "
                "Its cell is empty where a label is not yet known."
            ) from None


def query_parts(source: Source, reader: RowReader, show: bool = False) -> Iterator[Rows]:
    return map(reader.queries, _tables(source, reader.history, [], "", show))


def _tables(
    source: Source, history: History, values: list[str], label: str, show: bool
) -> Iterator[pa.Table]:
    """The time, the keys and these `values`, under the names that they had at fit."""
    columns = {history.time.name: history.time}
    columns.update({name: history.by_name[name] for name in (*history.keys, *values)})
    found = source.find([label if name == history.label.name else name for name in columns])
    with tqdm(desc="past", total=source.n_rows, unit=" rows", leave=False, disable=not show) as bar:
        for part in source.parts(found):
            table = source.as_fitted(part, dict(zip(found, columns.values())))
            table = table.rename_columns(list(columns))
            for i, (name, column) in enumerate(columns.items()):
                cells = part.table[found[i]]
                if name in history.keys and column.kind == "number" and _are_digits(cells):
                    table = table.set_column(i, name, cells)  # As floats, long keys would merge.
            yield table
            bar.update(len(table))


def _are_digits(cells: pa.ChunkedArray) -> bool:
    is_text = pa.types.is_string(cells.type)
    return is_text and bool(pc.all(pc.match_substring_regex(cells, r"^(-?[1-9]\d*|0|)$")).as_py())
