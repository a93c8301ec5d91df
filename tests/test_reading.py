"""What a level, a number or a date means in a frame or a dict, at fit and later."""

import datetime as dt
import warnings
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from samples import LIBRARIES, convert

from lfe_plugins import LFETransformer
from lfe_plugins.errors import InputError, InputWarning
from lfe_plugins.table import UNSEEN, Column, Gate, read_columns, to_table
from lfe_plugins.target import to_target

nan = np.nan


def fitted(cells, times=3):
    return to_table(pd.DataFrame({"x": pd.concat([pd.Series(cells)] * times)}))


def read(cells, column):
    """Each cell's value, which must be the same in a batch and alone in a dict."""
    batch = pd.DataFrame({"x": pd.concat([pd.Series(cells)] * 9)})
    values = read_columns(batch, [column], True, [0])[0][0][: len(cells)]
    alone = [read_columns({"x": cell}, [column], True, [0])[0][0][0] for cell in cells]
    assert_array_equal(alone, values)
    return values


def spelt(cells, column):
    return [
        "missing" if v != v else "new" if v < 0 else column.levels[int(v)]
        for v in read(cells, column)
    ]


def seconds(*texts):
    return [pd.Timestamp(text).timestamp() for text in texts]


@pytest.mark.parametrize(
    ("at_fit", "later", "levels"),
    [
        (["1", "9", "10+"], ["1.0", " 9", "10+ ", "10"], ["1", "9", "10+", "new"]),
        (["01", "09", "2A"], [1, 9.0, 2], ["01", "09", "new"]),
        (["01", "09", "2A"], ["1", "+9", "2a"], ["01", "09", "new"]),
        (["1.1", "x"], np.array([1.1, 1.2], "float32"), ["1.1", "new"]),
        (["yes", "no"], [True, False], ["yes", "no"]),
        ([True, False, "unknown"], ["TRUE", "no", "f", "1"], ["True", "False", "False", "True"]),
        ([" Köln ", "New York"], ["Ko\u0308ln", "New\u00a0 York"], ["Köln", "New York"]),
        (["NA", "EU"], ["NA", None, "", "null"], ["missing"] * 4),
        (["NA", "EU", None], [" NA", None, " ", "null"], ["NA", "missing", "missing", "missing"]),
        (["1", "01", "1.10", "1.1"], ["01", "1", "1.1", "1.10"], ["01", "1", "1.1", "1.10"]),
        (["NO", "no", "F"], ["no", "NO", "F"], ["no", "NO", "F"]),
    ],
)
def test_a_level_is_found_however_it_is_spelt(at_fit, later, levels):
    assert spelt(later, fitted(at_fit).columns[0]) == levels


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("missing", [[], [None]])
def test_long_whole_keys_stay_distinct(library, missing):
    keys = [2**60 + i for i in range(5)]
    X = pd.DataFrame({"x": pd.array([*keys, *missing] * 4, "Int64")})
    table = to_table(convert(X, library))
    assert_array_equal(table.values[0][:5], range(5))
    later = [keys[1], str(keys[2]), Decimal(keys[3]), keys[4] + 1]
    assert_array_equal(read(later, table.columns[0]), [1, 2, 3, UNSEEN])


def test_large_measurements_stay_numbers():
    nanoseconds = 17 * 10**17 + np.random.default_rng(0).integers(0, 10**15, 50)
    assert fitted(nanoseconds, times=1).columns[0].kind == "number"
    assert fitted([1, 2, 2**63 - 1]).columns[0].kind == "number"


def test_rare_levels_keep_codes_of_their_own_and_are_new_later():
    table = fitted(["1"] * 3 + ["01", "a", "NA", None] + ["b", "7"] * 3, times=1)
    pruned = table.without_rare_levels(3)
    (column,) = pruned.columns
    assert column.levels == ("1", "7", "b")
    assert_array_equal(pruned.values[0][:9], [0, 0, 0, -2, -4, -3, nan, 2, 1])
    later = ["01", "a", "NA", None, "1", " 1", "07"]
    assert spelt(later, column) == ["new", "new", "new", "missing", "1", "1", "7"]
    again = pruned.without_rare_levels(3, counted=np.arange(len(table)) > 0)
    assert again.columns[0].levels == ("7", "b")
    assert len(np.unique(again.values[0][:6])) == 4
    (empty,) = table.without_rare_levels(4).columns
    empty.check()
    assert spelt(["1", None], empty) == ["new", "missing"]


