import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import every_feature, feature, mixed_table, planted_table, recipe_of

from lfe_plugins import LFETransformer
from lfe_plugins.errors import InputError
from lfe_plugins.target import partitioned

dd = pytest.importorskip("dask.dataframe")
pytest.importorskip("distributed")


@pytest.fixture(scope="module", autouse=True)
def client(dask_cluster):
    with dask_cluster.get_client() as connected:
        yield connected


def test_transform_gives_the_values_of_pandas():
    X, y = mixed_table(200)
    recipe = recipe_of(X, *every_feature(), y=y)
    lazy = recipe.transform(dd.from_pandas(X[X.columns[::-1]], npartitions=3))
    assert isinstance(lazy, dd.DataFrame)
    assert list(lazy.columns) == [*X.columns, *recipe.names]
    assert_array_equal(lazy.compute()[recipe.names], recipe.features(X))


def test_transform_reads_nothing_until_asked_but_names_a_missing_column_at_once(tmp_path):
    X, y = mixed_table()
    recipe = recipe_of(X, *every_feature(), y=y)
    later = dd.from_map(pd.read_pickle, [tmp_path / "later.pkl"], meta=X[:0])
    lazy = recipe.transform(later)
    with pytest.raises(InputError, match="'city'"):
        recipe.transform(later.drop(columns="city"))
    X.to_pickle(tmp_path / "later.pkl")
    assert len(lazy.compute()) == len(X)


def test_a_small_frame_gives_the_recipe_of_pandas():
    X, y = planted_table()
    table = dd.from_pandas(X.assign(label=y), npartitions=4)
    lfe = LFETransformer()
    lazy = lfe.fit_transform(table.drop(columns="label"), table["label"])
    assert lfe.recipe_.names
    assert lfe.recipe_ == LFETransformer().fit(X, y).recipe_
    assert_array_equal(lazy.compute()[lfe.recipe_.names], lfe.recipe_.features(X))


def test_a_large_frame_is_sampled_by_position_and_keeps_its_rare_class(monkeypatch):
    monkeypatch.setattr(partitioned, "sample_size", lambda width: 100)
    frame = pd.DataFrame({"row": np.arange(3_000), "y": ["a", "b"] * 1_500})
    frame.loc[[5, 2_990], "y"] = "rare"
    X = dd.from_pandas(frame[["row"]], npartitions=6)
    X, frame = X[X["row"] // 500 != 2], frame[frame["row"] // 500 != 2]  # One empty partition.
    y = dd.from_pandas(frame["y"], npartitions=4)
    taken, labels, groups, weights, *_ = partitioned.draw_sample(X, y, frame["row"], None, None, 0)
    assert 97 <= len(taken) <= 100
    assert taken["row"].is_monotonic_increasing
    assert_array_equal(groups, taken["row"])
    assert list(labels) == list(frame["y"][taken["row"]])
    assert list(taken["row"][labels == "rare"]) == [5, 2_990]
    assert_allclose(weights.sum(), len(frame))
    with pytest.raises(InputError, match="Pass a splitter"):
        LFETransformer(cv=[([0], [1])]).fit(X, y)
    with pytest.raises(InputError, match="2500 and 9 rows"):
        LFETransformer().fit(X, frame["y"][:9])


def test_no_partition_reads_dates_in_a_way_of_its_own():
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40).strftime("%d/%m/%Y")})
    recipe = recipe_of(X, feature("month", 0))
    month_first = pd.DataFrame({"day": ["01/02/2024"] * 3 + ["01/13/2024"]})
    with pytest.raises(InputError, match="'01/13/2024' among its dates"):
        recipe.transform(dd.from_pandas(month_first, npartitions=2)).compute()
