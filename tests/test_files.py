import bz2
import csv
import gzip
import io
import lzma
import os
import stat
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pytest
from numpy.testing import assert_array_equal

from lfe_plugins._utils.atomic import atomic_path
from lfe_plugins.errors import InputError
from lfe_plugins.files import delimited, read_table, source
from lfe_plugins.files.delimited import CsvOptions
from lfe_plugins.files.opening import open_source
from lfe_plugins.files.source import Part

CLEAN = "amount,city,label\n1234.5,New York,yes\n-2.25,Köln,no\n,Köln,yes\n"
nan = np.nan


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("1234.5", '"$1,234.50"').replace("-2.25", "(2.25)"),
        CLEAN.replace("\n,", "\nn/a,").replace("-2.25", "−225%"),
        "\ufeff" + CLEAN.replace("amount", '"amount"').replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.rstrip(),
        "Sales report\n\n" + CLEAN,
        "Sales report,,\n,,\n" + CLEAN,
        "Exported,2024-01-31\n" + CLEAN,
        "# saved, on Monday\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
    ],
)
def test_csv_as_people_save_it(save, text):
    table = read_table(save(text))
    assert list(table.columns) == ["amount", "city", "label"]
    assert_array_equal(table["amount"], [1234.5, -2.25, nan])
    assert list(table["city"]) == ["New York", "Köln", "Köln"]


def test_other_encodings_and_compression(save):
    expected = read_table(save(CLEAN))
    assert read_table(save(gzip.compress(CLEAN.encode()), "table.csv.gz")).equals(expected)
    for encoding in ("cp1252", "utf-16"):
        path = save(CLEAN.encode(encoding))
        assert read_table(path, encoding=encoding).equals(expected)
        with pytest.raises(InputError, match="--encoding"):
            read_table(path)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "t.csv", "is empty"),
        ("a,b,a\n1,2,3\n", "t.csv", "duplicate column names: 'a'"),
        ('a,b\n1,"two\nlines"\n3\n5,6\n', "t.csv", "line 4: 1 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "t.csv", "line 3: 3 cells"),
        ('a,b\n1,"open\n3,4\n', "t.csv", "line 2.*quotes"),
        (b"PK\x03\x04\x00\x00", "t.xlsx", "an Excel workbook"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "t.csv.gz", "Cannot read"),
        (b"PAR1 and no more", "t.parquet", "not a whole Parquet file"),
    ],
)
def test_a_broken_file_is_refused(save, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(content, name))


@pytest.mark.parametrize(
    ("name", "pack"),
    [("T.CSV.GZ", gzip.compress), ("t.csv.Bz2", bz2.compress), ("t.csv.xz", lzma.compress)],
)
def test_compression_is_read_whatever_the_case_of_its_suffix(save, name, pack):
    assert read_table(save(pack(CLEAN.encode()), name)).equals(read_table(save(CLEAN)))
    with pytest.raises(InputError, match="Cannot read"):
        read_table(save(pack(CLEAN.encode())[:-12], name))


def test_other_formats_are_refused_by_name(save, tmp_path):
    pyarrow.feather.write_feather(pa.table({"a": [1]}), tmp_path / "t.Feather")
    with zipfile.ZipFile(tmp_path / "t.ZIP", "w") as archive:
        archive.writestr("t.csv", CLEAN)
    for path, name in [
        (tmp_path / "t.Feather", "a Feather"),
        (tmp_path / "t.ZIP", "a ZIP archive"),
        (save("@relation t\n@attribute a real\n@data\n1\n", "t.arff"), "an ARFF file"),
        (save(gzip.compress(b'{"a":1,"b":2}\n' * 3), "t.jsonl.gz"), "a JSON Lines file"),
        (save(CLEAN.encode("utf-16")), "in UTF-16"),
    ]:
        with pytest.raises(InputError, match=f"is {name}"):
            read_table(path)
    assert read_table(save(CLEAN.replace(",", "\t"), "export.xls")).shape == (3, 3)


def people(rows=60):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "job": random.choice(["State-gov", "Private", "?"], rows),
            "name": [f"Person {i}" for i in range(rows)],
            "gain": random.gamma(2, 900, rows).round(1),
            "town": random.choice(["Bonn", "Lyon"], rows),
            "label": random.integers(0, 2, rows),
        }
    )


