"""What only a whole fit can tell the report."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from event_tables import purchases
from test_report import product_table, text_of

from lfe_plugins import LFETransformer
from lfe_plugins.cli import main


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_feature_is_shown_against_what_the_model_missed(task):
    """A strong column hides the product in a plot of the label, but not in one of the errors."""
    X, _ = product_table(3_000)
    y = 6 * X["c"] + X["a"] * X["b"] + np.random.default_rng(1).normal(0, 0.3, len(X))
    lfe = LFETransformer("linear", transformations=["product"], max_features=1)
    report = lfe.fit(X, y if task == "regression" else y > 0).report()
    product = report.to_frame().iloc[0]
    assert sorted(product["columns"]) == ["a", "b"]
    assert product["adds"] > 3 * product["separation"]
    missed = report.facts.features[0]
    gaps = missed.missed.shares[:, 0] * (-1 if missed.missed_class == "False" else 1)
    assert gaps[0] < 0 < gaps[-1]
    if task == "regression":  # The mean of a * b in its outer eighths.
        assert gaps[[0, -1]] == pytest.approx([-1.7, 1.7], abs=0.25)
    assert "What it adds to the columns" in text_of(report)


def test_a_time_is_asked_for_only_if_rows_were_not_held_out_by_one():
    X = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=1_000, freq="60min")})
    y = np.sin(np.arange(1_000) * np.pi / 12) + np.random.default_rng(0).normal(0, 0.2, 1_000)
    shuffled = np.random.default_rng(0).permutation(1_000)
    for rows, is_asked in ((np.arange(1_000), False), (shuffled, True)):
        lfe = LFETransformer("linear").fit(X.iloc[rows], y[rows])
        assert (lfe.verdict_.held_out != "in time order") == is_asked
        assert ("name the column that dates the rows" in text_of(lfe.report())) == is_asked


def test_the_page_says_what_was_fitted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = product_table(1_200)
    X.assign(late=y, memo=1, who=X.index // 2).to_csv("loans.csv", index=False)
    options = "--ignore memo --group who --exclude c --max-rows 900 --report r.html"
    assert main(f"fit loans.csv -t late -o r.json {options}".split()) == 0
    page = text_of((tmp_path / "r.html").read_text("utf-8"))
    assert re.search(r"predicting late in loans.csv.* A sample of (899|900) rows of 1,200", page)
    for words in ("Held out Each row in turn", "Group who", "Ignored memo", "features c"):
        assert words in page
    fitted = LFETransformer().fit(X, y.rename("late"))
    assert "predicting late" in text_of(pickle.loads(pickle.dumps(fitted)).report())


def test_history_features_are_plotted_and_explained_without_naming_an_entity():
    report = LFETransformer(time="at", entities=["customer"]).fit(*purchases()).report()
    page = text_of(report)
    assert all(feature.missed.bins for feature in report.facts.features)
    for words in (" by customer ", "Time at Entities customer", "earlier rows", "history=..."):
        assert words in page
    assert "name0" not in page
