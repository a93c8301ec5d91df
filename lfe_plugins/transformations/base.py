"""What every transformation declares."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import accumulate, product
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lfe_plugins.errors import InputError
from lfe_plugins.table import in_range
from lfe_plugins.target import Target
from lfe_plugins.transformations.state import Stored
from lfe_plugins.transformations.statistics import LEAST_ROWS

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

# Every transformation by name. Defining a subclass with a `name` adds it.
TRANSFORMATIONS: dict[str, type[Transformation]] = {}
INPUT_KINDS = ("number", "key", "datetime", "any")


@dataclass(frozen=True, eq=False)
class Transformation:
    """A way to make a new column. The class declares it, and an instance is it, fitted.

    A subclass needs `name`, `takes` and `apply`. Defining it is enough for the search to try it
    and for recipes to load it. If it learns anything, make it a frozen dataclass whose fields are
    that state, and add `fit` and `stores`.

    Inputs and results are float64 arrays, NaN where missing. A category arrives as its level's
    number, and a datetime as seconds since 1970.

    Attributes
    ----------
    name : str
        What `transformations=`, formulas and saved recipes call it.
    takes : tuple of str
        The kind of each input: "number", "key", "datetime" or "any".
    variadic : bool
        Whether the last kind may repeat.
    symmetric : bool
        Whether the order of the inputs is irrelevant.
    template : str
        The formula, such as "({} + {})", where it is not `name(inputs)`.
    meaning : str
        A sentence that explains it in the report. By default the docstring's first line.
    reads_label : bool
        Whether `fit` looks at the labels.
    needs_rows : bool
        Whether it is of no use without rows or rare keys, and so needs `keep_rows=True`.

    Examples
    --------
    >>> import numpy as np
    >>> from lfe_plugins import Transformation
    >>> class Hypotenuse(Transformation):
    ...     name = "hypotenuse"
    ...     takes = ("number", "number")
    ...     symmetric = True
    ...
    ...     def apply(self, a, b):
    ...         return np.hypot(a, b)
    """

    name: ClassVar[str]
    takes: ClassVar[tuple[str, ...]]
    variadic: ClassVar[bool] = False
    symmetric: ClassVar[bool] = False
    template: ClassVar[str] = ""
    meaning: ClassVar[str] = ""
    reads_label: ClassVar[bool] = False
    needs_rows: ClassVar[bool] = False
    gives: ClassVar[str] = "number"  # Or "key", which only a lookup can take, or "fold".
    arguments: ClassVar[tuple[str, ...]] = ()  # Fields that a formula gives after the inputs.
    is_internal: ClassVar[bool] = False  # It is never asked for by name, and so always allowed.
    is_coarse: ClassVar[bool] = False  # Its results are so few that they reveal no input.
    output_axes: ClassVar[Mapping[str, int]] = {}  # Fields with an entry for each result.

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _register(cls)

    @classmethod
    def fit(
        cls,
        inputs: Sequence[np.ndarray],
        target: Target,
        *,
        least_rows: int = LEAST_ROWS,
        seed: int = 0,
        **settings: Any,
    ) -> Transformation:
        """Learn the state from the training rows.

        Parameters
        ----------
        inputs : list of arrays
        target : Target
            The rows' `labels` and `weights`.
        least_rows : int
            Store nothing that describes fewer rows than this. It is 1 with `keep_rows=True`.
        seed : int
            For any random choice.
        """
        return cls(**settings)

    def apply(self, *inputs: Any, **_: Any) -> np.ndarray:
        """Compute the new column. Each row's result must depend on that row alone."""
        raise NotImplementedError

    def sql(self, query: Query, *inputs: Any, **_: Any) -> str | list[str]:
        """The same as a SQL expression, of inputs that are DOUBLE values or NULL.

        Write it once, as for PostgreSQL. sqlglot carries it to the other dialects.
        """
        raise InputError(
            f"The transformation {self.name!r} has no SQL form. Give its class a `sql` method, "
            "or leave its features out with recipe.select()."
        )

    def stores(self, inputs: int) -> Stored | None:
        """What the state keeps of the training rows. None, the default, says that it is unknown."""
        return None if fields(self) else Stored()

    def check(self, inputs: int, classes: int) -> None:
        """Raise ValueError if state that was loaded from a file cannot be used."""

    @classmethod
    def candidates(cls, offered: Mapping[str, Sequence[Any]]) -> Iterable[tuple[Any, ...]]:
        """The tuples of inputs that the search should try, the most promising first.

        Parameters
        ----------
        offered : dict
            For each kind of input, the columns of that kind, the most important first.
        """
        choices = [offered[kind] for kind in cls.takes]
        for depth in range(max(map(len, choices))):
            for ranks in product(*(range(min(depth + 1, len(some))) for some in choices)):
                inputs = tuple(some[rank] for some, rank in zip(choices, ranks))
                is_mirror = cls.symmetric and list(ranks) != sorted(ranks)
                if depth in ranks and not is_mirror and len(set(inputs)) == len(inputs):
                    yield inputs

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        """How one result reads, given its inputs' formulas."""
        if self.template:
            return self.template.format(*inputs)
        given = [f for f in fields(self) if f.name in self.arguments]
        if given and getattr(self, given[-1].name) == given[-1].default:
            given.pop()
        constants = (written(getattr(self, field.name)) for field in given)
        return f"{self.name}({', '.join([*map(unbracketed, inputs), *constants])})"

    @classmethod
    def explained(cls) -> str:
        """`meaning`, or else the first line that a user wrote about their class."""
        text = "" if is_built_in(cls) else vars(cls).get("__doc__") or ""
        is_generated = text.startswith(f"{cls.__name__}(")  # By the dataclass decorator.
        return cls.meaning or ("" if is_generated else text.strip().partition("\n")[0])

    # What follows is for transformations with several results, or with folds.

    @property
    def width(self) -> int:
        """How many results `apply` returns. Several come as one (width, rows) array."""
        return next((getattr(self, f).shape[axis] for f, axis in self.output_axes.items()), 1)

    def only(self, outputs: Sequence[int]) -> Transformation:
        """With just these results, and none of the state that the others needed."""
        axes = self.output_axes.items()
        return replace(self, **{f: getattr(self, f).take(outputs, axis) for f, axis in axes})

    @classmethod
    def wants_folds(cls, inputs: Sequence[np.ndarray], target: Target, **settings: Any) -> bool:
        """Whether `fit` should get each row's fold, as the setting `folds`."""
        return False

    @property
    def is_folded(self) -> bool:
        """Whether the row's fold comes before the inputs that `takes` declares."""
        return False

    def for_new_rows(self) -> Transformation:
        """Without whatever only keeps a training row from seeing itself."""
        return self

    def listed_keys(self, inputs: int) -> dict[int, np.ndarray]:
        """For each input that should mostly hold values seen at fit, those values."""
        return {}

    def input_kinds(self, count: int) -> tuple[str, ...]:
        kinds = ("fold",) * self.is_folded + self.takes
        return kinds + kinds[-1:] * (self.variadic * (count - len(kinds)))

    def evaluate(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        """A (width, rows) array in which anything undefined or too large for float32 is NaN."""
        with np.errstate(all="ignore"):
            results = np.asarray(self.apply(*inputs), float)
            return in_range(results.reshape(self.width, len(inputs[0])))

    def evaluate_sql(self, query: Query, inputs: Sequence[str]) -> list[str]:
        """`width` named values that equal `evaluate`'s, with NULL for NaN."""
        values = self.sql(query, *inputs)
        values = [values] if isinstance(values, str) else values
        if not is_built_in(type(self)):
            return [query.in_range(query.double(value)) for value in values]
        return list(map(query.let if self.sql_is_in_range else query.in_range, values))

    @property
    def sql_is_in_range(self) -> bool:
        """Whether `sql`, which in the package gives a DOUBLE, needs no check of its size."""
        return False


def is_built_in(transformation: type[Transformation]) -> bool:
    return transformation.__module__.startswith(f"{__package__}.")


def written(constant: str | float) -> str:
    """As a formula spells it."""
    if isinstance(constant, str):
        return '"' + constant.replace('"', '""') + '"'
    return repr(float(constant)).removesuffix(".0")


def unbracketed(formula: str) -> str:
    """Without the brackets, if any, that enclose all of it."""
    bare = re.sub(r'"[^"]*"|`[^`]*`', "x", formula)
    depths = accumulate((letter == "(") - (letter == ")") for letter in bare[:-1])
    is_enclosed = formula.startswith("(") and formula.endswith(")") and all(depths)
    return formula[1:-1] if is_enclosed else formula


def _register(cls: type[Transformation]) -> None:
    """A user's class replaces an earlier one of its name, as when a notebook's cell is rerun."""
    name, takes = cls.name, getattr(cls, "takes", None)
    if not (isinstance(name, str) and name.isidentifier()):
        raise InputError(f"{cls.__name__}.name must be a word such as 'my_ratio', not {name!r}.")
    if name in TRANSFORMATIONS and is_built_in(TRANSFORMATIONS[name]):
        raise InputError(f"{name!r} is a built-in transformation. Give {cls.__name__} a new name.")
    are_known = isinstance(takes, tuple) and takes and set(takes) <= set(INPUT_KINDS)
    if not (are_known or is_built_in(cls)):
        raise InputError(
            f"{cls.__name__}.takes must be a tuple with one of {', '.join(INPUT_KINDS)} for each "
            f"input, such as ('number',), not {takes!r}."
        )
    TRANSFORMATIONS[name] = cls
