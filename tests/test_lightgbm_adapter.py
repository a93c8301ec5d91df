import pickle

import lightgbm
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV, KFold

from lfe_plugins import LFEError, LFETransformer
from lfe_plugins.adapters.lightgbm import LFELGBMClassifier

QUICK = {"n_estimators": 20, "n_jobs": 1, "verbose": -1}


def loans(rows, seed):
    """The label is a ratio, which trees on the raw columns can only approach."""
    random = np.random.default_rng(seed)
    income = random.lognormal(10, 1.5, rows)
    debt = income * random.lognormal(0, 0.1, rows)
    region = pd.Categorical(random.choice(["north", "south", "west"], rows))
    age = random.uniform(18, 80, rows)
    X = pd.DataFrame({"income": income, "debt": debt, "region": region, "age": age})
    return X, np.where(debt > income, "late", "paid")


X, y = loans(900, 0)
X_test, y_test = loans(400, 1)
NUMBERS = ["income", "debt", "age"]


@pytest.fixture(scope="module")
def fitted():
    return LFELGBMClassifier(**QUICK).fit(X, y)


def formulas(model):
    return [output.formula for output in model.recipe_.outputs]


@pytest.mark.parametrize("strategy", ["verified", "paper"])
def test_equals_lightgbm_on_the_transformers_output(strategy):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    settings = {"strategy": strategy, "threshold": 0.0 if strategy == "paper" else None}
    model = LFELGBMClassifier(**settings, num_leaves=7, **QUICK).fit(X, y, weights)
    lfe = LFETransformer(model="lightgbm", **settings).fit(X, y, sample_weight=weights)
    plain = lightgbm.LGBMClassifier(num_leaves=7, **QUICK).fit(lfe.transform(X), y, weights)
    assert model.recipe_.names
    widened = lfe.transform(X_test)
    np.testing.assert_array_equal(model.predict_proba(X_test), plain.predict_proba(widened))
    np.testing.assert_array_equal(model.predict(X_test), plain.predict(widened))
    assert model.booster_.params == plain.booster_.params


def test_beats_plain_lightgbm(fitted):
    plain = lightgbm.LGBMClassifier(**QUICK).fit(X, y)
    assert fitted.verdict_.helped
    assert fitted.score(X_test, y_test) > 0.97 > plain.score(X_test, y_test)


@pytest.mark.parametrize(
    "given",
    [
        {"eval_set": [(X_test, y_test)]},
        {"eval_set": (X_test, y_test)},
        {"eval_X": X_test, "eval_y": y_test},
        {"eval_X": (X_test,), "eval_y": (y_test,)},
    ],
)
@pytest.mark.filterwarnings("error:.*eval_set")
def test_validation_sets_are_transformed(given):
    model = LFELGBMClassifier(**QUICK).fit(X, y, **given, eval_metric="error", eval_names=["new"])
    error = model.evals_result_["new"]["binary_error"][-1]
    assert error == pytest.approx(1 - model.score(X_test, y_test))
    assert error < 0.03


def test_validation_labels_stop_the_boosting_but_never_reach_the_search(fitted):
    flipped = np.where(y_test == "late", "paid", "late")
    stop = lightgbm.early_stopping(3, verbose=False)
    model = LFELGBMClassifier(**QUICK)
    model.fit(X, y, eval_set=[(X, y), (X_test, flipped)], callbacks=[stop])
    assert model.best_iteration_ == 1
    assert list(model.evals_result_) == ["training", "valid_1"]
    pd.testing.assert_frame_equal(model.add_features(X_test), fitted.add_features(X_test))


def test_contributions_and_importances_follow_the_names(fitted):
    assert fitted.feature_name_ == [*X.columns, *fitted.recipe_.names]
    assert (fitted.n_features_in_, list(fitted.feature_names_in_)) == (4, list(X.columns))
    contributions = fitted.predict(X_test, pred_contrib=True)
    assert contributions.shape == (len(X_test), len(fitted.feature_name_) + 1)
    np.testing.assert_allclose(contributions.sum(axis=1), fitted.decision_function(X_test))
    by_gain = pickle.loads(pickle.dumps(fitted)).set_params(importance_type="gain")
    best = by_gain.importances_.index[0]
    assert best in formulas(fitted) and "debt" in best and "income" in best
    assert by_gain.importances_.iloc[0] == by_gain.feature_importances_.max()


