import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from samples import every_feature, feature, mixed_table, planted_table, recipe_of

from lfe_plugins import LFETransformer, Recipe
from lfe_plugins.cli import main
from lfe_plugins.files import read_table, source
from lfe_plugins.files.delimited import CsvOptions
from lfe_plugins.files.opening import open_source
from lfe_plugins.files.training import Roles, read_training_rows


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "PART_CELLS", 200)  # So that every file has several parts.
    return tmp_path


@pytest.fixture
def ratio():
    X = pd.DataFrame({"a": [1.5, 2.0], "b": [2.0, 0.5]})
    recipe_of(X, feature("ratio", 0, 1)).save("ratio.json")


def lfe(command):
    return main(command.split())


def save(frame, name):
    (frame.to_parquet if name.endswith("parquet") else frame.to_csv)(name, index=False)


@pytest.mark.parametrize("name", ["train.csv", "train.parquet"])
def test_fit_then_apply_equals_fit_transform(name, capsys):
    X, y = planted_table()
    save(X.assign(Label=y), name)
    assert lfe(f"fit {name} --target label -o recipe.json") == 0
    summary = capsys.readouterr().out
    assert lfe(f"apply recipe.json {name} -o out-{name}") == 0
    transformer = LFETransformer()
    expected, recipe = transformer.fit_transform(X, y), transformer.recipe_
    assert recipe.names
    assert Recipe.load("recipe.json") == recipe
    assert_array_equal(read_table(f"out-{name}")[recipe.names], expected[recipe.names])
    assert all(output.formula in " ".join(summary.split()) for output in recipe.outputs)
    assert str(transformer.verdict_) in summary


def test_options_reach_the_transformer_and_the_report_is_written(folder):
    X, y = planted_table()
    who, weights = np.arange(len(X)) // 3, np.arange(len(X)) % 3 / 2 + 0.5
    save(X.assign(label=y, who=who, w=weights), "train.csv")
    columns = "--target label --group who --weight w --ignore city --cv 4"
    search = "--model linear --transformations difference,ratio --max-features 1 --seed 3"
    assert lfe(f"fit train.csv {columns} {search} -o recipe.json --report report.html") == 0
    expected = LFETransformer(
        "linear", transformations=["difference", "ratio"], max_features=1, cv=4, random_state=3
    ).fit(X.drop(columns="city"), y, groups=who, sample_weight=weights)
    assert len(expected.recipe_.outputs) == 1
    assert Recipe.load("recipe.json") == expected.recipe_
    assert "cost" in (folder / "report.html").read_text("utf-8")


def test_a_bad_formula_is_pointed_at(capsys):
    save(sessions(), "train.csv")
    assert lfe("fit train.csv -t y -o recipe.json --ignore day --suggest x/zz") == 1
    assert capsys.readouterr().err.splitlines()[1:] == ["    x/zz", "      ^"]


def sessions(rows=1_500):
    """Shuffled rows whose label only repeats within a day, which x and z give away."""
    random = np.random.default_rng(0)
    day = random.permutation(rows) // 6
    x, z = random.normal(size=(2, rows))[:, day] + random.normal(0, 0.003, (2, rows))
    dates = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y")
    return pd.DataFrame({"x": x, "z": z, "day": dates, "y": random.integers(0, 2, rows)[day]})


@pytest.mark.parametrize(
    "role", ["--cv 3", "", "--group day", "--time day", "--time day --group day"]
)
def test_no_split_rewards_memorising_a_day(role):
    save(sessions(), "train.csv")
    options = f"--ignore day --transformations neighbour_rate {role}"
    assert lfe(f"fit train.csv -t y -o recipe.json {options}") == 0
    assert Recipe.load("recipe.json").names == []


def test_splits_that_divide_a_day_would_reward_it(capsys):
    """With a group for each row, nothing else is kept together."""
    save(sessions().assign(row=range(1_500)), "train.csv")
    options = "--ignore day --transformations neighbour_rate --group row"
    assert lfe(f"fit train.csv -t y -o recipe.json {options}") == 0
    assert "labels of 1,500 training rows" in capsys.readouterr().out


