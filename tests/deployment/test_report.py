"""The report's facts, and its page in a real browser."""

import html
import pickle
import re

import numpy as np
import pandas as pd
import pytest

from lfe_plugins import LFEError, LFETransformer
from lfe_plugins import transformations as t
from lfe_plugins.build import build_recipe
from lfe_plugins.report import Report, collect_facts
from lfe_plugins.report.charts import Gauge
from lfe_plugins.report.formulas import wrapped
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformations import Feature
from lfe_plugins.verdict import Findings, Pick, Verdict

HELPED = Verdict(True, "The features helped.", 500, 0.5, 0.4, 0.2, 0.15, 0.25)
REJECTED = Verdict(False, "Nothing helped.", 500, 0.5, 0.51, -0.02, -0.05, 0.01)
MARKUP = '</script><img src=x onerror="top.ran=1">{{ 7*7 }}'


def report_of(X, y, features=(), verdict=HELPED, dropped=(), weights=None):
    table, target = to_table(X), to_target(y, len(X), weights)
    recipe = build_recipe(features, table, target, "lightgbm")
    total = len(features) * (len(features) + 1) / 2
    kept = [Pick(o.formula, "", (), (i + 1) / total) for i, o in enumerate(recipe.outputs)]
    findings = Findings((*kept, *dropped), (("ratio", 1200), ("target_rate", 34)))
    return Report(
        collect_facts(table, target, recipe, "lightgbm"), verdict, findings, recipe.stored
    )


def plotted(report, column, label):
    plots = report.to_frame("plots")
    return plots[(plots["column"] == column) & (plots["label"] == label)]


def product_table(rows=800):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)), columns=["a", "b", "c"])
    return X, X["a"] * X["b"] > 0


def awkward_report():
    """25 classes, long formulas, and markup wherever the user's text goes."""
    random = np.random.default_rng(0)
    names = [MARKUP, "W" * 120, *(f"sensor reading {i}" for i in range(20))]
    X = pd.DataFrame(random.normal(size=(600, 22)) * 1e-7, columns=names)
    X["level"] = random.choice([MARKUP, "W" * 120, "日本"], 600)
    X["when"] = pd.to_datetime(random.integers(1e9, 2e9, 600), unit="s")
    X[f"id {MARKUP}"] = [f"row {i}" for i in range(600)]
    codes = pd.qcut(X[MARKUP], 25, labels=False)
    y = [f"{code} {MARKUP}" if code % 2 else f"class {code}" for code in codes]
    features = [
        Feature(t.LinearScore, tuple(range(22)), variant=1),
        Feature(t.Ratio, (0, 1)),
        Feature(t.TargetRate, (22, Feature(t.Hour, (23,))), variant=3),
    ]
    dropped = [Pick(MARKUP + "W" * 200, "ratio", (), 0.0, MARKUP)]
    return report_of(X, y, features, dropped=dropped)


def test_plots_and_separation_worked_out_by_hand():
    X = pd.DataFrame({"size": [1] * 20 + [5] * 20 + [np.nan] * 10})
    y = [1] * 2 + [0] * 18 + [1] * 15 + [0] * 5 + [1] * 5 + [0] * 5
    report = report_of(X, y, [Feature(t.Square, (0,))])
    cells = plotted(report, "square(size)", "1")[["bin", "rows", "share"]]
    assert cells.to_numpy().tolist() == [["1", 20, 0.1], ["25", 20, 0.75], ["(missing)", 10, 0.5]]
    within, total = (3.6 + 7.5 + 5) / (50 - 3), 2 * 22 * 28 / 50 / (50 - 1)
    assert report.to_frame()["separation"][0] == pytest.approx(1 - within / total)


def test_ranges_and_weights():
    X = pd.DataFrame({"x": np.arange(160) / 2})
    weights = np.tile([1, 3], 80) * (X["x"] < 40)
    cells = plotted(report_of(X, np.tile([0, 1], 80), weights=weights), "x", "1")
    assert cells["bin"].tolist() == ["under 5", *(f"from {edge}" for edge in range(5, 40, 5))]
    assert cells["share"].tolist() == pytest.approx([0.75] * 8)


def test_a_rare_class_keeps_its_true_share_in_the_sample():
    X = pd.DataFrame({"constant": np.ones(20_000)})
    cells = plotted(report_of(X, np.arange(20_000) % 200 == 0), "constant", "True")
    assert cells["share"].tolist() == pytest.approx([0.005]) and cells["rows"].sum() <= 1_000


