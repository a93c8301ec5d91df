import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

pytest.importorskip("featuretools.synthesis")

import featuretools as ft
from woodwork.column_schema import ColumnSchema

from lfe_plugins import LFEError, LFETransformer
from lfe_plugins.adapters.featuretools import LFEPrimitive, LFEPrimitiveSelector, pruned_dfs
from lfe_plugins.adapters.featuretools.leaks import columns_read

OWN = ["region", "income", "debt", "age"]


def run(entityset, y, **arguments):
    return pruned_dfs(entityset=entityset, target_dataframe_name="loans", y=y, **arguments)


def best_auc(matrix, y):
    """Of any one new column, on its own."""
    new = matrix.drop(columns=OWN, errors="ignore").astype(float).fillna(0)
    areas = [roc_auc_score(y[matrix.index], values) for _, values in new.items()]
    return max([0.5, *areas, *(1 - area for area in areas)])


@pytest.fixture(scope="module")
def pruned(loans, entityset_of):
    entityset = entityset_of(loans[0])
    return entityset, *run(entityset, loans[1])


def test_finds_the_ratio_and_keeps_the_columns(loans, pruned):
    _, matrix, features = pruned
    pd.testing.assert_frame_equal(matrix[OWN], loans[0].set_index("id"))
    assert list(matrix) == [feature.get_name() for feature in features]
    assert best_auc(matrix, loans[1]) > 0.97
    lightgbm.LGBMClassifier(n_estimators=1, verbose=-1).fit(matrix, loans[1])  # Takes the names.


def test_definitions_replay(pruned, assert_replays):
    entityset, matrix, features = pruned
    assert_replays(matrix, features, entityset)


def test_y_is_matched_by_index(loans, pruned):
    entityset, matrix, _ = pruned
    pd.testing.assert_frame_equal(run(entityset, loans[1].sort_index())[0], matrix)


def test_selectors_arguments_give_the_same_from_the_users_own_call(loans, pruned):
    entityset, matrix, _ = pruned
    selector = clone(LFEPrimitiveSelector()).fit(entityset, "loans", loans[1])
    own, _ = ft.dfs(entityset=entityset, target_dataframe_name="loans", **selector.dfs_arguments())
    pd.testing.assert_frame_equal(own, matrix)
    assert selector.verdict_.helped
    assert {feature.get_name() for feature in selector.chosen_} == set(matrix) - set(OWN)


def test_shuffled_labels_add_nothing(loans, entityset_of):
    y = loans[1].sample(frac=1, random_state=0).set_axis(loans[1].index)
    matrix, _ = run(entityset_of(loans[0]), y, trans_primitives=["divide_numeric", "sine"])
    assert list(matrix) == OWN


def test_unlabelled_rows_get_features_too(loans, entityset_of):
    matrix, _ = run(entityset_of(loans[0]), loans[1].iloc[:800])
    assert len(matrix) == 1_200
    assert best_auc(matrix.iloc[800:], loans[1]) > 0.97


def test_named_primitives_come_back_as_featuretools_own(loans, entityset_of):
    matrix, features = run(
        entityset_of(loans[0]), loans[1], trans_primitives=["divide_numeric"], max_depth=1
    )
    assert {feature.primitive.name for feature in features[4:]} == {"divide_numeric"}
    assert {feature.get_depth() for feature in features[4:]} == {1}
    assert {"debt / income", "income / debt"} & set(matrix)


def test_a_zero_divisor_gives_no_infinity(loans, entityset_of):
    table = loans[0].copy()
    table.loc[3, "income"] = table.loc[4, "debt"] = 0
    matrix, _ = run(entityset_of(table), loans[1], trans_primitives=["divide_numeric"])
    assert best_auc(matrix, loans[1]) > 0.97
    assert not np.isinf(matrix.select_dtypes("number")).any().any()


@pytest.mark.parametrize("model", ["linear", "random_forest"])
def test_other_models_get_no_missing_values(model, loans, entityset_of, assert_replays):
    table = loans[0].copy()
    table.loc[:20, "debt"] = np.nan
    entityset = entityset_of(table)
    matrix, features = run(entityset, loans[1], model=model)
    assert best_auc(matrix, loans[1]) > 0.95
    assert np.isfinite(matrix.drop(columns=OWN)).all().all()
    assert_replays(matrix, features, entityset)


def test_paper_strategy(loans, entityset_of, assert_replays):
    entityset = entityset_of(loans[0])
    matrix, features = run(entityset, loans[1], strategy="paper", model="linear")
    assert 0 < len(features) - len(OWN) <= len(OWN)
    assert_replays(matrix, features, entityset)