@pytest.mark.parametrize("given", ["new.csv", "new.parquet"])
@pytest.mark.parametrize("output", ["out.csv", "OUT.CSV.GZ", "out.tsv.xz", "out.parquet"])
def test_every_kind_of_column_through_every_format(given, output):
    X, y = mixed_table()
    recipe = recipe_of(X, *every_feature(), y=y)
    recipe.save("recipe.json")
    save(X[X.columns[::-1]].assign(label=y), given)
    assert lfe(f"apply recipe.json {given} -o {output}") == 0
    result = read_table(output)
    assert list(result.columns) == [*X.columns[::-1], "label", *recipe.names]
    assert_array_equal(result[recipe.names].astype(float), recipe.features(X))
    assert_array_equal(result["a"], X["a"])


def test_the_users_cells_come_out_as_they_went_in(ratio, folder):
    rows = ["\ufeffzip;A;b;note", '00123;1,50; 2;"x; ""y""\nz"', "007;;1e0;=NA "]
    (folder / "new.csv").write_bytes("\r\n".join(rows).encode())
    assert lfe("apply ratio.json new.csv -o out.csv") == 0
    expected = "".join(f"{row};{new}\r\n" for row, new in zip(rows, ["a/b", "0,75", ""]))
    assert (folder / "out.csv").read_bytes() == expected.encode()
    assert lfe("apply ratio.json new.csv -o out.parquet") == 0
    assert list(pd.read_parquet("out.parquet")["zip"]) == ["00123", "007"]


def test_compressed_utf16_keeps_its_byte_order_mark(ratio, folder):
    (folder / "t.csv").write_text("a,b\n1,2\n", "utf-16")
    assert lfe("apply ratio.json t.csv --encoding utf-16 -o out.csv.gz") == 0
    written = gzip.decompress((folder / "out.csv.gz").read_bytes())
    assert written == "a,b,a/b\n1,2,0.5\n".encode("utf-16")


def test_no_rows_give_a_header_on_standard_output(ratio, folder, capsys):
    (folder / "new.csv").write_text("b,a\n")
    assert lfe("apply ratio.json new.csv") == 0
    assert capsys.readouterr().out == "b,a,a/b\n"


def test_levels_that_pandas_read_otherwise_still_match(folder):
    X = pd.DataFrame({"k": [" pad"] * 2 + ["NA"] * 3 + [None] * 4 + ["Köln"] * 5})
    recipe_of(X.assign(n=1), feature("count", 0), keep_rows=True).save("recipe.json")
    (folder / "new.csv").write_bytes("k,n\n pad,1\nNA,1\nnull,1\nKo\u0308ln,1\nnew,1\n".encode())
    assert lfe("apply recipe.json new.csv -o out.csv") == 0
    assert list(read_table("out.csv")["count(k)"]) == [2, 3, 4, 5, 1]


@pytest.mark.parametrize(
    ("text", "command", "cause"),
    [
        ("a,b\n" + "1,2\n" * 300 + "1,x\n", "apply ratio.json t.csv", "line 302: column 'b'"),
        ("a,\x1b[2Jc\n1,2\n", "apply ratio.json t.csv", "no column named 'b'"),
        ("a,b,a/b\n1,2,3\n", "apply ratio.json t.csv", "named like new features"),
        ("a,b\n1,2\n", "apply t.csv ratio.json", "not a recipe"),
        ("a,b\n1,2\n", "apply ratio.json absent.csv", "no such file"),
        ("a,b\n1,2\n", "apply ratio.json old.csv", "would overwrite"),
        ("a,b\n1,2\n3,2\n", "fit t.csv -t b", "only 1 class"),
        ("a,b\n1,2.5\n3,2\n", "fit t.csv -t b --task classification", "continuous"),
        ("a,b\n", "fit t.csv -t b", "no rows"),
        ("a,b\n1,2\n", "fit t.csv -t b --ignore a", "no columns left"),
        ("a,b\nx,2\n", "fit t.csv -t b --time a", "dates or numbers"),
        ("a,w,b\n1,1,2\n1,-1,3\n", "fit t.csv -t b --weight w", "line 3: 'w' is a weight"),
        ("a,b\n1,2\n", "fit t.csv -t b --header-line 9", "empty from line 9 on"),
        ("a,b\n1,2\n", "fit t.csv -t b --model svm", "--model must be one of"),
        ("a,b\n1,2\n", "fit t.csv -t b --report absent/r.html", "Cannot write"),
    ],
)
def test_a_failure_is_one_line_and_harms_no_file(ratio, folder, capsys, text, command, cause):
    (folder / "t.csv").write_text(text)
    old = (folder / "ratio.json").read_text()
    (folder / "old.csv").write_text(old)
    assert lfe(f"{command} -o old.csv") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert line.isprintable()
    assert (folder / "old.csv").read_text() == old
    assert len(list(folder.iterdir())) == 3


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.10", "1.1"], ["1.10", "1.1"]),
        (["2E10", "3"], ["2E10", "3"]),
        (["2e5", "3"], ["2e5", "3"]),
        (["0.12345678901234567891", "1"], ["0.12345678901234567891", "1"]),
        (["0.30000000000000004", "-1.2345678901234568e-05"], [0.1 + 0.2, -1.2345678901234568e-05]),
        (["1.0", ""], [1.0, None]),
        ([str(2**53 + 1), "-4"], [2**53 + 1, -4]),
    ],
)
def test_parquet_output_has_numbers_only_where_no_cell_changes(ratio, folder, cells, expected):
    (folder / "t.csv").write_text("a,b,own\n" + "".join(f"1.50,2,{cell}\n" for cell in cells))
    assert lfe("apply ratio.json t.csv -o out.parquet") == 0
    table = pq.read_table("out.parquet")
    assert (table["own"].to_pylist(), table["a"].to_pylist()) == (expected, [1.5, 1.5])