def test_a_batch_of_new_keys_is_warned_of_but_not_a_few_rows_or_rare_keys():
    table = fitted(["a", "b", "c"])
    new = pd.DataFrame({"x": ["A", "B"] * 100})
    with pytest.warns(InputWarning, match="'x' is new since fit"):
        read_columns(new, table.columns, True, [0])
    gate = Gate([Column("x", "code")], True, [0], keys={0: np.array([1.99, 2.0])})
    with pytest.warns(InputWarning):
        gate.read(*gate.open(pd.DataFrame({"x": np.arange(200) + 5})))
    rare = fitted(["a"] * 3 + list("bcde") * 2, times=1).without_rare_levels(3)
    with warnings.catch_warnings():
        warnings.simplefilter("error", InputWarning)
        gate.read(*gate.open(pd.DataFrame({"x": np.full(200, 1.99, "float32")})))
        read_columns(new[:20], table.columns, True, [0])
        read_columns(new.replace("A", "a"), table.columns, True, [0])
        read_columns(new, rare.columns, True, [0])


def test_text_numbers_are_read_in_the_notation_of_fit():
    comma = Column("x", "number", decimal=",")
    assert_array_equal(read(["2.838", "1,5", "(3 €)", "-", "yes"], comma), [2838, 1.5, -3, nan, 1])
    assert_array_equal(
        read(["\uff12\uff0e\uff15", "$2", "12%"], Column("x", "number")), [2.5, 2, 0.12]
    )
    # A cell in another notation must not change what its neighbours mean.
    for cells, column in ((["2.838", "1.5"], comma), (["2.838", "1,5"], Column("x", "number"))):
        with pytest.raises(InputError, match=f"now holds '{cells[1]}'"):
            read(cells, column)
    with pytest.raises(InputError, match="'1,234' may mark decimals or thousands"):
        fitted(["1,234", "2,345"], times=1)
    table = fitted([f"{i},5" for i in range(20)], times=1)
    assert (table.columns[0], table.values[0][1]) == (comma, 1.5)


@pytest.mark.parametrize(
    "form",
    ["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y %H:%M", "%d%b%Y", "%b %d %Y", "%B %d, %Y", "%m/%d/%y"],
)
def test_local_dates_are_dates_and_one_row_is_read_as_they_were(form):
    days = pd.date_range("2024-07-04", periods=40)
    table = fitted(days.strftime(form))
    assert_array_equal(table.values[0][:40], seconds(*days))
    later = [days[0].strftime(form), "2024-07-04", dt.date(2024, 7, 4)]
    assert_array_equal(read(later, table.columns[0]), seconds(days[0]) * 3)


def test_periods_are_their_starts():
    table = fitted(pd.period_range("2024-01", periods=4, freq="M"))
    assert_array_equal(table.values[0][:2], seconds("2024-01-01", "2024-02-01"))
    assert_array_equal(read(["2024-04", "2024Q2"], table.columns[0]), seconds("2024-04-01") * 2)


def test_words_among_dates_are_missing_only_if_fit_saw_some():
    days = ["2024-01-30", "2024-01-31", "2024-02-01"]
    table = fitted([*days, "TBD"])
    assert_array_equal(table.values[0][:4], [*seconds(*days), nan])
    assert_array_equal(read(["pending"], table.columns[0]), [nan])
    with pytest.raises(InputError, match="'TBD' among its dates"):
        read(["TBD"], fitted(days).columns[0])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "03/04/2024"], r"order of day.*%d/%m/%Y or %m/%d/%Y.*to_datetime"),
        (["24/07/17", "25/07/17"], "%d/%m/%y or %y/%m/%d"),
        (["17.07.24", "18.07.24"], "%d.%m.%y or %y.%m.%d"),
        (["10/30/59", "10/30/85"], "'10/30/59' may be in either century"),
        ([*(f"2024-01-{day:02}" for day in range(1, 32)), "2024-02-31"], "'2024-02-31' among"),
    ],
)
def test_doubt_about_dates_is_named(cells, cause):
    with pytest.raises(InputError, match=cause):
        fitted(cells)


