"""Reading and writing users' files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["read_table"]


def read_table(path: str | os.PathLike, **csv_options: Any) -> pd.DataFrame:
    r"""A whole CSV or Parquet file, read as `lfe fit` reads it.

    Parameters
    ----------
    path : path
    **csv_options
        `encoding`, `delimiter`, `decimal`, `date_format`, `header_line` and `header`, as at the
        command line.

    Examples
    --------
    >>> from pathlib import Path
    >>> from lfe_plugins.files import read_table
    >>> _ = Path("prices.csv").write_text("item;price\ntea;2,50\njam;3,75\n")
    >>> read_table("prices.csv")["price"].tolist()
    [2.5, 3.75]
    """
    from lfe_plugins.files.delimited import CsvOptions
    from lfe_plugins.files.opening import open_source

    return open_source(path, CsvOptions(**csv_options)).to_pandas()
