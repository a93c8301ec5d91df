"""Users' formulas give Python's values on real databases."""

import pytest
from queries import assert_equals_python
from test_sql import TRAINING, fit, loaded, rows  # noqa: F401

from lfe_plugins.table import to_table
from lfe_plugins.transformations.parsing import parse_formula
from lfe_plugins.transformations.syntax import MAX_DEPTH


@pytest.mark.parametrize(
    "texts",
    [
        [
            "a ** 2",
            "a ** -1",
            "a ** 0.5",
            "0 ** a",
            "(-2) ** a",
            "a / 0",
            "1e-300 * a",
            "1e-300 / a",
        ],
        ["where(1, a, 1 / 3)", "log(2) * a", "--a", "min(a, b, 0)", "a + exp(-800) + 0 ** 0"],
        ['town == "town 3"', "missing(colour)", "zoned > naive", "(zoned - naive) / 7"],
        [" + ".join("a" * (MAX_DEPTH + 1))],
    ],
    ids=["constants", "constant parts", "other kinds", "deepest"],
)
def test_formulas_equal_python(database, rows, texts):  # noqa: F811
    columns = to_table(TRAINING).columns
    recipe = fit([parse_formula(text, columns, ()) for text in texts])
    assert_equals_python(database, recipe, rows, "scored")