def test_frame_lists_kept_then_dropped_features():
    dropped = Pick("a / c", "ratio", ("a", "c"), 0.0, "It added too little.")
    rate = Feature(t.TargetRate, (Feature(t.Round, (2,)),), (), 1)
    features = [Feature(t.Product, (0, 1)), Feature(t.LogOdds, (rate,))]
    report = report_of(*product_table(), features, dropped=[dropped])
    frame = report.to_frame()
    assert frame["formula"].tolist() == [
        "a * b",
        "log_odds(rate(True by round(c); folds by a))",
        "a / c",
    ]
    assert frame["columns"].tolist() == [("a", "b"), ("c",), ("a", "c")]
    assert frame["kept"].tolist() == [True, True, False]
    assert frame["contribution"].tolist() == pytest.approx([1 / 3, 2 / 3, 0])
    assert frame["separation"][0] > 0.85 and frame["separation"][1] < 0.02
    assert report.to_frame("verdict")["gain"].tolist() == [0.2]
    assert report.to_frame("screened")["candidates"].sum() == 1234
    with pytest.raises(LFEError, match="features, verdict"):
        report.to_frame("rows")


@pytest.mark.parametrize("leak", ["threshold", "codes", "gaps", "many classes", None])
def test_suspicious_columns(leak):
    random = np.random.default_rng(1)
    y = np.sort(
        random.integers(0, 100, 3_000) if leak == "many classes" else random.random(3_000) < 0.03
    )
    noise = random.random(3_000)
    X = pd.DataFrame({"strong": y + 2 * noise * y.std() * 4, "constant": 1.0, "coin": noise < 0.5})
    if leak:
        X["leak"] = {
            "threshold": y + noise,
            "codes": [f"{label}{int(n * 150)}"[::-1] for label, n in zip(y, noise)],
            "gaps": np.where(y, np.nan, noise),
            "many classes": y * 7 % 100,
        }[leak]
    report = report_of(X, y)
    assert report.to_frame("suspects")["column"].tolist() == ["leak"] * bool(leak)
    assert ("'leak' predicts" in "".join(report.warnings)) == bool(leak)
    assert ("Check for a leak" in report.to_html()) == bool(leak)
    for text in (report.to_html(), "".join(report.warnings)):
        assert ("make it the group" in text) == (leak == "codes")


def test_formulas_break_only_between_terms():
    formula = "score(yes: 0.4 * unit price - 1.2 * b + 3 * c + 4 * d)"
    assert wrapped(formula, 80, 3) == [formula]
    assert wrapped(formula, 20, 4) == [
        "score(yes:", "0.4 * unit price", "- 1.2 * b + 3 * c", "+ 4 * d)"
    ]  # fmt: skip
    assert wrapped(formula, 20, 3)[2:] == ["... and 3 more terms"]


def test_every_transformation_that_is_not_plain_is_explained():
    plain = {"log", "sqrt", "square", "round", "tanh", "sigmoid", "day", "month", "days_between"}
    plain |= {"sum", "difference", "product", "ratio", "scaled_sum", "scaled_difference"}
    report = report_of(*product_table())

    def entries(*picks):
        return Report(report.facts, REJECTED, Findings(picks)).to_html().count("<dt>")

    explained = {n for n in t.TRANSFORMATIONS if entries(Pick("x", n, (), 0.0, "no")) > entries()}
    assert explained == set(t.TRANSFORMATIONS) - plain - {"fingerprint", "fold"}


def test_the_page_names_the_columns_whose_values_the_recipe_lists():
    X, y = product_table()
    page = report_of(X.round(), y, [Feature(t.GroupMean, (0, 1))]).to_html()
    assert "lists values of &#39;b&#39; that at least 5 training rows share" in page
    banded = Feature(t.TargetRate, (Feature(t.Band, (0,), (("bands", 4),)),), variant=1)
    assert "lists values" not in report_of(X, y, [banded]).to_html()


def test_a_clear_gain_that_was_rejected_is_not_called_chance():
    for low, chance in ((0.05, False), (-0.05, True)):
        verdict = Verdict(False, "Nothing helped.", 500, 0.5, 0.45, 0.1, low, 0.2)
        page = report_of(*product_table(), verdict=verdict).to_html()
        assert ("could be chance" in page) == chance


def test_no_single_row_is_shown():
    X, y = product_table()
    X["name"] = ["Ada Lovelace", *["common"] * 799]
    X.loc[0, "a"], X.loc[1, "a"] = 987_000, -654_000
    report = report_of(X, y, [Feature(t.GroupOffset, (0, 3))])
    assert plotted(report, "name", "True")["bin"].tolist() == ["common"]
    assert report.to_frame("plots")["rows"].min() >= 10
    assert not re.search(r"Lovelace|987000|654000|9\.87e|6\.54e", report.to_html())
    assert b"Lovelace" not in pickle.dumps(report)


