"""The search for history features, through the transformer."""

import pickle

import numpy as np
import pandas as pd
import pytest
from event_tables import purchases
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from lfe_plugins import LFETransformer
from lfe_plugins.build import Builder
from lfe_plugins.errors import InputError
from lfe_plugins.search import settings
from lfe_plugins.search.history import stage
from lfe_plugins.transformations import GroupMean
from lfe_plugins.transformations.feature import columns_of

X, Y = purchases()
ROLES = {"time": "at", "entities": ["customer"]}


def formulas(lfe):
    return [output.formula for output in lfe.recipe_.outputs]


def best_auc(new, y):
    return max(abs(roc_auc_score(y, np.nan_to_num(column)) - 0.5) + 0.5 for column in new.T)


@pytest.fixture(scope="module")
def fitted():
    return LFETransformer(**ROLES).fit(X[:2_000], Y[:2_000])


@pytest.mark.parametrize("model", ["lightgbm", "random_forest", "linear"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_finds_what_is_large_for_a_customer(model, task):
    y = Y if task == "classification" else Y + np.random.default_rng(0).normal(0, 0.1, len(Y))
    lfe = LFETransformer(model, **ROLES, max_features=4).fit(X[:1_500], y[:1_500])
    new = lfe.recipe_.features(X[1_500:], history=X)
    assert best_auc(new, Y[1_500:]) > 0.9 > 0.7 > roc_auc_score(Y, X["amount"])
    assert model != "linear" or np.isfinite(new).all()


def test_no_label_is_read_without_a_delay_and_no_entity_is_stored(fitted):
    assert not fitted.recipe_.history.reads_labels
    stored = (fitted.recipe_.to_json(), fitted.recipe_.to_sql("t"), fitted.trial_recipe_.to_json())
    assert not any("name0" in text for text in (*stored, fitted.report().to_html()))
    assert b"name0" not in pickle.dumps(fitted)


def test_fit_transform_is_its_own_past_and_transform_asks_for_one(fitted):
    result = LFETransformer(**ROLES).fit_transform(X[:2_000], Y[:2_000])
    pd.testing.assert_frame_equal(result, fitted.transform(X[:2_000], history=X))
    assert list(result) == list(fitted.get_feature_names_out())
    with pytest.raises(InputError, match="Pass the whole past as history="):
        pickle.loads(pickle.dumps(fitted)).transform(X)


def moods(rows=2_500, seed=0):
    """Each customer's label drifts, so only recent labels tell it."""
    X, random = purchases(rows, seed, customers=30)[0], np.random.default_rng(seed)
    mood = (
        pd.Series(random.normal(size=rows))
        .groupby(X["customer"])
        .transform(lambda steps: steps.ewm(alpha=0.1, adjust=False).mean())
    )
    return X, (mood + random.normal(0, 0.05, rows)).rename("score")


def test_past_labels_are_used_once_they_are_due():
    X, y = moods()
    lfe = LFETransformer(**ROLES, label_delay="1h").fit(X, y)
    assert "score by customer" in formulas(lfe)[0] and lfe.verdict_.gain > 0.3
    expected = lfe.transform(X, history=X, history_labels=y)
    pd.testing.assert_frame_equal(lfe.transform(X, history=X.join(y)), expected)


def test_a_delay_alone_gives_features_of_all_rows():
    X = pd.DataFrame({"step": np.arange(1_500)})
    y = pd.Series(np.random.default_rng(0).normal(size=1_500)).ewm(alpha=0.2).mean()
    lfe = LFETransformer(time="step", label_delay=0).fit(X, y)
    assert any("last(label)" in formula for formula in formulas(lfe))


def test_an_outcome_is_read_only_from_the_past_and_is_not_passed_on():
    X, y = moods()
    X = X.assign(rating=y * 10)  # The row's own would give its label away.
    lfe = LFETransformer(**ROLES, label_delay="0s", outcomes="rating").fit(X, y > 0)
    assert any("rating by customer" in formula for formula in formulas(lfe))
    assert lfe.verdict_.loss_before > 0.4 and lfe.verdict_.loss_after > 0.15
    past = {"history": X, "history_labels": y > 0}
    result = lfe.transform(X, **past)
    assert list(result) == list(lfe.get_feature_names_out(list(X))) and "rating" not in result
    pd.testing.assert_frame_equal(lfe.transform(X.drop(columns="rating"), **past), result)
    assert "rating" not in lfe.set_params(max_features=0).fit_transform(X, y > 0)


def test_your_own_model_does_not_see_an_outcome():
    own = LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)
    table = X.assign(at=np.arange(len(X)), customer=X["customer"].str[4:].astype(int), chargeback=Y)
    lfe = LFETransformer(own, **ROLES, label_delay=0, outcomes=["chargeback"]).fit(table, Y)
    assert lfe.verdict_.helped and lfe.verdict_.loss_before > 0.4


def test_two_sides_share_one_record():
    random = np.random.default_rng(0)
    home, away = random.integers(0, 150, (2, 3_000))
    skill = random.normal(size=150)
    games = pd.DataFrame({"day": np.arange(3_000) // 10, "home": home, "away": away})
    y = skill[home] - skill[away] + random.normal(0, 0.5, 3_000) > 0
    lfe = LFETransformer(time="day", entities=["home", "away"], label_delay=0).fit(games, y)
    assert any(formula.count("signed(label") == 2 for formula in formulas(lfe))
    assert (
        best_auc(lfe.recipe_.features(games[2_000:], history=games, history_labels=y), y[2_000:])
        > 0.9
    )


@pytest.mark.parametrize("seed", range(6))
def test_shuffled_labels_add_nothing(seed):
    X, y = moods(1_500, seed)
    y = np.random.default_rng(seed).permutation(y > 0 if seed % 2 else y)
    lfe = LFETransformer(["lightgbm", "linear"][seed > 3], **ROLES, label_delay="0s").fit(X, y)
    assert lfe.recipe_.history is None and lfe.transform(X).shape == X.shape


def test_exclude_and_combine_are_respected():
    X, y = moods()
    X = X.assign(level=y + np.random.default_rng(5).normal(0, 0.3, len(y)))
    for limits in ({"exclude": ["level"]}, {"combine": [["customer", "amount"], ["level"]]}):
        found = formulas(LFETransformer(**ROLES, label_delay="0s", **limits).fit(X, y))
        assert any("by customer" in formula for formula in found), limits
        assert not any("level" in f and ("customer" in f or "exclude" in limits) for f in found)
    barred = LFETransformer(**ROLES, label_delay="0s", exclude="customer").fit(X, y)
    assert not any("customer" in formula for formula in formulas(barred))


def test_a_sample_of_the_rows_is_searched_against_the_whole_past(monkeypatch):
    monkeypatch.setattr(settings, "MAX_ROWS", 1_000)
    X, y = purchases(20_000, customers=2_500)  # In the sample, few customers come twice.
    lfe = LFETransformer(**ROLES, max_features=2).fit(X, y)
    assert best_auc(lfe.recipe_.features(X[-2_000:], history=X), y[-2_000:]) > 0.9
    assert lfe.report().facts.rows == 20_000


def test_dask_and_arrays_give_the_same_values(fitted):
    dd = pytest.importorskip("dask.dataframe")
    import dask

    expected = fitted.recipe_.features(X, history=X)
    with dask.config.set(scheduler="sync"):
        lazy = LFETransformer(**ROLES).fit(dd.from_pandas(X[:2_000], npartitions=3), Y[:2_000])
    assert_allclose(lazy.recipe_.features(X, history=X), expected)
    array = X.to_numpy(object)
    plain = LFETransformer(time=0, entities=[1]).fit(array[:2_000], Y[:2_000])
    assert_allclose(plain.recipe_.features(array, history=array), expected)


def test_keep_rows_goes_on_from_the_training_rows_in_a_pipeline():
    table = X.assign(at=np.arange(len(X)), customer=X["customer"].str[4:].astype(int))
    lfe = LFETransformer(**ROLES, keep_rows=True)
    pipeline = make_pipeline(lfe, LGBMClassifier(n_estimators=30, verbose=-1, n_jobs=1))
    pipeline = pickle.loads(pickle.dumps(pipeline.fit(table[:2_000], Y[:2_000])))
    assert roc_auc_score(Y[2_000:], pipeline.predict_proba(table[2_000:])[:, 1]) > 0.9
    expected = lfe.transform(table, history=table)
    for rows in (slice(2_000, None), slice(0, 2_000), slice(1_900, 2_100)):
        assert_array_equal(pipeline[0].transform(table[rows]), expected[rows])
    assert "remembers 2,000 training rows" in lfe.report().to_html()


def test_keep_rows_knows_its_training_rows_in_a_past_with_fewer_columns():
    table = X.assign(receipt=[f"r{i}" for i in range(len(X))])
    lfe = LFETransformer(**ROLES, keep_rows=True)
    trained = lfe.fit_transform(table[500:], Y[500:], history=X)
    assert lfe.recipe_.history
    pd.testing.assert_frame_equal(lfe.transform(table[500:]), trained)


@pytest.mark.parametrize("time", [X["at"], np.arange(len(X)) // 500], ids=["dates", "years"])
def test_fit_refuses_a_past_that_stops_before_the_training_rows(time):
    table = X.assign(at=time)
    with pytest.raises(InputError, match="The past lacks the training rows"):
        LFETransformer(**ROLES).fit(table[1_000:], Y[1_000:], history=table[:1_000])
    assert LFETransformer(**ROLES).fit(table[1_000:], Y[1_000:], history=table).recipe_.history


def test_fit_refuses_a_past_that_it_would_not_read():
    with pytest.raises(InputError, match="history needs time=, with entities="):
        LFETransformer(time="at").fit(X, Y, history=X)
    with pytest.raises(InputError, match="Pass history= too"):
        LFETransformer(**ROLES).fit(X, Y, history_labels=Y)


def test_y_goes_by_position_and_a_third_label_is_not_taken_for_no():
    X, y = moods()
    lfe, is_up = LFETransformer(**ROLES, label_delay="0s"), (y > 0).astype(int)
    trained = lfe.fit_transform(X, is_up.set_axis(X.index[::-1]))
    assert lfe.recipe_.history.reads_labels
    pd.testing.assert_frame_equal(lfe.transform(X, X, is_up), trained)
    with pytest.raises(InputError, match="100 are none of the classes at fit"):
        lfe.transform(X, X, is_up.mask(X.index >= len(X) - 100, -1))


def test_keep_rows_refuses_rows_whose_labels_would_have_been_due():
    X, y = moods()
    lfe = LFETransformer(**ROLES, label_delay="2 days", keep_rows=True).fit(X[:2_000], y[:2_000])
    soon = X[2_000:][X["at"][2_000:] <= X["at"][2_000] + pd.Timedelta(days=2)]
    pd.testing.assert_frame_equal(lfe.transform(soon), lfe.transform(soon, X, y))
    with pytest.raises(InputError, match="would have been known by then"):
        lfe.transform(X[2_000:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": None}, "need time="),
        ({"strategy": "paper"}, "need time= and strategy"),
        ({"entities": ["client"]}, "entities names 'client', which is not a column"),
        ({"entities": ["at"]}, "only one of the time, an entity and an outcome"),
        ({"outcomes": ["noise"]}, "outcomes need label_delay"),
        *(({"label_delay": d}, "must be a duration") for d in (6, "6", "-1h", "1M", "soon", True)),
        ({"time": "noise", "label_delay": "6h"}, "must be a number"),
    ],
)
def test_wrong_roles_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        LFETransformer(**{**ROLES, **options}).fit(X, Y)


@pytest.mark.parametrize("rows", [2, 20, 120])
def test_tiny_tables_and_entities_that_never_return_add_nothing(rows):
    table = X[:rows].assign(customer=[f"id{i}" for i in range(rows)])
    lfe = LFETransformer(**ROLES, label_delay="0s")
    assert lfe.fit_transform(table, np.random.default_rng(0).normal(size=rows)).shape == table.shape


def test_an_excluded_time_still_orders_the_past():
    found = formulas(LFETransformer(**ROLES, exclude="at").fit(X, Y))
    assert any("by customer" in f for f in found) and not any("(at)" in f for f in found)


@pytest.mark.parametrize("outcome", ["levels", "codes", "dates"])
def test_outcomes_of_any_kind(outcome):
    X, y = moods()
    kinds = {
        "levels": np.where(y > 0, "glad", "cross"),
        "codes": pd.Categorical(1 * (y > 0)),
        "dates": X["at"] + pd.to_timedelta(y, "D"),
    }
    X = X.assign(ending=kinds[outcome])
    result = LFETransformer(**ROLES, label_delay="1h", outcomes="ending").fit_transform(X, y)
    assert "ending" not in result and result.shape[1] > X.shape[1]


def test_polars_and_a_spent_time_budget(monkeypatch):
    polars = pytest.importorskip("polars")
    monkeypatch.setattr(settings, "MAX_ROWS", 1_500)
    table = polars.from_pandas(X.assign(refund=X["noise"]))
    lfe = LFETransformer(**ROLES, label_delay="0s", outcomes="refund", max_features=2)
    result = lfe.fit_transform(table, polars.from_pandas(Y))
    assert best_auc(result[lfe.recipe_.names].to_numpy(), Y) > 0.85
    assert not lfe.set_params(time_budget=1e-6).fit(table, Y).recipe_.names


def lucky_days(seed):
    """A shop's level shows in its past. A day's luck does not, as labels take a day to come."""
    random = np.random.default_rng(seed)
    hours, shop = np.arange(4_000) / 4, random.integers(0, 200, 4_000)
    names = [f"{each}-{i // 1_000}" for i, each in enumerate(shop)]
    luck = random.normal(size=42)[(hours // 24).astype(int)]
    table = pd.DataFrame({"at": pd.Timestamp("2024") + pd.to_timedelta(hours, "h"), "shop": names})
    return table, 2 * random.normal(size=200)[shop] + luck + random.normal(0, 0.5, 4_000)


def test_features_that_only_tell_days_apart_are_mostly_left_out():
    kept = []
    for seed in range(3):
        table, y = lucky_days(seed)
        lfe = LFETransformer(time="at", entities="shop", label_delay="1 day").fit(table, y)
        assert lfe.recipe_.history
        kept += [formula for formula in formulas(lfe) if "shop" not in formula]
    assert len(kept) <= 12  # Against copies that are shuffled, not moved in time, 21 would be.


def test_a_count_that_outgrows_its_range_is_not_tried(monkeypatch):
    """Each region's count rises with time, though they are too far apart to do so together."""
    tried, informative = [], stage._informative
    monkeypatch.setattr(stage, "_informative", lambda *a: tried.append(informative(*a)) or tried[0])
    region = np.random.default_rng(0).choice(list("abc"), len(X), p=[0.7, 0.2, 0.1])
    LFETransformer(time="at", entities="region", max_features=0).fit(X.assign(region=region), Y)
    counts = [each for each in tried[0] if each.statistic == "count" and each.by == ("region",)]
    assert any(each.span for each in counts) and all(each.span or each.same for each in counts)


def test_no_mean_of_a_history_feature_is_stored(monkeypatch):
    """It would be over all the training rows, and later rows' features hold a row's own label."""
    means, fit = [], Builder._fit

    def spy(builder, variants):
        (first, *_), derived = variants, set(builder.table.derived())
        if issubclass(first.transformation, GroupMean):
            means.append(derived.intersection(columns_of(first)))
        fit(builder, variants)

    monkeypatch.setattr(Builder, "_fit", spy)
    X, y = moods()
    LFETransformer(**ROLES, label_delay="0s").fit(X.assign(till=X.index % 20), y)
    assert means and not any(means)
