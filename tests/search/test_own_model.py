"""The user's own estimator, scorer and formulas decide what is kept, and are reported."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import f1_score, make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from lfe_plugins import LFEError, LFETransformer
from lfe_plugins.cli import main
from lfe_plugins.models import kind_of


def loans(rows=1_600, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.lognormal(size=(rows, 3)), columns=["debt", "income", "age"])
    X["city"] = random.choice(["Oslo", "Lima"], rows)
    logits = 6 * np.sin(5 * np.log(X.debt / (X.income + 1)))
    return X, np.where(logits > random.logistic(size=rows), "late", "paid")


def encoder(remainder="passthrough"):
    return make_column_transformer((OneHotEncoder(), ["city"]), remainder=remainder)


def third_party(name):
    module = pytest.importorskip(name)
    if name == "xgboost":
        return module.XGBClassifier(n_estimators=30, n_jobs=1)
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return module.CatBoostClassifier(iterations=40, cat_features=["city"], **quiet)


ESTIMATORS = {
    "bare": (lambda: LogisticRegression(), "linear"),
    "no chances": (lambda: RidgeClassifier(), "linear"),
    "pipeline": (
        lambda: make_pipeline(encoder(), StandardScaler(), KNeighborsClassifier(15)),
        "linear",
    ),
    "extra trees": (lambda: ExtraTreesClassifier(20, min_samples_leaf=3), "random_forest"),
    "search": (
        lambda: GridSearchCV(DecisionTreeClassifier(), {"max_depth": [2, 3]}),
        "random_forest",
    ),
    "boosting": (lambda: GradientBoostingClassifier(n_estimators=30), "lightgbm"),
    "xgboost": (lambda: third_party("xgboost"), "lightgbm"),
    "catboost": (lambda: third_party("catboost"), "lightgbm"),
}


@pytest.mark.parametrize("case", ESTIMATORS)
def test_any_estimator_is_the_model_tested(case):
    make, kind = ESTIMATORS[case]
    X, y = loans()
    estimator = make()
    lfe = LFETransformer(estimator, suggestions="debt / (income + 1)").fit(X, y)
    assert kind_of(estimator).name == kind
    assert lfe.verdict_.helped and lfe.verdict_.gain > 0.1
    assert lfe.verdict_.model in repr(estimator)
    assert lfe.verdict_.model in str(lfe.verdict_) and lfe.verdict_.model in lfe.report().to_html()
    assert lfe.model is estimator and getattr(estimator, "n_features_in_", 0) in (0, None)
    assert lfe.set_params(model=make()).verdict_.gain == lfe.fit(X, y).verdict_.gain


class Oracle(ClassifierMixin, BaseEstimator):
    """It knows the rule, so no feature can help it."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        late = 1 / (1 + np.exp(-6 * np.sin(5 * np.log(X["debt"] / (X["income"] + 1)))))
        return np.c_[late, 1 - late]

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@pytest.mark.parametrize("model", [Oracle(), make_pipeline(encoder("drop"), LogisticRegression())])
def test_the_estimator_overrules_the_guide(model):
    X, y = loans()
    assert LFETransformer("linear", suggestions="debt / (income + 1)").fit(X, y).verdict_.helped
    lfe = LFETransformer(model, suggestions="debt / (income + 1)").fit(X, y)
    assert (lfe.recipe_.names, "no use of the new columns" in lfe.verdict_.reason) == ([], True)


@pytest.mark.parametrize("model", ["lightgbm", LogisticRegression()])
def test_the_score_is_reported_on_its_own_scale(model):
    (X, y), (fresh, y_fresh) = loans(), loans(3_000, 1)
    lfe = LFETransformer(model, scoring="roc_auc", suggestions="debt / (income + 1)").fit(X, y)
    verdict = lfe.verdict_
    assert verdict.score_low < verdict.score_after - verdict.score_before < verdict.score_high
    assert "roc_auc" in str(verdict) and "roc_auc" in lfe.report().to_html()
    if model != "lightgbm":
        train, test = (lfe.transform(rows).drop(columns="city") for rows in (X, fresh))
        real = roc_auc_score(y_fresh, clone(model).fit(train, y).predict_proba(test)[:, 1])
        assert verdict.score_after == pytest.approx(real, abs=0.06)
    assert pickle.loads(pickle.dumps(lfe)).verdict_ == verdict


def test_the_scorer_decides():
    X, y = loans()
    options = {"model": "linear", "suggestions": "debt / (income + 1)"}
    wanted = make_scorer(f1_score, pos_label="late")
    opposite = make_scorer(f1_score, pos_label="late", greater_is_better=False)
    assert LFETransformer(scoring=wanted, **options).fit(X, y).verdict_.helped
    lfe = LFETransformer(scoring=opposite, **options).fit(X, y)
    assert (lfe.recipe_.names, lfe.verdict_.scoring) == ([], "f1_score")
    assert lfe.verdict_.gain > 0.1  # It stays a share of log loss.


def test_many_classes_and_weights_reach_the_estimator_and_scorer():
    X, _ = loans()
    y = pd.qcut(X.debt / X.income, 14, labels=False).map("band {}".format)
    model = make_pipeline(encoder(), StandardScaler(), LogisticRegression())
    lfe = LFETransformer(model, scoring="balanced_accuracy")
    assert lfe.fit(X, y, sample_weight=np.arange(len(X)) % 3).verdict_.score_low > 0


def test_a_suggestion_competes_and_a_useless_one_is_reported():
    X, y = loans()
    lfe = LFETransformer(suggestions=["age * 2 > debt", "debt / (income + 1)"]).fit(X, y)
    assert lfe.recipe_.outputs[0].formula == "debt / (income + 1)"
    frame = lfe.report().to_frame().set_index("formula")
    assert "You suggested it" in frame.loc["age * 2 > debt", "dropped"]
    only = LFETransformer(transformations=[], suggestions=["debt / (income + 1)"])
    assert only.fit(X, y).recipe_.names == ["debt/(income+1)"]
    assert only.fit(X, np.random.default_rng(0).permutation(y)).recipe_.names == []


def test_suggestions_and_scoring_at_the_command_line(tmp_path, capsys):
    X, y = loans()
    X.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    fit = ["fit", str(tmp_path / "t.csv"), "-t", "y", "-o", str(tmp_path / "r.json")]
    assert main([*fit, "--suggest", "debt / (income + 1)", "--scoring", "roc_auc"]) == 0
    summary = capsys.readouterr().out
    assert "1. debt / (income + 1)" in summary and "roc_auc" in summary
    assert main([*fit, "--suggest", "debt / incme"]) == 1
    assert "at character 8" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": LogisticRegression}, "unfitted scikit-learn estimator"),
        ({"model": Ridge()}, "y must hold plain numbers"),
        ({"model": "xgboost"}, "model must be one of"),
        ({"model": LogisticRegression(C=-1), "suggestions": "debt / (income + 1)"}, "could not be"),
        ({"scoring": "auc"}, "scoring cannot be used"),
        ({"scoring": ["f1"]}, "scorer or its name"),
        ({"scoring": "f1"}, "'f1' failed on these labels"),
        ({"suggestions": ["debt / age"], "exclude": "age"}, "exclude bars"),
        ({"suggestions": ["repeats(age)"]}, "keep_rows=True"),
        ({"suggestions": ["debt / age"], "strategy": "paper"}, 'need strategy="verified"'),
    ],
)
def test_what_cannot_be_used_is_named(options, cause):
    with pytest.raises(LFEError, match=cause):
        LFETransformer(**options).fit(*loans())