def test_the_papers_threshold_is_passed_on(loans, entityset_of):
    assert list(run(entityset_of(loans[0]), loans[1], strategy="paper", threshold=1)[0]) == OWN


def test_no_weights_are_taken_from_the_label(entityset_of):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1_500, 4)), columns=list("abcd"))
    y = table @ [1, -2, 3, 1.5] > 0
    assert LFETransformer(transformations=["weighted_sum"]).fit(table, y).recipe_.names
    features = run(entityset_of(table.assign(id=table.index)), y, features_only=True)
    parts = [part for f in features for part in (f, *f.get_dependencies(deep=True))]
    assert "lfe_weighted_sum" not in {part.primitive.name for part in parts}


def test_unknown_primitives_are_judged_on_a_sample(loans, entityset_of):
    rows_seen = {}

    class Wave(ft.primitives.TransformPrimitive):
        name = "wave"
        input_types = [ColumnSchema(semantic_tags={"numeric"})]  # noqa: RUF012
        return_type = ColumnSchema(semantic_tags={"numeric"})

        def get_function(self):
            def wave(values):
                rows_seen[values.name] = rows_seen.get(values.name, 0) + len(values)
                return np.sin(values)

            return wave

    y = (np.sin(loans[0]["debt"]) > 0).set_axis(loans[1].index)
    matrix, _ = run(entityset_of(loans[0]), y.rename(None), trans_primitives=[Wave], max_features=1)
    assert list(matrix) == [*OWN, "WAVE(debt)"]
    assert rows_seen["income"] == rows_seen["age"] <= 600


def test_primitive_options_hold(loans, entityset_of):
    options = {"divide_numeric": {"ignore_columns": {"loans": ["debt"]}}}
    transforms = ["divide_numeric"]
    entityset = entityset_of(loans[0])
    matrix, _ = run(entityset, loans[1], trans_primitives=transforms, primitive_options=options)
    assert set(matrix) <= {*OWN, "income / age", "age / income"}


def test_ignored_columns_seeds_and_drops_hold(loans, entityset_of):
    entityset = entityset_of(loans[0])
    seed = ft.Feature(entityset["loans"].ww["age"], primitive=LFEPrimitive("square"))
    matrix, _ = run(
        entityset,
        loans[1],
        ignore_columns={"loans": ["debt"]},
        seed_features=[seed],
        drop_exact=["region"],
    )
    assert list(matrix) == ["income", "age", "square(age)"]


def test_a_column_named_like_a_feature_is_not_overwritten(loans, entityset_of):
    table = loans[0].assign(**{"debt / income": 1.0, "income / debt": 2.0})
    matrix, _ = run(entityset_of(table), loans[1], trans_primitives=["divide_numeric"])
    assert set(matrix["debt / income"]) == {1} and set(matrix["income / debt"]) == {2}
    assert best_auc(matrix, loans[1]) > 0.97


def test_days_between_dates(entityset_of, assert_replays):
    random = np.random.default_rng(0)
    sent = pd.Timestamp("2020") + pd.to_timedelta(random.uniform(0, 2_000, 800), "D")
    wait = random.uniform(0, 10, 800)
    table = pd.DataFrame(
        {"id": range(800), "sent": sent, "paid": sent + pd.to_timedelta(wait, "D")}
    )
    entityset, y = entityset_of(table, time_index="sent"), pd.Series(wait > 5)
    matrix, features = run(entityset, y)
    assert best_auc(matrix, y) == 1
    assert_replays(matrix, features, entityset)


@pytest.mark.parametrize("by_name", [True, False])
def test_the_label_and_its_copies_are_left_out(by_name, loans, entityset_of):
    risky = loans[1].to_numpy()
    table = loans[0].assign(risky=risky, status=np.where(risky, "bad", "good"), code=7.0 * risky)
    matrix, features = run(entityset_of(table), "risky" if by_name else loans[1].rename(None))
    assert {column for feature in features for _, column in columns_read(feature)} == set(OWN)
    assert best_auc(matrix, loans[1]) > 0.97


def test_copies_of_the_label_with_gaps_are_left_out(loans, entityset_of):
    risky = loans[1].reset_index(drop=True)
    table = loans[0].assign(
        outcome=risky.astype(float).mask(risky.index % 50 == 0), flagged=np.where(risky, 1, np.nan)
    )
    selector = LFEPrimitiveSelector(max_features=0).fit(entityset_of(table), "loans", loans[1])
    assert selector.label_columns_ == [("loans", "flagged"), ("loans", "outcome")]


