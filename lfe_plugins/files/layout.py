"""Where a CSV file's header is, and what separates its cells."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

DELIMITERS = "\t;|,"  # The less likely to stand inside a cell, the earlier.
SNIFF_CHARACTERS = 5_000

Row = list[str]


def read_rows(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def find_delimiter(lines: Sequence[str]) -> str:
    """The one that cuts the most rows to one width. The sniffer alone is misled by titles."""
    scores = {delimiter: _regular_rows(lines, delimiter) for delimiter in DELIMITERS}
    best = [delimiter for delimiter in DELIMITERS if scores[delimiter] == max(scores.values())]
    if not scores[best[0]]:
        return ","
    if len(best) > 1:
        sniffer = csv.Sniffer()
        sniffer.preferred = best
        with suppress(csv.Error):
            return sniffer.sniff("".join(lines[-20:])[:SNIFF_CHARACTERS], "".join(best)).delimiter
    return best[0]


def find_header(lines: Sequence[str], delimiter: str) -> int | None:
    """The header's line number: of the first row that is too full to be a title or a comment."""
    rows = _rows(lines, delimiter)
    if not rows:
        return None
    width = _commonest_width(rows.values())
    used = {i for row in rows.values() for i, cell in enumerate(row[:width]) if cell.strip()}
    # A short row above a row of words is a title; above numbers, it is a header that lacks a name.
    first_full = next(row for row in rows.values() if len(row) == width)
    worded = not any(cell.lstrip("-")[:1].isdigit() for cell in first_full)
    for line, row in rows.items():
        filled = sum(bool(cell.strip()) for cell in row)
        remark = len(row) != width and row[0].startswith(("#", "sep="))
        remark |= worded and len(row) < len(used)
        indexed = len(row) == width == 2 and not row[0]  # pandas leaves its index unnamed.
        if (filled > len(used) / 2 or indexed) and not remark:
            return line
    return min(rows)


def _rows(lines: Sequence[str], delimiter: str) -> dict[int, Row]:
    """The rows that are not blank, by the number of their first line."""
    reader, rows, line = read_rows(lines, delimiter), {}, 1
    with suppress(csv.Error):  # It is reported, with its line, when the rows are really read.
        for row in reader:
            if any(cell.strip() for cell in row):
                rows[line] = row
            line = reader.line_num + 1
    return rows


def _commonest_width(rows: Iterable[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _regular_rows(lines: Sequence[str], delimiter: str) -> int:
    rows = _rows(lines, delimiter).values()
    width = _commonest_width(rows)
    return sum(len(row) == width for row in rows) if width > 1 else 0
