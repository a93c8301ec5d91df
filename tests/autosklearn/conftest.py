import numpy as np
import pandas as pd
import pytest

from lfe_plugins.adapters.autosklearn import unregister


@pytest.fixture(scope="session")
def loans():
    """Training and test rows whose label is a ratio that no single column reveals."""
    random = np.random.default_rng(0)
    income = random.lognormal(10, 1.5, 1_500)
    debt = income * random.lognormal(0, 0.1, 1_500)
    X = pd.DataFrame(
        {
            "region": pd.Categorical(random.choice(["north", "south", None], 1_500)),
            "income": income,
            "debt": debt,
            "age": np.where(random.random(1_500) < 0.1, np.nan, random.integers(18, 80, 1_500)),
        }
    )
    y = (debt > income).astype(int)
    return X[:1_000].copy(), y[:1_000], X[1_000:].copy(), y[1_000:]


@pytest.fixture(autouse=True)
def leave_nothing_registered():
    yield
    unregister()
