"""The user decides which columns a feature may read, and together with which."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from lfe_plugins import LFEError, LFETransformer

MODELS = ("lightgbm", "random_forest", "linear")


def loans(rows=4_000):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde"))
    shop = random.integers(0, 40, rows)
    logits = 5 * X.a * X.b + 5 * X.c * X.d + 1.5 * random.normal(size=200)[shop]
    return X.assign(shop=[f"s{i}" for i in shop]), logits > random.logistic(size=rows)


def columns_read(recipe):
    return [{recipe.columns[i].name for i in recipe.select(n).used_columns} for n in recipe.names]


def each_way(**control):
    verified = [LFETransformer(m, keep_rows=m == "linear", **control) for m in MODELS]
    return [*verified, LFETransformer("linear", "paper", threshold=0, **control)]


@pytest.mark.parametrize("lfe", each_way(exclude=["a", 4]), ids=str)
def test_no_feature_reads_an_excluded_column(lfe):
    X, y = loans()
    read = set().union(*columns_read(lfe.fit(X, y).recipe_))
    assert {"c", "d"} <= read and not {"a", "e"} & read
    assert list(lfe.transform(X))[:6] == list(X)


@pytest.mark.parametrize("lfe", each_way(combine=[["a", "b"], ["b", "c", "shop"]]), ids=str)
def test_a_feature_reads_from_one_list(lfe):
    read = columns_read(lfe.fit(*loans()).recipe_)
    assert {"a", "b"} in read
    assert all(some <= {"a", "b"} or some <= {"b", "c", "shop"} for some in read)


def test_the_guide_still_sees_an_excluded_column():
    X, y = loans()
    X["known"] = X.a * X.b + X.c * X.d
    without = LFETransformer("linear", transformations=["product"]).fit(X.drop(columns="known"), y)
    seen = LFETransformer("linear", transformations=["product"], exclude="known").fit(X, y)
    assert without.verdict_.gain > 0.3
    assert seen.recipe_.names == []


def test_the_verdict_says_when_no_column_is_left():
    X, y = loans(300)
    assert "leave no column" in LFETransformer(exclude=X.columns).fit(X, y).verdict_.reason


@pytest.mark.parametrize(
    ("control", "cause"),
    [
        ({"exclude": ["f"]}, "exclude names 'f', which is not a column"),
        ({"exclude": [6]}, "exclude names 6"),
        ({"combine": ["a", "b"]}, "list of lists"),
        ({"combine": [["a", "z"]]}, "combine names 'z'"),
        ({"keep_rows": "no"}, "True or False"),
    ],
)
def test_a_wrong_control_is_named(control, cause):
    with pytest.raises(LFEError, match=cause):
        LFETransformer(**control).fit(*loans(100))


def test_a_generator_as_cv_can_be_pickled_and_fitted_again():
    X, y = loans(600)
    lfe = LFETransformer(cv=KFold(4).split(X)).fit(X, y)
    assert pickle.loads(pickle.dumps(lfe)).fit(X, y).recipe_ == lfe.recipe_