def test_a_file_with_no_header_is_fitted_and_applied_with_an_option(capsys):
    X, y = planted_table()
    X.assign(y=y).to_csv("t.csv", index=False, header=False)
    fit = f"fit t.csv -t x{X.shape[1]} -o r.json"
    assert lfe(fit) == 1
    assert "--no-header" in capsys.readouterr().err
    assert lfe(f"{fit} --no-header") == lfe("apply r.json t.csv --no-header -o out.csv") == 0
    X.columns = [f"x{i}" for i in range(X.shape[1])]
    recipe = Recipe.load("r.json")
    assert recipe.names
    assert_array_equal(read_table("out.csv")[recipe.names], recipe.features(X))


def test_parquet_views_and_dictionaries_that_differ_by_row_group():
    narrow = {kind: pa.dictionary(pa.int8(), kind) for kind in (pa.string(), pa.int64())}
    keys = np.arange(1_200).reshape(3, -1) // 4
    groups = [
        pa.table(
            {
                "view": pa.array([f"v{k % 7}" for k in some], pa.string_view()),
                "tags": pa.array([["a"]] * len(some), pa.list_(pa.string_view())),
                "key": pa.array(some.astype(str)).dictionary_encode().cast(narrow[pa.string()]),
                "code": pa.array(some * 7 % 300).dictionary_encode().cast(narrow[pa.int64()]),
                "y": pa.array([f"c{k % 2}" for k in some], pa.string_view()),
            }
        )
        for some in keys
    ]
    with pq.ParquetWriter("t.parquet", groups[0].schema) as writer:
        for group in groups:
            writer.write_table(group)
    assert lfe("fit t.parquet -t y -o fitted.json") == 0
    X = read_table("t.parquet")[["view", "key", "code"]]
    recipe = recipe_of(X, *(feature("count", i) for i in range(3)))
    assert [column.kind for column in recipe.columns] == ["category", "category", "code"]
    recipe.save("r.json")
    assert lfe("apply r.json t.parquet -o out.parquet") == 0
    assert pq.read_schema("out.parquet").types[:5] == pq.read_schema("t.parquet").types
    out = read_table("out.parquet")
    assert list(out["key"]) == list(keys.ravel().astype(str))
    assert out["code"].dtype == "category"
    assert_array_equal(out[recipe.names], recipe.features(X))


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_only_columns_that_features_read_are_needed(folder, capsys, output):
    X = pd.DataFrame({"A": [1.5, 2.0], "a": [1.5, 2.0], "b": [2.0, 0.5], "c": [0.5, 1.5]})
    recipe_of(X, feature("ratio", 1, 2)).save("ratio.json")
    recipe_of(X).save("none.json")
    (folder / "t.csv").write_text("b,c,a\n2,words,1\n\n4,x,1\n")
    assert lfe(f"apply ratio.json t.csv -o {output}") == 0
    assert list(read_table(output)["a/b"]) == [0.5, 0.25]
    assert lfe(f"apply none.json t.csv -o {output}") == 0
    assert read_table(output).equals(read_table("t.csv"))
    (folder / "t.csv").write_text("A,b\n1,2\n")
    assert lfe("apply ratio.json t.csv") == 1
    assert "no column named 'a'" in capsys.readouterr().err


