"""The usual history features of an event table, in plain pandas and with no selection."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

LABEL_WINDOWS = (1, 3, 10, 30)  # In moments, so that rows of one time are treated alike.
MAX_NUMBERS = 12
CALENDAR = ("hour", "day_of_week", "day", "month")


def generate(
    train: pd.DataFrame,
    y: np.ndarray,
    test: pd.DataFrame,
    later_labels: np.ndarray,
    time: str,
    entities: list[str],
    label_delay: Any,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows, labels = pd.concat([train, test], ignore_index=True), pd.Series([*y, *later_labels])
    clock, new = rows[time], []
    if clock.dtype.kind == "M":
        new = [getattr(clock.dt, part) for part in CALENDAR]
        clock = (clock - clock.min()).dt.total_seconds()
        label_delay = pd.Timedelta(label_delay).total_seconds()
    outcomes = labels.to_frame()
    if y.dtype.kind != "f":
        outcomes = pd.get_dummies(labels, drop_first=labels.nunique() == 2, dtype=float)
    numbers = rows.drop(columns=[time, *entities]).select_dtypes("number").iloc[:, :MAX_NUMBERS]
    for entity in entities:
        keys = pd.DataFrame({"key": pd.factorize(rows[entity])[0], "at": clock.astype(float)})
        new += _summaries(keys, numbers, outcomes, label_delay)
    rows = pd.concat([rows, pd.DataFrame(np.column_stack(new))], axis=1)
    return rows.iloc[: len(train)], rows.iloc[len(train) :]


def _summaries(
    keys: pd.DataFrame, numbers: pd.DataFrame, outcomes: pd.DataFrame, delay: float
) -> Iterator[Any]:
    by_moment = [keys["key"], keys["at"]]
    sizes = keys.groupby(by_moment).size()
    moments = sizes.index.to_frame(index=False).assign(moment=range(len(sizes))).sort_values("at")

    def as_of(figures: Any, wait: float = 0) -> np.ndarray:
        """For each row, the figures of its entity's last moment that is over `wait` earlier."""
        asked = keys.assign(at=keys["at"] - wait)
        last = pd.merge_asof(asked, moments, on="at", by="key", allow_exact_matches=False).moment
        return figures.reset_index(drop=True).reindex(last).to_numpy()

    def means(values: pd.DataFrame, window: int | None) -> pd.DataFrame:
        """Up to each moment, over the last `window` moments or over all."""
        grouped, totals = values.groupby(by_moment), []
        for part in (grouped.sum(), grouped.count()):
            running = part.groupby("key").cumsum()
            totals.append(
                running - (running.groupby("key").shift(window, fill_value=0) if window else 0)
            )
        return totals[0] / totals[1].where(totals[1] > 0)

    yield np.nan_to_num(as_of(sizes.groupby("key").cumsum()))
    yield keys["at"] - as_of(sizes.index.to_frame()["at"])
    for window in (*LABEL_WINDOWS, None):
        yield as_of(means(outcomes, window), delay)
    for window in (1, None) if numbers.shape[1] else ():
        yield numbers.to_numpy() - as_of(means(numbers, window))
