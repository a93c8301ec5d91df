"""From a user's formula to a feature."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence
from dataclasses import MISSING, Field, dataclass, fields
from difflib import get_close_matches
from typing import Any, Union

import numpy as np

from lfe_plugins import transformations as t
from lfe_plugins.errors import InputTypeError
from lfe_plugins.table import LARGEST, Column
from lfe_plugins.table.levels import Levels
from lfe_plugins.transformations.dates import InZone
from lfe_plugins.transformations.expressions import Expression, Instruction
from lfe_plugins.transformations.feature import Feature, Term, parts_of
from lfe_plugins.transformations.keyed import Lookup
from lfe_plugins.transformations.operations import OPERATIONS, Binding
from lfe_plugins.transformations.statistics import LEAST_ROWS
from lfe_plugins.transformations.syntax import MAX_DEPTH, MAX_TOKENS, Syntax

BANDS = 8
MAX_KEYS = 4  # With more, a lookup's combinations cannot be numbered in 64 bits.

_OPERATORS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.USub: "negative",
    ast.Not: "not", ast.And: "and", ast.Or: "or", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">",
    ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
}  # fmt: skip
_FUNCTIONS = [word for word, each in OPERATIONS.items() if each.binding == Binding.CALL]
_ARITHMETIC = {"+": t.Sum, "-": t.Difference, "*": t.Product, "/": t.Ratio}
_GROUPED = {
    "mean": "mean(number by key)", "rate": "rate(class by key, ...)",
    "word_score": "word_score(class by text)", "letter_score": "letter_score(class by text)",
}  # fmt: skip
# Those that read the label, by their names where it has classes and where it is a number.
_OF_CLASS = {"rate": t.TargetRate, "word_score": t.WordScore, "letter_score": t.LetterScore}
_OF_NUMBER = {"label_mean": t.TargetRate, "word_score": t.WordScore, "letter_score": t.LetterScore}
_NEED_SETTINGS = (
    t.Curve, t.WeightedSum, t.LinearScore, t.NeighbourRate, t.TargetRate, t.Fold, t.Fingerprint,
    Expression,
)  # fmt: skip
_SERVING = {
    "number": ("number",),
    "key": ("number", "code", "category", "key"),
    "datetime": ("datetime",),
    "text": ("text", "category"),
    "any": ("number", "code", "category", "datetime"),
}
_NOUNS = {
    "number": "a number", "code": "a category", "category": "a category", "datetime": "a date",
    "quoted": "text in quotes", "text": "text", "key": "a category or a number", "any": "a column",
}  # fmt: skip
_ADVICE = {
    **dict.fromkeys(("code", "category"), ". Compare it with a level by ==, or use count()"),
    "datetime": ". Subtract another date from it, or take a part such as month()",
    "quoted": ". A column's name goes in backticks",
    "text": ". Read it with a function such as number_in(), has() or word_count()",
    "key": ". Look it up with count(), mean() or rate()",
}


def parse_formula(text: str, columns: Sequence[Column], classes: Sequence[str]) -> Feature:
    """Read a formula such as "debt / (income + 1)". Nothing in it is ever run as code.

    Parameters
    ----------
    text : str
    columns : sequence of Column
        Those of the very table that the feature will be fitted on, after its rare levels are
        dropped: a level is recorded by its position.
    classes : sequence of str
        The label's classes, which a rate names.

    Raises
    ------
    InputError
        It quotes the formula, and points at the place that is wrong.
    """
    if not isinstance(text, str):
        raise InputTypeError(f"A formula must be text, such as 'debt / income', not {text!r}.")
    return _Reader(text, columns, classes).feature()


@dataclass(frozen=True)
class _Part:
    """A piece of the formula: what it holds, and its postfix program with terms in place."""

    node: ast.expr
    kind: str
    program: tuple[Union[Instruction, Term], ...]  # noqa: UP007

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(p for p in self.program if not isinstance(p, Instruction)))

    def expression(self) -> Expression:
        terms = self.terms
        numbered = (
            p if isinstance(p, Instruction) else Instruction("input", terms.index(p))
            for p in self.program
        )
        return Expression(tuple(map(str, numbered)))

    def term(self) -> Term:
        """What the search could have made too is made of the same transformations."""
        *operands, last = self.program
        if not isinstance(last, Instruction):
            return last
        if last.word in _ARITHMETIC and operands == self.terms:
            return Feature(_ARITHMETIC[last.word], tuple(self.terms))
        return Feature(Expression, tuple(self.terms), (("program", self.expression().program),))


class _Reader:
    def __init__(self, text: str, columns: Sequence[Column], classes: Sequence[str]) -> None:
        self.columns, self.classes = columns, list(classes)
        self.positions = {column.name: i for i, column in enumerate(columns)}
        self.syntax = Syntax(text, self.positions, classes)
        self.error = self.syntax.error

    def feature(self) -> Feature:
        whole = self.read(self.syntax.tree, 0)
        if not whole.terms:
            problem = "it reads no column. A name that is a number goes in backticks, as in `2024`"
            raise self.error(0, problem)
        term = whole.term()
        if not isinstance(term, Feature):
            raise self.error(0, "it is only a column, which the model sees already")
        self.require(whole, "number")
        return term

    def read(self, node: ast.expr, depth: int) -> _Part:
        if depth > MAX_DEPTH:
            raise self.syntax.too_deep(node)
        depth += 1
        if isinstance(node, ast.Name):
            return self.leaf(node)
        if isinstance(node, ast.Call):
            return self.call(node, depth)
        if isinstance(node, ast.UnaryOp):
            operand = self.read(node.operand, depth)
            if isinstance(node.op, ast.UAdd):
                return self.require(operand, "number")
            return self.operate(node, _OPERATORS[type(node.op)], [operand])
        if isinstance(node, ast.BinOp):
            left, right = self.read(node.left, depth), self.read(node.right, depth)
            if isinstance(node.op, ast.Sub) and left.kind == right.kind == "datetime":
                return self.transform(node, t.DaysBetween, [right, left])
            return self.operate(node, _OPERATORS[type(node.op)], [left, right])
        if isinstance(node, ast.BoolOp):
            parts = [self.read(value, depth + len(node.values) - 2) for value in node.values]
            return self.join(node, _OPERATORS[type(node.op)], parts)
        if isinstance(node, ast.Compare):
            sides = [
                self.read(s, depth + len(node.ops) - 1) for s in (node.left, *node.comparators)
            ]
            words = (_OPERATORS[type(op)] for op in node.ops)
            return self.join(node, "and", list(map(self.compare, words, sides, sides[1:])))
        raise self.error(node, "a value is needed here. Commas and 'by' go inside a function")

    def leaf(self, node: ast.Name) -> _Part:
        kind, text, _ = self.syntax.token(node)
        if kind == "text":
            return _Part(node, "quoted", ())
        if kind == "number":
            if float(text) > LARGEST:
                raise self.error(node, f"a number may be at most {LARGEST:.2g}")
            return _Part(node, "number", (Instruction("number", float(text)),))
        if text not in self.positions:
            raise self.error(node, f"there is no column {text!r}{_nearest(text, self.positions)}")
        column = self.columns[self.positions[text]]
        if column.kind == "other":
            problem = f"the column {text!r} is an ID or the like, which no feature reads"
            raise self.error(node, problem)
        return _Part(node, column.kind, (self.positions[text],))

    def operate(
        self, node: ast.expr, word: str, parts: list[_Part], needs: str = "number"
    ) -> _Part:
        program = [item for part in parts for item in self.require(part, needs).program]
        if len(program) > MAX_TOKENS:  # A chain of comparisons repeats its middle.
            raise self.syntax.too_deep(node)
        result = _Part(node, "number", (*program, Instruction(word, len(parts))))
        if not result.terms and np.isnan(result.expression().apply()):
            raise self.error(node, "this part is undefined or too large on every row")
        return result

    def join(self, node: ast.expr, word: str, parts: list[_Part]) -> _Part:
        result, *others = parts
        for part in others:
            result = self.operate(node, word, [result, part])
        return result

    def compare(self, word: str, left: _Part, right: _Part) -> _Part:
        kinds, needs = {left.kind, right.kind}, "number"
        if kinds == {"datetime"}:
            needs = "datetime"
        elif word in ("==", "!=") and kinds & {"category", "code"}:
            needs = "key"
            if left.kind in ("category", "code"):
                right = self.level(left, right)
            else:
                left = self.level(right, left)
        return self.operate(left.node, word, [left, right], needs)

    def level(self, category: _Part, other: _Part) -> _Part:
        """The other side of a comparison, as the category's cells that hold it are read."""
        column = self.column(category)
        if column.kind == "code":
            if other.kind == "quoted":
                problem = f"the levels of {column.name!r} are numbers, so write one without quotes"
                raise self.error(other.node, problem)
            return other if other.kind == "code" else self.require(other, "number")
        if other.terms or not isinstance(other.node, ast.Name):
            example = f', such as "{column.levels[0]}"' if column.levels else ""
            problem = f"the category {column.name!r} can only be compared with a level{example}"
            raise self.error(other.node, problem)
        text = self.syntax.token(other.node).text
        position = Levels(column.levels, column.exact, column.loose).position(text)
        if position is None:
            raise self.error(
                other.node,
                f"{text!r} is not a level of {column.name!r}, or is in fewer than {LEAST_ROWS} "
                f"training rows and so is not stored{_nearest(text, column.levels)}",
            )
        if np.isnan(position):
            raise self.error(other.node, f"{text!r} is read as missing. Test for it with missing()")
        level = Instruction("level", position, column.levels[int(position)])
        return _Part(other.node, "number", (level,))

    def call(self, node: ast.Call, depth: int) -> _Part:
        name = self.syntax.token(node.func).text
        if name in _OF_NUMBER and not self.classes:
            return self.transform(node, _OF_NUMBER[name], self.inputs(node.args, depth), 0)
        if name == "rate" and not self.classes:
            raise self.error(node, "the label is a number, so write label_mean(key, ...)")
        if name == "label_mean":
            raise self.error(node, f"the label has classes, so write {_GROUPED['rate']}")
        if name in _GROUPED:
            return self.grouped(node, name, depth)
        kind = t.TRANSFORMATIONS.get(name)
        if name in _FUNCTIONS:
            operation = OPERATIONS[name]
            self.require_count(node, len(node.args), operation.arity, operation.variadic)
            parts = [self.read(arg, depth) for arg in node.args]
            return self.operate(node, name, parts, "any" if name == "missing" else "number")
        if kind is None:
            usable = [n for n, each in t.TRANSFORMATIONS.items() if each not in _NEED_SETTINGS]
            nearest = _nearest(name, [*_FUNCTIONS, *_GROUPED, *usable])
            raise self.error(node, f"there is no function {name!r}{nearest}")
        if kind is t.TargetRate:
            raise self.error(node, f"write it as {_GROUPED['rate']}")
        if kind in _NEED_SETTINGS:
            raise self.error(node, f"only the search can set up {name}(), so a formula cannot")
        if not kind.arguments:
            return self.transform(node, kind, self.inputs(node.args, depth))
        settings = self.arguments(node, kind)
        parts = self.inputs(node.args[: len(kind.takes)], depth)
        return self.transform(node, kind, parts, **settings)

    def inputs(self, nodes: list[ast.expr], depth: int) -> list[_Part]:
        return [self.read(node, depth) for node in nodes]

    def arguments(self, node: ast.Call, kind: type[t.Transformation]) -> dict[str, Any]:
        """The constants that follow the inputs, such as a separator."""
        declared = [field for field in fields(kind) if field.name in kind.arguments]
        given = node.args[len(kind.takes) :]
        if not sum(field.default is MISSING for field in declared) <= len(given) <= len(declared):
            form = ", ".join([*kind.takes, *kind.arguments])
            raise self.error(node, f"write it as {kind.name}({form})")
        settings = {field.name: self.constant(arg, field) for field, arg in zip(declared, given)}
        try:
            kind(**settings).check(len(kind.takes), len(self.classes))
        except ValueError as error:
            raise self.error(given[0], str(error)) from None
        return settings

    def constant(self, node: ast.expr, field: Field) -> str | float:
        part = self.read(node, 0)
        if field.type == "str":
            if part.kind != "quoted":
                raise self.error(node, f"the {field.name} must be text in quotes")
            return self.syntax.token(node).text
        if part.kind != "number" or part.terms:
            raise self.error(node, f"the {field.name} must be a number, and read no column")
        number = float(part.expression().apply())
        if field.type == "int" and not number.is_integer():
            raise self.error(node, f"the {field.name} must be a whole number")
        return int(number) if field.type == "int" else number

    def grouped(self, node: ast.Call, name: str, depth: int) -> _Part:
        if len(node.args) < 3 or not isinstance(node.args[1], ast.Constant):
            raise self.error(node, f"write it as {_GROUPED[name]}")
        first, keys = node.args[0], [self.read(key, depth) for key in node.args[2:]]
        if name == "mean":
            if len(keys) > 1:
                raise self.error(keys[1].node, "mean() takes one key")
            return self.transform(node, t.GroupMean, [self.read(first, depth), *keys])
        label = self.syntax.token(first).text
        if not isinstance(first, ast.Name) or label not in self.classes:
            problem = f"the label has no class {label!r}{_nearest(label, self.classes)}"
            raise self.error(first, problem)
        return self.transform(node, _OF_CLASS[name], keys, self.classes.index(label))

    def transform(
        self,
        node: ast.expr,
        kind: type[t.Transformation],
        parts: list[_Part],
        variant: Any = None,
        **settings: Any,
    ) -> _Part:
        self.require_count(node, len(parts), len(kind.takes), kind.variadic)
        is_lookup = issubclass(kind, Lookup)
        if is_lookup and len(parts) > MAX_KEYS:
            raise self.error(parts[MAX_KEYS].node, f"at most {MAX_KEYS} keys can be crossed")
        for part, needs in zip(parts, kind.takes + kind.takes[-1:] * len(parts)):
            if not self.require(part, needs).terms:
                raise self.error(part.node, "this input must read a column")
            # Other rows' rates hold this row's label, so pooling them would show it the label.
            if (is_lookup or kind.reads_label) and _reads_label(part.term()):
                problem = (
                    "this input is learnt from the label, so grouping or fitting it would leak"
                )
                raise self.error(part.node, problem)
        if kind is t.Band:
            settings["bands"] = BANDS
        if issubclass(kind, InZone):
            zones = {self.column(part).zone for part in parts if part.kind == "datetime"}
            settings["zone"] = zones.pop() if len(zones) == 1 else "UTC"
        inputs = tuple(part.term() for part in parts)
        return _Part(node, kind.gives, (Feature(kind, inputs, tuple(settings.items()), variant),))

    def column(self, part: _Part) -> Column:
        """Of a part that is not a number, and so can only be a column."""
        return self.columns[self.positions[self.syntax.token(part.node).text]]

    def require(self, part: _Part, needs: str) -> _Part:
        if part.kind in _SERVING[needs]:
            return part
        what = (
            repr(self.syntax.token(part.node).text) if isinstance(part.node, ast.Name) else "this"
        )
        held = "a key" if part.kind == "key" else _NOUNS[part.kind]
        advice = _ADVICE.get(part.kind, "") * (needs not in ("datetime", "text"))
        raise self.error(part.node, f"{what} is {held}, where {_NOUNS[needs]} is needed{advice}")

    def require_count(self, node: ast.expr, given: int, least: int, variadic: bool) -> None:
        if given < least or (given > least and not variadic):
            wanted = f"{'at least ' * variadic}{least} input{'s' * (least > 1)}"
            raise self.error(node, f"{self.syntax.token(node).text}() takes {wanted}, not {given}")


def _reads_label(term: Term) -> bool:
    return any(isinstance(p, Feature) and p.transformation.reads_label for p in parts_of(term))


def _nearest(word: str, known: Collection[str]) -> str:
    by_case = {each.casefold(): each for each in known}
    close = get_close_matches(word.casefold(), by_case, n=1)
    return f". Did you mean {by_case[close[0]]!r}?" if close else ""
