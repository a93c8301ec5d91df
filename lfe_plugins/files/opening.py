"""From a path to the reader for its format."""

from __future__ import annotations

import os
from pathlib import Path

from lfe_plugins.errors import InputError
from lfe_plugins.files.delimited import CsvFile, CsvOptions
from lfe_plugins.files.formats import names_parquet
from lfe_plugins.files.parquet import ParquetFile
from lfe_plugins.files.source import Source


def open_source(path: str | os.PathLike, options: CsvOptions) -> Source:
    path = Path(path)
    if not path.is_file():
        # A pipe will not do, as files are read more than once.
        problem = "it is not a regular file" if path.exists() else "there is no such file"
        raise InputError(f"Cannot read {path}: {problem}.")
    return ParquetFile(path) if names_parquet(path) else CsvFile(path, options)
