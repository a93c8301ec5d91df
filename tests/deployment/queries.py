"""What the tests of queries share."""

import numpy as np

from lfe_plugins.build import build_recipe
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target

DOUBLE = "DOUBLE PRECISION"
ODD = [
    "it's", 'say "x"', "'; DROP TABLE t; --", "back\\slash\\", "\\'", "50%", "%s", "?", "$1", ":x",
    "two\nlines", "cr\r\nlf", " padded ", "/* c */", "{1,2}", "NULL", "00123", "123", "é", "É",
    "日本", "🙂", "_lfe_1", "_lfe_node0", "</script>",
]  # fmt: skip


def recipe_of(features, frame):
    target = to_target(np.arange(len(frame)) % 3, len(frame))
    return build_recipe(features, to_table(frame), target, "lightgbm")


def assert_equals_python(database, recipe, rows, table="t", **options):
    query = recipe.to_sql(table, database.dialect, **options)
    names = database.rows(f"SELECT * FROM ({query}) AS result LIMIT 0").columns
    assert list(names) == [*rows.columns, *recipe.names]
    aliases = [f"c{i}" for i in range(len(names))]
    new = ", ".join(aliases[rows.shape[1] :])
    # DuckDB must keep the order by itself. PostgreSQL may store a long table in any order.
    order = "ORDER BY c0" if database.dialect == "postgres" and "id" in rows else ""
    found = database.rows(f"SELECT {new} FROM ({query}) AS result({', '.join(aliases)}) {order}")
    expected = recipe.transform(rows)
    assert_same(recipe, found, expected)


def assert_same(recipe, found, expected):
    for name, (_, cells) in zip(recipe.names, found.items()):
        assert {type(cell) for cell in cells} <= {float, type(None)}, name
        assert [cell is None for cell in cells] == expected[name].isna().tolist(), name
        np.testing.assert_allclose(
            cells.astype(float), expected[name], rtol=1e-13, atol=1e-320, err_msg=name
        )
