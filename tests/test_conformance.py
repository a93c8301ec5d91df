import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from samples import LIBRARIES, convert, mixed_table, names_of, planted_table
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from lfe_plugins import LFEError, LFETransformer

needs_set_output = pytest.mark.skipif(
    not hasattr(LFETransformer, "set_output"), reason="scikit-learn before 1.2"
)


@pytest.fixture(scope="module")
def fitted():
    X, y = planted_table()
    lfe = LFETransformer().fit(X, y)
    assert lfe.recipe_.names
    return lfe, X, y


@parametrize_with_checks([LFETransformer(), LFETransformer("linear", "paper")])
def test_scikit_learns_checks(estimator, check):
    name = getattr(check, "func", check).__name__
    if name.startswith("check_sample_weight_equivalence"):
        pytest.skip("a weight is not a repeated row: rows also decide splits, counts and quantiles")
    check(estimator)


def test_grid_search_over_a_pipeline_with_integer_names():
    X, y = planted_table()
    X = pd.DataFrame(X[["cost", "price"]].to_numpy())
    steps = LFETransformer("random_forest"), StandardScaler(), DecisionTreeClassifier(max_depth=2)
    grid = {"lfetransformer__max_features": [0, 2]}
    search = GridSearchCV(make_pipeline(*steps), grid, cv=2, error_score="raise").fit(X, y)
    without, with_features = search.cv_results_["mean_test_score"]
    assert without < 0.7 < 0.8 < with_features


def test_pickle_keeps_the_fit_and_clone_drops_it(fitted):
    lfe, X, _ = fitted
    pickled = pickle.dumps(lfe)
    assert lfe.recipe_.to_json().encode() in pickled
    assert pickle.loads(pickled).transform(X).equals(lfe.transform(X))
    with pytest.raises(NotFittedError) as raised:
        clone(lfe).transform(X)
    assert isinstance(raised.value, LFEError)


def test_feature_names(fitted):
    lfe, X, _ = fitted
    assert list(lfe.feature_names_in_) == list(X.columns)
    assert list(lfe.get_feature_names_out()) == list(lfe.transform(X).columns)
    with pytest.raises(ValueError, match="feature_names_in_"):
        lfe.get_feature_names_out(["a", "b", "c"])


@needs_set_output
@pytest.mark.parametrize("output", ["pandas", "polars"])
@pytest.mark.parametrize("given", ["pandas", "polars", "numpy"])
def test_set_output(fitted, given, output):
    library = pytest.importorskip(output)
    lfe, X, _ = fitted
    wrapped = pickle.loads(pickle.dumps(lfe)).set_output(transform=output)
    result = wrapped.transform(X.to_numpy() if given == "numpy" else convert(X, given))
    assert isinstance(result, library.DataFrame)
    assert list(result.columns) == list(lfe.get_feature_names_out())
    assert_array_equal(result[lfe.recipe_.names].to_numpy().astype(float), lfe.recipe_.features(X))


@pytest.mark.parametrize("library", LIBRARIES[1:])
def test_every_library_gives_the_same_recipe(fitted, library):
    lfe, X, y = fitted
    labels = convert(pd.DataFrame({"y": y}), library)["y"]
    assert clone(lfe).fit(convert(X, library), labels).recipe_ == lfe.recipe_


def awkward_tables():
    random = np.random.default_rng(0)
    X, y = planted_table(300)
    wild = np.where(random.random(300) < 0.2, random.choice([np.inf, 1e300, np.nan], 300), 1e38)
    mixed, three = mixed_table(300)
    return {
        "wild values": (X.assign(wild=wild, zero=0, none=np.nan, empty=None), y),
        "every kind": (mixed, three),
        "only categories": (
            mixed[["city", "zip"]],
            mixed["city"].eq("Oslo") ^ mixed["zip"].eq(123),
        ),
        "only dates": (mixed[["start", "end"]], mixed["end"] > mixed["start"]),
        "only free text": (mixed[["note"]], three),
        "only constants": (pd.DataFrame({"a": np.ones(300), "b": np.nan}), y),
        "25 classes": (X, pd.qcut(X["price"] - X["cost"], 25, labels=False)),
        "a class of one row": (X, np.array(["once", *y[1:]])),
        "20 rows": (X[:20], y[:20]),
        "one column": (X[["cost"]], y),
        "far more columns than rows": (pd.DataFrame(random.normal(size=(40, 300))), y[:40]),
    }


# Where there is something to find, so that the checks of new columns have columns to check.
GAINS = {
    "lightgbm": {"wild values", "only dates", "25 classes", "a class of one row"},
    "linear": {"wild values", "only categories", "only dates", "25 classes", "a class of one row"},
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", awkward_tables())
@pytest.mark.parametrize(
    ("model", "strategy"), [("lightgbm", "verified"), ("linear", "verified"), ("linear", "paper")]
)
def test_awkward_tables_fit(case, model, strategy):
    X, y = awkward_tables()[case]
    before, lfe = X.copy(), LFETransformer(model, strategy)
    result = lfe.fit_transform(X, y)
    assert X.equals(before)
    assert names_of(result) == [*map(str, X.columns), *lfe.recipe_.names]
    new = pickle.loads(pickle.dumps(lfe.recipe_)).features(X)
    assert_array_equal(new, result[lfe.recipe_.names].astype(float))
    assert not np.isinf(new.astype("float32")).any()
    assert model == "lightgbm" or not np.isnan(new).any()
    assert lfe.recipe_.names or strategy == "paper" or case not in GAINS[model]
