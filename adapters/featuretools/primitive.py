"""One Featuretools primitive for every transformation that does not read the label."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from featuretools import primitives
from woodwork.column_schema import ColumnSchema
from woodwork.logical_types import Datetime, Double

from lfe_plugins._utils.checks import one_of
from lfe_plugins.adapters.limits import limits_for
from lfe_plugins.errors import InputError, RecipeError
from lfe_plugins.recipe.codec import dump_state, load_state
from lfe_plugins.recipe.records import read_record, to_plain
from lfe_plugins.table import Column, read_columns, to_table
from lfe_plugins.target import Classification
from lfe_plugins.transformations import TRANSFORMATIONS, Transformation
from lfe_plugins.transformations.dates import InZone
from lfe_plugins.transformations.limits import allowed_transformations

# Featuretools' own forms. They agree with ours wherever they give a finite value.
COUNTERPARTS = {
    "sum": primitives.AddNumeric,
    "difference": primitives.SubtractNumeric,
    "product": primitives.MultiplyNumeric,
    "ratio": primitives.DivideNumeric,
    "log": primitives.NaturalLogarithm,
    "sqrt": primitives.SquareRoot,
}
# For each kind of input: which features `dfs` may offer, and how their values are read.
INPUTS = {
    "number": (ColumnSchema(semantic_tags={"numeric"}), "number"),
    "datetime": (ColumnSchema(logical_type=Datetime), "datetime"),
}
# The kinds of column that can serve as an input of another name.
SERVING = {
    "text": ("text", "category"),
    **dict.fromkeys(("key", "any"), ("number", "code", "category", "datetime")),
}


class LFEPrimitive(primitives.TransformPrimitive):
    """Applies one of this package's transformations. An undefined result is missing, never inf.

    `LFEPrimitive("sigmoid")` can be listed in `trans_primitives`. A transformation with state is
    learnt first: `LFEPrimitive.fit("zscore", table["age"])`.

    Parameters
    ----------
    transformation : str
        The name of one that does not read the label.
    state, inputs, fill
        What `fit` learnt, how each input is read, and what replaces a missing result. They are
        plain data, as `save_features` keeps the constructor's arguments and nothing else.

    Examples
    --------
    >>> import pandas as pd
    >>> from lfe_plugins.adapters.featuretools import LFEPrimitive
    >>> LFEPrimitive("square")(pd.Series([2.0, -3.0])).tolist()
    [4.0, 9.0]
    """

    name = "lfe"
    return_type = ColumnSchema(logical_type=Double, semantic_tags={"numeric"})

    def __init__(
        self,
        transformation: str,
        state: dict[str, Any] | None = None,
        inputs: list[dict[str, Any]] | None = None,
        fill: float | None = None,
    ) -> None:
        declared = _declaration(transformation)
        self.transformation, self.state, self.inputs = transformation, state, inputs
        self.fill = fill
        try:
            self._fitted = load_state(transformation, state or {}, len(inputs or declared.takes))
        except RecipeError as error:
            raise InputError(
                f"The state cannot be used: {error}. "
                f"Learn it with LFEPrimitive.fit({transformation!r}, column)."
            ) from None
        if inputs is None:
            if not INPUTS.keys() >= set(declared.takes):
                raise InputError(
                    f"Learn its levels with LFEPrimitive.fit({transformation!r}, ...)."
                )
            schemas, kinds = zip(*(INPUTS[kind] for kind in declared.takes))
            inputs = [{"kind": kind} for kind in kinds]
        else:
            schemas = (ColumnSchema(),) * len(inputs)
        self._columns = [
            read_record(Column, {**each, "name": f"input {i}"}, f"inputs[{i}]")
            for i, each in enumerate(inputs)
        ]
        self.name = f"lfe_{transformation}"
        self.input_types = list(schemas)
        self.commutative = declared.symmetric and not state

    @classmethod
    def fit(
        cls, transformation: str, *columns: pd.Series, keep_rows: bool = False, **settings: Any
    ) -> LFEPrimitive:
        """Learn a transformation's state.

        Parameters
        ----------
        transformation : str
        *columns : pandas.Series
            One for each of its inputs.
        keep_rows : bool
            Also list the keys that fewer than 5 rows have. By default they count as new ones.
        **settings
            The transformation's own, such as `bands` for "band".
        """
        declared = _declaration(transformation)
        count = len(declared.takes)
        if len(columns) < count or (len(columns) > count and not declared.variadic):
            raise InputError(f"{transformation} takes {count} columns, not {len(columns)}.")
        least_rows = limits_for((), keep_rows=keep_rows).least_rows
        table = to_table(_frame(columns)).without_rare_levels(least_rows)
        for cells, column, wanted in zip(columns, table.columns, declared.takes):
            if column.kind not in SERVING.get(wanted, (wanted,)):
                name = getattr(cells, "name", column.name)
                raise InputError(f"{transformation} needs a {wanted}, which {name!r} is not.")
        unlabelled = Classification(np.zeros(len(table), int), ("",), np.ones(len(table)))
        zones = {column.zone for column in table.columns}
        if issubclass(declared, InZone) and len(zones) == 1:
            settings.setdefault("zone", zones.pop())
        try:
            fitted = declared.fit(table.values, unlabelled, least_rows=least_rows, **settings)
        except KeyError as error:
            raise InputError(f"{transformation} needs the keyword argument {error}.") from None
        return cls.of(fitted, table.columns)

    @classmethod
    def of(
        cls, fitted: Transformation, columns: Sequence[Column], fill: float | None = None
    ) -> LFEPrimitive:
        inputs = [{k: v for k, v in to_plain(column).items() if k != "name"} for column in columns]
        return cls(fitted.name, dump_state(fitted), inputs, fill)

    def compute(self, *inputs: pd.Series) -> np.ndarray:
        wanted = range(len(inputs))
        values, _ = read_columns(_frame(inputs), self._columns, True, wanted)
        (result,) = self._fitted.evaluate([values[i] for i in wanted])
        return result if self.fill is None else np.where(np.isnan(result), self.fill, result)

    def get_function(self) -> Callable[..., np.ndarray]:
        return self.compute

    def generate_name(self, base_feature_names: Sequence[str]) -> str:
        formula = self._fitted.formula(base_feature_names, 0, ())
        formula = formula[1:-1] if formula.startswith("(") else formula
        formula = formula.replace(", ", " & ")  # LightGBM refuses commas.
        return formula if self.fill is None else f"filled({formula})"

    def get_description(
        self,
        input_column_descriptions: Sequence[str],
        slice_num: int | None = None,
        template_override: str | None = None,
    ) -> str:
        if template_override:
            return super().get_description(input_column_descriptions, slice_num, template_override)
        formula = self._fitted.formula(input_column_descriptions, 0, ())
        return f"the value of {formula}" + ("" if self.fill is None else f", or else {self.fill:g}")


def label_free() -> frozenset[str]:
    """The transformations that can be primitives, users' own included."""
    kinds = (TRANSFORMATIONS[name] for name in allowed_transformations(None))
    return frozenset(k.name for k in kinds if not (k.reads_label or k.needs_rows or k.output_axes))


def _declaration(name: str) -> type[Transformation]:
    return TRANSFORMATIONS[one_of("transformation", name, tuple(sorted(label_free())))]


def _frame(columns: Sequence[pd.Series]) -> pd.DataFrame:
    named = {f"input {i}": pd.Series(cells).array for i, cells in enumerate(columns)}
    return pd.DataFrame(named, copy=False)