def test_a_recipe_fitted_on_an_array_matches_columns_by_position(folder, capsys):
    recipe_of(np.array([[1.5, 2.0, 3.5], [2.5, 0.5, 1.0]]), feature("ratio", 1, 2)).save("r.json")
    (folder / "t.csv").write_text("x1,x2,x3\n9,1,4\n")
    assert lfe("apply r.json t.csv") == 0
    assert capsys.readouterr().out.endswith("\n9,1,4,0.25\n")


def test_a_key_that_is_all_new_is_one_warning(folder, capsys, monkeypatch):
    monkeypatch.setattr(source, "PART_CELLS", 400)
    X = pd.DataFrame({"k": ["a", "b"] * 50, "n": 1})
    recipe_of(X, feature("count", 0)).save("r.json")
    (folder / "t.csv").write_text("k,n\n" + "c,1\n" * 2_000)
    assert lfe("apply r.json t.csv") == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("lfe apply: warning: Nearly every value of the key 'k'")


@pytest.mark.parametrize("option", ["", "--keep-rows"])
def test_rows_are_stored_only_with_keep_rows(capsys, option):
    save(sessions().assign(row=range(1_500)), "train.csv")
    options = f"--ignore day --group row --model linear {option}"
    assert lfe(f"fit train.csv -t y -o r.json {options}") == 0
    recipe = Recipe.load("r.json")
    assert recipe.keep_rows == recipe.holds_rows == bool(option)
    assert "\n".join(recipe.stored) in capsys.readouterr().out


def test_exclude_and_combine_limit_what_features_read():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(1_500, 4)), columns=["A", "B", "C", "D"])
    save(X.assign(y=X["A"] * X["B"] + X["C"] * X["D"] > 0), "t.csv")

    def read(options):
        search = "--model linear --transformations product"
        assert lfe(f"fit t.csv -t y -o r.json {search} {options}") == 0
        names = Recipe.load("r.json").names
        return {"".join(sorted(set(name) & set("ABCD"))) for name in names}

    assert read("") >= {"AB", "CD"}
    assert read("--exclude a") == read("--exclude a --ignore a") == {"CD"}
    assert read("--combine a b --combine c --combine d") == {"AB"}


def test_select_keeps_or_drops_features_by_name_number_or_formula(capsys):
    X = pd.DataFrame({"a": [1.5, 2.0] * 9, "b": [2.0, 0.5] * 9, "k": ["Bonn", "Lyon"] * 9})
    recipe = recipe_of(X, feature("ratio", 0, 1), feature("count", 2), feature("product", 0, 1))
    recipe.save("r.json")
    ratio, count, product = recipe.names
    assert lfe(f"select r.json --keep 3 {ratio} -o kept.json") == 0
    assert Recipe.load("kept.json") == recipe.select([product, ratio])
    assert lfe(f"select r.json --drop {count} 1 -o kept.json") == 0
    assert Recipe.load("kept.json") == recipe.select([product])
    capsys.readouterr()
    assert main(["select", "r.json", "--drop", "a / b", "-o", "kept.json"]) == 0
    assert Recipe.load("kept.json") == recipe.select([count, product])
    assert "1. count(k)\n   2. a * b\n" in capsys.readouterr().out
    assert lfe("select r.json --drop 4 -o kept.json") == 1
    assert "no feature named '4'" in capsys.readouterr().err


