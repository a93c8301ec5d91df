import copy
import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from samples import LIBRARIES, convert, every_feature, feature, mixed_table, names_of, recipe_of

from lfe_plugins.errors import InputError, InputTypeError
from lfe_plugins.recipe import model
from lfe_plugins.table import UNSEEN, Column, gate, kinds, read_columns, to_table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
nan = np.nan


@pytest.fixture(params=LIBRARIES)
def make(request):
    return lambda data: convert(pd.DataFrame(data), request.param)


@pytest.fixture(scope="module")
def mixed():
    X, y = mixed_table()
    recipe = recipe_of(X, *every_feature(), y=y)
    return X, recipe, recipe.features(X)


def read(X, column):
    return read_columns(X, [column], True, [0])[0][0]


def objects(*cells):
    return pd.DataFrame({"x": pd.Series(cells, dtype=object)})


def test_every_library_gives_the_same_table_and_gets_its_own_kind_back(make, mixed):
    X, recipe, expected = mixed
    given = make(X)
    table = to_table(given)
    found = [column.kind for column in table.columns]
    if type(given).__module__.startswith("polars"):
        found[3] = "code"  # polars has no categories of integers.
    assert found == ["number", "number", "category", "code", "datetime", "datetime", "text"]
    assert_array_equal(table.values, to_table(X).values)
    result = recipe.transform(given)
    assert type(result) is type(given)
    assert names_of(result) == [*X.columns, *recipe.names]
    assert_array_equal(np.array([result[n].to_numpy() for n in recipe.names]).T, expected)
    kept = result[list(X.columns)] if hasattr(result, "dtypes") else result.select(list(X.columns))
    assert kept.equals(given)


def test_wild_values_are_missing_in_new_columns_and_untouched_in_old(make):
    X = make({"a": [nan, np.inf, 1e300, 1e30, 2.0, 3.0], "b": [1, 1, 1, 1e30, 0, 2], "none": nan})
    features = feature("product", 0, 1), feature("ratio", 0, 1), feature("zscore", 2)
    recipe = recipe_of(X, *features)
    expected = [[nan, nan, nan, nan, 0, 6], [nan, nan, nan, 1, nan, 1.5], [nan] * 6]
    assert_array_equal(recipe.features(X).T, expected)
    assert list(recipe.transform(X)["a"].to_numpy()[1:3]) == [np.inf, 1e300]


def test_a_zero_first_seen_at_transform_gives_a_linear_model_the_median(make):
    X = make({"a": [2.0, 4.0, 6.0] * 20, "b": 2.0})
    features = feature("ratio", 0, 1), feature("log", 1)
    zero = make({"a": [1.0], "b": [0.0]})
    assert_array_equal(recipe_of(X, *features).features(zero), [[nan, nan]])
    assert_array_equal(recipe_of(X, *features, model="linear").features(zero), [[2, np.log(2)]])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (np.array([100, -100, 100], "int8"), [1e4, 1e4, 1e4]),
        (np.array([200, 0, 200], "uint8"), [4e4, 0, 4e4]),
        (np.array([2**20, 0.5, 3], "float32"), [2**40, 0.25, 9]),
        ([True, False, True], [1, 0, 1]),
        ([True, None, False], [1, nan, 0]),
        (pd.array([100, None, 100], "Int8"), [1e4, nan, 1e4]),
        ([Decimal("1.50"), None, Decimal("100")], [2.25, nan, 1e4]),
        (pd.to_timedelta(["1min", None, "1.5s"]), [3600, nan, 2.25]),
    ],
)
def test_dtypes_give_the_values_of_float64(make, cells, expected):
    X = make({"x": cells})
    assert_array_equal(recipe_of(X, feature("product", 0, 0)).features(X)[:, 0], expected)


def test_epoch_seconds_stay_exact_numbers(make):
    start = 1_700_000_000 + np.arange(200)
    X = make({"start": start, "end": start + 1})
    assert (recipe_of(X, feature("difference", 1, 0)).features(X) == 1).all()


