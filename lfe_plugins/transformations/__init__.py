"""Every transformation, declared once."""

from __future__ import annotations

from lfe_plugins.transformations.arithmetic import (
    Difference,
    Product,
    Ratio,
    ScaledDifference,
    ScaledSum,
    Sum,
)
from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.dates import Day, DaysBetween, Hour, Month, Weekday
from lfe_plugins.transformations.fingerprint import Fingerprint
from lfe_plugins.transformations.keyed import (
    Count,
    Frequency,
    GroupMean,
    GroupOffset,
    Repeats,
    TargetRate,
)
from lfe_plugins.transformations.linear import LinearScore, WeightedSum
from lfe_plugins.transformations.neighbours import NeighbourRate
from lfe_plugins.transformations.unary import (
    Band,
    Curve,
    Isotonic,
    Log,
    LogOdds,
    Normalize,
    Round,
    Sigmoid,
    Square,
    SquareRoot,
    Tanh,
    ZScore,
)

Family = tuple[type[Transformation], ...]

PAPER_UNARY: Family = (
    Log, SquareRoot, Frequency, Square, Round, Tanh, Sigmoid, Isotonic, ZScore, Normalize,
)  # fmt: skip
PAPER_BINARY: Family = (Sum, Difference, Product, Ratio)
ARITHMETIC: Family = (*PAPER_BINARY, ScaledSum, ScaledDifference)
KEYED: Family = (Count, Repeats, TargetRate, GroupMean, GroupOffset)
CALENDAR: Family = (Hour, Weekday, Day, Month)

_OTHERS: Family = (
    DaysBetween, WeightedSum, LinearScore, NeighbourRate, Band, LogOdds, Curve, Fingerprint,
)  # fmt: skip

TRANSFORMATIONS = {
    each.name: each for each in PAPER_UNARY + ARITHMETIC + KEYED + CALENDAR + _OTHERS
}
