"""CSV files and their kin."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa

from lfe_plugins.errors import InputError
from lfe_plugins.files.layout import Row, find_delimiter, find_header, read_rows
from lfe_plugins.files.notation import Notation, TextSource
from lfe_plugins.files.source import PART_BYTES, Part
from lfe_plugins.table.frames import unique_names

BOM = "\ufeff"
HEAD_LINES, HEAD_CHARACTERS = 100, 2**20  # What the layout is judged by.

Record = tuple[int, Row, str]  # Its line, its cells and its text.


@dataclass(frozen=True)
class CsvOptions:
    """What is None is worked out from the file."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    header_line: int | None = None


class CsvFile(TextSource):
    unit = "line"

    def __init__(self, path: Path, options: CsvOptions) -> None:
        super().__init__(path)
        self.encoding = options.encoding
        with self._open() as file:
            head = file.readlines(HEAD_CHARACTERS) or [""]
        del head[HEAD_LINES + (options.header_line or 0) :]
        if "\0" in head[0]:
            raise self._not_text("it holds zero bytes")
        self.row_bytes = sum(map(len, head)) // len(head)
        self.bom = BOM * head[0].startswith(BOM)
        head[0] = head[0].lstrip(BOM)
        self.newline = "\r\n" if head[0].endswith("\r\n") else "\n"
        self.delimiter = options.delimiter or find_delimiter(head[(options.header_line or 1) - 1 :])
        self.notation = Notation(self.delimiter, options.decimal, options.date_format)
        self._header_line = options.header_line or find_header(head, self.delimiter) or 1
        self._read_header()

    def parts(self, names: Sequence[str]) -> Iterator[Part]:
        positions = {name: i for i, name in enumerate(self.names)}
        wanted = {name: itemgetter(positions[name]) for name in names}
        batch: list[Record] = []
        size, most = 0, self.part_rows
        for record in self._body():
            if len(batch) == most or size > PART_BYTES:
                yield _part(batch, wanted)
                batch, size = [], 0
            batch.append(record)
            size += len(record[2])
        yield _part(batch, wanted)

    def _read_header(self) -> None:
        header = next(self._records(), None)
        if header is None:
            where = f" from line {self._header_line} on" * (self._header_line > 1)
            raise InputError(f"{self.path} is empty{where}: it has no header.")
        self._header_line, self._header_cells, text = header
        names = [cell.strip() for cell in self._header_cells]
        while not names[-1]:  # A delimiter at the end of each line starts no column.
            names.pop()
        names = [name or f"Unnamed: {i}" for i, name in enumerate(names)]  # As pandas does.
        self.names = unique_names(names, f"{self.path}, line {self._header_line}, the header,")
        self.header = self._trimmed(text, len(self._header_cells))

    def _body(self) -> Iterator[Record]:
        width = len(self.names)
        for line, cells, text in islice(self._records(), 1, None):
            # Files joined end to end repeat the header, but a short row may equal it by chance.
            if cells == self._header_cells and width > 3 and not cells[1].isdigit():
                continue
            if len(cells) != width:
                if len(cells) < width or any(cell.strip() for cell in cells[width:]):
                    raise InputError(
                        f"{self.path}, line {line}: {len(cells)} cells, but the header on line "
                        f"{self._header_line} has {width} separated by {self.delimiter!r}. Correct "
                        "or remove that line, or pass --header-line or --delimiter."
                    )
                text = self._trimmed(text, len(cells))
            yield line, cells, text

    def _records(self) -> Iterator[Record]:
        """From the header on, without blank rows."""
        pending: list[str] = []  # The lines of the row being read; a quoted cell can span several.

        def lines(file: TextIO) -> Iterator[str]:
            if self.bom:
                file.read(1)
            for line in islice(file, self._header_line - 1, None):
                pending.append(line)
                yield line

        number = self._header_line
        with self._open() as file:
            try:
                for cells in read_rows(lines(file), self.delimiter, strict=True):
                    if cells and (cells[0].strip() or "".join(cells).strip()):
                        yield number, cells, "".join(pending).rstrip("\r\n")
                    number += len(pending)
                    pending.clear()
            except csv.Error as error:
                raise InputError(
                    f"{self.path}, line {number}: {error}. Check the quotes in that row."
                ) from error

    def _trimmed(self, text: str, cells: int) -> str:
        return text.rsplit(self.delimiter, cells - len(self.names))[0]

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        try:
            with pa.input_stream(str(self.path)) as stream:  # It unpacks .gz, .bz2 and .zst.
                yield io.TextIOWrapper(stream, self.encoding, newline="")
        except UnicodeError as error:
            raise self._not_text(str(error)) from error
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error}") from error

    def _not_text(self, reason: str) -> InputError:
        return InputError(
            f"{self.path} is neither Parquet nor text in {self.encoding} ({reason}). Save it as "
            "CSV in UTF-8, or pass --encoding, such as cp1252 or utf-16."
        )


def _part(batch: list[Record], wanted: Mapping[str, itemgetter]) -> Part:
    lines, rows, texts = zip(*batch) if batch else ((), (), ())
    table = pa.table({n: pa.array(list(map(get, rows)), pa.string()) for n, get in wanted.items()})
    return Part(table, np.array(lines, np.int64), list(texts))
