"""Components that the release pickled (tests/stored) give the same values."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from stored.released import assert_recorded, orders, plain_columns, recorded_rows, unpickled


@pytest.mark.parametrize(
    ("name", "prepare"),
    [
        ("data-preprocessor", plain_columns),
        ("feature-preprocessor", lambda X: plain_columns(X).fillna(0).to_numpy()),
    ],
)
def test_pickled_component_is_whole(name, prepare):
    for old in unpickled(name), pickle.loads(pickle.dumps(unpickled(name))):
        assert_recorded(old.transform(prepare(recorded_rows())), name)
        assert old.lfe_.verdict_.helped and "</html>" in old.lfe_.report().to_html()
        assert repr(old) == repr(clone(old))

    X, labels = orders(300)
    X, y = prepare(X), labels["margin"]
    np.testing.assert_array_equal(old.fit(X, y).transform(X), clone(old).fit(X, y).transform(X))