@pytest.mark.parametrize("columns", [[0, 1, 2, 3, 4, 5], [0, 3, 5], [1, 4], [3, 4]])
def test_a_file_with_no_header_is_noticed_and_an_option_reads_it(save, columns):
    table = people().iloc[:, columns]
    table = table[table.iloc[:, 0] != "?"]
    path = save(table.to_csv(header=False, index=False).replace(",", ", ") + "\n")
    with pytest.raises(InputError, match=r"no header: line 1 .*--no-header.*--header-line 1"):
        read_table(path)
    expected = read_table(save(table.to_csv(index=False), "named.csv"))
    expected.columns = [f"x{i}" for i in range(len(columns))]
    assert read_table(path, header=False).equals(expected)


@pytest.mark.parametrize(
    "names", ["0,1,2,3", "0,1,2,label", ",0,2,5", "1990,2000,2005,2010", "400.5,402.1,380,label"]
)
@pytest.mark.parametrize("most", [3, 5_000])
def test_numbers_can_be_names(save, names, most):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, most, (50, 4)))
    assert read_table(save(f"{names}\n{table.to_csv(header=False, index=False)}")).shape == (50, 4)


def test_names_that_look_like_data_are_taken_at_the_users_word(save):
    path = save("7,3\n" + "1,9\n8,2\n" * 9)
    assert list(read_table(path, header_line=1).columns) == ["7", "3"]


@pytest.mark.parametrize("seed", range(30))
def test_any_csv_gives_its_cells_text_and_lines(save, monkeypatch, seed):
    """Small parts, so that some are plain enough for Arrow's reader and some are not."""
    monkeypatch.setattr(source, "PART_CELLS", 12)
    random = np.random.default_rng(seed)
    delimiter, newline = ",;\t|"[seed % 4], ["\n", "\r\n", "\n"][seed % 3]
    plain, odd = (
        ["1.10", "NA", "é", "a b ", "", "\ufeffx"],
        ['5"', ",;\t|", "x\ny", "\r", "\u2028y"],
    )
    names = ["a", "b", "c", "d"]
    text, expected = delimiter.join(names) + newline, []
    for _ in range(80):
        row = [*random.choice(plain * 6 + odd, 3), "z"]
        written = io.StringIO()
        csv.writer(written, delimiter=delimiter, quoting=int(random.integers(2))).writerow(row)
        record = written.getvalue().removesuffix("\r\n")
        expected.append((row, record, len(io.StringIO(text, newline="").readlines()) + 1))
        between = ["", delimiter * 3, '""' + delimiter * 3, delimiter.join(names)]
        text += record + newline + (random.choice(between) + newline) * (random.random() < 0.1)
    parts = list(open_source(save(text), CsvOptions(delimiter=delimiter)).parts(names))
    whole = Part.join(parts)
    rows = [list(row.values()) for row in whole.table.to_pylist()]
    records = [record for part in parts for record in part.records]
    assert list(zip(rows, records, whole.places)) == expected


def test_an_endless_line_is_refused_without_being_held(save, monkeypatch):
    monkeypatch.setattr("lfe_plugins.files.text.LONGEST_LINE", 1_000)
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 1_000)
    monkeypatch.setattr(source, "PART_CELLS", 100)
    for start in ("", "a,b\n" + "1,2\n" * 500, 'a,b\n1,"x\n'):
        path = save(start + "12," * 2_000_000)
        tracemalloc.start()
        with pytest.raises(InputError, match="a line of more than 1,000 characters"):
            read_table(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2_000_000


def test_a_categorical_of_numbers_in_parquet_stays_one(tmp_path):
    table = pd.DataFrame({"zip": pd.Categorical([80331, 10115, None]), "n": [1, 2, 3]})
    table.to_parquet(tmp_path / "t.PARQUET")
    read = read_table(tmp_path / "t.PARQUET")
    assert [dtype.name for dtype in read.dtypes] == ["category", "int64"]
    assert_array_equal(read["zip"].astype(float), [80331, 10115, nan])


def test_a_failed_write_harms_nothing(save, tmp_path):
    path = save("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_replacing_a_file_keeps_its_mode_and_links(save, tmp_path):
    path, link = save("old"), tmp_path / "link.csv"
    path.chmod(0o600)
    link.symlink_to(path)
    with atomic_path(link) as temporary:
        temporary.write_text("new")
    assert (link.is_symlink(), path.read_text()) == (True, "new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with atomic_path(tmp_path / "pipe") as path:
        assert path == tmp_path / "pipe"
    assert path.is_fifo()