@pytest.mark.parametrize("rows", [2, 9, 25])
@pytest.mark.parametrize("cell", [np.nan, 1e300, 1e-300, "text", pd.NaT])
def test_tables_with_nothing_to_plot(rows, cell):
    X = pd.DataFrame({"x": [cell] * rows})
    report = report_of(X, np.arange(rows) % 2, verdict=Verdict(False, "Too few rows."))
    assert "No features added" in report.to_html() and "nan" not in report.to_html()
    assert report.to_frame().empty and not report.warnings


def test_gauge_places_the_interval_on_an_axis_through_zero():
    gauge = Gauge.of(REJECTED)
    assert [gain for gain, _ in gauge.ticks] == pytest.approx([-0.06, -0.04, -0.02, 0, 0.02])
    assert (gauge.low, gauge.gain, gauge.high) == pytest.approx((12.5, 50, 87.5))


@pytest.mark.parametrize("strategy", ["verified", "paper"])
def test_report_of_a_fit_survives_pickling(strategy, tmp_path):
    X, y = product_table()
    y = (X["a"] * X["b"] - X["c"] / 10 > 0.1) if strategy == "paper" else X["a"] > X["b"]
    lfe = LFETransformer(strategy=strategy, threshold=0 if strategy == "paper" else None)
    with pytest.raises(LFEError, match="not fitted"):
        lfe.report()
    frame = lfe.fit(X, y).report().to_frame()
    assert frame[frame["kept"]]["name"].tolist() == lfe.recipe_.names != []
    assert frame[frame["kept"]]["contribution"].notna().all() == (strategy == "verified")
    pickle.loads(pickle.dumps(lfe)).report().save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page == lfe.report().to_html()
    assert ("not verified" in page) == (strategy == "paper")


MEASURE = """[...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
  text: page.body.innerText,
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  foreign: page.querySelectorAll("script, img, link, [src], [href]").length,
  formulas: [...page.querySelectorAll("article h3")].map(h => h.textContent),
  narrowest: Math.min(...[...page.querySelectorAll(".plot svg")].map(s => s.clientWidth)),
  bars: [...page.querySelectorAll("article:last-child .new g")].map(
    g => (g.querySelector(".c0")?.getBBox().width ?? 0) / g.parentNode.clientWidth),
}))"""


def test_pages_in_a_browser_at_desktop_and_phone_widths(browser):
    X, y = product_table()
    good = report_of(X, y, [Feature(t.Product, (0, 1)), Feature(t.Sum, (0, 2))])
    nothing = report_of(X, y, [], REJECTED, [Pick("a / c", "ratio", ("a", "c"), 1.0, "no gain")])
    awkward = awkward_report()
    frames = "".join(
        f'<iframe width={width} srcdoc="{html.escape(report.to_html())}"></iframe>'
        for width in (1280, 360)
        for report in (good, nothing, awkward)
    )
    pages = browser(frames, MEASURE)
    assert [(page["overflow"], page["foreign"]) for page in pages] == [(0, 0)] * 6
    assert min(page["narrowest"] for page in pages) >= 40
    shares = plotted(good, "a*b", "True" if y.mean() <= 0.5 else "False")["share"].tolist()
    for page in pages[0::3]:
        assert page["formulas"] == ["a + c", "a * b"]  # The larger contribution comes first.
        assert page["bars"] == pytest.approx(shares, abs=0.01)
        for words in ("2 features added", "cut the model's log loss by 20.0%", "15.0% to 25.0%"):
            assert words in page["text"]
    for page in pages[1::3]:
        for words in ("No features added", "raised the model's log loss by 2.0%", "a / c", "1,234"):
            assert words in page["text"]
    for page in pages[2::3]:
        assert page["formulas"][::-1] == [feature.formula for feature in awkward.facts.features]
        assert f"{MARKUP} predicts the label" in page["text"]


def test_report_leaves_a_notebooks_page_alone(browser):
    page = f"<body><h1>Before</h1>{awkward_report()._repr_html_()}<p>After</p>"
    probe = """[[...document.body.children].map(child => child.tagName), top.ran ?? 0,
        getComputedStyle(document.querySelector("h1")).fontSize,
        document.querySelector("iframe").srcdoc]"""
    assert browser(page, probe) == [["H1", "IFRAME", "P"], 0, "32px", awkward_report().to_html()]
