"""fastdfs, which compiles Deep Feature Synthesis to DuckDB, on the files in the current folder.

This runs by path in fastdfs's own environment, so it imports nothing from this package.
"""

from __future__ import annotations

import json
import time
from pathlib import Path

import pandas as pd


def main() -> None:
    import fastdfs
    from loguru import logger

    logger.remove()
    task = json.loads(Path("task.json").read_text())
    tables = {name: pd.read_parquet(f"{name}.parquet") for name in task["schema"]["primary_keys"]}
    rows = pd.read_parquet("rows")
    start = time.process_time()
    database = fastdfs.create_rdb(tables, **task["schema"])
    settings = {"engine_path": ":memory:", "dfs2sql_threads": 1, **task["settings"]}
    matrix = fastdfs.compute_dfs_features(database, rows, task["keys"], "cutoff", None, settings)
    seconds = time.process_time() - start
    matrix.drop(columns=rows.columns).to_parquet("matrix")
    Path("result.json").write_text(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main()
