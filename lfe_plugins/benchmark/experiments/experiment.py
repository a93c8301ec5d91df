"""What every experiment on a folder of tables is given, and how its results are kept."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from lfe_plugins.benchmark.jobs import Record, collect
from lfe_plugins.benchmark.markdown import publish
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.parallel import Runner
from lfe_plugins.training.corpus import CorpusTable

Blocks = Iterable[Any]  # What an experiment yields: paragraphs of Markdown, and data frames.


@dataclass(frozen=True)
class Experiment:
    name: str
    sources: Sequence[CorpusTable]
    runner: Runner
    output: Path
    protocol: Protocol
    left_out: list[str] = field(default_factory=list)

    def run(self, function: Callable[..., Blocks], **settings: Any) -> str:
        blocks = list(function(self, **settings))
        return publish(self.output / f"{self.name}.md", blocks, self.left_out)

    def collect(self, job: Callable[..., list[Record]], jobs: Mapping[str, tuple]) -> pd.DataFrame:
        """Run `job` on each named tuple of arguments, and save the records of those that finish."""
        rows, left_out = collect(self.runner, job, jobs)
        self.left_out.extend(left_out)
        return self.save(rows)

    def save(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows.to_csv(self.output / f"{self.name}.csv", index=False)
        return rows