def test_one_date_column_settles_another_and_no_later_batch_changes_the_form():
    table = to_table(pd.DataFrame({"x": ["01/02/2024"] * 2, "y": "13/02/2024"}))
    assert_array_equal(table.values[0], seconds("2024-02-01") * 2)
    later = pd.DataFrame({"x": ["01/02/2024", "01/13/2024"]})
    with pytest.raises(InputError, match="'01/13/2024' among its dates, which are in %d/%m/%Y"):
        read_columns(later, table.columns, True, [0])


@pytest.mark.parametrize(
    "cells",
    [["1.2.10", "1.3.11"], ["20-45-77", "30-96-26"], ["2011-12", "2012-13"], ["May", "June"]],
)
def test_codes_that_resemble_dates_are_levels(cells):
    assert fitted(cells).columns[0].kind == "category"


MIDNIGHTS = pd.date_range("2024-01-01", periods=30, freq="10D", tz="Europe/Berlin")


@pytest.mark.parametrize(
    ("cells", "zone"),
    [
        (MIDNIGHTS, "Europe/Berlin"),
        (MIDNIGHTS.astype(object), "Europe/Berlin"),
        (MIDNIGHTS.astype(str), "Europe/Berlin"),
        (MIDNIGHTS.tz_convert("dateutil/Asia/Tokyo"), "Asia/Tokyo"),
        (MIDNIGHTS.tz_convert("America/Halifax").astype(str), "America/Glace_Bay"),
        (MIDNIGHTS.tz_convert(dt.timezone(-dt.timedelta(hours=3.5))), "-03:30"),
        (MIDNIGHTS.tz_convert("+02:00").astype(str), "+02:00"),
        (MIDNIGHTS.tz_convert("UTC"), "UTC"),
        (MIDNIGHTS.tz_convert(None), "UTC"),
    ],
)
def test_a_column_keeps_its_zone(cells, zone):
    for table in (fitted(cells), to_table(pa.table({"x": pa.array(cells)}))):
        assert table.columns[0].zone == zone
        assert_array_equal(table.values[0][:30], seconds(*MIDNIGHTS))


def test_a_time_without_a_zone_is_on_the_columns_clock():
    (column,) = fitted(MIDNIGHTS).columns
    naive = MIDNIGHTS.tz_localize(None)
    for cells in (naive, naive.astype(str), naive.date, MIDNIGHTS.tz_convert("Asia/Tokyo")):
        assert_array_equal(read(cells, column), seconds(*MIDNIGHTS))
    for cells in (naive, MIDNIGHTS):
        values = read_columns(pa.table({"x": cells}), [column], True, [0])[0][0]
        assert_array_equal(values, seconds(*MIDNIGHTS))


@pytest.mark.parametrize(
    "fields",
    [
        {"zone": "Mars/Olympus"},
        {"decimal": ";"},
        {"date_format": "%Q"},
        {"kind": "text"},
        {"kind": "number"},
        {"levels": ("a", "a")},
        {"exact": ("c",)},
    ],
)
def test_loaded_fields_that_cannot_be_used_are_refused(fields):
    column = Column("x", "category", ("a", "b"))
    column.check()
    with pytest.raises(ValueError):
        replace(column, **fields).check()


def test_the_transformer_needs_every_column_and_its_recipe_only_those_it_reads():
    X = pd.DataFrame({"a": np.arange(20) + 0.5, "empty": nan})
    lfe = LFETransformer(strategy="paper").fit(X, np.arange(20) % 2)
    assert list(lfe.transform(X.assign(empty="text"))["empty"]) == ["text"] * 20
    assert list(lfe.recipe_.transform(X[["a"]])) == ["a", *lfe.recipe_.names]
    with pytest.raises(InputError, match=r"missing columns.*'empty'"):
        lfe.transform(X[["a"]])


def test_padding_does_not_split_a_class_and_na_is_one():
    target = to_target(["NA", "EU ", "EU", " NA"], 4)
    assert (target.classes, list(target.labels)) == (("EU", "NA"), [1, 0, 0, 1])
