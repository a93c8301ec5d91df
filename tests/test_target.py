from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lfe_plugins import LFEError
from lfe_plugins.target import to_target
from lfe_plugins.target.sampling import ClassSample, count_labels


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (["b", "a", "b"], ("a", "b")),
        ([True, False, True], ("False", "True")),
        (np.array([[10.0], [2.0], [10.0]]), ("2", "10")),
        (pd.Series(["b", "a", "b"], [5, 5, 1], "category"), ("a", "b")),
        (pd.array([1, 0, 1], "Int8"), ("0", "1")),
        (pa.chunked_array([["b"], ["a", "b"]]), ("a", "b")),
        (["a", 1, "a"], ("1", "a")),
    ],
)
def test_labels_of_any_type(y, classes):
    target = to_target(y, 3)
    assert (target.classes, list(target.labels)) == (classes, [1, 0, 1])


@pytest.mark.parametrize(
    ("y", "weights", "cause"),
    [
        (None, None, "y is None"),
        ([1, 1, 1], None, "1 class"),
        ([0, 1, 1], [0, 1, 1], "1 class among"),
        (["a", np.nan, "b"], None, "missing labels"),
        (pd.array([1, None, 0], "Int8"), None, "missing labels"),
        ([0.5, 1, 2], None, "continuous"),
        ([Decimal("0.5"), 1, 2], None, "continuous"),
        ([0, 1], None, "3 and 2 rows"),
        (np.eye(3), None, "1d array"),
        ([{}, {}, {}], None, "one number or text"),
        ([0, 1, 1], [1, -1, 1], "negative"),
        ([0, 1, 1], [0, 0, 0], "zero for every row"),
        ([0, 1, 1], list("abc"), "must hold numbers"),
    ],
)
def test_bad_labels_and_weights_name_the_cause(y, weights, cause):
    with pytest.raises(LFEError, match=cause):
        to_target(y, 3, weights)


def test_whole_number_quantities_are_not_classes():
    with pytest.raises(ValueError, match="looks continuous"):
        to_target(np.arange(100), 100)
    with pytest.raises(ValueError, match="limit is 1,000"):
        to_target(np.arange(9_000) % 1_001, 9_000)


@pytest.mark.parametrize("parts", [3, 17])
def test_a_sample_keeps_rare_classes_however_the_table_is_cut(parts):
    y = np.random.default_rng(0).choice(["a", "b"], 5_000, p=[0.8, 0.2]).astype(object)
    y[[7, 2_500, 4_999]] = "rare"
    counts = count_labels(y)
    sample = ClassSample(counts, 200, seed=0)
    rows, weights = sample.pick(y, Counter())
    assert 197 <= len(rows) <= 200
    assert (y[rows] == "rare").sum() == 3
    for label, count in counts.items():
        assert_allclose(weights[y[rows] == label].sum(), count)
    pieces = np.array_split(np.arange(len(y)), parts)
    picked = [piece[sample.pick(y[piece], Counter(y[: piece[0]]))[0]] for piece in pieces]
    assert_array_equal(np.concatenate(picked), rows)
