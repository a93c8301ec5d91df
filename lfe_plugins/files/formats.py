"""What a file's name says of its format. The case of a suffix never matters."""

from __future__ import annotations

import lzma
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import pyarrow as pa

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}
# These could pass for CSV, and would be misread.
TEXT_FORMATS = {
    ".arff": "an ARFF file",
    **dict.fromkeys((".htm", ".html"), "a web page"),
    ".json": "a JSON file",
    **dict.fromkeys((".jsonl", ".ndjson"), "a JSON Lines file"),
    ".sql": "a SQL script",
    ".xml": "an XML file",
}
OTHER_FORMATS = {
    **TEXT_FORMATS,
    **dict.fromkeys((".xls", ".xlsb", ".xlsm", ".xlsx"), "an Excel workbook"),
    ".ods": "an OpenDocument spreadsheet",
    **dict.fromkeys((".arrow", ".feather"), "a Feather (Arrow) file"),
    ".orc": "an ORC file",
    ".avro": "an Avro file",
    **dict.fromkeys((".npy", ".npz"), "a NumPy file"),
    **dict.fromkeys((".pickle", ".pkl"), "a pickle"),
    **dict.fromkeys((".db", ".duckdb", ".sqlite"), "a database"),
    **dict.fromkeys((".h5", ".hdf5"), "an HDF5 file"),
    ".dta": "a Stata file",
    ".sav": "an SPSS file",
    ".sas7bdat": "a SAS file",
    ".zip": "a ZIP archive",
    ".7z": "a 7-Zip archive",
    **dict.fromkeys((".tar", ".tgz"), "a tar archive"),
    **dict.fromkeys((".parquet", ".pq"), "a Parquet file inside a compressed file"),
}


def names_parquet(path: str | os.PathLike) -> bool:
    return Path(path).suffix.lower() in (".parquet", ".pq")


def compression(path: str | os.PathLike) -> str | None:
    return COMPRESSIONS.get(Path(path).suffix.lower())


def format_suffix(path: str | os.PathLike) -> str:
    """In lower case, and past that of any compression: ".tsv" for table.TSV.gz."""
    return Path(Path(path).stem if compression(path) else path).suffix.lower()


def packed(stream: Any, path: str | os.PathLike, mode: str) -> AbstractContextManager[Any]:
    """The stream, read ("r") or written ("w") through the compression that the name implies."""
    codec = compression(path)
    if codec is None:
        return nullcontext(stream)
    if codec == "xz":
        return lzma.LZMAFile(stream, mode)
    return (pa.CompressedInputStream if mode == "r" else pa.CompressedOutputStream)(stream, codec)
