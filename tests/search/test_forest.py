"""The compiled forest is as good a guide as scikit-learn's would be."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from lfe_plugins.models import KINDS
from lfe_plugins.models.base import Job
from lfe_plugins.models.design import Design
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_it_predicts_as_scikit_learns_does(classes):
    random = np.random.default_rng(classes)
    X, weights = random.normal(size=(2_000, 6)), random.choice([1, 4], 2_000)
    X[::7, 1] = np.nan
    y = np.sin(2 * X[:, 0]) + np.nan_to_num(X[:, 1], nan=2) + random.normal(0, 0.4, 2_000)
    y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y + 100
    train, test = np.arange(1_300), np.arange(1_300, 2_000)
    target, design = to_target(y, len(y), weights, "auto"), Design.of(to_table(X), list(range(6)))
    found, importances = KINDS["random_forest"].fit(Job(design, target, train, test, 0, lambda: 0))

    forest = RandomForestClassifier() if classes else RandomForestRegressor(max_features=2)
    filled = np.nan_to_num(X, nan=-99)
    forest.set_params(random_state=0).fit(filled[train], y[train], weights[train])
    wanted = (
        forest.predict_proba(filled[test]) if classes else forest.predict(filled[test])[:, None]
    )
    assert np.abs(found - wanted).mean() < 0.2 * wanted.std(axis=0).mean()
    np.testing.assert_allclose(
        importances / importances.sum(), forest.feature_importances_, atol=0.03
    )
