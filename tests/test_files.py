import gzip
import os
import stat

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lfe_plugins.errors import InputError
from lfe_plugins.files import atomic_path, read_table

CLEAN = "amount,city,label\n1234.5,New York,yes\n-2.25,Köln,no\n,Köln,yes\n"
nan = np.nan


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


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
        (b"PK\x03\x04\x00\x00", "t.xlsx", "Save it as CSV"),
        (gzip.compress(CLEAN.encode())[:-12], "t.csv.gz", "Cannot read"),
        (b"PAR1 and no more", "t.parquet", "not a whole Parquet file"),
    ],
)
def test_a_broken_file_is_refused(save, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read_table(save(content, name))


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
