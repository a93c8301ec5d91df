"""The operators and plain functions of users' formulas, each with its array and SQL forms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from lfe_plugins.table import in_range
from lfe_plugins.transformations.arithmetic import Difference, Product, Ratio, Sum

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

# Powers of e. PostgreSQL raises an error where a result underflows or overflows.
LEAST_EXPONENT = -700  # Below it a result is 0.
MOST_EXPONENT = 89  # Above it a result is too large for float32 anyway.


class Binding(IntEnum):
    """How tightly an operator holds its operands, as in Python."""

    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    SUM = 5
    PRODUCT = 6
    SIGN = 7
    POWER = 8
    CALL = 9


@dataclass(frozen=True)
class Operation:
    """`apply` takes arrays or scalars. `sql` takes the query, then named values."""

    arity: int
    binding: Binding
    apply: Callable[..., Any]
    sql: Callable[..., str]
    variadic: bool = False
    may_be_huge: bool = False  # Whether its SQL needs a check of its size.

    def takes(self, count: int) -> bool:
        return count == self.arity or (self.variadic and count > self.arity)

    def evaluate(self, *inputs: Any) -> Any:
        with np.errstate(all="ignore"):
            return in_range(np.asarray(self.apply(*inputs), float))

    def evaluate_sql(self, query: Query, *inputs: str) -> str:
        return (query.in_range if self.may_be_huge else query.let)(self.sql(query, *inputs))


def _if_known(result: Any, *inputs: Any) -> np.ndarray:
    return np.where(reduce(np.logical_or, map(np.isnan, inputs)), np.nan, result)


def _if_known_sql(result: str, *inputs: str) -> str:
    return f"CASE WHEN {' AND '.join(f'{x} IS NOT NULL' for x in inputs)} THEN {result} END"


def _one_if(query: Query, condition: str) -> str:
    return f"CASE WHEN {condition} THEN 1 ELSE {query.constant(0)} END"


def _test(arity: int, binding: Binding, holds: Callable[..., Any], condition: str) -> Operation:
    """1 or 0, or missing if any input is."""
    return Operation(
        arity,
        binding,
        lambda *xs: _if_known(holds(*xs), *xs),
        lambda query, *xs: _if_known_sql(_one_if(query, condition.format(*xs)), *xs),
    )


def _function(arity: int, apply: Callable[..., Any], template: str, **traits: bool) -> Operation:
    return Operation(arity, Binding.CALL, apply, lambda _, *xs: template.format(*xs), **traits)


def _extreme(pick: np.ufunc, function: str) -> Operation:
    return Operation(
        2,
        Binding.CALL,
        lambda *xs: reduce(pick, xs),
        lambda _, *xs: _if_known_sql(f"{function}({', '.join(xs)})", *xs),
        variadic=True,
    )


def _power(a: Any, b: Any) -> np.ndarray:
    power = np.power(a, b)
    return _if_known(np.where(b * np.log(np.abs(a)) < LEAST_EXPONENT, 0 * power, power), a, b)


def _power_sql(query: Query, a: str, b: str) -> str:
    exponent = query.let(query.times(b, query.let(f"LN(NULLIF(ABS({a}), 0))")))
    return _if_known_sql(
        f"CASE WHEN ({a} = 0 AND {b} < 0) OR ({a} < 0 AND {b} <> FLOOR({b})) "
        f"OR {exponent} > {MOST_EXPONENT} THEN NULL "
        f"WHEN {exponent} < {LEAST_EXPONENT} THEN 0 ELSE POWER({a}, {b}) END",
        a,
        b,
    )


def _log1p_sql(query: Query, x: str) -> str:
    """Not every database has it. The last factor undoes the rounding of 1 + x."""
    y = query.let(f"1 + {x}")
    return f"CASE WHEN {y} = 1 THEN {x} WHEN {y} > 0 THEN LN({y}) * ({x} / ({y} - 1)) END"


OPERATIONS: dict[str, Operation] = {
    "or": _test(2, Binding.OR, np.logical_or, "{} <> 0 OR {} <> 0"),
    "and": _test(2, Binding.AND, np.logical_and, "{} <> 0 AND {} <> 0"),
    "not": _test(1, Binding.NOT, np.logical_not, "{} = 0"),
    "<": _test(2, Binding.COMPARISON, np.less, "{} < {}"),
    "<=": _test(2, Binding.COMPARISON, np.less_equal, "{} <= {}"),
    ">": _test(2, Binding.COMPARISON, np.greater, "{} > {}"),
    ">=": _test(2, Binding.COMPARISON, np.greater_equal, "{} >= {}"),
    "==": _test(2, Binding.COMPARISON, np.equal, "{} = {}"),
    "!=": _test(2, Binding.COMPARISON, np.not_equal, "{} <> {}"),
    "+": Operation(2, Binding.SUM, Sum().apply, Sum().sql, may_be_huge=True),
    "-": Operation(2, Binding.SUM, Difference().apply, Difference().sql, may_be_huge=True),
    "*": Operation(2, Binding.PRODUCT, Product().apply, Product().sql),
    "/": Operation(2, Binding.PRODUCT, Ratio().apply, Ratio().sql),
    "negative": Operation(1, Binding.SIGN, np.negative, lambda _, x: f"-{x}"),
    "**": Operation(2, Binding.POWER, _power, _power_sql, may_be_huge=True),
    "abs": _function(1, np.abs, "ABS({})"),
    "min": _extreme(np.minimum, "LEAST"),
    "max": _extreme(np.maximum, "GREATEST"),
    "log": _function(1, np.log, "CASE WHEN {0} > 0 THEN LN({0}) END"),
    "log1p": Operation(1, Binding.CALL, np.log1p, _log1p_sql),
    "sqrt": _function(1, np.sqrt, "CASE WHEN {0} >= 0 THEN SQRT({0}) END"),
    "exp": _function(
        1,
        lambda x: np.where(x < LEAST_EXPONENT, 0, np.exp(x)),
        f"CASE WHEN {{0}} < {LEAST_EXPONENT} THEN 0 "
        f"WHEN {{0}} <= {MOST_EXPONENT} THEN EXP({{0}}) END",
        may_be_huge=True,
    ),
    "missing": Operation(
        1, Binding.CALL, np.isnan, lambda query, x: _one_if(query, f"{x} IS NULL")
    ),
    "where": _function(
        3,
        lambda condition, a, b: _if_known(np.where(condition != 0, a, b), condition),
        "CASE WHEN {0} <> 0 THEN {1} WHEN {0} = 0 THEN {2} END",
    ),
}
