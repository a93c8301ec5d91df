"""A file's characters, in blocks of whole lines that are never too long to hold."""

from __future__ import annotations

import codecs
import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from lfe_plugins.errors import InputError
from lfe_plugins.files.formats import OTHER_FORMATS, format_suffix, packed

LONGEST_LINE = 2**24


@dataclass(frozen=True)
class Text:
    path: Path
    file: TextIO

    def block(self, size: int) -> str:
        """That many characters, and the rest of the line in which they end."""
        start, rest = self.file.read(size), self.file.readline(LONGEST_LINE + 1)
        if len(rest) > LONGEST_LINE:
            raise InputError(
                f"{self.path} has a line of more than {LONGEST_LINE:,} characters, which is the "
                "limit. Save it as CSV with one row on each line, or as Parquet."
            )
        return start + rest

    def lines(self) -> Iterator[str]:
        return iter(lambda: self.block(0), "")


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[Text]:
    try:
        with path.open("rb") as raw, packed(raw, path, "r") as stream:
            yield Text(path, io.TextIOWrapper(stream, encoding, newline=""))
    except UnicodeError as error:
        start = getattr(error, "object", b"")[:2]
        if encoding == "utf-8" and start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            raise InputError(f"{path} is in UTF-16. Pass --encoding utf-16.") from error
        raise not_text(path, encoding, str(error)) from error
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def not_text(path: Path, encoding: str, reason: str) -> InputError:
    if other := OTHER_FORMATS.get(format_suffix(path)):
        return InputError(
            f"{path} is {other}, which cannot be read. Give the table as a CSV or Parquet file."
        )
    return InputError(
        f"{path} is neither Parquet nor text in {encoding} ({reason}). Save it as CSV in UTF-8, "
        "or pass --encoding, such as cp1252 or utf-16."
    )


def lines_of(block: str) -> list[str]:
    """Unlike `str.splitlines`, it ends lines only where a file does."""
    return io.StringIO(block, newline="").readlines()
