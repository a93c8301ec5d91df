"""Where a CSV file's header is, and what separates its cells."""

from __future__ import annotations

import csv
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

DELIMITERS = "\t;|,"  # The less likely to stand inside a cell, the earlier.
SNIFF_CHARACTERS = 5_000

GAPS = frozenset(("na", "n/a", "nan", "none", "null"))
NAME_STEP = 10  # Whole numbers that rise by at most this are names, such as years or 0, 1, 2.
SETTLED_ROWS = 20  # So many cells with no lone value show that a column has few values.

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


def looks_like_data(first: Row, below: Sequence[str], delimiter: str) -> bool:
    """Whether no cell of the first row is plainly a name, and they are like the cells below."""
    rows = [[cell.strip() for cell in row] for row in _rows(below, delimiter).values()]
    rows = [row for row in rows if len(row) == len(first) and row != first]
    recurring, near, far, numbers = 0, 0, 0, []
    for cell, column in zip(first, zip(*rows)):
        if not _has_value(cell):
            continue
        counts = Counter(filter(_has_value, column))
        number, others = _number(cell), [n for n in map(_number, counts) if n is not None]
        numeric = len(others) > len(counts) / 2
        if number is not None:
            numbers.append(number)
            if numeric:
                spread = max(others) - min(others)
                close = min(others) - spread <= number <= max(others) + spread
                near, far = near + close, far + (not close)
        elif cell in counts:
            recurring += 1
        elif numeric or (sum(counts.values()) >= SETTLED_ROWS and min(counts.values()) > 1):
            return False
    steps = [after - before for before, after in zip(numbers, numbers[1:])]
    counting = all(n.is_integer() for n in numbers) and all(0 < s <= NAME_STEP for s in steps)
    return recurring + near > max(far, 1) and (recurring > 0 or not counting)


def _has_value(cell: str) -> bool:
    return any(map(str.isalnum, cell)) and cell.lower() not in GAPS


def _number(cell: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(cell.replace(",", "."))):
            return number
    return None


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
