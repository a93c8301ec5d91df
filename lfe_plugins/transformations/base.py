"""What every transformation declares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lfe_plugins.table import in_range
from lfe_plugins.target import Target

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

# Annotations of fitted state. The recipe's reader converts and checks fields by them.
Floats = np.ndarray
Ints = np.ndarray

TINY = 1e-200


@dataclass(frozen=True, eq=False)
class Transformation:
    """The class declares a transformation; an instance is that transformation, fitted.

    Its fields are its whole state. Inputs and outputs are float64 arrays, NaN where missing.
    """

    name: ClassVar[str]
    # "number", "key", "datetime", "any" or "fingerprint". If variadic, the last one repeats.
    takes: ClassVar[tuple[str, ...]]
    variadic: ClassVar[bool] = False
    symmetric: ClassVar[bool] = False
    reads_label: ClassVar[bool] = False
    template: ClassVar[str] = ""  # The formula, where it is not name(inputs).

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> Transformation:
        return cls(**settings)

    @property
    def width(self) -> int:
        """How many columns `apply` returns. Several come as one (width, rows) array."""
        return 1

    def apply(self, *inputs: Any, **_: Any) -> np.ndarray:
        """The array form. Call `evaluate`, which also settles undefined results."""
        raise NotImplementedError

    def sql(self, query: Query, *inputs: Any, **_: Any) -> str | list[str]:
        """The SQL form, of named values. Call `evaluate_sql`, which settles undefined results."""
        raise NotImplementedError

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        if self.template:
            return self.template.format(*inputs)
        return f"{self.name}({', '.join(inputs)})"

    def evaluate(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        """A (width, rows) array in which anything undefined or too large for float32 is NaN."""
        with np.errstate(all="ignore"):
            return in_range(self.apply(*inputs).reshape(self.width, len(inputs[0])))

    def evaluate_sql(self, query: Query, inputs: Sequence[str]) -> list[str]:
        """`width` named values that equal `evaluate`'s, with NULL for NaN."""
        values = self.sql(query, *inputs)
        return [query.in_range(v) for v in ([values] if isinstance(values, str) else values)]


def unbracketed(formula: str) -> str:
    """Without the brackets, if any, that enclose all of it."""
    depths = accumulate((letter == "(") - (letter == ")") for letter in formula[:-1])
    is_enclosed = formula.startswith("(") and formula.endswith(")") and all(depths)
    return formula[1:-1] if is_enclosed else formula


def present(values: np.ndarray) -> np.ndarray:
    """The values that are not missing, or a single 0 if all are, so that statistics exist."""
    known = values[~np.isnan(values)]
    return known if len(known) else np.zeros(1)


def quantiles(values: np.ndarray, shares: Any) -> np.ndarray:
    """Observed values at these shares of the order; of a regular sample, if there are many."""
    ordered = np.sort(present(values[:: 1 + len(values) // 50_000]))
    return ordered[np.rint(np.asarray(shares) * (len(ordered) - 1)).astype(int)]


def flushed(values: np.ndarray) -> np.ndarray:
    """With 0 for values so small that dividing by the gap between two of them could overflow."""
    return np.where((np.abs(values) < TINY) & (values != 0), 0.0, values)


def spread(values: np.ndarray) -> float:
    """A standard deviation that outliers do not dominate; never 0."""
    known = present(values)
    return float(np.clip(known, *quantiles(known, [0.01, 0.99])).std() or known.std() or 1.0)


def rounded(values: Any, digits: int) -> np.ndarray:
    """To this many significant digits, which keeps formulas and recipe files short."""
    values = np.asarray(values, float)
    size = np.floor(np.log10(np.maximum(np.abs(values), 1e-200)))
    up, down = 10.0 ** np.maximum(digits - 1 - size, 0), 10.0 ** np.maximum(size + 1 - digits, 0)
    return np.rint(values * up / down) * down / up
