"""What a case is given, and what it reports."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

Row = dict[str, str]  # A line of the suite's table, by heading.


@dataclass(frozen=True)
class Setup:
    """A case also has an empty working directory to itself."""

    scale: float
    environments: Path

    def size(self, full: int, least: int = 300) -> int:
        return max(round(full * self.scale), min(least, full))


def versus(
    work: str, ours: float, baseline: str, theirs: float, unit: str = "s", at_most: float = 0
) -> Row:
    """`at_most` is the target for ours divided by theirs, if there is one."""
    ratio = ours / max(theirs, 1e-9)
    row = {"work": work, "ours": f"{_figure(ours)} {unit}", "ratio": _times(ratio)}
    if at_most:
        row["target"] = f"at most {at_most:g}×" if at_most >= 1 else _times(at_most)
        row["met"] = "yes" if ratio <= at_most else "NO"
    return {**row, "baseline": f"{baseline}: {_figure(theirs)} {unit}"}


def check(work: str, holds: bool) -> Row:
    return {
        "work": work,
        "target": "yes",
        **dict.fromkeys(("ours", "met"), "yes" if holds else "NO"),
    }


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _times(ratio: float) -> str:
    return f"{_figure(1 / ratio)}× less" if 0 < ratio < 1 else f"{_figure(ratio)}×"