@pytest.mark.parametrize(("name", "rows"), [("loan", slice(5, None)), (None, slice(None))])
def test_ids_are_not_mistaken_for_the_frames_index(name, rows, loans):
    table = loans[0].assign(id=loans[0]["id"] - 5_000)  # The frame's index, in another order.
    y = loans[1].set_axis(pd.Index(table["id"].to_numpy(), name=name))
    matrix, _ = pruned_dfs({"loans": (table, "id")}, target_dataframe_name="loans", y=y.iloc[rows])
    assert best_auc(matrix, y) > 0.95


def test_dataframes_are_not_changed_and_y_may_follow_their_index(loans, pruned):
    table = loans[0].copy()
    y = loans[1].reset_index(drop=True)
    matrix, _ = pruned_dfs({"loans": (table, "id")}, target_dataframe_name="loans", y=y)
    pd.testing.assert_frame_equal(matrix, pruned[1])
    pd.testing.assert_frame_equal(table, loans[0])


def test_features_only_and_instance_ids(loans, pruned):
    entityset, matrix, _ = pruned
    assert [f.get_name() for f in run(entityset, loans[1], features_only=True)] == list(matrix)
    ids = list(matrix.index[:700:-1])
    assert list(run(entityset, loans[1], instance_ids=ids)[0].index) == ids


def test_twenty_rows_work(loans, entityset_of):
    matrix, _ = run(entityset_of(loans[0][:20]), loans[1].iloc[:20], trans_primitives=["sine"])
    assert matrix.shape == (20, 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y: {"y": y.to_numpy()}, "pandas Series indexed like the target"),
        (lambda y: {"y": y.reset_index(drop=True)}, "such as 0, are not in 'loans'"),
        (lambda y: {"y": pd.concat([y, y])}, "several values"),
        (lambda y: {"y": y.where(y)}, "missing labels"),
        (lambda y: {"y": y[y]}, "only 1 class"),
        (lambda y: {"y": "label"}, "has such a column"),
        (lambda y: {"y": y.iloc[:50], "instance_ids": y.index[50:]}, "labels none of the rows"),
        (lambda y: {"groups": y.iloc[:50]}, "groups lacks 1,150"),
        (lambda y: {"target_dataframe_name": "loan"}, "Choose from loans"),
        (lambda y: {"entityset": None}, "no data"),
        (lambda y: {"depth": 2}, "not arguments of featuretools.dfs"),
        (lambda y: {"trans_primitives": ["nonsense"]}, "Unknown transform primitive"),
        (lambda y: {"agg_primitives": ["nonsense"]}, "Unknown aggregation primitive"),
        (lambda y: {"transformations": ["target_rate"]}, "read the label"),
        (lambda y: {"transformations": ["weighted_sum"]}, "read the label"),
        (lambda y: {"model": "svm"}, "model must be one of"),
        (lambda y: {"sample_rows": 0}, "sample_rows"),
        (lambda y: {"cv": [([0], [1])]}, "Index pairs"),
        (lambda y: {"cutoff_time": pd.DataFrame({"when": [1]})}, "'instance_id' or 'id'"),
    ],
)
def test_errors_name_the_cause(change, message, loans, pruned):
    arguments = {"entityset": pruned[0], "target_dataframe_name": "loans", "y": loans[1]}
    with pytest.raises(LFEError, match=message):
        pruned_dfs(**{**arguments, **change(loans[1])})


def test_unfitted_selector_says_so():
    with pytest.raises(LFEError, match="not fitted"):
        LFEPrimitiveSelector().dfs_arguments()


@pytest.mark.parametrize("primitives", [None, ["divide_numeric"], ["greater_than"]])
@pytest.mark.parametrize(
    ("limits", "allowed"),
    [
        ({"exclude": ["age"]}, True),
        ({"exclude": "debt"}, False),
        ({"combine": [["debt", "income"], ["age", "region"]]}, True),
        ({"combine": [["debt", "age"], ["income", "age"]]}, False),
    ],
)
def test_exclude_and_combine(limits, allowed, primitives, loans, entityset_of):
    """They hold for what the recommender proposes, and for what Featuretools lists."""
    selector = LFEPrimitiveSelector(**limits)
    selector.fit(entityset_of(loans[0]), "loans", loans[1], trans_primitives=primitives)
    names = [feature.get_name() for feature in selector.chosen_]
    assert any("debt" in name and "income" in name for name in names) == allowed
    assert {"debt", "income", "age"} <= {feature.get_name() for feature in selector.features_}
