"""Small tables and recipes that several test files share."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from lfe_plugins.build import build_recipe
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformations import TRANSFORMATIONS, Feature
from lfe_plugins.transformations.limits import Limits

LIBRARIES = ("pandas", "nullable", "pandas-arrow", "polars", "arrow")


def convert(frame, library):
    """A pandas frame, as another library holds the same values."""
    if library == "pandas":
        return frame
    if library == "nullable":
        nullable = {"float64": "Float64", "int64": "Int64", "bool": "boolean", "str": "string"}
        return frame.astype({n: nullable.get(str(t), t) for n, t in frame.dtypes.items()})
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    if library == "pandas-arrow":
        if int(pd.__version__.split(".")[0]) < 2:
            pytest.skip("Arrow dtypes were experimental before pandas 2")
        return table.to_pandas(types_mapper=pd.ArrowDtype)
    return table if library == "arrow" else pytest.importorskip("polars").from_arrow(table)


def names_of(frame):
    return list(getattr(frame, "column_names", None) or frame.columns)


def feature(name, *inputs, variant=None, **settings):
    return Feature(TRANSFORMATIONS[name], inputs, tuple(settings.items()), variant)


def recipe_of(X, *features, y=None, model="lightgbm", keep_rows=False):
    y = np.arange(len(X)) % 2 if y is None else y
    return build_recipe(
        features, to_table(X), to_target(y, len(X)), model, Limits(keep_rows=keep_rows)
    )


def mixed_table(rows=60, seed=0):
    """Columns of every kind, some with missing cells, and three classes."""
    random = np.random.default_rng(seed)

    def moments():
        return pd.to_datetime(1_700_000_000 + random.integers(0, 10**7, rows), unit="s")

    X = pd.DataFrame(
        {
            "a": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows).round(3)),
            "b": random.integers(-2, 6, rows),
            "city": random.choice(np.array(["Oslo", "Lima", "São Paulo", None]), rows),
            "zip": pd.Categorical(random.choice([123, 4500, 90210], rows)),
            "start": moments(),
            "end": moments().where(random.random(rows) > 0.1),
            "note": [f"ticket {i % 3}: {i} min at 9:{i % 50 + 10}" for i in range(rows)],
        }
    )
    return X, random.choice(["high", "low", "mid"], rows)


def every_feature():
    """For `mixed_table`: at least one feature of each transformation."""
    unary = "log sqrt frequency square round tanh sigmoid isotonic zscore normalize"
    binary = "sum difference product ratio scaled_sum scaled_difference"
    text = "char_count word_count digit_count number_in duration clock_time"
    near = {"stretch": (2, 1, 1), "categorical": (False, False, True)}
    return [
        *(feature(name, 0) for name in unary.split()),
        *(feature(name, 0, 1) for name in binary.split()),
        *(feature(name, 5) for name in ("hour", "weekday", "day", "month")),
        feature("days_between", 4, 5),
        *(feature(name, 0, 1, 3) for name in ("total", "highest", "lowest", "range")),
        feature("count", 2, feature("band", 0, bands=3)),
        feature("repeats", 1),
        feature("expression", 0, 1, program=("input 0", "input 1", "number 1", "+ 2", "/ 2")),
        feature("group_mean", 0, 2),
        feature("log_odds", feature("target_rate", 2, variant=1)),
        feature("group_offset", 0, 3),
        *(feature("target_rate", 2, 3, variant=label) for label in (0, 2)),
        feature("linear_score", 0, 1, variant=1),
        feature("weighted_sum", 0, 1, weights=(1.0, -0.4)),
        *(feature("neighbour_rate", 0, 1, 2, variant=(1, k, 2, 500, 0.5), **near) for k in (3, 9)),
        feature("curve", 0, knots=(-1.0, 0.5), heights=(0.2, 1.0), missing=0.0, label=2),
        *(feature(name, 5) for name in ("time_of_day", "day_of_year")),
        feature("years_since", 1, 4),
        feature("cycle", 1, period=7.0, peak=2.0),
        feature("distance", 0, 1, 1, 0),
        feature("distance_to", 0, 1, latitude=0.5, longitude=-2.0),
        feature("count", feature("map_cell", 0, 1, degrees=2.0)),
        *(feature(name, 6) for name in text.split()),
        feature("occurrences", 2, mark="o"),
        feature("has", 2, word="são"),
        feature("count", feature("part", 6, separator=":", place=1)),
        *(feature(name, 6, variant=i) for name in ("word_score", "letter_score") for i in (0, 2)),
    ]


def planted_table(rows=600, seed=0):
    """The label follows the small difference of two large columns, which a fit should find."""
    random = np.random.default_rng(seed)
    cost, margin = random.normal(500, 100, rows), random.normal(0, 3, rows)
    X = pd.DataFrame(
        {
            "cost": cost.round(2),
            "price": (cost + margin).round(2),
            "city": random.choice(["Oslo", "Lima", "Köln"], rows),
        }
    )
    return X, np.where(margin + random.normal(0, 1, rows) > 0, "yes", "no")
