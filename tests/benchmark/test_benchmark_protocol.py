"""Splits, judges, statistics and Markdown, against values worked out by hand."""

import numpy as np
import pandas as pd
import pytest

from lfe_plugins import LFEError
from lfe_plugins.benchmark import gains
from lfe_plugins.benchmark.compare import JUDGE_TITLES
from lfe_plugins.benchmark.compare.methods import worker
from lfe_plugins.benchmark.compare.write_up import write_up
from lfe_plugins.benchmark.markdown import markdown_table
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.benchmark.tables import planted_table
from lfe_plugins.training.judges import JUDGES, Problem, judge, score


def numbered(rows):
    return pd.DataFrame({"row": range(rows)})


def test_split_is_stratified_disjoint_and_capped():
    split = Protocol(max_train_rows=300).split(numbered(900), np.arange(900) % 3 == 0)
    assert np.bincount(split.y_train).tolist() == [200, 100]
    assert np.bincount(split.y_test).tolist() == [400, 200]
    assert sorted(split.rows.row) == list(range(900))
    assert (np.append(split.y_train, split.y_test) == (split.rows.row % 3 == 0)).all()


def test_shuffling_changes_only_the_order_in_which_methods_get_the_training_rows():
    X, y = planted_table(300, 4, categories=1)
    ordered, shuffled = (Protocol(shuffle=s).split(X.assign(row=X.index), y) for s in (False, True))
    assert ordered.X_train.row.tolist() == sorted(shuffled.X_train.row)
    assert not shuffled.X_train.row.is_monotonic_increasing
    scores = [split.judge("lightgbm", split.rows)["log_loss"] for split in (ordered, shuffled)]
    assert scores[0] == scores[1]


def test_time_ordered_split_trains_on_the_past():
    split = Protocol().split(numbered(90), np.arange(90) % 2, by_time=True)
    assert split.X_train.row.tolist() == list(range(60))
    assert split.rows.row.tolist() == list(range(90))


def test_other_tools_get_only_floats_and_categories_under_plain_names():
    X = pd.DataFrame({"a+b": True, "[key]": ["x", "y"] * 15, "day": pd.Timestamp("2000-01-03")})
    rows = Protocol().split(X, np.arange(30) % 2).plain().rows
    assert rows.dtypes.astype(str).to_dict() == {"c0": "float64", "c1": "category", "c2": "float64"}
    assert rows.iloc[0, [0, 2]].tolist() == [1, 2]


def test_only_the_five_commonest_classes_are_kept():
    labels = np.repeat(np.array([*"abcdef", None]), [9, 30, 30, 30, 30, 30, 60])
    split = Protocol().split(numbered(len(labels)), labels)
    assert sorted(split.rows.row) == list(range(9, 159))
    assert np.bincount(split.y_train).tolist() == [20] * 5


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0] * 87 + [1] * 3, "two classes"), ([0] * 70 + [1] * 20, "class is missing")],
)
def test_unusable_labels_are_refused(labels, message):
    with pytest.raises(LFEError, match=message):
        Protocol().split(numbered(90), labels, by_time=True)


def test_categories_share_codes_and_infinities_become_gaps():
    train = pd.DataFrame({"key": ["b", None, "a"], "x": [1, np.inf, 1e300]})
    test = pd.DataFrame({"key": ["a", "new"], "x": [2.0, -np.inf]})
    problem = Problem.from_frames(train, np.array([0, 1, 0]), test)
    np.testing.assert_array_equal(problem.train, [[0, 1], [1, np.nan], [2, np.nan]])
    np.testing.assert_array_equal(problem.test, [[2, 2], [3, np.nan]])
    assert problem.categorical.tolist() == [True, False]


def test_a_column_that_is_constant_in_training_does_not_move_the_linear_judge():
    X, _ = planted_table(300, 4)
    y, wider = X.left.to_numpy() + X.right.to_numpy() ** 2, X.assign(late=0.1)
    wider.loc[200:, "late"] = 1e8
    errors = [judge("linear", r[:200], y[:200], r[200:], y[200:])["error"] for r in (X, wider)]
    assert errors[1] == pytest.approx(errors[0])


def test_a_method_s_categories_stay_categories_when_the_parts_have_other_levels(tmp_path):
    train, test = (pd.DataFrame({"key": pd.Categorical(levels)}) for levels in ([1, 2], [2, 3]))
    worker.save(tmp_path / "features.parquet", train, test)
    assert pd.read_parquet(tmp_path / "features.parquet")["0"].tolist() == ["1", "2", "2", "3"]


def test_scores():
    second = np.array([0.2, 0.6, 0.4, 0.8])
    assert score(np.array([0, 0, 1, 1]), np.c_[1 - second, second]) == pytest.approx(
        {"error": 0.25, "log_loss": -np.log(0.8 * 0.4) / 2, "f1": 0.5}
    )


