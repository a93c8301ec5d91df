"""The geometry of the page's plots. Lengths are percentages, so the plots fit any width."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lfe_plugins.report.profile import Profile
from lfe_plugins.verdict import Verdict

COLOURS = 6
AXIS_ENDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Comparison:
    """Plots that stand side by side show the same classes on the same scale."""

    classes: list[int]
    end: float  # The share at the right of the axis.
    overall: float | None  # Where a lone class's share of all the rows falls on that axis.

    @classmethod
    def of(cls, profiles: Sequence[Profile], shares: Sequence[float]) -> Comparison:
        classes = _telling_classes(profiles[0], np.array(shares))
        overall = sum(shares[c] for c in classes)
        longest = max(p.shares[:, classes].sum(axis=1).max(initial=overall) for p in profiles)
        end = next(end for end in AXIS_ENDS if end >= longest - 1e-9)
        return cls(classes, end, 100 * overall / end if len(classes) == 1 else None)

    def segments(self, shares: np.ndarray) -> list[tuple[int, float, float]]:
        """One bin's bar: each class, with its left edge and width."""
        widths = 100 * shares[self.classes] / self.end
        return list(zip(self.classes, (widths.cumsum() - widths).tolist(), widths.tolist()))


def _telling_classes(profile: Profile, shares: np.ndarray) -> list[int]:
    """The rarer of two classes, all of a few, or those of many that vary most along the bins."""
    if len(shares) == 2:
        return [int(shares[1] <= shares[0])]
    variation = profile.rows @ (profile.shares - shares) ** 2
    return sorted(np.argsort(-variation, kind="stable")[:COLOURS].tolist())


@dataclass(frozen=True)
class Gauge:
    """The gain and its interval, on an axis that includes zero."""

    low: float
    gain: float
    high: float
    ticks: list[tuple[float, float]]  # Each gain, and where it falls.

    @classmethod
    def of(cls, verdict: Verdict) -> Gauge | None:
        gains = (verdict.low, verdict.gain, verdict.high)
        if not all(map(math.isfinite, gains)):
            return None
        least, most = min(verdict.low, 0), max(verdict.high, 0)
        rough = max(most - least, 0.004) / 4
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough)
        first = math.floor(least / step)
        last = max(math.ceil(most / step), first + 1)

        def place(gain: float) -> float:
            return 100 * (gain / step - first) / (last - first)

        low, gain, high = map(place, gains)
        return cls(low, gain, high, [(i * step, place(i * step)) for i in range(first, last + 1)])