def test_dates_and_time_zones_are_instants(make):
    utc = pd.to_datetime(["2024-03-01 23:30", None, "1969-12-31 00:00"])
    zoned = utc.tz_localize("UTC").tz_convert("Asia/Tokyo")
    table = to_table(make({"naive": utc, "zoned": zoned, "day": [dt.date(1, 1, 1), None, None]}))
    assert {column.kind for column in table.columns} == {"datetime"}
    assert_array_equal(table.values[:2], [[1_709_335_800, nan, -86_400]] * 2)
    assert_array_equal(table.values[2], [-62_135_596_800, nan, nan])


def test_iso_text_is_a_datetime(make):
    cells = ["1970-01-02", "1970-01-01T01:00:00.5Z", "1970-01-01 00:00-01:30", None]
    table = to_table(make({"x": cells}))
    assert table.columns[0].kind == "datetime"
    assert_array_equal(table.values[0], [86_400, 3_600.5, 5_400, nan])


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("row", np.arange(200), "other"),
        ("row", np.arange(200.0)[::-1], "other"),
        ("customerId", np.arange(200) * 7_919, "other"),
        ("paid", np.arange(200) * 7_919, "number"),
        ("customer_id", np.arange(200) // 2, "number"),
        ("x", np.arange(200) + 0.5, "number"),
        ("x", [f"user{i}" for i in range(200)], "other"),
        ("x", [f"it broke on day {i % 150} again" for i in range(200)], "text"),
        ("x", [f"{i * 37 % 1_900} sq ft" for i in range(200)], "text"),
        ("x", [f"https://example.org/{'a' * (i % 9)}/{i}.html" for i in range(200)], "text"),
        ("x", [f"{i * 7_919**5 % 16**12:012x}" for i in range(200)], "other"),
        ("ticket_id", [f"{i} of {i % 7} left" for i in range(200)], "other"),
        ("x", [f"user{i % 150}" for i in range(200)], "category"),
        ("x", [f"{i}.5" for i in range(200)], "number"),
        ("x", [f"{i * 7_919:09}" for i in range(200)], "other"),
        ("x", ["01", "02"] * 100, "category"),
        ("x", [[1], [2, 3]] * 100, "other"),
        ("x", [{"k": 1}] * 200, "other"),
    ],
)
def test_kinds(make, name, cells, kind):
    assert to_table(make({name: cells})).columns[0].kind == kind


def test_levels_match_by_value(make):
    column = Column("x", "category", ("07", "1.5", "8", "True", "a", str(2**60 + 1)))
    reordered = pd.Categorical(["a", "new", None] * 4, ["new", "unused", "a"])
    for cells, expected in [
        (reordered, [4, UNSEEN, nan] * 4),
        ([7, 8, 9], [0, 2, UNSEEN]),
        ([8.0, 1.5, nan], [2, 1, nan]),
        ([True, False], [3, UNSEEN]),
        ([Decimal("1.50"), Decimal("8.00")], [1, 2]),
        (pd.array([2**60 + 1, 2**60, None] * 4, "Int64"), [5, UNSEEN, nan] * 4),
    ]:
        assert_array_equal(read(make({"x": cells}), column), expected)


def test_codes_match_by_value_and_text_is_a_new_one(make):
    X = pd.DataFrame({"zip": pd.Categorical([123, 123, 123, -1, -1, 5])})
    recipe = recipe_of(X, feature("count", 0), keep_rows=True)
    assert_array_equal(recipe.features(make({"zip": ["00123", "-1", "SW1"]}))[:, 0], [3, 2, 1])
    assert_array_equal(recipe.features(make({"zip": [123.0, 7.0]}))[:, 0], [3, 1])


def test_numbers_may_come_as_text(make):
    assert_array_equal(to_table(objects(1, "2.5", None, Decimal(3))).values[0], [1, 2.5, nan, 3])
    X = make({"x": [" 1e3", "", "NA", "true", "inf"]})
    assert_array_equal(read(X, Column("x", "number")), [1000, nan, nan, 1, nan])


@pytest.mark.parametrize("rows", [2, 20])
def test_text_in_a_numeric_column_is_refused_only_if_a_feature_reads_it(make, rows):
    X = pd.DataFrame({"used": np.linspace(0.1, 1, rows), "unused": 0.5})
    recipe = recipe_of(X, feature("log", 0))
    with pytest.raises(InputError, match=r"'used' held numbers.*'many'"):
        recipe.transform(make(X.assign(used="many")))
    assert_array_equal(recipe.features(make(X.assign(unused="many"))), recipe.features(X))
    assert names_of(recipe.transform(make(X[["used"]]))) == ["used", *recipe.names]


