"""State is learnt from as many rows as help it."""

import numpy as np
import pandas as pd
import pytest

from lfe_plugins import LFETransformer
from lfe_plugins.search import settings


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(settings, "MAX_ROWS", 4_000)
    monkeypatch.setattr(settings, "STATE_ROWS", 6_000)


def visits(users, rows=120_000):
    random = np.random.default_rng(0)
    user, effects = random.integers(0, users, rows), random.normal(size=users)
    X = pd.DataFrame({"user": pd.Categorical(user), "fee": random.normal(size=rows)})
    return X, effects[user] + random.normal(0, 2, rows), effects[user]


def test_a_key_of_many_levels_learns_from_all_the_rows():
    X, y, effects = visits(3_000)
    lfe = LFETransformer("linear", transformations=["target_rate"]).fit(X, y)
    # With 40 rows a user this is 0.95. With the 2 of a sample it would be under 0.6.
    assert np.corrcoef(lfe.recipe_.for_new_rows().features(X)[:, 0], effects)[0, 1] > 0.93


def test_a_count_is_of_all_the_rows():
    X = visits(200)[0].assign(user=np.random.default_rng(1).geometric(0.02, 120_000) * 37 % 1_009)
    counts = X.user.map(X.user.value_counts())
    y = counts + np.random.default_rng(2).normal(0, 200, len(X))
    lfe = LFETransformer("linear", transformations=["count"]).fit(X, y)
    found = lfe.transform(X)["count(user)"]
    assert found[counts >= 5].tolist() == counts[counts >= 5].tolist()
