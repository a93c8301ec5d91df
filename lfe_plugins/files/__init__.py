"""Reading and writing users' files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["read_table"]


def read_table(path: str | os.PathLike, **csv_options: Any) -> pd.DataFrame:
    """A whole CSV or Parquet file, read as `lfe fit` reads it.

    The options are `encoding`, `delimiter`, `decimal`, `date_format`, `header_line` and `header`.
    """
    from lfe_plugins.files.delimited import CsvOptions
    from lfe_plugins.files.opening import open_source

    return open_source(path, CsvOptions(**csv_options)).to_pandas()
