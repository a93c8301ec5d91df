import numpy as np
import pandas as pd
import pytest

from lfe_plugins.errors import InputError
from lfe_plugins.files import read_table, source
from lfe_plugins.files.delimited import CsvOptions
from lfe_plugins.files.opening import open_source
from lfe_plugins.files.training import Roles, read_training_rows, time_splits


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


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


def test_time_splits_test_only_later_rows_and_other_groups():
    random = np.random.default_rng(0)
    times, groups = random.integers(0, 30, 400), random.integers(0, 40, 400)
    for given in (None, groups):
        splits = time_splits(times, given)
        assert len(splits) == 4
        assert all(times[train].max() < times[test].min() for train, test in splits)
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)
    with pytest.raises(InputError, match="too few"):
        time_splits(np.zeros(9), None)
