"""The part of a user's formula that learns nothing: numbers, operators and plain functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from lfe_plugins.table import LARGEST
from lfe_plugins.transformations.base import Transformation, written
from lfe_plugins.transformations.operations import OPERATIONS, Binding
from lfe_plugins.transformations.state import Stored, require

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

Value = TypeVar("Value")
Written = tuple[str, Binding]  # Text, and how tightly its outermost operator binds.
LEAVES = ("input", "number", "level")


class Instruction(NamedTuple):
    """An input by position, a number, a level by position, or an operation and its input count."""

    word: str
    number: float
    level: str = ""

    @classmethod
    def read(cls, text: str) -> Instruction:
        word, _, rest = text.partition(" ")
        number, _, level = rest.partition(" ")
        return cls(word, float(number), level)

    def __str__(self) -> str:
        return f"{self.word} {written(self.number)}" + f" {self.level}" * bool(self.level)


@dataclass(frozen=True, eq=False)
class Expression(Transformation):
    """`program` is in postfix order: a / (b + 1) is input 0, input 1, number 1, + 2, / 2."""

    name = "expression"
    takes = ("any",)
    variadic = True
    is_internal = True
    sql_is_in_range = True
    meaning = (
        "A formula that you suggested. A comparison gives 1 if it holds and 0 if not. A result "
        "that is undefined, such as the log of a negative number, is missing."
    )

    program: tuple[str, ...]

    @classmethod
    def fit(cls, inputs: Sequence[np.ndarray], target: Any, **settings: Any) -> Expression:
        return cls(settings["program"])

    def apply(self, *inputs: np.ndarray) -> np.ndarray:
        return self._run(
            inputs,
            lambda leaf: np.asarray(leaf.number),
            lambda word, operands: OPERATIONS[word].evaluate(*operands),
        )

    def sql(self, query: Query, *inputs: str) -> str:
        return self._run(
            inputs,
            lambda leaf: query.constant(leaf.number),
            lambda word, operands: OPERATIONS[word].evaluate_sql(query, *operands),
        )

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        named = [(name, Binding.CALL) for name in inputs]
        return _operand(self._run(named, _write_constant, _write_operation), Binding.CALL)

    def stores(self, inputs: int) -> Stored:
        return Stored()

    def check(self, inputs: int, classes: int) -> None:
        waiting, read = 0, set()
        for word, number, _ in self._instructions:
            if word == "input":
                read.add(number)
            elif word in LEAVES:
                require(0 <= number <= LARGEST, "program holds a number that is out of range")
            else:
                require(word in OPERATIONS, f"program has the unknown operation {word!r}")
                fits = number in range(waiting + 1) and OPERATIONS[word].takes(int(number))
                require(fits, f"program gives {word!r} the wrong number of inputs")
                waiting -= int(number)
            waiting += 1
        require(read == set(range(inputs)), "program must read each of its inputs, and no others")
        require(waiting == 1, "program must have one result")

    @cached_property
    def _instructions(self) -> list[Instruction]:
        return list(map(Instruction.read, self.program))

    def _run(
        self,
        inputs: Sequence[Value],
        constant: Callable[[Instruction], Value],
        operate: Callable[[str, list[Value]], Value],
    ) -> Value:
        stack: list[Value] = []
        for each in self._instructions:
            if each.word in LEAVES:
                stack.append(inputs[int(each.number)] if each.word == "input" else constant(each))
            else:
                first = len(stack) - int(each.number)
                stack[first:] = [operate(each.word, stack[first:])]
        return stack[0]


def _write_constant(leaf: Instruction) -> Written:
    return written(leaf.level if leaf.word == "level" else leaf.number), Binding.CALL


def _write_operation(word: str, operands: list[Written]) -> Written:
    binding = OPERATIONS[word].binding
    if binding == Binding.CALL:
        return f"{word}({', '.join(text for text, _ in operands)})", binding
    if len(operands) == 1:
        return ("not " if word == "not" else "-") + _operand(operands[0], binding), binding
    # Powers group from the right, comparisons not at all, and the rest from the left.
    left = binding + (binding in (Binding.POWER, Binding.COMPARISON))
    right = Binding.SIGN if binding == Binding.POWER else binding + 1
    return f"{_operand(operands[0], left)} {word} {_operand(operands[1], right)}", binding


def _operand(operand: Written, least: int) -> str:
    text, binding = operand
    return text if binding >= least else f"({text})"
