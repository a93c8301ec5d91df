import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from lfe_plugins.errors import InputError
from lfe_plugins.files import read_table, source
from lfe_plugins.files.delimited import CsvOptions
from lfe_plugins.files.opening import open_source
from lfe_plugins.files.training import Roles, read_training_rows
from lfe_plugins.table import Column, read_columns, to_table


def training_rows(path, *roles, max_rows=None, **named):
    return read_training_rows(open_source(path, CsvOptions()), Roles(*roles, **named), max_rows)


def test_column_types(save):
    rows = [
        "zip,big,flag,answer,account",
        f"00123,{2**60 + 1},TRUE,None,{'0' * 18}7",
        "4,1,false,,1",
    ]
    table = read_table(save("\n".join(rows)))
    assert list(table["zip"].cat.categories) == [123, 4]
    assert table.iloc[0].tolist() == [123, 2**60 + 1, True, "None", "0" * 18 + "7"]
    assert pd.isna(table["answer"][1])


@pytest.mark.parametrize(
    "cells",
    [
        ("31/01/2024", "01/02/2024 13:30"),
        ("1/31/24", "2/1/24 1:30 PM"),
        ("31.01.2024", "01.02.2024 13:30:00"),
        ("31 Jan 2024", "1 Feb 2024 13:30"),
    ],
)
def test_dates_in_local_forms(save, cells):
    dates = read_table(save("day,n\n" + "".join(f"{cell},1\n" for cell in cells)))["day"]
    assert list(dates) == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01 13:30")]


@pytest.mark.parametrize(
    ("text", "cause", "option", "value"),
    [
        ("x;y\n1.234;a\n", "'1.234' in column 'x'.*--decimal", {"decimal": ","}, 1234),
        ('x,y\n"1,234",a\n', "'1,234' in column 'x'.*--decimal", {"decimal": ","}, 1.234),
        ("x;y\n1.5;2,5\n", "both.*--decimal", {"decimal": "."}, 1.5),
        (
            "x,y\n01/02/2024,a\n",
            "'01/02/2024' in column 'x'.*--date-format",
            {"date_format": "%d/%m/%Y"},
            pd.Timestamp("2024-02-01"),
        ),
    ],
)
def test_doubt_is_named_and_an_option_settles_it(save, text, cause, option, value):
    with pytest.raises(InputError, match=cause):
        read_table(save(text))
    assert read_table(save(text), **option)["x"][0] == value


def test_one_column_settles_another(save):
    table = read_table(save("x;y;from;to\n1.234;0,5;01/02/2024;13/02/2024\n"))
    assert (table["x"][0], table["from"][0]) == (1234, pd.Timestamp("2024-02-01"))


def test_a_stray_word_among_numbers_is_pointed_out(save):
    file = open_source(save("x,y\n" + "1.5,a\n" * 20 + "about 2,b\n"), CsvOptions())
    file.to_pandas()
    assert "line 22: column 'x' holds 'about 2' among numbers" in file.notes[0]


