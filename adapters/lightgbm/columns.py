"""Any kind of table, as the pandas frame that LightGBM needs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from lfe_plugins.errors import InputError
from lfe_plugins.recipe import Recipe
from lfe_plugins.table import Column, read_columns, to_table
from lfe_plugins.table.frames import open_frame

NUMERIC = "biuf"


class _Columns:
    """The columns that fit saw. `names` are those of `feature_name`, if that was given."""

    respells_categories = False  # A model pickled without this keeps LightGBM's exact matching.

    def __init__(self, X: Any, feature_name: Any) -> None:
        table = to_table(X)
        # A recipe of no features only puts the columns in order.
        self.arranger = Recipe(table.columns, table.named, (), (), ())
        given = feature_name is not None and not isinstance(feature_name, str)
        self.names = list(map(str, feature_name)) if given else self.own_names
        if len(self.names) != len(table.columns):
            raise InputError(
                f"feature_name has {len(self.names)} names for {len(table.columns)} columns."
            )
        self.respells_categories = True
        self.categories: list[str] = []
        for column, dtype in zip(table.columns, self.arrange(X).dtypes):
            if isinstance(dtype, pd.CategoricalDtype):
                self.categories.append(column.name)
            elif dtype.kind not in NUMERIC and column.kind != "number":
                raise InputError(
                    f"LightGBM takes only numbers and categories, but column {column.name!r} has "
                    f"the dtype {dtype}. Convert it, as with .astype('category'), or drop it."
                )

    @property
    def own_names(self) -> list[str]:
        return [column.name for column in self.arranger.columns]

    def arrange(self, X: Any) -> pd.DataFrame:
        """Fit's columns under `names`, with their cells as given."""
        if isinstance(X, pd.DataFrame) and X.columns.tolist() == self.names:
            return X
        arranger = self.arranger
        if not arranger.named and set(self.names) <= set(open_frame(X).names or ()):
            renamed = (replace(c, name=name) for c, name in zip(arranger.columns, self.names))
            arranger = replace(arranger, columns=tuple(renamed), named=True)
        arranged = arranger.transform(X, complete=True)
        if isinstance(arranged, np.ndarray):
            if self.categories:
                raise InputError(
                    f"An array cannot hold the categories of {self.categories[0]!r}. "
                    "Pass a data frame, or a dict for one row."
                )
            numbers = arranged.astype(float, copy=False) if arranged.dtype != object else arranged
            return pd.DataFrame(numbers, columns=self.names)
        is_row = isinstance(arranged, Mapping)
        frame = pd.DataFrame([arranged]) if is_row else nw.from_native(arranged).to_pandas()
        return frame.set_axis(self.names, axis=1)

    def typed(self, frame: pd.DataFrame, levels: Sequence[list[Any]]) -> pd.DataFrame:
        """An arranged frame with the dtypes of fit. `levels` lists each category column's."""
        known = dict(zip(map(str, self.categories), levels))
        retyped = {}
        for name, column, dtype in zip(self.names, self.arranger.columns, frame.dtypes):
            is_category = isinstance(dtype, pd.CategoricalDtype)
            if column.name in known:
                own = known[column.name]
                if not is_category or (self.respells_categories and list(dtype.categories) != own):
                    retyped[name] = _as_levels(frame[name], pd.Index(own))
            elif dtype.kind not in NUMERIC and not (is_category and column.kind != "number"):
                retyped[name] = _read(frame[name], Column(name, "number", decimal=column.decimal))
        frame = frame.copy(deep=False) if retyped else frame
        for name, cells in retyped.items():
            frame[name] = cells
        return frame


def booster_names(names: Sequence[str]) -> list[str]:
    """Distinct names that LightGBM neither refuses nor rewrites. Those that are so stay."""
    rewritten = [re.sub(r'[\s",:\[\]{}]|^$', "_", name) for name in names]
    taken = set(names).intersection(rewritten)
    for i, stem in enumerate(rewritten):
        if stem != names[i]:
            copies = 1
            while rewritten[i] in taken:
                copies += 1
                rewritten[i] = f"{stem}_{copies}"
            taken.add(rewritten[i])
    return rewritten


def _as_levels(cells: pd.Series, levels: pd.Index) -> pd.Categorical:
    """A cell that equals no level may spell one, as "7" does 7. The features read it so too."""
    given = pd.Categorical(cells)
    positions = levels.astype(object).get_indexer(given.categories.astype(object))
    if (positions < 0).any() and len(levels):
        positions = np.where(positions < 0, _spelt_levels(given.categories, levels), positions)
    return pd.Categorical.from_codes(np.append(positions, -1)[given.codes], levels, given.ordered)


def _spelt_levels(cells: pd.Index, levels: pd.Index) -> Any:
    """The position of the level that each cell spells, or -1."""
    # Twice each, or they would be taken for IDs.
    table = to_table(pd.DataFrame({"level": pd.Categorical(levels.repeat(2))}))
    if not table.columns[0].is_categorical:
        return -1
    positions = pd.Series(range(len(levels)), table.values[0][::2])
    positions = positions[positions.index.notna() & ~positions.index.duplicated()]
    return positions.reindex(_read(pd.Series(cells), table.columns[0]), fill_value=-1)


def _read(cells: pd.Series, column: Column) -> np.ndarray:
    return read_columns(cells.to_frame(column.name), [column], True, [0])[0][0]
