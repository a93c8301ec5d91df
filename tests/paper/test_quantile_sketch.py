import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lfe_plugins.recommender.quantile_sketch import quantile_sketch

rows = st.lists(st.tuples(st.integers(-500, 500), st.booleans()), min_size=1, max_size=60)
quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def sketch(values, y, **options):
    return quantile_sketch(np.array(values, float)[:, None], np.array(y), **options)[0]


def test_values_worked_out_by_hand():
    # 0..8 scales to -10..10, whose four bins start at 0, 2, 4 and 6; the last holds its end.
    found = sketch([0, 1, 2, 3, 4, 7, 8], [0, 0, 0, 0, 1, 1, 1], bins=4)
    assert_allclose(found, [[1 / 2, 1 / 2, 0, 0], [0, 0, 1 / 3, 2 / 3]])


def test_the_papers_size():
    # Scaled: -10, -9.8, 0 and 10, in bins of width 0.1.
    found = sketch([100, 101, 150, 200], [0, 0, 1, 1])
    assert found.shape == (2, 200)
    assert [np.flatnonzero(shares).tolist() for shares in found] == [[0, 2], [100, 199]]


def test_gaps_constants_and_extremes():
    y = [0, 0, 1, 1]
    assert_array_equal(sketch([0, np.nan, np.inf, 1], y, bins=2), [[1, 0], [0, 1]])
    assert_array_equal(sketch([3, 3, 3, 3], y, bins=2), [[1, 0], [1, 0]])
    assert_array_equal(sketch([1, 2, np.nan, np.nan], y, bins=2), [[0.5, 0.5], [0, 0]])
    assert_array_equal(sketch([np.nan] * 4, y, bins=2), [[0, 0], [0, 0]])
    assert_array_equal(sketch([-1.7e308, -1e308, 1e308, 1.7e308], y, bins=2), [[1, 0], [0, 1]])


def test_weights_are_repeated_rows():
    values, y, repeats = [1, 2, 5, 9, 100], [0, 1, 0, 1, 1], np.array([3, 1, 1, 2, 0])
    repeated = sketch(np.repeat(values, repeats), np.repeat(y, repeats), bins=8)
    assert_allclose(sketch(values, y, bins=8, weights=repeats), repeated)


def test_many_columns_match_numpys_histogram():
    random = np.random.default_rng(0)
    values, y = random.normal(size=(3000, 400)), random.integers(3, size=3000)
    found = quantile_sketch(values, y, n_classes=3, bins=16)
    for column in (0, 348, 349, 399):  # Either side of a block's end.
        x = values[:, column]
        counts = np.histogram(x[y == 2], 16, (x.min(), x.max()))[0]
        assert_allclose(found[column, 2], counts / counts.sum(), rtol=1e-6)


@quick
@given(rows, st.randoms())
def test_row_order_changes_nothing(pairs, random):
    shuffled = random.sample(pairs, len(pairs))
    assert_array_equal(sketch(*zip(*pairs)), sketch(*zip(*shuffled)))


@quick
@given(rows, st.floats(1e-30, 1e30))
def test_positive_rescaling_changes_nothing(pairs, factor):
    values, y = zip(*pairs)
    assert_array_equal(sketch(values, y), sketch(np.multiply(values, factor), y))
