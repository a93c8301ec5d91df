import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, LeaveOneOut, TimeSeriesSplit

from lfe_plugins import LFEError
from lfe_plugins.search.splits import make_splits
from lfe_plugins.target import to_target

Y = np.random.default_rng(0).random(400) < 0.3
GROUPS = np.random.default_rng(1).integers(0, 40, 400)


def split(cv=None, groups=None, y=Y, weights=None, max_rows=10_000):
    return make_splits(to_target(y, len(y), weights), cv, groups, max_rows, 0)


def test_the_last_quarter_of_each_class_is_held_out():
    held = split(y=np.tile([0, 1, 1, 1], 100)).held_out.positions
    assert held.tolist() == list(range(300, 400))
    held = split(y=np.repeat([0, 1], 200)).held_out.positions
    assert held.tolist() == [*range(150, 200), *range(350, 400)]


@pytest.mark.parametrize("cv", [None, 4, GroupKFold(5)])
def test_no_split_divides_a_group(cv):
    splits = split(cv, GROUPS)
    searched = GROUPS[splits.search.positions]
    assert not set(searched) & set(GROUPS[splits.held_out.positions])
    assert len(splits.folds) >= 2
    for train, test in splits.folds:
        assert not set(searched[train]) & set(searched[test])
    assert all(len(set(splits.blocks[searched == group])) == 1 for group in searched)


def test_a_time_series_only_ever_trains_on_the_past():
    splits = split(TimeSeriesSplit(4))
    assert splits.held_out.positions.tolist() == list(range(320, 400))
    assert [(train.max(), test.min()) for train, test in splits.folds] == [
        (79, 80), (159, 160), (239, 240),
    ]  # fmt: skip


def test_one_index_pair_gives_the_held_out_rows():
    splits = split([(np.arange(100, 400), np.arange(90))])
    assert splits.search.positions.tolist() == list(range(100, 400))
    assert splits.held_out.positions.tolist() == list(range(90))


def test_tiny_test_parts_are_merged():
    splits = split(LeaveOneOut())
    assert (len(splits.held_out.positions), len(splits.folds)) == (60, 4)


def test_rows_without_weight_are_left_out():
    splits = split(weights=np.arange(400) % 2)
    assert (np.append(splits.search.positions, splits.held_out.positions) % 2 == 1).all()


def test_a_rare_class_survives_the_sample():
    y = np.zeros(100_000, int)
    y[::5_000] = 1
    splits = split(y=y, max_rows=1_000)
    assert (splits.search.target.labels.sum(), splits.held_out.target.labels.sum()) == (15, 5)
    assert splits.search.target.means()[1] == pytest.approx(20 / 100_000)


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