def test_categories_stay_native_and_match_by_value():
    shops = np.random.default_rng(0).integers(10, size=len(X))
    table = X.assign(region=pd.Categorical([f"shop {i}" for i in shops]))
    model = LFELGBMClassifier(max_features=0, min_data_per_group=5, **QUICK).fit(table, shops % 2)
    root = model.booster_.dump_model()["tree_info"][0]["tree_structure"]
    assert (root["split_feature"], root["decision_type"]) == (2, "==")
    few = table[:3].assign(region=table["region"][:3].cat.remove_unused_categories())
    np.testing.assert_array_equal(model.predict(few), shops[:3] % 2)


@pytest.mark.parametrize("declared", [[2], ["region"]])
def test_array_with_names_and_declared_categories(declared):
    array, test = (t.assign(region=t["region"].cat.codes).to_numpy(float) for t in (X, X_test))
    model = LFELGBMClassifier(**QUICK)
    model.fit(array, y, feature_name=list(X.columns), categorical_feature=declared)
    assert [column.is_categorical for column in model.recipe_.columns] == [0, 0, 1, 0]
    assert model.booster_.dump_model()["feature_infos"]["region"]["values"]
    assert any("debt" in formula for formula in formulas(model))
    assert model.score(test, y_test) > 0.97
    assert not hasattr(model, "feature_names_in_")
    backwards = pd.DataFrame(test, columns=X.columns).iloc[:, ::-1]
    np.testing.assert_array_equal(model.predict_proba(backwards), model.predict_proba(test))
    assert (model.predict_proba(dict(backwards.iloc[0])) == model.predict_proba(test[:1])).all()


def test_columns_match_by_name(fitted):
    shuffled = X_test[X_test.columns[::-1]].assign(id=1)
    np.testing.assert_array_equal(fitted.predict_proba(shuffled), fitted.predict_proba(X_test))
    with pytest.raises(LFEError, match="age"):
        fitted.predict(X_test.drop(columns="age"))


def test_a_dict_and_text_stand_for_categories():
    labels = (y == "late") ^ (X["region"] == "west")
    model = LFELGBMClassifier(**QUICK).fit(X, labels)
    rows = X_test[:12].astype({"region": object})
    rows.loc[:1, "region"], rows.loc[2, "age"] = [None, "east"], np.nan
    expected = model.predict_proba(rows.astype({"region": "category"}))
    assert (expected != model.predict_proba(rows.assign(region="north"))).any()
    singly = [model.predict_proba(row)[0] for row in rows.to_dict("records")]
    np.testing.assert_array_equal(singly, expected)
    objects = rows.astype(object).where(rows.notna(), None)
    for table in rows, objects, pa.Table.from_pandas(rows), rows.astype({"age": "category"}):
        np.testing.assert_array_equal(model.predict_proba(table), expected)
    watched = LFELGBMClassifier(**QUICK).fit(X, labels, eval_set=[(objects, labels[:12])])
    loss = -np.log(expected[np.arange(12), labels[:12].astype(int)]).mean()
    assert watched.evals_result_["valid_0"]["binary_logloss"][-1] == pytest.approx(loss)


@pytest.mark.parametrize(("at_fit", "later"), [(int, str), (str, int), (int, float)])
def test_levels_match_however_they_are_typed(at_fit, later):
    shops = pd.Series(np.random.default_rng(0).integers(10, size=len(X)))
    model = LFELGBMClassifier(max_features=0, min_data_per_group=5, **QUICK)
    model.fit(X.assign(region=shops.astype(at_fit).astype("category")), shops % 2)
    for cells in shops.astype(later), shops.astype(later).astype("category"):
        np.testing.assert_array_equal(model.predict(X.assign(region=cells)), shops % 2)


def test_a_word_among_levels_that_look_like_dates_is_a_new_level():
    days = pd.Categorical(np.where(y == "late", "2024-01-01", "2024-01-02"))
    model = LFELGBMClassifier(max_features=0, **QUICK).fit(X.assign(region=days), y)
    new, missing = (model.predict_proba({**X.iloc[0], "region": cell}) for cell in ("other", None))
    np.testing.assert_array_equal(new, missing)


