"""The cheap rivals, event tables, and what is said of each table."""

import numpy as np
import pandas as pd
import pytest

from lfe_plugins import LFEError
from lfe_plugins.benchmark.compare.methods import with_placebo, with_plain_history, with_splines
from lfe_plugins.benchmark.manifest import Events
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.benchmark.tables import planted_table
from lfe_plugins.cli import main
from lfe_plugins.training.corpus import list_tables


def visits(rows=1_800):
    """Each user's taste drifts, so only their recent labels tell the next. Sorted by label."""
    random = np.random.default_rng(0)
    user, day = random.integers(0, 30, rows), random.integers(0, 200, rows)
    taste = 3 * np.sin(day / 20 + random.uniform(0, 7, 30)[user])
    table = pd.DataFrame({
        "at": pd.Timestamp("2024") + pd.to_timedelta(day, "D"),
        "user": [f"u{each}" for each in user],
        "fee": random.normal(size=rows),
        "target": (taste > random.logistic(size=rows)).astype(int),
    })  # fmt: skip
    return table.sort_values("target", ignore_index=True)


@pytest.fixture
def folder(tmp_path):
    visits().to_csv(tmp_path / "visits.csv", index=False)
    for name, rows in {"small": 300, "large": 900}.items():
        X, y = planted_table(rows, 4)
        X.assign(target=y).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "manifest.csv").write_text(
        "name,split,order,time_column,entity_columns,label_delay,source\n"
        "visits,later,,at,user,0s,A clinic\nsmall,first,time,,,,\nlarge,later,,,,,Planted | here\n"
    )
    return tmp_path


def compare(folder, *options):
    assert main(["benchmark", "compare", str(folder), "-o", str(folder / "out"), *options]) == 0
    return pd.read_csv(folder / "out" / "per_table.csv").set_index(["table", "method"])


def test_an_event_table_is_tested_on_its_future_with_its_history(folder, capsys):
    methods = ["--methods", "lfe", "plain_history", "--judges", "linear", "--seeds", "0", "1"]
    results = compare(folder, "--tables", "visits", *methods, "--coverage").loc["visits"]
    assert results.auc["raw"] < 0.65 and results.auc[["lfe", "plain_history"]].min() > 0.75
    assert results.auc.max() < 0.93  # Beyond what the true chances would give.
    assert set(results.seed) == {0} and results.events.all()
    assert "## Linear model, event tables" in capsys.readouterr().out


def test_events_are_cut_by_time_and_their_ties_do_not_show_the_label(folder):
    (source,) = (each for each in list_tables(folder) if each.name == "visits")
    events = {"visits": Events("at", ("user",), "6h")}
    split = Protocol(max_train_rows=100, events=events).load(source)
    assert len(split.y_train) == 1_200 and split.rows["at"].is_monotonic_increasing
    assert split.roles == {"time": "at", "entities": ["user"], "label_delay": "6h"}
    steps = pd.Series(split.y_train).groupby(split.X_train["at"]).diff()
    assert (steps < 0).sum() > 0.7 * (steps > 0).sum()
    for wrong, message in [(Events("user", (), "0s"), "dates"), (Events("when", (), "0s"), "when")]:
        with pytest.raises(LFEError, match=message):
            Protocol(events={"visits": wrong}).load(source)


def history_of(X, y, delay):
    parts = with_plain_history.generate(X[:2], y[:2], X[2:], y[2:], "at", ["user"], delay)
    return pd.concat(parts).drop(columns=X.columns).to_numpy()


def test_plain_history_by_worked_example():
    X = pd.DataFrame({"at": [0.0, 1, 1, 2, 5], "user": list("aaaba"), "fee": [1.0, 2, 6, 9, 10]})
    new = history_of(X, np.array([3.0, 6, 9, 100, 0]), delay=1)
    # Count, time since, five means of the label, the fee less its last and its mean.
    np.testing.assert_array_equal(new[4], [3, 4, 7.5, 6, 6, 6, 6, 6, 7])
    np.testing.assert_array_equal(new[2], [1, 1, *[np.nan] * 5, 5, 5])
    np.testing.assert_array_equal(new[3], [0, *[np.nan] * 8])