def test_roles_are_found_in_any_case_and_are_not_features(save):
    text = "ID,who,w,x,Label\n1,ann,2,0.5,None\n2,bo,6,1.5,Some\n3,ann,4,2.5,None\n"
    rows = training_rows(save(text), "label", group="who", weight="w", ignore=["id"])
    assert rows.X.to_pydict() == {"x": [0.5, 1.5, 2.5]}
    assert list(rows.y) == ["None", "Some", "None"]
    assert (list(rows.groups), list(rows.weights)) == ([0, 1, 0], [0.5, 1.5, 1])
    with pytest.raises(InputError, match=r"no column named 'class'.*'Label'"):
        training_rows(save(text), "class")
    with pytest.raises(InputError, match="line 3: 'Label' is missing"):
        training_rows(save(text.replace("Some", "")), "label")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_long_file_is_sampled_in_order_with_its_rare_class(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(source, "PART_CELLS", 700)
    frame = pd.DataFrame({"x": np.arange(3_000) + 0.5, "label": ["a", "b"] * 1_500})
    frame.loc[[5, 2_990], "label"] = "rare"
    getattr(frame, f"to_{suffix}")(tmp_path / f"t.{suffix}", index=False)
    rows = training_rows(tmp_path / f"t.{suffix}", "label", max_rows=100)
    taken = rows.X["x"].to_numpy().astype(int)
    assert 97 <= len(taken) <= 100
    assert (np.diff(taken) > 0).all()
    assert list(rows.y) == list(frame["label"][taken])
    assert list(taken[rows.y == "rare"]) == [5, 2_990]
    assert rows.weights.sum() == pytest.approx(rows.rows_in_file) == 3_000


def fitted_columns(path, **options):
    rows = read_training_rows(open_source(path, CsvOptions(**options)), Roles("y"))
    return to_table(rows.X).columns


def read_later(path, columns, used=1, **options):
    """The values of the first columns, read a part at a time as `lfe apply` reads them."""
    file, wanted = open_source(path, CsvOptions(**options)), columns[:used]
    file.expect(columns)
    names = {column.name: column for column in wanted}
    tables = [file.as_fitted(part, names) for part in file.parts(list(names))]
    values, _ = read_columns(pa.concat_tables(tables), wanted, True, range(used))
    return np.concatenate(list(values.values())).tolist()


def seconds(*days):
    return [pd.Timestamp(day).timestamp() for day in days]


def test_the_decimal_mark_of_fit_holds_unless_a_file_or_an_option_shows_another(save):
    path = save("x\tz\tversion\ty\n2.838\t7\t1.2\ta\n12\t8\t1.3\tb\n")
    columns = fitted_columns(path, decimal=",")
    assert read_later(path, columns) == [2838, 12]
    assert read_later(path, columns, decimal=".") == [2.838, 12]
    assert read_later(save("x,z\n2.838,1\n1.5,1\n"), columns) == [2.838, 1.5]
    assert read_later(save("x,z\n2.838,0.5\n"), columns) == [2.838]
    assert read_later(save("x,z\n2.838,anything\n"), columns) == [2838]
    columns = fitted_columns(save('x,y\n"1,234.5",a\n2,b\n'))
    assert read_later(save('x,y\n"1,234",a\n'), columns) == [1234]


def test_the_date_form_of_fit_holds_unless_a_file_or_an_option_shows_another(save):
    columns = fitted_columns(save("x,z,y\n13/01/2024,13/01/2024,a\n"))
    row = "x,z\n04/07/2024,04/07/2024\n"
    assert read_later(save(row), columns) == seconds("2024-07-04")
    assert read_later(save(row), columns, date_format="%m/%d/%Y") == seconds("2024-04-07")
    assert read_later(save("x,z\n04/07/2024,04/13/2024\n"), columns) == seconds("2024-04-07")
    assert read_later(save("x,z\n2024-04-07,\n"), columns) == seconds("2024-04-07")
    mixed = fitted_columns(save("x,z,y\n13/01/2024,01/13/2024,a\n"))
    assert read_later(save("x,z\n04/07/2024,04/13/2024\n"), mixed) == seconds("2024-07-04")


def test_later_rows_settle_what_the_first_parts_leave_in_doubt(save, monkeypatch):
    monkeypatch.setattr(source, "PART_CELLS", 30)
    days = pd.date_range("2024-01-01", periods=14).repeat(10)
    amounts = ["1.234"] * 139 + ["0,5"]
    rows = (
        f"{day:%d/%m/%Y};{amount};{i % 2}\n" for i, (day, amount) in enumerate(zip(days, amounts))
    )
    path = save("x;z;y\n" + "".join(rows))
    columns = Column("x", "datetime"), Column("z", "number")
    assert read_later(path, columns, used=2) == seconds(*days) + [1234] * 139 + [0.5]
    sample = training_rows(path, "y", max_rows=4).X
    assert set(sample["x"].to_pylist()) <= set(days)
    assert sample["z"][0].as_py() == 1234


def test_a_file_that_changes_its_date_form_is_refused_at_that_line(save, monkeypatch):
    monkeypatch.setattr(source, "PART_CELLS", 4)
    path = save("x,y\n" + "13/01/2024,a\n" * 5 + "01/13/2024,a\n")
    with pytest.raises(InputError, match=r"line 7: column 'x' holds '01/13/2024'.*--date-format"):
        read_later(path, [Column("x", "datetime")])


def test_two_digit_years(save):
    path = save("x,y\n17.07.24,a\n")
    with pytest.raises(InputError, match=r"--date-format %d.%m.%y or --date-format %y.%m.%d"):
        read_table(path)
    columns = fitted_columns(path, date_format="%d.%m.%y")
    assert read_later(path, columns) == seconds("2024-07-17")
    with pytest.raises(InputError, match=r"line 3: .*'10/30/59' may be in either century"):
        read_table(save("x,y\n10/30/85,a\n10/30/59,b\n"), date_format="%m/%d/%y")


@pytest.mark.parametrize(
    ("cell", "form"),
    [
        ("2024-07-17", None),
        ("17Jul2024", None),
        ("Jul 17 2024", None),
        ("20240717", "%Y%m%d"),
        ("2024-17-07", "%Y-%d-%m"),
        ("00h00 17/07/2024", "%Hh%M %d/%m/%Y"),
    ],
)
def test_dates_with_a_word_among_them(save, cell, form):
    path = save(f"x,y\n{cell},a\nTBD,b\n")
    columns = fitted_columns(path, date_format=form)
    expected = [*seconds("2024-07-17"), np.nan]
    assert_array_equal(read_later(path, columns), expected)
    frame = pd.DataFrame({"x": [cell, "TBD"]})
    assert_array_equal(read_columns(frame, columns, True, [0])[0][0], expected)


def test_a_files_offsets_give_the_zone_of_its_later_times(save):
    columns = fitted_columns(save("x,y\n2024-01-01 00:00+01:00,a\n2024-07-01 00:00+02:00,b\n"))
    assert read_later(save("x,y\n2024-08-01,a\n"), columns) == seconds("2024-07-31 22:00")


def test_levels_in_a_file_are_those_of_a_frame(save):
    cells = [" pad", "NA", "", "01", "no"] * 3
    path = save("x,y\n" + "".join(f"{cell},a\n" for cell in cells))
    columns = fitted_columns(path)
    assert columns == to_table(pd.DataFrame({"x": cells})).columns
    assert columns[0].levels == ("01", "NA", "no", "pad")
    later = read_later(save("x,y\n1.0,a\nNA,a\npad ,a\nFALSE,a\n,a\n"), columns)
    assert_array_equal(later, [0, 1, 3, 2, np.nan])


def test_na_is_a_class_among_words_and_missing_among_numbers(save):
    assert list(training_rows(save("x,y\n1,NA\n2,EU\n3, NA\n"), "y").y) == ["NA", "EU", "NA"]
    with pytest.raises(InputError, match="line 3: 'y' is missing"):
        training_rows(save("x,y\n1,0\n2,NA\n3,1\n"), "y")


def test_classes_that_may_be_slips_are_pointed_out(save):
    file = open_source(save("x,y\n1,bad\n2,BAD.\n3,good\n4,NA\n"), CsvOptions())
    read_training_rows(file, Roles("y"))
    assert file.notes == [
        "'bad' and 'BAD.' in 'y' are taken as two classes.",
        "'NA' in 'y' is taken as a class, not as missing.",
    ]


def test_a_gap_does_not_merge_long_keys(tmp_path):
    keys = [2**60 + 1, 2**60 + 2]
    (tmp_path / "t.csv").write_text(f"key,n\n{keys[0]},1\n{keys[1]},\n,3\n")
    frame = read_table(tmp_path / "t.csv")
    assert frame["key"].dropna().tolist() == keys
    assert frame["n"].dtype == float


def test_the_time_may_be_local_dates_in_parquet_text(tmp_path):
    days = pd.date_range("2024-01-01", periods=40)[::-1].strftime("%d/%m/%Y")
    frame = pd.DataFrame({"day": days, "x": range(40), "y": [0, 1] * 20})
    frame.to_parquet(tmp_path / "t.parquet")
    file = open_source(tmp_path / "t.parquet", CsvOptions())
    rows = read_training_rows(file, Roles("y", time="day"))
    assert rows.X["x"].to_pylist() == list(range(40))[::-1]