def test_text_among_numbers_is_refused_by_name(fitted):
    with pytest.raises(LFEError, match="'age' held numbers at fit, but now holds 'old'"):
        fitted.predict({**X_test.iloc[0], "age": "old"})


def test_names_that_lightgbm_would_refuse_or_confuse():
    names = ["a b", "a_b", 'say "x", [y]: {z}', "a\tb"]
    model = LFELGBMClassifier(**QUICK).fit(X.set_axis(names, axis=1), y)
    assert model.feature_name_[:4] == ["a_b_2", "a_b", "say__x____y____z_", "a_b_3"]
    assert set(names) < set(model.importances_.index)
    assert model.score(X_test.set_axis(names, axis=1), y_test) > 0.97


@pytest.mark.parametrize(
    "selector",
    [RFE(LFELGBMClassifier(**QUICK), n_features_to_select=2), None],
    ids=["RFE", "model"],
)
def test_selectors_keep_the_columns_that_the_features_need(selector):
    selector = selector or SelectFromModel(LFELGBMClassifier(importance_type="gain", **QUICK))
    assert selector.fit(X[NUMBERS], y).get_support().tolist() == [True, True, False]
    model = selector.estimator_
    assert model.coef_.sum() == pytest.approx(model.feature_importances_.sum())


@pytest.mark.parametrize(
    ("settings", "weight"),
    [
        ({"class_weight": {"0": 1, "1": 5}}, 5),
        ({"class_weight": {"1": 5}}, 5),
        ({"scale_pos_weight": 5}, 5),
        ({"unbalance": True}, 1 / np.mean(X["debt"] > 1.1 * X["income"]) - 1),
    ],
)
def test_class_weights_reach_the_search(settings, weight):
    labels = np.where(X["debt"] > 1.1 * X["income"], "1", "0")
    model = LFELGBMClassifier(**settings, **QUICK).fit(X, labels)
    lfe = LFETransformer().fit(X, labels, sample_weight=np.where(labels == "1", weight, 1))
    assert model.verdict_.loss_before == pytest.approx(lfe.verdict_.loss_before, rel=1e-3)


@pytest.mark.parametrize(
    "aliases",
    [
        {"seed": 3, "num_threads": 2, "cat_feature": [2], "random_state": 4, "n_jobs": 1},
        {"random_seed": "3", "nthread": 2, "categorical_column": "2"},
    ],
)
def test_aliases_reach_the_search(aliases):
    codes = X.assign(region=X["region"].cat.codes)
    model = LFELGBMClassifier(**aliases, n_estimators=2, verbose=-1).fit(codes, y)
    assert (model.lfe_.random_state, model.lfe_.n_jobs) == (3, 2)
    assert [column.is_categorical for column in model.recipe_.columns] == [0, 0, 1, 0]
    assert model.booster_.dump_model()["feature_infos"]["region"]["values"]


def test_a_generator_of_splits_survives_a_pickle_and_a_second_fit():
    model = LFELGBMClassifier(cv=KFold(3).split(X), **QUICK).fit(X, y)
    again = pickle.loads(pickle.dumps(model)).fit(X, y)
    assert again.verdict_.rows == model.verdict_.rows == len(X)


def test_polars_gives_the_same_model(fitted):
    polars = pytest.importorskip("polars")
    model = LFELGBMClassifier(**QUICK).fit(polars.from_pandas(X), y)
    assert formulas(model) == formulas(fitted)
    np.testing.assert_allclose(
        model.predict_proba(polars.from_pandas(X_test)), fitted.predict_proba(X_test)
    )


def test_three_classes_with_class_weights_and_groups():
    labels = np.digitize(X["debt"] / X["income"], [0.95, 1.05]) + 1
    groups = np.arange(len(X)) // 3
    model = LFELGBMClassifier(class_weight={1: 1, 2: 1, 3: 4}, **QUICK)
    model.fit(X, labels, groups=groups)
    lfe = LFETransformer().fit(X, labels, groups, np.where(labels == 3, 4, 1))
    assert model.verdict_.loss_before == pytest.approx(lfe.verdict_.loss_before)
    assert model.predict_proba(X_test).shape == (len(X_test), 3)
    assert list(model.classes_) == [1, 2, 3]


