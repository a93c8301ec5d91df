"""Does it matter to LightGBM which kind of model labelled the recommender's training samples?"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from lfe_plugins.benchmark.judges import judge
from lfe_plugins.benchmark.markdown import markdown_table
from lfe_plugins.benchmark.splits import Split, split_table
from lfe_plugins.benchmark.summary import HURT_CUT, against_raw, head_to_head
from lfe_plugins.errors import LFEError
from lfe_plugins.mlp import MLP
from lfe_plugins.options import MODELS, STRATEGIES
from lfe_plugins.parallel import Failure, cached_map
from lfe_plugins.recommender import Weights, load_weights
from lfe_plugins.training.corpus import Source
from lfe_plugins.transformer import LFETransformer

JUDGE = "lightgbm"
COLUMNS = {
    "strategy": ("Strategy", ""),
    "method": ("Labelled with", ""),
    "mean": ("Mean cut %", ".2f"),
    "median": ("Median cut %", ".2f"),
    "hurt": ("Hurt", ".0f"),
    "added": ("Median features", ".0f"),
    "lead": ("LightGBM's lead", "+.2f"),
    "low": ("90% from", "+.2f"),
    "high": ("to", "+.2f"),
    "won": ("Won", ".0f"),
    "lost": ("Lost", ".0f"),
}
Record = dict[str, Any]


def compare_labels(
    sources: Sequence[Source], time_ordered: Collection[str], output: Path, n_jobs: int = 1
) -> str:
    """Write `labels.csv` in `output`, and return the results as Markdown."""
    weights = {s: {model: load_weights(s, model) for model in MODELS} for s in STRATEGIES}
    jobs = {source.name: (source, source.name in time_ordered, weights) for source in sources}
    results = cached_map(_measure, jobs, cache=output / "labels", n_jobs=n_jobs, progress="Tables")
    failures = [f"{name}: {r.message}" for name, r in results.items() if isinstance(r, Failure)]
    records = [record for r in results.values() if not isinstance(r, Failure) for record in r]
    if not records:
        raise LFEError(f"Nothing could be measured. {failures[0]}")
    rows = against_raw(pd.DataFrame(records).assign(seed=0, judge=JUDGE, status="ok"))
    rows.to_csv(output / "labels.csv", index=False)
    summary = pd.concat(_summary(rows[rows.strategy == s]).assign(strategy=s) for s in STRATEGIES)
    verified = rows[(rows.strategy == "verified") & (rows.method == JUDGE)]
    return "\n\n".join(
        [
            markdown_table(summary, COLUMNS),
            f"The verified strategy consulted its weights on {verified.consulted.sum()} of "
            f"{len(verified)} tables. The others were fitted once, as the weights cannot matter.",
            *(f"Left out, {failure}" for failure in failures),
        ]
    )


@dataclass(frozen=True, eq=False)
class _Watched(MLP):
    """A network that notes each time that it is run."""

    runs: list[int] = field(default_factory=list)

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        self.runs.append(len(inputs))
        return super().logits(inputs)


def _measure(source: Source, ordered: bool, weights: dict[str, dict[str, Weights]]) -> list[Record]:
    split = split_table(*source.load(), time_ordered=ordered)
    judged: dict[str, Record] = {}
    records = [{"method": "raw", **_judge(split, split.X_train, split.X_test, judged)}]
    for strategy, by_model in weights.items():
        result: Record = {}
        for model, trained in by_model.items():
            if result.get("consulted", True):
                result = _fit_and_judge(split, trained, judged)
            records.append({"strategy": strategy, "method": model, **result})
    return [{"table": source.name, **record} for record in records]


def _fit_and_judge(split: Split, trained: Weights, judged: dict[str, Record]) -> Record:
    """Everything but the recommender's networks and threshold stays as it is for LightGBM."""
    networks = tuple(_Watched(**vars(network)) for network in trained.networks)
    borrowed = replace(trained, model=JUDGE, networks=networks)
    lfe = LFETransformer(JUDGE, trained.strategy, weights=borrowed)
    train = lfe.fit_transform(split.X_train, split.y_train)
    return {
        "added": len(lfe.recipe_.names),
        "consulted": any(network.runs for network in networks),
        **_judge(split, train, lfe.transform(split.X_test), judged),
    }


def _judge(
    split: Split, train: pd.DataFrame, test: pd.DataFrame, judged: dict[str, Record]
) -> Record:
    """Equal tables are judged once."""
    key = joblib.hash(pd.util.hash_pandas_object(train).to_numpy())
    if key not in judged:
        judged[key] = judge(JUDGE, train, split.y_train, test, split.y_test)
    return judged[key]


def _summary(rows: pd.DataFrame) -> pd.DataFrame:
    figures = rows.groupby("method").agg(
        mean=("cut", "mean"),
        median=("cut", "median"),
        hurt=("cut", lambda cuts: (cuts < HURT_CUT).sum()),
        added=("added", "median"),
    )
    leads = head_to_head(rows.assign(seconds=0.0), JUDGE)  # Times are not compared here.
    return figures.join(leads).loc[list(MODELS)].reset_index()
