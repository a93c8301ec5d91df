"""What history features are, in Python: the oracle, no future, and every kind of table."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from event_tables import AGGREGATES, DELAY, event_table, oracle, recipe_of
from numpy.testing import assert_allclose, assert_array_equal

from lfe_plugins import Recipe
from lfe_plugins.errors import InputError, RecipeError
from lfe_plugins.history import in_memory
from lfe_plugins.history.aggregates import Aggregate
from lfe_plugins.table import Column

RECIPE, TABLE = recipe_of(), event_table()
COUNT = Aggregate("count", by=("user",))


def features(X, past, recipe=RECIPE, **options):
    return recipe.features(X, history=past, **options)


@pytest.mark.parametrize("i", range(len(AGGREGATES)), ids=[o.formula for o in RECIPE.outputs[:-1]])
def test_equals_the_oracle(i):
    rows = pd.concat([TABLE.head(25), event_table(25, seed=1)])
    expected = oracle(AGGREGATES[i], rows, TABLE)
    assert len(np.unique(expected[~np.isnan(expected)])) > 2
    assert_allclose(features(rows, TABLE)[:, i], expected, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_no_feature_moves_with_later_rows_tied_rows_or_labels_not_yet_due(seed):
    table, other = event_table(seed=seed), event_table(seed=seed + 100)
    now = table["at"].dropna().sort_values().iloc[60 + 12 * seed]
    rows = table[table["at"] == now]
    later, not_due = table["at"] >= now, table["at"] >= now - pd.Timedelta(seconds=DELAY)
    changed = table.copy()
    for name in table.columns.drop("at"):
        changed[name] = table[name].mask(
            not_due if name in ("label", "refund") else later, other[name]
        )
    changed = pd.concat([changed, other[other["at"] >= now], other.head(9).assign(at=now)])
    assert_array_equal(features(rows, changed), features(rows, table))
    # The same change a moment earlier does show.
    sooner = changed.assign(at=changed["at"] - pd.Timedelta(microseconds=1))
    assert not np.array_equal(features(rows, sooner), features(rows, table), equal_nan=True)


def test_the_order_of_the_rows_is_irrelevant():
    shuffled = TABLE.sample(frac=1, random_state=0)
    expected = features(TABLE, TABLE)[shuffled["id"]]
    assert_allclose(features(shuffled, shuffled), expected, rtol=1e-13, atol=1e-13)


def test_one_row_gets_what_it_gets_in_a_batch():
    batch = features(TABLE, TABLE)
    for i, row in enumerate(TABLE.drop(columns=["label", "refund"]).head(8).to_dict("records")):
        result = RECIPE.transform(row, history=TABLE)
        assert_array_equal([result[name] for name in RECIPE.names], batch[i])


@pytest.mark.parametrize("threads", [1, 2])
def test_buckets_of_keys_change_nothing(monkeypatch, threads):
    expected = features(TABLE, TABLE)
    monkeypatch.setattr(in_memory, "BUCKET_ROWS", 50)
    for past in (TABLE, TABLE.copy()):
        assert_array_equal(features(TABLE, past, n_jobs=threads), expected)


def test_labels_come_apart_or_as_a_column_of_any_name():
    expected, past = features(TABLE, TABLE), TABLE.rename(columns={"label": "y"})
    for labels in ("y", past["y"], past["y"].tolist(), past["y"].astype("category")):
        assert_array_equal(features(TABLE, past, history_labels=labels), expected)


def test_other_kinds_of_table_agree():
    arrow = pa.Table.from_pandas(TABLE)
    as_text = TABLE.astype(object).where(TABLE.notna(), "").astype(str)
    for X, past in ((arrow, arrow), (TABLE, as_text), (as_text, arrow)):
        assert_array_equal(features(X, past), features(TABLE, TABLE))


def test_no_rows_and_no_past():
    assert features(TABLE[:0], TABLE).shape == (0, len(RECIPE.names))
    first = features(TABLE.dropna().head(1), TABLE[:0])[0]
    assert first[0] == 0 and np.isnan(first[3])


@pytest.mark.parametrize(
    ("key", "past", "count"),
    [
        (17, ["17", " 17", "17.0", "017", "17.5"], 3),
        ("17", [17.0, 17.0, np.nan], 2),
        (2**60, [2**60, 2**60 + 1], 1),
        (str(2**64 - 1), np.array([2**64 - 1, 2**64 - 2], np.uint64), 1),
        ("9" * 30, ["9" * 30, "9" * 29 + "8"], 1),
        (-3, pd.array([-3, None, 3], "Int64"), 1),
        ("Zoe\u0308  B", ["Zo\u00eb B", "zo\u00eb b"], 1),
        ("NULL", ["NULL", ""], np.nan),
    ],
)
def test_keys_match_by_what_they_mean(key, past, count):
    history = pd.DataFrame({"at": pd.Timestamp("2020"), "user": past})
    row = {"at": "2021-01-01", "user": key, "amount": 0}
    assert_array_equal(features(row, history, recipe_of([COUNT]))[0, 0], count)


def test_a_numeric_time_has_exact_edges():
    recipe = recipe_of([replace(COUNT, span=0.3)], Column("at", "number"))
    table = pd.DataFrame({"at": np.arange(30) * 0.1, "user": "a", "amount": 0})
    assert features(table, table, recipe)[:, 0].tolist() == [0, 1, 2] + [3] * 27


@pytest.mark.parametrize(
    ("past", "labels", "message"),
    [
        (None, None, "Pass the whole past as history= and their labels as history_labels="),
        (TABLE.drop(columns="label"), None, "Pass history_labels="),
        (TABLE.drop(columns="refund"), None, "history is missing columns that fit saw: 'refund'"),
        (TABLE, ["won"], "history has 250 rows, but history_labels has 1"),
        (TABLE, TABLE["id"] % 3, "none of the classes at fit"),
        (TABLE.sort_values("at"), TABLE["label"], "the same index in different orders"),
    ],
)
def test_a_past_that_will_not_do_is_refused(past, labels, message):
    with pytest.raises(InputError, match=message):
        RECIPE.transform(TABLE, history=past, history_labels=labels)


@pytest.mark.parametrize("past", [TABLE.to_dict("records"), [], "past.csv"], ids=type)
def test_a_past_that_is_no_table_is_named(past):
    with pytest.raises(TypeError, match="history must be a table"):
        features(TABLE, past)


def test_labels_with_an_index_of_their_own_go_by_position():
    labels = TABLE["label"].set_axis(TABLE.index + 7)
    assert_array_equal(features(TABLE, TABLE, history_labels=labels), features(TABLE, TABLE))


def test_json_and_pickles_keep_the_values():
    for copy in (Recipe.from_json(RECIPE.to_json()), pickle.loads(pickle.dumps(RECIPE))):
        assert copy == RECIPE
        assert_array_equal(features(TABLE, TABLE, copy), features(TABLE, TABLE))


def test_select_keeps_only_the_past_that_it_needs():
    smaller = Recipe.from_json(RECIPE.select(["f22", "f7"]).to_json())
    assert smaller.history.aggregates == (AGGREGATES[0], AGGREGATES[7])
    past = TABLE[["at", "user", "shop", "amount"]]
    assert_array_equal(features(past, past, smaller), features(TABLE, TABLE)[:, [22, 7]])
    assert RECIPE.select([]).history is None


@pytest.mark.parametrize(
    "edit",
    [
        lambda d: d["aggregates"][0].update(statistic="median"),
        lambda d: d["aggregates"][0].update(by=["nobody"]),
        lambda d: d["aggregates"][0].update(by=["refund"]),
        lambda d: d["aggregates"][0].update(span=-1),
        lambda d: d["aggregates"][0].update(window=3),
        lambda d: d["aggregates"][12].update(level="unknown"),
        lambda d: d["aggregates"][5].update(of="user"),
        lambda d: d["aggregates"].pop(),
        lambda d: d["history"].pop("delay"),
        lambda d: d["history"].update(delay=-5),
        lambda d: d["history"].update(ticks=0),
        lambda d: d.pop("history"),
    ],
)
def test_a_damaged_recipe_is_refused(edit):
    document = json.loads(RECIPE.to_json())
    edit(document)
    with pytest.raises(RecipeError, match="damaged"):
        Recipe.from_json(json.dumps(document))


def test_formulas_read_plainly():
    formulas = [output.formula for output in RECIPE.outputs]
    assert [formulas[i] for i in (1, 3, 5, 9, 11, 14, 18, 19)] == [
        "count(rows by user over 2 days)",
        "days_since(last row by user)",
        "last(amount by user)",
        "max(amount by user, weekday(at) so far)",
        "last(amount by shop 7 days ago)",
        'mean(label == "won" by user over 3 rows)',
        'mean(signed(label, "won", "lost") by user or peer over 4 rows)',
        'sum(signed(label, "won", "lost") by user against peer so far)',
    ]


@pytest.mark.parametrize("apart", [False, True])
def test_dask_agrees_and_is_lazy(apart):
    dd = pytest.importorskip("dask.dataframe")
    import dask

    X, past = dd.from_pandas(TABLE[:100], npartitions=3), dd.from_pandas(TABLE, npartitions=4)
    labels = dd.from_pandas(TABLE["label"], npartitions=7) if apart else None
    with dask.config.set(scheduler="sync"):
        lazy = RECIPE.transform(X, history=past, history_labels=labels)
        assert isinstance(lazy, dd.DataFrame)
        result = lazy.compute()
        against_frame = RECIPE.transform(X, history=TABLE).compute()
        in_memory = features(TABLE[:100], past, history_labels=labels)
    assert result.index.tolist() == list(range(100))
    for found in (result[RECIPE.names], against_frame[RECIPE.names], in_memory):
        assert_array_equal(found, features(TABLE[:100], TABLE))
    with pytest.raises(InputError, match="history="):
        RECIPE.transform(X)
