"""The default fit and transform beside OpenFE and TabPrep, on real tables."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lfe_plugins.benchmark.compare.trial import Method, Trial
from lfe_plugins.benchmark.experiments.speed.rows import Row, Setup, versus
from lfe_plugins.benchmark.gains import geometric_mean
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.benchmark.tables import pypi_table
from lfe_plugins.errors import LFEError

TABLES = ("credit_data", "HMDA")


def against_peers(setup: Setup) -> Iterator[Row]:
    names, protocol = TABLES[: setup.size(2, least=1)], Protocol(max_train_rows=setup.size(2_000))
    results = pd.DataFrame(
        Trial(method, split, Path(name).resolve(), setup.environments, 300).run("lightgbm")
        for name, split in ((name, protocol.split(*pypi_table(name))) for name in names)
        for method in map(Method, ("lfe", "openfe", "tabprep"))
    )
    for failed in results[results.status != "ok"].itertuples():
        raise LFEError(f"{failed.method} did not finish: {failed.reason}")
    alone = results.seconds.groupby(results.method).agg(geometric_mean)
    total = (results.seconds + results.model_seconds).groupby(results.method).agg(geometric_mean)
    work = f"Fit and transform {' and '.join(names)}"
    yield versus(work, alone["lfe"], "OpenFE", alone["openfe"], at_most=1 / 20)
    work = "The same, then fit LightGBM"
    yield versus(work, total["lfe"], "TabPrep", total["tabprep"], at_most=1 / 12)
