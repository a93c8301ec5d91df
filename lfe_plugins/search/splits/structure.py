"""What a file shows of how it was made: order, customers, copies and near-copies."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lfe_plugins.search import settings
from lfe_plugins.search.splits.keys import Key, keys_of
from lfe_plugins.search.splits.twins import linked, twin_links
from lfe_plugins.table import Table
from lfe_plugins.target import Target

MAX_COLUMNS = 64
FEW_VALUES = 8
# From here, the gain on a key's known values says little of new ones.
NOTABLE_LIKENESS = {"classification": 0.3, "regression": 0.8}
SORTED = 0.98  # The correlation of a date's rank with its row's. Logs are seldom in perfect order.
LEAST_DATES = 30
BY_DATE = (
    "The file is sorted by {} and the label moves with it, so the features had to help on later "
    "rows. If your new rows will come from the same period, shuffle the file first."
)
ORDERED = (
    "Neighbouring rows are alike, so the order of the file means something. If it is time and you "
    "will predict later rows, name the time column (time= or --time). If it is by customer, name "
    "the groups (groups= or --group)."
)


def row_hashes(table: Table) -> np.ndarray:
    """Equal for equal rows. A listed level counts by its text, whichever others the table has."""
    hashes = np.zeros(len(table), np.uint64)
    for i in table.readable():
        values, levels = table.values[i], table.columns[i].levels
        own = pd.util.hash_array(np.fmin(values + 0.0, np.inf))
        if levels:
            own[values >= 0] = pd.util.hash_array(np.array(levels, object))[
                values[values >= 0].astype(int)
            ]
        hashes = hashes * np.uint64(1_000_003) + own
    return hashes


def clock(table: Table, sample: Table, target: Target) -> int | None:
    """The column of dates by which the file is sorted, if its labels move with them."""
    for i in sample.positions("datetime"):
        days = pd.Series(sample.values[i]).rank().to_numpy()
        if len(pd.unique(days)) < LEAST_DATES or np.isnan(table.values[i]).any():
            continue
        if abs(np.corrcoef(days, np.arange(len(days)))[0, 1]) > SORTED:
            return i if is_ordered(sample, target) else None
    return None


def distinct_rows(
    table: Table, target: Target, seed: int
) -> tuple[np.ndarray, Target, np.ndarray, str, list[str]]:
    """The rows to search and their target; then what `_units` gives, for those rows."""
    copies = _first_copies(table)
    units, together, noticed = _units(table, target, copies, seed)
    rows, target = _without_copies(target, copies)
    return rows, target, np.unique(units[rows], return_inverse=True)[1], together, noticed


def _units(
    table: Table, target: Target, copies: np.ndarray, seed: int
) -> tuple[np.ndarray, str, list[str]]:
    """A number for each row that only rows which may not vouch for it share; what those are, and
    what to tell the user. `copies` is from `_first_copies`."""
    rows, links, together, noticed = np.arange(len(table)), [], [], []
    columns = _compared(table)
    keys = list(keys_of(table, target, settings.LEAST_CUSTOMERS))
    key = max(keys, key=lambda key: (key.likeness, key.company), default=None)
    if (
        key
        and key.likeness > settings.CUSTOMER_LIKENESS[target.task]
        and _is_arbitrary(table, target, key.column)
    ):
        name = repr(table.columns[key.column].name)
        links.append(_to_first(key.codes))
        together.append(f"rows that share {name}")
        noticed.append(
            f"Rows that share {name} nearly always share their label, as a customer's would, so "
            "the features had to help on new values of it. If your new rows will have known "
            "values, pass a cv that shuffles, in Python."
        )
    elif alike := [k for k in keys if _may_be_customers(table, target, k)]:
        name = repr(table.columns[max(alike, key=lambda key: key.likeness).column].name)
        noticed.append(
            f"Rows that share {name} tend to share their label, and the verdict assumes that new "
            f"rows have known values of {name}. If they will not, pass it as groups= or --group."
        )
    links.append(copies)
    if (copies != rows).mean() > settings.WORTH_A_MENTION:
        together.append("copies")
        noticed.append(f"{(copies != rows).mean():.0%} of the rows are copies of others.")
    # Rows that share a few levels are alike by chance, so only measurements can show near-copies.
    measured = [i for i in columns if _is_measured(table, i)]
    if np.median(_expected_alike(table, measured)) > settings.CHANCE_COPIES:
        measured = []
    distinct = np.flatnonzero(copies == rows)
    twins = distinct[twin_links(table.take(distinct), target.take(distinct), measured, seed)]
    units = linked(np.hstack([*([rows, link] for link in links), twins]), len(rows))
    if twins.size:
        together.append("near-copies")
        noticed.append(
            "Many rows have near-copies with the same label. If they are one customer's or the "
            "like, name the groups (groups= or --group). If an oversampler made them, oversample "
            "after this step."
        )
    return units, " and ".join(together), noticed


def _without_copies(target: Target, copies: np.ndarray) -> tuple[np.ndarray, Target]:
    """The rows to search. Where copies are common, the first carries the weight of them all:
    a search that met each of them would take chance for a pattern."""
    labels = pd.factorize(target.labels)[0]
    first = _to_first(copies * (labels.max() + 1) + labels)
    rows = np.flatnonzero(first == np.arange(len(target)))
    if len(rows) > (1 - settings.WORTH_A_MENTION) * len(target):
        return np.arange(len(target)), target
    return rows, target.reweighed(rows, np.bincount(first, target.weights)[rows])


def is_ordered(table: Table, target: Target) -> bool:
    """Whether neighbouring rows are alike both in their labels and, within a class, in a column."""
    chance = 4 / np.sqrt(len(target))
    labels = max(_autocorrelation(target.truth(goal).astype(float)) for goal in target.goals())
    if labels < chance:
        return False
    order = np.argsort(target.strata(), kind="stable")
    strata = target.strata()[order]
    for i in table.readable()[:MAX_COLUMNS]:
        ranks = pd.Series(table.values[i][order]).rank(na_option="top").to_numpy()
        means = np.bincount(strata, ranks) / np.maximum(np.bincount(strata), 1)
        if _autocorrelation(ranks - means[strata]) > max(chance, settings.ORDERED_LIKENESS):
            return True
    return False


def _compared(table: Table) -> list[int]:
    return table.readable()[:: 1 + len(table.readable()) // (MAX_COLUMNS + 1)]


def _autocorrelation(values: np.ndarray) -> float:
    centred = values - values.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred + 1e-100))


def _is_arbitrary(table: Table, target: Target, column: int) -> bool:
    """Whether a column only names things. In a measurement, near values have near labels too."""
    if table.columns[column].is_categorical:
        return True
    first = np.unique(table.values[column], return_index=True)[1]
    return max(_autocorrelation(target.truth(g)[first].astype(float)) for g in target.goals()) < 0.3


def _may_be_customers(table: Table, target: Target, key: Key) -> bool:
    is_alike = key.likeness > max(NOTABLE_LIKENESS[target.task], 5 * key.error)
    return is_alike and _is_arbitrary(table, target, key.column)


def _to_first(codes: np.ndarray) -> np.ndarray:
    """For each row, the first that has its code."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first[inverse]


def _first_copies(table: Table) -> np.ndarray:
    """For each row, the first that equals it, unless chance alone would make rows so alike."""
    rows, first = np.arange(len(table)), _to_first(row_hashes(table))
    if (first == rows).all():
        return rows
    return np.where(_expected_alike(table, _compared(table)) < settings.CHANCE_COPIES, first, rows)


def _expected_alike(table: Table, columns: list[int]) -> np.ndarray:
    """For each row, how many would equal it in these columns, were the columns independent."""
    expected = np.full(len(table), float(len(table)))
    for i in columns:
        codes = pd.factorize(table.values[i], use_na_sentinel=False)[0]
        expected *= np.bincount(codes)[codes] / len(table)
    return expected


def _is_measured(table: Table, column: int) -> bool:
    glance = table.values[column][:: 1 + len(table) // 500]
    return not table.columns[column].is_categorical and len(pd.unique(glance)) > FEW_VALUES
