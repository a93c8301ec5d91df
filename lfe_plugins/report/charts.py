"""The geometry of the page's plots. Lengths are percentages, so the plots fit any width."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lfe_plugins.report.facts import Facts, Knots
from lfe_plugins.report.numbers import percent, spelt, told_apart
from lfe_plugins.report.profile import Profile
from lfe_plugins.verdict import Verdict

COLOURS = 6
AXIS_ENDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)

Bar = tuple[str, float, float]  # Its colour, left edge and width.


@dataclass(frozen=True)
class Shares:
    """Plots that stand side by side show the classes on the same scale."""

    classes: list[int]
    end: float  # The share at the right of the axis.
    line: float | None  # Where a lone class's share of all the rows falls on that axis.

    @classmethod
    def of(cls, profiles: Sequence[Profile], classes: list[int], shares: Sequence[float]) -> Shares:
        overall = sum(shares[c] for c in classes)
        longest = max(p.shares[:, classes].sum(axis=1).max(initial=overall) for p in profiles)
        end = next(end for end in AXIS_ENDS if end >= longest - 1e-9)
        return cls(classes, end, 100 * overall / end if len(classes) == 1 else None)

    @property
    def ends(self) -> list[str]:
        return ["0", percent(self.end)]

    def bars(self, shares: np.ndarray) -> list[Bar]:
        widths = 100 * shares[self.classes] / self.end
        colours = (f"c{i}" for i in range(len(widths)))
        return list(zip(colours, (widths.cumsum() - widths).tolist(), widths.tolist()))

    def figure(self, shares: np.ndarray) -> str:
        digits = 1 if self.end < 0.3 else 0
        return percent(shares[self.classes[0]], digits) if len(self.classes) == 1 else ""


@dataclass(frozen=True)
class Means:
    """Bars that run from `origin` to each bin's mean."""

    low: float
    origin: float
    high: float
    is_gap: bool = False  # They are what a model missed, so the sign is what counts.
    is_share: bool = False
    ends = ()  # Each bar has its figure instead.

    @classmethod
    def of(cls, profiles: Sequence[Profile], origin: float) -> Means:
        means = np.concatenate([[origin], *(profile.shares[:, 0] for profile in profiles)])
        return cls(means.min(), origin, means.max())

    @classmethod
    def of_gaps(cls, facts: Facts) -> Means:
        """One scale for the whole page, so that what adds little looks little."""
        missed = (feature.missed for feature in facts.features if feature.missed)
        reach = max((np.abs(each.shares).max(initial=0) for each in missed), default=0)
        return cls(-reach, 0, reach, True, bool(facts.classes))

    @property
    def line(self) -> float:
        return self._place(self.origin)

    def bars(self, means: np.ndarray) -> list[Bar]:
        left, right = sorted([self.line, self._place(means[0])])
        return [("gap" if self.is_gap else "c0", left, right - left)]

    def figure(self, means: np.ndarray) -> str:
        scale = 100 if self.is_share else 1
        value, span = scale * means[0], scale * (self.high - self.low)
        if span:  # To a hundredth of the axis, or finer.
            value = round(value, 2 - math.floor(math.log10(span)))
        sign = "−" if value < 0 else "+" if self.is_gap and value else ""
        is_large = max(abs(self.low), abs(self.high)) >= 1e4  # Then 9,000 is no year.
        return sign + spelt(abs(value), 15, 1e3 if is_large else 1e4)

    def _place(self, value: float) -> float:
        return 100 * (value - self.low) / (self.high - self.low) if self.high > self.low else 50


def drawn_classes(facts: Facts, profiles: Sequence[Profile]) -> list[int]:
    """The rarer of two, all of a few, or those of many that vary most. One choice serves the whole
    page, so that a colour keeps its meaning."""
    shares = np.array(facts.shares)
    if len(shares) == 2:
        return [int(shares[1] <= shares[0])]
    variation = sum((p.rows @ (p.shares - shares) ** 2 for p in profiles), 0 * shares)
    return sorted(
        np.argsort(-variation, kind="stable")[: min(COLOURS, len(facts.classes))].tolist()
    )


@dataclass(frozen=True)
class Line:
    """A curve, over the range of the training rows."""

    points: list[tuple[float, float]]
    places: list[str]  # At the left and right.
    heights: list[str]  # At the bottom and top.
    is_even: bool  # Whether the knots are spaced evenly, as a long tail would squash them.

    @classmethod
    def of(cls, knots: Knots) -> Line:
        drawn = slice(1, -1) if knots.is_continued else slice(None)
        places, heights = np.array(knots.places)[drawn], np.array(knots.heights)[drawn]
        across, up = (100 * (v - v.min()) / (np.ptp(v) or 1) for v in (places, heights))
        is_even = len(across) > 3 and bool(np.diff(across).max() > 60)
        across = np.linspace(0, 100, len(across)) if is_even else across
        ends = (told_apart([v.min(), v.max()]) for v in (places, heights))
        return cls(list(zip(across.tolist(), (100 - up).tolist())), next(ends), next(ends), is_even)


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
