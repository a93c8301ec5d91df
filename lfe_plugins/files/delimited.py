"""CSV files and their kin."""

from __future__ import annotations

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lfe_plugins.errors import InputError
from lfe_plugins.files.formats import TEXT_FORMATS, format_suffix
from lfe_plugins.files.layout import (
    DELIMITERS,
    Row,
    find_delimiter,
    find_header,
    looks_like_data,
    read_rows,
)
from lfe_plugins.files.notation import Notation, TextSource
from lfe_plugins.files.source import Part
from lfe_plugins.files.text import Text, lines_of, not_text, open_text
from lfe_plugins.table.frames import listed, unique_names

BOM = "\ufeff"
HEAD_LINES, HEAD_CHARACTERS = 100, 2**20  # What the layout is judged by.

Record = tuple[int, int, Row, str]  # Its line, the next row's line, its cells and its text.


@dataclass(frozen=True)
class CsvOptions:
    """What is None is worked out from the file."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    header_line: int | None = None
    header: bool = True  # Without one, the columns are named x0, x1 and so on.


class CsvFile(TextSource):
    unit = "line"

    def __init__(self, path: Path, options: CsvOptions) -> None:
        super().__init__(path)
        self.encoding = options.encoding
        if format_suffix(path) in TEXT_FORMATS and not options.delimiter:
            raise not_text(path, self.encoding, "its name says otherwise")
        with open_text(path, self.encoding) as file:
            head = lines_of(file.block(HEAD_CHARACTERS)) or [""]
        del head[HEAD_LINES + (options.header_line or 0) :]
        if "\0" in head[0]:
            raise not_text(path, self.encoding, "it holds zero bytes")
        self.row_bytes = sum(map(len, head)) // len(head)
        self.bom = BOM * head[0].startswith(BOM)
        head[0] = head[0].lstrip(BOM)
        self.newline = "\r\n" if head[0].endswith("\r\n") else "\n"
        head = [line[:HEAD_CHARACTERS] for line in head]
        self.delimiter = options.delimiter or find_delimiter(head[(options.header_line or 1) - 1 :])
        self.notation = Notation(self.delimiter, options.decimal, options.date_format)
        if options.header_line and not options.header:
            raise InputError("A file without a header has no header line. Pass only one of them.")
        self._header_line = (
            options.header_line or (options.header and find_header(head, self.delimiter)) or 1
        )
        self._read_header(options.header, None if options.header_line else head)

    def parts(self, names: Sequence[str]) -> Iterator[Part]:
        line, size = self._body_line, self.part_rows * (self.row_bytes + 1)
        with self._open(line) as file:
            block = file.block(size)
            while True:
                part, line = self._by_arrow(block, line, names) or self._by_row(
                    block, file, line, names
                )
                yield part
                if not (block := file.block(size)):
                    return

    def _by_arrow(self, block: str, line: int, names: Sequence[str]) -> tuple[Part, int] | None:
        """The rows and the next line's number, if each line is one whole row.

        Arrow gives neither a row's text nor its line, and it forgives a quote that is not closed.
        """
        records = block.removesuffix(self.newline).split(self.newline)
        lines, mark = pa.array(records, pa.string()), rf"\x{{{ord(self.delimiter):x}}}"
        # A cell with a space in front, and a row that may be blank, are left to the other reader.
        cell = rf'(([^" \r\n{mark}][^\r\n{mark}]*)?|"([^"\r\n]|"")*")'
        whole = pc.match_substring_regex(lines, f"^{cell}({mark}{cell})*$")
        filled = pc.match_substring_regex(lines, rf'[^\x00-\x20\x85\pZ"{mark}]')
        plain = self.delimiter in DELIMITERS and pc.all(pc.and_(whole, filled)).as_py()
        if not plain or block.startswith(BOM) or self._may_repeat_header(lines):
            return None
        data = block.encode()
        with suppress(pa.ArrowInvalid):  # A row has another width.
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=self.names
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self.names, pa.string()),
                    include_columns=list(names),
                ),
            )
            places = np.arange(line, line + len(records))
            return Part(table.select(names), places, records), line + len(records)
        return None

    def _may_repeat_header(self, lines: pa.Array) -> bool:
        start = self.delimiter.join(self._header_cells[:2]).replace('"', "")
        bare = pc.replace_substring(lines, '"', "")
        return bool(start) and pc.any(pc.starts_with(bare, start)).as_py()

    def _by_row(self, block: str, file: Text, line: int, names: Sequence[str]) -> tuple[Part, int]:
        """Any rows, going on past the block if its last quoted cell does."""
        lines, width, kept = lines_of(block), len(self.names), []
        end, after = line + len(lines), line
        for start, after, cells, text in self._records(chain(lines, file.lines()), line):
            if _filled(cells) and not self._repeats_header(cells):
                if len(cells) != width:
                    self._check_width(start, cells)
                    text = self._trimmed(text, len(cells))
                kept.append((start, cells, text))
            if after >= end:
                break
        places, rows, texts = zip(*kept) if kept else ((), (), ())
        positions = {name: i for i, name in enumerate(self.names)}
        table = pa.table(
            {n: pa.array(list(map(itemgetter(positions[n]), rows)), pa.string()) for n in names}
        )
        return Part(table, np.array(places, np.int64), list(texts)), after

    def _repeats_header(self, cells: Row) -> bool:
        """Files joined end to end repeat the header, but a short row may equal it by chance."""
        return cells == self._header_cells and len(self.names) > 3 and not cells[1].isdigit()

    def _check_width(self, line: int, cells: Row) -> None:
        width = len(self.names)
        if len(cells) < width or _filled(cells[width:]):
            raise InputError(
                f"{self.path}, line {line}: {len(cells)} cells, but line {self._header_line} has "
                f"{width} separated by {self.delimiter!r}. Correct or remove that line, or pass "
                "--header-line or --delimiter."
            )

    def _read_header(self, named: bool, unsure: Sequence[str] | None) -> None:
        """`unsure` holds the file's first lines, unless the user said where the header is."""
        with self._open(self._header_line) as file:
            records = self._records(file.lines(), self._header_line)
            first = next((record for record in records if _filled(record[2])), None)
        if first is None:
            where = f" from line {self._header_line} on" * (self._header_line > 1)
            raise InputError(f"{self.path} is empty{where}: it has no header.")
        self._header_line, self._body_line, self._header_cells, text = first
        names = [cell.strip() for cell in self._header_cells]
        if not named:
            self.names = [f"x{i}" for i in range(len(names))]
            self.header, self._header_cells = self.delimiter.join(self.names), []
            self._body_line = self._header_line
            return
        if unsure and looks_like_data(names, unsure[self._body_line - 1 :], self.delimiter):
            raise InputError(
                f"{self.path} seems to have no header: line {self._header_line} holds "
                f"{listed(names, 4)}, like the rows below it. Add a line of column names, or pass "
                "--no-header to call the columns x0, x1 and so on. If those are the names, pass "
                f"--header-line {self._header_line}."
            )
        while not names[-1]:  # A delimiter at the end of each line starts no column.
            names.pop()
        names = [name or f"Unnamed: {i}" for i, name in enumerate(names)]  # As pandas does.
        self.names = unique_names(names, f"{self.path}, line {self._header_line}, the header,")
        self.header = self._trimmed(text, len(self._header_cells))

    def _records(self, lines: Iterable[str], number: int) -> Iterator[Record]:
        pending: list[str] = []  # The lines of the row being read; a quoted cell can span several.

        def noted() -> Iterator[str]:
            for line in lines:
                pending.append(line)
                yield line

        try:
            for cells in read_rows(noted(), self.delimiter, strict=True):
                yield number, number + len(pending), cells, "".join(pending).rstrip("\r\n")
                number += len(pending)
                pending.clear()
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {number}: {error}. Check the quotes in that row."
            ) from error

    def _trimmed(self, text: str, cells: int) -> str:
        return text.rsplit(self.delimiter, cells - len(self.names))[0]

    @contextmanager
    def _open(self, line: int) -> Iterator[Text]:
        """At the start of that line."""
        with open_text(self.path, self.encoding) as text:
            text.file.read(len(self.bom))
            deque(islice(text.lines(), line - 1), 0)
            yield text


def _filled(cells: Row) -> bool:
    return bool(cells and (cells[0].strip() or "".join(cells).strip()))
