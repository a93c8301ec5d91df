"""Inputs on which a seeded fuzz, or a review, found the search at fault."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, ShuffleSplit

from lfe_plugins import LFEError, LFETransformer, Recipe
from lfe_plugins.models import MODELS
from lfe_plugins.search.curves import fit_curves
from lfe_plugins.search.splits import make_splits
from lfe_plugins.search.verify import share_removed
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformations import Fold

pytestmark = pytest.mark.filterwarnings("error")

ROWS = np.arange(600)
X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=list("abc"))
Y = (X.a * X.b > 0).to_numpy(int)


@pytest.mark.parametrize(
    "cv",
    [
        RepeatedKFold(random_state=0),
        RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0),
        RepeatedKFold(n_splits=3, n_repeats=4, random_state=0),
        ShuffleSplit(100, test_size=0.25, random_state=0),
    ],
)
def test_repeated_splits_leave_the_guide_rows_to_train_on(cv):
    splits = make_splits(to_table(X), to_target(Y, 600), cv, None, 10_000, 0)
    assert len(splits.guide_folds) >= 2
    assert all(len(train) > len(Y) / 2 for train, _ in splits.guide_folds + splits.rotations)


@pytest.mark.parametrize("weighed", [ROWS < 400, ROWS % 3 > 0])
@pytest.mark.parametrize(("cv", "groups"), [(None, None), (3, None), (None, ROWS // 5)])
def test_rows_of_no_weight_might_as_well_be_absent(weighed, cv, groups):
    fewer = None if groups is None else groups[weighed]
    without = LFETransformer("linear", cv=cv).fit(X[weighed], Y[weighed], fewer)
    ignoring = LFETransformer("linear", cv=cv).fit(X, Y, groups, weighed)
    assert without.verdict_.helped
    assert ignoring.verdict_ == without.verdict_
    assert ignoring.transform(X).equals(without.transform(X))


def test_index_pairs_count_the_rows_of_no_weight():
    lfe = LFETransformer(cv=[(ROWS[:400], ROWS[400:])])
    assert lfe.fit(X, Y, sample_weight=(ROWS >= 50) & (ROWS < 570)).verdict_.rows == 170
    with pytest.raises(LFEError, match="sample_weight is all zero"):
        lfe.fit(X, Y, sample_weight=ROWS < 400)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("row", [0, 599])
def test_one_weight_may_dwarf_the_others(model, row):
    LFETransformer(model).fit(X, Y, sample_weight=np.where(row == ROWS, 1e300, 1))


@pytest.mark.parametrize("grouped", [False, True])
def test_one_heavy_row_or_group_gives_no_false_certainty(grouped):
    old, new = np.ones(10_000), np.ones(10_000)
    weights, clusters = np.ones(10_000), np.arange(10_000)
    if grouped:
        new[50:], clusters[50:] = 0.5, 50
    else:
        new[-1], weights[-1] = 0.5, 1e7
    gain, error = share_removed(old, new, weights, clusters)
    assert error > 0.9 * gain > 0.4


def test_a_class_with_fewer_rows_than_folds_gives_no_warning():
    LFETransformer(cv=5).fit(X, ROWS < 3)


@pytest.mark.parametrize("model", MODELS)
def test_subnormal_values(model, tmp_path):
    table = X.assign(c=X.c * 1e-320)
    lfe = LFETransformer(model).fit(table, Y)
    lfe.recipe_.save(tmp_path / "recipe.json")
    assert lfe.verdict_.helped
    assert Recipe.load(tmp_path / "recipe.json").transform(table).equals(lfe.transform(table))


def test_a_curve_and_a_fold_of_subnormal_values_are_finite():
    values, target = np.append(X.a[1:] * 1e-320, 1e30), to_target(Y, 600)
    (curve,) = fit_curves([(0, 1)], {}, lambda _: values, target)
    assert np.isfinite(dict(curve.settings)["heights"]).all()
    assert np.isfinite(Fold.fit([values], target, levelled=[False]).edges).all()


@pytest.mark.parametrize("transformations", ["unary", [], ["band", "curve"]])
def test_the_verdict_says_when_nothing_allowed_is_ever_tried(transformations):
    verdict = LFETransformer(transformations=transformations).fit(X, Y).verdict_
    assert "tries none of the given transformations" in verdict.reason
