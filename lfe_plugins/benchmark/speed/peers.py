"""The default fit and transform beside OpenFE and TabPrep, on real tables."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from lfe_plugins.benchmark.speed.measure import Row, Setup, versus
from lfe_plugins.benchmark.splits import split_table
from lfe_plugins.benchmark.summary import geometric_mean
from lfe_plugins.benchmark.tables import pypi_table
from lfe_plugins.benchmark.trial import Method, Trial, read_records
from lfe_plugins.errors import LFEError

TABLES = ("credit_data", "HMDA")


def against_peers(setup: Setup) -> Iterator[Row]:
    names = TABLES[: setup.size(len(TABLES), least=1)]
    for name in names:
        split = split_table(*pypi_table(name), max_train_rows=setup.size(2_000))
        for method in map(Method, ("lfe", "openfe", "tabprep")):
            Trial(method, split, setup.scratch / name, setup.environments, 300).run(["lightgbm"])
    results = pd.DataFrame(read_records(setup.scratch))
    for failed in results[results.status != "ok"].itertuples():
        raise LFEError(f"{failed.method} did not finish: {failed.reason}")
    alone = results.seconds.groupby(results.method).agg(geometric_mean)
    total = (results.seconds + results.model_seconds).groupby(results.method).agg(geometric_mean)
    work = f"Fit and transform {' and '.join(names)}"
    yield versus(work, alone["lfe"], "OpenFE", alone["openfe"], at_most=1 / 20)
    work = "The same, then fit LightGBM"
    yield versus(work, total["lfe"], "TabPrep", total["tabprep"], at_most=1 / 12)