def test_dates_and_numbers_do_not_pass_for_each_other(make):
    with pytest.raises(InputError, match="among its dates"):
        read(make({"x": [20240131] * 9}), Column("x", "datetime"))
    with pytest.raises(InputError, match="among its dates"):
        read(make({"x": ["01/02/2024"]}), Column("x", "datetime"))
    with pytest.raises(InputError, match="held numbers"):
        read(make({"x": pd.to_datetime(["2024-01-31"] * 9)}), Column("x", "number"))


def test_odd_names_work_and_are_never_overwritten(make):
    lightgbm = pytest.importorskip("lightgbm")
    names = ["a", "b", "a+b", 'it\'s "[x]", {y}', "</script>; DROP TABLE t", "*", "^.*$"]
    X = make({name: [0.5, 1.5 + i, 4.0] for i, name in enumerate(names)})
    recipe = recipe_of(X, feature("sum", 0, 1), feature("ratio", 3, 4), feature("sum", 5, 6))
    result = recipe.transform(X)
    assert names_of(result)[:8] == [*names, "a+b_2"]
    assert list(result["a+b"].to_numpy()) == [0.5, 3.5, 4.0]
    lightgbm.Dataset(recipe.features(X), feature_name=recipe.names).construct()


def test_integer_names_come_out_as_text():
    X = pd.DataFrame([[1.5, 2.0], [3.0, 5.0]])
    result = recipe_of(X, feature("difference", 0, 1)).transform(X[[1, 0]])
    assert result.to_dict("list") == {"0": [1.5, 3], "1": [2, 5], "0-1": [-0.5, -2]}


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame([[1, 2, 3]], columns=["1", "b", "1"]),
        pd.DataFrame([[1, 2]], columns=[1, "1"]),
        pa.table([[1], [2]], ["1", "1"]),
    ],
)
def test_duplicate_names_are_refused(X):
    with pytest.raises(InputError, match="duplicate column names: '1'"):
        to_table(X)


@pytest.mark.parametrize("index", [["b", "a", "b"], [2, 0, 1], [[1, 1, 1], ["x", "y", "x"]]])
def test_the_index_is_kept_and_the_callers_frame_is_not_shared(index):
    X = pd.DataFrame({"a": [1.0, np.inf, 3.0]}, index)
    before = copy.deepcopy(X)
    result = recipe_of(X, feature("square", 0)).transform(X)
    assert result.index.equals(X.index)
    assert_array_equal(result["square(a)"], [1, nan, 9])
    result.iloc[0, 0] = -1
    pd.testing.assert_frame_equal(X, before)


def test_a_row_alone_gets_its_values_in_the_batch(make, mixed):
    X, recipe, expected = mixed
    given = make(X)
    for i in range(0, len(X), 5):
        assert_array_equal(recipe.features(given[i : i + 1]), expected[i : i + 1])


def test_a_dict_is_one_row(mixed):
    X, recipe, expected = mixed
    for row, values in zip(X.to_dict("records"), expected):
        result = recipe.transform({"extra": 1, **row, "start": row["start"].isoformat()})
        assert list(result) == [*X.columns, *recipe.names]
        assert_array_equal([result[name] for name in recipe.names], values)


def test_chunks_and_threads_change_nothing(mixed, monkeypatch):
    X, recipe, expected = mixed
    monkeypatch.setattr(model, "CHUNK_ROWS", (7, 7))
    assert_array_equal(copy.copy(recipe).features(X, n_jobs=2), expected)


def test_no_rows_or_new_levels_give_the_same_columns(make, mixed):
    X, recipe, _ = mixed
    for given in (make(X)[:0], make(X.assign(city="Quito")), make(X.assign(city=nan, end=nan))):
        result = recipe.transform(given)
        assert names_of(result) == [*X.columns, *recipe.names]
        assert len(result) == len(given)


def test_columns_are_matched_by_name(make, mixed):
    X, recipe, _ = mixed
    shuffled = make(X[X.columns[::-1]].assign(extra=1))
    assert recipe.transform(shuffled).equals(recipe.transform(make(X)))
    with pytest.raises(InputError, match=r"missing columns.*'b'\."):
        recipe.transform(make(X.drop(columns=["b"])))