def test_for_new_rows_gives_plain_lookups_in_files_and_queries(capsys):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"k": random.integers(0, 90, 900).astype(str), "x": random.normal(size=900)})
    X["k"] = "shop " + X["k"]
    recipe = recipe_of(X, feature("target_rate", 0, variant=1), y=random.integers(0, 2, 900))
    recipe.save("r.json")
    plain = recipe.for_new_rows()
    assert not np.array_equal(plain.features(X), recipe.features(X))
    save(X[["k"]], "new.csv")
    assert lfe("apply r.json new.csv --for-new-rows -o out.csv") == 0
    assert_array_equal(read_table("out.csv")[recipe.names], plain.features(X))
    assert lfe("sql r.json --table t --for-new-rows") == 0
    assert capsys.readouterr().out == plain.to_sql("t") + ";\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "lfe_plugins", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numba", "lightgbm", "torch", "pandas", "sklearn"}
    for name in ("fit", "apply", "select", "recommend", "sql", "train", "benchmark"):
        assert f"\n    {name}" in result.stdout


def test_with_time_named_the_files_order_does_not_matter():
    X, y = planted_table()
    at = np.arange(len(X))
    table = X.assign(label=y, at=at, w=at % 3 + 1, who=at // 7)
    save(table, "sorted.csv")
    save(table.sample(frac=1, random_state=0), "shuffled.csv")
    roles = Roles("label", group="who", time="at", weight="w")
    first, second = (
        read_training_rows(open_source(name, CsvOptions()), roles)
        for name in ("sorted.csv", "shuffled.csv")
    )
    assert first.X.equals(second.X)
    for field in ("y", "groups", "weights"):
        assert_array_equal(getattr(first, field), getattr(second, field))
    assert_array_equal(second.weights / second.weights[0], table["w"])
    assert_array_equal(second.cv.times, first.cv.times)


def test_padding_does_not_split_a_group(folder):
    (folder / "t.csv").write_text("x,who,y\n1,ann,0\n2,ann ,1\n3,bob,0\n")
    rows = read_training_rows(open_source("t.csv", CsvOptions()), Roles("y", group="who"))
    assert rows.groups.tolist() == [0, 0, 1]


def test_the_summary_wraps_long_formulas_and_names_stored_keys(capsys, monkeypatch):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(900, 20))).add_prefix("sensor reading ")
    shop = random.integers(0, 90, 900)
    y = X.sum(axis=1) + 4 * random.normal(size=90)[shop] > 0
    save(X.assign(shop=[f"s{i}" for i in shop], y=y), "t.csv")
    monkeypatch.setenv("COLUMNS", "80")
    assert lfe("fit t.csv -t y -o r.json --transformations linear_score,target_rate") == 0
    summary = capsys.readouterr().out
    assert max(len(line) for line in summary.splitlines() if line.startswith(" ")) <= 80
    assert "more terms" in summary
    assert "lists values of 'shop'" in summary


def test_sql_does_not_overwrite_its_recipe(ratio, capsys):
    assert lfe("sql ratio.json --table t -o ratio.json") == 1
    assert "would overwrite" in capsys.readouterr().err
    assert Recipe.load("ratio.json").names == ["a/b"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [("-o out.xlsx", "Name a .csv"), ("-o out.csv --encoding cp1252", "which cp1252 lacks")],
)
def test_output_that_cannot_be_written(ratio, folder, capsys, options, cause):
    recipe = folder / "ratio.json"
    recipe.write_text(recipe.read_text().replace('"name":"a/b"', r'"name":"\u65e5"'))
    (folder / "t.csv").write_text("a,b\n1,2\n")
    assert lfe(f"apply ratio.json t.csv {options}") == 1
    assert cause in capsys.readouterr().err
    assert len(list(folder.iterdir())) == 2


@pytest.mark.parametrize("form", ["DD/MM/YYYY", "%Q", "%d/%d"])
def test_a_date_format_that_can_read_nothing_is_refused(form, capsys):
    with pytest.raises(SystemExit):
        lfe(f"fit t.csv -t y -o r.json --date-format {form}")
    assert "such as %d/%m/%Y" in capsys.readouterr().err


def test_a_no_break_space_in_a_level_still_matches(folder):
    X = pd.DataFrame({"k": ["New York"] * 3 + ["Bonn"] * 2, "n": 1})
    recipe_of(X, feature("count", 0), keep_rows=True).save("recipe.json")
    (folder / "new.csv").write_bytes("k,n\nNew\u00a0York,1\n".encode())
    assert lfe("apply recipe.json new.csv -o out.csv") == 0
    assert list(read_table("out.csv")["count(k)"]) == [3]
