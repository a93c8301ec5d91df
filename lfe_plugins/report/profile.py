"""How the classes vary along one column, in bins too large to reveal a row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins.table import Column
from lfe_plugins.target import Target

BINS = 8
LEAST_ROWS = 10  # No bin holds fewer.


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    bins: tuple[str, ...]
    rows: np.ndarray  # Sampled rows in each bin.
    shares: np.ndarray  # (bins, classes): each bin's weight, divided among the classes.
    separation: float  # The share of the labels' Gini impurity that the bins remove, beyond chance.


def profile(column: Column, values: np.ndarray, target: Target) -> Profile:
    missing = np.isnan(values)
    names, bins = (_by_level if column.is_categorical else _by_range)(column, values, missing)
    names, bins = [*names, "(missing)"], np.where(missing, len(names), bins)
    classes = len(target.classes)
    mass = np.bincount(bins * classes + target.labels, target.weights, len(names) * classes)
    rows = np.bincount(bins, minlength=len(names))
    shown = np.flatnonzero(rows >= LEAST_ROWS)
    mass = mass.reshape(-1, classes)[shown]
    return Profile(
        column.name,
        tuple(names[i] for i in shown),
        rows[shown],
        mass / mass.sum(axis=1, keepdims=True),
        _separation(mass, rows[shown].sum()),
    )


def _by_level(column: Column, values: np.ndarray, missing: np.ndarray) -> tuple[list, np.ndarray]:
    """The commonest levels, and one bin for the rest."""
    levels, counts = np.unique(values[~missing], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: BINS - (len(levels) > BINS)]
    levels = np.sort(levels[commonest[counts[commonest] >= LEAST_ROWS]])
    names = [column.levels[int(v)] if column.levels else f"{v:.15g}" for v in levels]
    bins = np.where(np.isin(values, levels), np.searchsorted(levels, values), len(levels))
    return [*names, "(others)"], bins


def _by_range(column: Column, values: np.ndarray, missing: np.ndarray) -> tuple[list, np.ndarray]:
    """Bins of about equal size. The ends are open, as the extremes belong to single rows."""
    ordered = np.sort(values[~missing])
    starts = _starts(ordered)
    texts = _texts(column, ordered[starts]) if len(ordered) else []
    names = []
    for start, end, text in zip(starts, [*starts[1:], len(ordered)], texts):
        if ordered[start] == ordered[end - 1]:
            names.append(text)
        elif start:
            names.append(f"from {text}")
        else:
            names.append(f"under {texts[1]}" if len(texts) > 1 else "(any)")
    return names, np.searchsorted(ordered[starts[1:]], values, side="right")


def _starts(ordered: np.ndarray) -> list[int]:
    """Where each bin starts. Equal values stay together."""
    changes = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
    changes = changes[changes <= len(ordered) - LEAST_ROWS]
    starts = [0]
    for left in range(BINS, 1, -1):
        options = changes[changes.searchsorted(starts[-1] + LEAST_ROWS) :]
        if not len(options):
            break
        even = starts[-1] + (len(ordered) - starts[-1]) / left
        starts.append(int(options[0 if len(options) < left else np.abs(options - even).argmin()]))
    return starts


def _texts(column: Column, values: np.ndarray) -> list[str]:
    """As coarse as still tells the values apart."""
    if column.kind == "datetime":
        moments = values.astype("datetime64[s]")
        spellings = (moments.astype(f"M8[{unit}]").astype(str).tolist() for unit in "Dms")
    else:
        spellings = ([_number(v, digits) for v in values.tolist()] for digits in range(3, 18))
    for texts in spellings:
        if len(set(texts)) == len(texts):
            break
    return texts


def _number(value: float, digits: int) -> str:
    text = f"{value:.{digits}g}"
    if "e+" in text and abs(value) < 1e12:
        text = f"{value if value.is_integer() and abs(value) < 1e4 else float(text):.0f}"
    return text


def _separation(mass: np.ndarray, rows: int) -> float:
    def impurity(cells: np.ndarray) -> float:
        totals = cells.sum(axis=1)
        return float((totals - (cells**2).sum(axis=1) / totals).sum())

    before = impurity(mass.sum(axis=0, keepdims=True)) if len(mass) > 1 else 0.0
    if before < 1e-9:
        return 0.0
    return max(1 - impurity(mass) / before * float(rows - 1) / float(rows - len(mass)), 0.0)
