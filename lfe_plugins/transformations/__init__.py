"""Every transformation, declared once. Subclass `Transformation` to add your own."""

from __future__ import annotations

from lfe_plugins.transformations.across import Highest, Lowest, Range, Total
from lfe_plugins.transformations.arithmetic import (
    Difference,
    Product,
    Ratio,
    ScaledDifference,
    ScaledSum,
    Sum,
)
from lfe_plugins.transformations.base import TRANSFORMATIONS, Transformation
from lfe_plugins.transformations.curves import Curve, Isotonic
from lfe_plugins.transformations.dates import (
    Cycle,
    Day,
    DayOfYear,
    DaysBetween,
    Hour,
    Month,
    TimeOfDay,
    Weekday,
    YearsSince,
)
from lfe_plugins.transformations.expressions import Expression
from lfe_plugins.transformations.feature import Feature
from lfe_plugins.transformations.fingerprint import Fingerprint
from lfe_plugins.transformations.folds import Fold
from lfe_plugins.transformations.keyed import Count, Frequency, GroupMean, GroupOffset
from lfe_plugins.transformations.linear import LinearScore, WeightedSum
from lfe_plugins.transformations.neighbours import NeighbourRate
from lfe_plugins.transformations.places import Distance, DistanceTo, MapCell
from lfe_plugins.transformations.quantities import ClockTime, Duration, NumberIn
from lfe_plugins.transformations.rates import Repeats, TargetRate
from lfe_plugins.transformations.scores import LetterScore, WordScore
from lfe_plugins.transformations.state import Floats, Ints, Stored
from lfe_plugins.transformations.text import (
    CharCount,
    DigitCount,
    Has,
    Occurrences,
    Part,
    WordCount,
)
from lfe_plugins.transformations.unary import (
    Band,
    Itself,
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

__all__ = [
    "ARITHMETIC",
    "CALENDAR",
    "KEYED",
    "PAPER_BINARY",
    "PAPER_UNARY",
    "TRANSFORMATIONS",
    "Band",
    "CharCount",
    "ClockTime",
    "Count",
    "Curve",
    "Cycle",
    "Day",
    "DayOfYear",
    "DaysBetween",
    "Difference",
    "DigitCount",
    "Distance",
    "DistanceTo",
    "Duration",
    "Expression",
    "Family",
    "Feature",
    "Fingerprint",
    "Floats",
    "Fold",
    "Frequency",
    "GroupMean",
    "GroupOffset",
    "Has",
    "Highest",
    "Hour",
    "Ints",
    "Isotonic",
    "Itself",
    "LetterScore",
    "LinearScore",
    "Log",
    "LogOdds",
    "Lowest",
    "MapCell",
    "Month",
    "NeighbourRate",
    "Normalize",
    "NumberIn",
    "Occurrences",
    "Part",
    "Product",
    "Range",
    "Ratio",
    "Repeats",
    "Round",
    "ScaledDifference",
    "ScaledSum",
    "Sigmoid",
    "Square",
    "SquareRoot",
    "Stored",
    "Sum",
    "Tanh",
    "TargetRate",
    "TimeOfDay",
    "Total",
    "Transformation",
    "Weekday",
    "WeightedSum",
    "WordCount",
    "WordScore",
    "YearsSince",
    "ZScore",
]  # fmt: skip

Family = tuple[type[Transformation], ...]

PAPER_UNARY: Family = (
    Log, SquareRoot, Frequency, Square, Round, Tanh, Sigmoid, Isotonic, ZScore, Normalize,
)  # fmt: skip
PAPER_BINARY: Family = (Sum, Difference, Product, Ratio)
ARITHMETIC: Family = (*PAPER_BINARY, ScaledSum, ScaledDifference)
KEYED: Family = (Count, Repeats, TargetRate, GroupMean, GroupOffset)
CALENDAR: Family = (Hour, Weekday, Day, Month)
