import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, TimeSeriesSplit

from lfe_plugins import LFEError
from lfe_plugins.search.splits import make_splits
from lfe_plugins.search.splits.given import TimeOrder
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target

Y = np.random.default_rng(0).random(400) < 0.3
GROUPS = np.random.default_rng(1).integers(0, 40, 400)


def split(cv=None, groups=None, y=Y, max_rows=10_000, X=None):
    X = np.random.default_rng(2).normal(size=(len(y), 3)) if X is None else X
    return make_splits(to_table(X), to_target(y, len(y)), cv, groups, max_rows, 0)


def ends(pairs):
    return [(train.max(), test.min(), test.max()) for train, test in pairs]


def test_each_row_is_held_out_once_and_each_class_evenly():
    splits = split(y=np.repeat([0, 1], [390, 9]))
    tests = [test for _, test in splits.rotations]
    assert sorted(np.concatenate(tests)) == list(range(399))
    assert [splits.target.labels[test].sum() for test in tests] == [3, 3, 3]
    assert (splits.how, splits.runs, splits.noticed) == ("at random", [], ())


def test_the_order_of_the_file_moves_no_row_to_another_fold():
    X, order = np.random.default_rng(2).normal(size=(400, 3)), np.argsort(Y, kind="stable")
    for (_, test), (_, same) in zip(split(X=X).rotations, split(X=X[order], y=Y[order]).rotations):
        assert set(test) == set(order[same])


@pytest.mark.parametrize("cv", [None, 4, GroupKFold(5), TimeOrder(np.arange(400))])
def test_no_split_divides_a_group(cv):
    splits = split(cv, GROUPS)
    assert len(splits.rotations) >= 3
    for train, test in splits.rotations + splits.guide_folds:
        assert not set(GROUPS[train]) & set(GROUPS[test])
    assert all(len(set(splits.blocks[group == GROUPS])) == 1 for group in GROUPS)


def test_a_time_series_is_only_ever_judged_on_its_future():
    expected = [(319, 320, 399), (239, 240, 319), (159, 160, 239), (79, 80, 159)]
    assert ends(split(TimeSeriesSplit(4)).rotations) == expected


def test_rows_of_one_time_stay_together_in_any_order():
    times = np.random.default_rng(0).integers(0, 30, 400)
    splits = split(TimeOrder(times))
    times = times[splits.positions]
    assert len(splits.rotations) == 3
    assert all(times[train].max() < times[test].min() for train, test in splits.rotations)
    with pytest.raises(LFEError, match="too few"):
        split(TimeOrder(np.zeros(400)))


def test_a_time_that_fills_most_rows_is_tested_on_the_rest():
    assert ends(split(TimeOrder(np.repeat([1, 2, 3], [360, 20, 20]))).rotations) == [
        (359, 360, 399)
    ]


def test_one_group_is_not_blamed_on_the_time():
    with pytest.raises(LFEError, match="too few groups"):
        split(TimeOrder(np.arange(400)), np.zeros(400))


def test_periods_with_only_one_class_before_them_sit_out():
    splits = split(TimeOrder(np.arange(400)), y=Y & (np.arange(400) > 250))
    assert splits.are_enough()
    assert ends(splits.rotations) == [(339, 340, 399), (279, 280, 339)]


def test_the_test_rows_of_one_index_pair_take_no_part_in_the_search():
    splits = split([(np.arange(100, 400), np.arange(90))])
    assert ends(splits.rotations) == [(399, 0, 89)]
    assert np.concatenate([part for pair in splits.guide_folds for part in pair]).min() == 100


def test_tiny_test_parts_are_joined():
    assert [len(test) for _, test in split(LeaveOneOut()).rotations] == [60] * 4


def test_a_rare_class_survives_the_sample():
    y = np.zeros(100_000, int)
    y[::5_000] = 1
    splits = split(y=y, max_rows=1_000)
    assert splits.target.labels.sum() == 20
    assert splits.target.means()[1] == pytest.approx(20 / 100_000)


def test_a_sample_takes_whole_levels_of_a_key_that_matters():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"key": random.integers(0, 5_000, 100_000), "x": random.random(100_000)})
    for effect, whole in ((1.5, True), (0, False)):
        y = random.normal(0, effect, 5_000)[X.key] > random.logistic(size=100_000)
        sampled = X.key[split(X=X, y=y, max_rows=8_000).positions]
        assert len(sampled) == pytest.approx(8_000, rel=0.15)
        assert (sampled.value_counts().mean() > 15) == whole


@pytest.mark.parametrize(
    ("cv", "groups", "message"),
    [
        (KFold(3), GROUPS, "same groups"),
        ([(np.arange(300), np.arange(200, 400))], None, "same rows"),
        ([(np.arange(300), np.array([900]))], None, "cv cannot split"),
        (GroupKFold(3), None, "groups"),
        ("time", None, "cv cannot split"),
        ([], None, "no splits"),
        (None, GROUPS[:5], "groups"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_bad_splits_are_refused(cv, groups, message):
    with pytest.raises(LFEError, match=message):
        split(cv, groups)


def test_rare_classes_are_searched_as_one():
    many = to_target(np.repeat(np.arange(25), np.arange(10, 35)), 550).simplified()
    assert many.classes == (*map(str, range(16, 25)), "any other class")
    lonely = to_target(["a", "b"] * 20 + ["c"], 41).simplified()
    assert (lonely.classes, lonely.weights[-1]) == (("a", "b"), 0)


@pytest.mark.parametrize(("pairs", "is_noticed"), [(340, False), (410, True)])
def test_the_seed_does_not_decide_whether_near_copies_are_noticed(pairs, is_noticed):
    """A little under, and a little over, a fifth of the rows have one."""
    random = np.random.default_rng(0)
    rows = np.append(np.arange(4_000 - pairs), np.arange(pairs))
    X = random.normal(size=(4_000, 12))[rows] + random.normal(0, 0.02, (4_000, 12))
    table, target = to_table(X), to_target(random.integers(0, 2, 4_000)[rows], 4_000)
    for seed in range(8):
        splits = make_splits(table, target, None, None, 4_000, seed)
        assert ("near-copies" in splits.how) == is_noticed