@pytest.mark.parametrize("name", JUDGES)
def test_every_judge_rewards_the_planted_feature(name):
    X, y = planted_table(600, 4, categories=1)
    X.loc[::7, "left"] = np.nan
    better = X.assign(gap=X.high - X.low, product=X.left * X.right)
    raw, planted = (judge(name, t[:300], y[:300], t[300:], y[300:]) for t in (X, better))
    assert planted["error"] < min(0.9 * raw["error"], 0.25)


def test_the_command_offers_every_judge():
    assert tuple(JUDGES) == tuple(JUDGE_TITLES)


def result(table, method, error, **more):
    scores = {"error": error, "log_loss": 0.5, "f1": 0.5, "seconds": 1.0, "model_seconds": 1.0}
    key = {"table": table, "seed": 0, "judge": "linear", "method": method, "status": "ok"}
    return {**key, **scores, **more}


@pytest.fixture
def results():
    return pd.DataFrame(
        [
            *(result(table, "raw", 0.2) for table in "abc"),
            result("a", "raw", 0.4, seed=1),
            result("a", "lfe", 0.1),
            result("a", "lfe", 0.28, seed=1),
            result("b", "lfe", 0.18),
            result("c", "lfe", 0.21),
            result("a", "peer", 0.16, seconds=4.0),
            result("b", "peer", 0.5, seconds=16.0),
            result("c", "peer", np.nan, status="timeout", reason="too slow"),
            result("a", "broken", np.nan, status="failed", reason="a bug"),
            result("solved", "raw", 0.001),
            result("solved", "lfe", 0.0),
        ]
    )


def test_summary_counts_tables_and_harm(results):
    methods = gains.by_method(gains.per_table(gains.against_raw(results)))
    columns = ["tables", "cut", "median_cut", "worst_cut", "hurt", "seconds"]
    assert methods.loc["lfe", columns].tolist() == pytest.approx([3, 15, 10, -5, 1, 1])
    assert methods.loc["peer", columns].tolist() == pytest.approx([2, -40, -40, -100, 1, 8])
    assert methods.loc["lfe", ["won", "lost", "auc"]].tolist() == pytest.approx([2, 1, 2.42 / 3])
    assert methods.loc["raw", ["won", "lost"]].tolist() == [0, 0]


def test_the_write_up_counts_and_names_failures(results, tmp_path):
    facts = Protocol().split(*planted_table(90, 4)).facts
    about = pd.DataFrame({"seen": False}, index=results.table.unique())
    text = write_up(results.assign(**facts), [], tmp_path, about)
    rows = [[cell.strip() for cell in line.split("|")] for line in text.splitlines()[2:8]]
    failed = {row[1]: row[-2] for row in rows if row[1] in ("Method", "lfe", "peer", "broken")}
    assert failed == {"Method": "Failed", "lfe": "0", "peer": "1", "broken": "1"}
    each = pd.read_csv(tmp_path / "per_table.csv").set_index(["table", "seed", "method"])
    assert each.loc[("a", 1, "lfe"), ["status", "auc", "cut"]].tolist() == ["ok", 0.72, 30]
    assert each.status["c", 0, "peer"] == "timeout" and len(each) == len(results)
    page = (tmp_path / "per_table.md").read_text("utf-8")
    assert "AUC 0.9000 (+50.0%)" in page  # On the only seed that the peer has run too.
    assert "peer on c, seed 0: timeout, too slow" in text
    assert "solved, seed 0: linear solves it" in text


def test_lead_is_paired_on_the_splits_that_both_finished(results):
    leads = gains.head_to_head(gains.against_raw(results), "lfe")
    expected = {"tables": 2, "lead": 70, "low": 30, "high": 110, "won": 2}
    expected |= {"p_value": 0.5, "speed_up": 8, "speed_up_with_model": np.sqrt(5 * 17) / 2}
    assert leads.loc["peer", list(expected)].to_dict() == pytest.approx(expected)


def test_coverage_compares_the_interval_with_the_gain_on_test_rows():
    claim = {"verdict_gain": 0.1, "verdict_low": 0.05, "verdict_high": 0.15}
    losses = {"a": 0.45, "b": 0.44, "c": 0.5, "d": 0.3}
    rows = [result(table, "raw", 0.2) for table in losses]
    rows += [result(t, "lfe", 0.2, log_loss=loss, **claim) for t, loss in losses.items()]
    coverage = gains.coverage(gains.against_raw(pd.DataFrame(rows))).loc["lfe"]
    assert coverage.tolist() == pytest.approx([50, 25, 25, 10, 15.5, 10, 4])


def test_markdown_keeps_names_as_text():
    frame = pd.DataFrame({"table": ["a|b\n<i>", "wine_quality"], "cut": [1.26, np.nan]})
    lines = markdown_table(frame.set_index("table")).splitlines()
    assert [" ".join(line.split()) for line in lines[2:]] == [
        r"| a\|b \<i\> | 1.3 |",
        "| wine_quality | |",
    ]