def test_plain_history_reads_no_label_before_it_is_due():
    X = visits(600).sort_values("at", ignore_index=True)
    y, now = X.pop("target").to_numpy(), X["at"][300]
    changed = np.where(X["at"] >= now - pd.Timedelta("2D"), 1 - y, y)
    before, after = (history_of(X, labels, "2D") for labels in (y, changed))
    np.testing.assert_array_equal(before[X["at"] <= now], after[X["at"] <= now])
    assert not np.array_equal(before, after, equal_nan=True)


def test_splines_bend_a_linear_model_and_the_placebo_only_reorders():
    X, _ = planted_table(600, 4, categories=1)
    split = Protocol().split(X.mask(X.index.to_series() % 50 == 0, axis=0), X.left.abs() > 0.7)
    parts = split.X_train, split.y_train, split.rows.iloc[400:]
    curved = split.judge("linear", pd.concat(with_splines.generate(*parts)))
    assert curved["error"] < split.judge("linear", split.rows)["error"] / 5
    placebo = pd.concat(with_placebo.generate(*parts))
    assert list(placebo) == list(X)[::-1] and placebo[X.columns].equals(split.rows)


def test_skrub_reads_strings_and_tabprep_has_its_own_booster(tmp_path):
    X, y = planted_table(240, 4)
    words = np.where(y, "late payer", "good client")
    table = X[["left", "right"]].assign(
        note=[f"{w} no. {i}" for i, w in enumerate(words)], target=y
    )
    table.to_csv(tmp_path / "notes.csv", index=False)
    X.assign(target=y).to_csv(tmp_path / "planted.csv", index=False)
    options = ["--tables", "notes", "--methods", "skrub", "--judges", "linear"]
    errors = 1 - compare(tmp_path, *options).auc["notes"]
    assert errors["skrub"] < errors["raw"] / 5

    options = ["--tables", "planted", "--methods", "tabprep_booster", "booster_alone"]
    results = compare(tmp_path, *options, "--judges", "lightgbm", "linear").loc["planted"]
    own = results.drop("raw")
    assert set(own.judge) == {"lightgbm"} and (own.model_seconds > 0).all()
    assert own.auc["tabprep_booster"] > own.auc["booster_alone"] + 0.1
    assert own.added["tabprep_booster"] > own.added["booster_alone"] == 0


def test_each_table_has_its_source_and_absolute_figures(folder, capsys):
    options = ["--tables", "small", "large", "--methods", "splines", "plain_history"]
    results = compare(
        folder, *options, "--judges", "linear", "--seeds", "0", "1", "--seen", "first"
    )
    # The manifest puts one in time, so it has a single split.
    assert results.groupby("table").seed.nunique().to_dict() == {"large": 2, "small": 1}
    first = results[results.seed == 0]
    splines, raw = (first.xs(method, level="method") for method in ("splines", "raw"))
    assert len(first) == 4
    assert splines.seen.to_dict() == {"large": False, "small": True}
    assert splines.source["large"] == "Planted | here"
    assert splines.cut["small"] == pytest.approx(
        100 - 100 * (1 - splines.auc["small"]) / (1 - raw.auc["small"]), abs=0.01
    )
    page = (folder / "out" / "per_table.md").read_text("utf-8")
    assert f"AUC {raw.auc['small']:.4f}" in page and r"Planted \| here" in page
    assert "| Seen" in capsys.readouterr().out


def test_rows_trains_on_exactly_so_many_and_names_the_smaller_tables_once(folder, capsys):
    results = compare(folder, "--rows", "500", "--methods", "placebo", "--judges", "linear")
    assert set(results.train_rows) == {500}
    assert set(results.index.get_level_values("table")) == {"large", "visits"}
    assert capsys.readouterr().out.count("It can train on 200 rows, not 500.") == 1


def test_a_long_tailed_amount_is_judged_by_its_logarithm():
    amounts = np.random.default_rng(0).lognormal(sigma=2, size=900)
    X, protocol = pd.DataFrame({"amount": amounts}), Protocol(task="auto")
    split = protocol.split(X, amounts)
    assert split.is_logged and (split.y_train == np.log1p(split.X_train.amount)).all()
    assert not any(protocol.split(X, y).is_logged for y in (amounts - 1, np.log1p(amounts)))