@pytest.mark.parametrize("constraint", [{"monotone_constraints": [0, 0, 1]}, {"mc": "0,0,1"}])
def test_features_cannot_get_round_a_monotone_constraint(constraint):
    labels = (y == "late") ^ (X["age"] > 70)
    model = LFELGBMClassifier(**constraint, **QUICK).fit(X[NUMBERS], labels)
    assert formulas(model)
    chances = [model.decision_function(X_test[NUMBERS].assign(age=a)) for a in range(20, 85, 5)]
    assert (np.diff(chances, axis=0) >= 0).all()


def test_the_guide_sees_a_constrained_column():
    """The features could only stand in for `score`, which the model has anyway."""
    table = X[NUMBERS].assign(score=X["debt"] / X["income"])
    labels = table["score"] + np.random.default_rng(5).normal(0, 0.05, len(X)) > 1
    model = LFELGBMClassifier(monotone_constraints=[0, 0, 0, 1], **QUICK).fit(table, labels)
    assert model.lfe_.n_features_in_ == 4 and not model.verdict_.helped


def branches(node, above=frozenset()):
    if "split_feature" not in node:
        return [above]
    above = above | {node["split_feature"]}
    return branches(node["left_child"], above) + branches(node["right_child"], above)


@pytest.mark.parametrize("groups", [[[0, 1], [1, 2]], "[0,1],[1,2]"])
def test_interaction_constraints_hold_for_the_whole_model(groups):
    labels = (y == "late") | (X["age"] > 70)
    model = LFELGBMClassifier(interaction_constraints=groups, **QUICK).fit(X[NUMBERS], labels)
    texts = [*NUMBERS, *formulas(model)]
    trees = model.booster_.dump_model()["tree_info"]
    used = {branch for tree in trees for branch in branches(tree["tree_structure"])}
    read = [{c for c in NUMBERS for i in branch if c in texts[i]} for branch in used]
    assert any(max(branch, default=0) >= 3 for branch in used)
    assert {"income", "debt"} in read and not any({"income", "age"} <= each for each in read)
    assert model.get_params()["interaction_constraints"] == groups != []


@pytest.mark.parametrize(
    ("settings", "allowed"),
    [
        ({"exclude": ["age"], "mc": [0, 0, 1]}, True),
        ({"exclude": "debt", "mc": [0, 0, 1]}, False),
        ({"exclude": [2], "feature_contri": [1, 0.5, 1]}, False),
        ({"combine": [["income", "debt"]], "interaction_constraints": [[0, 1, 2]]}, True),
        ({"combine": [["income", "age"], ["debt"]], "interaction_constraints": [[0, 1]]}, False),
        ({"combine": [["income", "debt"]], "interaction_constraints": [[0], [1, 2]]}, False),
    ],
)
def test_exclude_and_combine_hold_beside_lightgbms_constraints(settings, allowed):
    model = LFELGBMClassifier(**settings, **QUICK).fit(X[NUMBERS], y)
    assert any("debt" in text and "income" in text for text in formulas(model)) == allowed


@pytest.mark.parametrize("keep_rows", [False, True])
def test_only_the_booster_lists_rare_keys_unless_rows_may_be_kept(keep_rows):
    random = np.random.default_rng(0)
    team, extra = random.integers(60, size=1_500), random.normal(size=1_500)
    email = [f"secret{i // 2}" if i < 100 else f"team{key}" for i, key in enumerate(team)]
    amount = random.normal(0, 100, 60)[team] + extra
    table = pd.DataFrame({"email": pd.Categorical(email), "amount": amount})
    settings = {"keep_rows": True} if keep_rows else {}
    model = LFELGBMClassifier(**settings, **QUICK).fit(table, extra > 0)
    ours = pickle.dumps({name: part for name, part in vars(model).items() if name != "_Booster"})
    assert b"team7" in ours and (b"secret" in ours) == keep_rows


def test_bins_by_feature_cover_the_new_columns():
    model = LFELGBMClassifier(max_bin_by_feature=[4, 4, 4], **QUICK).fit(X[NUMBERS], y)
    assert model.score(X_test[NUMBERS], y_test) > 0.97


