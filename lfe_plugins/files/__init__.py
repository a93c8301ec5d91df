"""Reading and writing users' files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from lfe_plugins.files.atomic import atomic_path

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["atomic_path", "read_table"]


def read_table(path: str | os.PathLike) -> pd.DataFrame:
    """A whole CSV or Parquet file."""
    import pandas as pd

    return pd.read_parquet(path) if str(path).endswith(".parquet") else pd.read_csv(path)