def test_arrays_and_lists_are_matched_by_position():
    rows = [[1.5, "a"], [2.5, "a"], [None, "b"], [4.0, "a"]]
    recipe = recipe_of(rows, feature("square", 0), feature("count", 1), keep_rows=True)
    assert recipe.transform(rows)[1].tolist() == [2.5, "a", 6.25, 3]
    assert recipe.transform(pd.DataFrame(rows, columns=["p", "q"])).columns[0] == "p"
    masked = np.ma.masked_equal([[2, 1], [-9, 1]], -9)
    assert_array_equal(recipe.transform(masked), [[2, 1, 4, 1], [nan, 1, nan, 1]])
    with pytest.raises(InputError, match="X has 1 features"):
        recipe.transform([[1.0]])
    with pytest.raises(InputError, match="named like new features"):
        recipe.transform(pd.DataFrame(rows, columns=["p", "square(x0)"]))


@pytest.mark.parametrize(
    ("X", "error", "cause"),
    [
        (scipy.sparse.eye(3).tocsr(), InputTypeError, "sparse"),
        ("train.csv", InputTypeError, "not str"),
        ({"a": [1, 2]}, InputTypeError, "data frame"),
        (pa.record_batch([[1]], ["a"]), InputTypeError, "RecordBatch"),
        (pd.DataFrame({"a": []}), InputError, "no rows"),
        (np.zeros((3, 0)), InputError, "no columns"),
        (pd.Series([1, 2]), InputError, "2D"),
        ([[1, 2], [3]], InputError, "rows of one length"),
        (np.ones((2, 2), complex), InputError, "Complex"),
        (np.zeros((1, gate.MAX_COLUMNS + 1)), InputError, "limit is 50,000"),
    ],
)
def test_what_is_not_a_table_is_refused(X, error, cause):
    with pytest.raises(error, match=cause):
        to_table(X)


def test_a_lazy_frame_is_refused():
    with pytest.raises(InputTypeError, match="Collect"):
        to_table(pytest.importorskip("polars").LazyFrame({"a": [1]}))


def test_too_many_levels_are_refused(monkeypatch):
    monkeypatch.setattr(kinds, "MAX_LEVELS", 2)
    with pytest.raises(InputError, match="'x' has 3 levels"):
        to_table(objects(*"abcabc"))


def random_cells(random, rows):
    whole = random.integers(-3, 4, rows)
    times = random.integers(-(2**61), 2**61, rows)
    choices = [
        random.choice([0.1, -0.0, 1e300, -np.inf, 1e-320, 7], rows),
        random.normal(size=rows).astype("float32"),
        whole.astype("int8"),
        pd.array(whole * 2**60 + 1, "Int64"),
        whole > 0,
        pd.Categorical(whole),
        pd.Categorical(whole * 2**60 + 1),
        pd.cut(whole, 2),
        random.choice(["", "NA", "1", " a", "é", "True"], rows),
        pd.Series(random.choice(np.array([1, 2.5, "a", b"b", dt.time(9)], object), rows)),
        [Decimal(int(n)) / 4 for n in whole],
        pd.to_datetime(times),
        pd.to_datetime(times, utc=True).tz_convert("America/New_York"),
        pd.to_timedelta(times),
        [dt.date(9_996 + int(n), 12, 31) for n in whole],
    ]
    cells = pd.Series(choices[random.integers(len(choices))])
    return cells.mask(random.random(rows) < random.choice([0, 0, 0.3, 1]))


@pytest.mark.parametrize("seed", range(25))
def test_any_table_reads_the_same_whole_by_rows_and_as_dicts(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({f"c{i}": random_cells(random, 24) for i in range(6)})
    table = to_table(X)
    expected = np.array(table.values)
    assert not (np.abs(expected) > np.finfo("float32").max).any()

    def values(part):
        return list(read_columns(part, table.columns, True, range(6))[0].values())

    assert_array_equal(values(X), expected)
    assert_array_equal(values(X.astype(object)), expected)
    for i in random.choice(24, 4):
        assert_array_equal(values(X[i : i + 1]), expected[:, [i]])
        assert_array_equal(values({name: X[name].iloc[i] for name in X}), expected[:, [i]])