def test_continued_training_reuses_the_features(fitted):
    more = LFELGBMClassifier(**QUICK).fit(X_test, y_test, init_model=fitted)
    assert more.booster_.current_iteration() == 40
    np.testing.assert_allclose(more.predict_proba(X, num_iteration=20), fitted.predict_proba(X))


@pytest.mark.parametrize("added", [{"mc": [1, 0, 0, 0]}, {"interaction_constraints": [[0], [1]]}])
def test_continued_training_cannot_add_a_constraint_that_the_features_break(fitted, added):
    with pytest.raises(LFEError, match="would get round this model's constraints"):
        LFELGBMClassifier(**added, **QUICK).fit(X, y, init_model=fitted)


def test_an_interrupted_fit_leaves_the_earlier_model_whole(fitted):
    def interrupt(_):
        raise KeyboardInterrupt

    model = pickle.loads(pickle.dumps(fitted))
    swapped = X.assign(debt=X["age"], age=X["debt"])
    with pytest.raises(KeyboardInterrupt):
        model.fit(swapped, y, callbacks=[interrupt])
    np.testing.assert_array_equal(model.predict_proba(X_test), fitted.predict_proba(X_test))


def test_none_declares_no_names_and_no_categories():
    model = LFELGBMClassifier(**QUICK)
    model.fit(X[NUMBERS], y, feature_name=None, categorical_feature=None)
    assert model.score(X_test[NUMBERS], y_test) > 0.97


def test_an_array_cannot_stand_for_categories(fitted):
    with pytest.raises(LFEError, match="categories of 'region'"):
        fitted.predict(X_test.assign(region=X_test["region"].cat.codes).to_numpy())


def test_pickle_and_clone(fitted):
    restored = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(restored.predict_proba(X_test), fitted.predict_proba(X_test))
    params = clone(LFELGBMClassifier(strategy="paper", num_leaves=5, max_bin=63)).get_params()
    assert (params["strategy"], params["num_leaves"], params["max_bin"]) == ("paper", 5, 63)
    assert set(lightgbm.LGBMClassifier().get_params()) < set(params)


def test_grid_search_tunes_both_kinds_of_parameter():
    grid = {"max_features": [0, 3], "num_leaves": [4]}
    best = GridSearchCV(LFELGBMClassifier(**QUICK), grid, cv=2).fit(X, y).best_estimator_
    assert 1 <= len(best.recipe_.names) <= 3
    assert best.booster_.params["num_leaves"] == 4


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"strategy": "fast"}, {}, "strategy must be one of"),
        ({"monotone_constraints": [1]}, {}, "1 entries, but X has 4"),
        ({"class_weight": {0: 1, 1: 5}}, {}, r"names 0, but y's classes are \['late', 'paid'"),
        ({}, {"categorical_feature": ["town"]}, "'town', which is not a column"),
        ({}, {"X": X.astype({"region": object})}, "column 'region' has the dtype"),
        ({}, {"feature_name": ["a"]}, "1 names for 4"),
        ({}, {"eval_X": X_test}, "both eval_X and eval_y"),
        ({}, {"eval_X": (X, X), "eval_y": (y,)}, "2 tables"),
        ({}, {"init_model": "model.txt"}, "must be a fitted LFELGBMClassifier"),
        ({}, {"X": sparse.eye(len(y)).tocsr()}, "(?i)sparse"),
    ],
)
def test_bad_arguments_name_their_cause(settings, arguments, message):
    with pytest.raises(LFEError, match=message):
        LFELGBMClassifier(**settings, **QUICK).fit(**{"X": X, "y": y, **arguments})


def test_unfitted():
    with pytest.raises(NotFittedError):
        LFELGBMClassifier().predict(X)


def test_the_booster_reads_text_numbers_in_the_notation_of_fit():
    X, y = loans(300, 0)
    X["age"] = X["age"].map(lambda age: f"{age:.4f}".replace(".", ","))
    model = LFELGBMClassifier(**QUICK).fit(X, y)
    later = model.add_features(X[:2].assign(age=["2.838", "1,5"]))
    assert later["age"].tolist() == [2838, 1.5]
