"""The report's facts, and its page in a real browser."""

import html
import pickle
import re
import zlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lfe_plugins import LFEError, LFETransformer
from lfe_plugins import transformations as t
from lfe_plugins._utils.formula_layout import wrapped
from lfe_plugins.build import build_recipe
from lfe_plugins.report import Report, collect_facts, glossary
from lfe_plugins.report.charts import Gauge, Means
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformations import Feature
from lfe_plugins.verdict import Findings, Pick, Verdict

HELPED = Verdict(True, "The features helped.", 500, 0.5, 0.4, 0.2, 0.15, 0.25)
REJECTED = Verdict(False, "Nothing helped.", 500, 0.5, 0.51, -0.02, -0.05, 0.01)
SQUARED = replace(HELPED, loss_before=2.5e6, loss_after=2e6, loss_name="squared error")
MARKUP = '</script><img src=x onerror="top.ran=1">{{ 7*7 }}'


def report_of(X, y, features=(), verdict=HELPED, dropped=(), weights=None, task="classification"):
    table, target = to_table(X), to_target(y, len(X), weights, task)
    recipe = build_recipe(features, table, target, "lightgbm")
    total = len(features) * (len(features) + 1) / 2
    kept = [Pick(o.formula, "", (), (i + 1) / total) for i, o in enumerate(recipe.outputs)]
    findings = Findings((*kept, *dropped), (("ratio", 1200), ("target_rate", 34)))
    return Report(
        collect_facts(table, target, recipe, "lightgbm"), verdict, findings, recipe.stored
    )


def text_of(report):
    page = report if isinstance(report, str) else report.to_html()
    page = re.sub("</?(b|bdi|code|span)\\b.*?>", "", page.partition("<body>")[2])
    return " ".join(html.unescape(re.sub("<.*?>", " ", page)).split())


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
    assert wrapped(formula, 20, 3)[2:] == ["... and more terms"]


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


def test_a_number_is_plotted_by_its_mean_worked_out_by_hand():
    X = pd.DataFrame({"size": [1] * 20 + [5] * 20})
    y = np.array([90, 110] * 10 + [280, 320] * 10)
    report = report_of(X, y, [Feature(t.Square, (0,))], SQUARED, task="regression")
    plots = report.to_frame("plots").query("column == 'square(size)'")
    assert plots[["bin", "rows", "mean"]].to_numpy().tolist() == [["1", 20, 100], ["25", 20, 300]]
    within = (20 * 100 + 20 * 400) / 38
    assert report.to_frame()["separation"][0] == pytest.approx(1 - within / y.var(ddof=1))
    page = text_of(report)
    assert "cut the model's squared error by 20.0%, from 2,500,000 to 2,000,000" in page
    assert "as RMSE, that is 1580 to 1410" in page
    assert not re.search("classes|log loss|labelled", page, re.IGNORECASE)


@pytest.mark.parametrize("leak", ["tax", "mostly equal", "any claim", "codes", None])
def test_columns_that_give_a_number_away(leak):
    random = np.random.default_rng(1)
    y, noise = np.sort(random.lognormal(0, 1.5, 3_000)), random.normal(size=3_000)
    X = pd.DataFrame({"strong": np.log(y) + 0.3 * noise, "constant": 1.0, "coin": noise < 0})
    if leak == "any claim":
        y = y * (random.random(3_000) < 0.15)
    if leak:
        X["leak"] = {
            "tax": (100 * np.sqrt(y)).round(),
            "mostly equal": np.where(noise > 2.2, random.permutation(y), y),
            "any claim": y > 0,
            "codes": [f"c{i // 50 * 7 % 60}" for i in range(3_000)],
        }[leak]
    report = report_of(X, y, task="regression")
    assert report.to_frame("suspects")["column"].tolist() == ["leak"] * bool(leak)


def test_a_curves_knots_are_listed_and_a_sum_is_plotted_as_its_formula_reads():
    X, y = product_table()
    X = X + 100
    total = Feature(t.WeightedSum, (0, 1), (("weights", (1.0, 2.0)),))
    bend = {"knots": (-2.0, 0.0, 3.0), "heights": (1.5, -1.0, 4.0), "missing": 0.25, "label": 1}
    report = report_of(X, y, [total, Feature(t.Curve, (total,), tuple(bend.items()))])
    plain, curved = report.facts.features
    assert plain.formula == curved.inner.name == "a + 2 * b"
    assert plain.profile.bins == curved.inner.bins
    median = float(plain.profile.bins[4].removeprefix("from "))
    assert median == pytest.approx((X["a"] + 2 * X["b"]).median(), abs=0.3)
    knots = report.to_frame("curves")
    assert knots["knot"][:3].tolist() == pytest.approx([298, 300, 303], abs=0.3)
    assert knots["height"].tolist() == [1.5, -1, 4, 0.25]
    assert re.search(r"Knots: 29\S+ → 1.5; \S+ → -1; 30\S+ → 4; missing → 0.25", text_of(report))


def test_only_a_sure_gain_without_a_leak_is_green():
    X, y = product_table()

    def mood(X, verdict):
        page = report_of(X, y, [Feature(t.Product, (0, 1))], verdict).to_html()
        return re.search('id="verdict" class="card (.*?)"', page)[1]

    assert mood(X, HELPED) == "helped"
    assert mood(X, replace(HELPED, low=-0.01)) == mood(X.assign(leak=y), HELPED) == "doubt"
    assert mood(X, replace(HELPED, scoring="f1", score_low=-0.01)) == "doubt"


def test_a_rejected_gain_is_not_headlined_and_a_next_step_is_offered():
    verdict = Verdict(False, "Nothing helped.", 500, 0.5, 0.445, 0.11, 0.05, 0.2)
    report = report_of(*product_table(), verdict=verdict)
    assert not re.search(r"<b>[^<]*11\.0%|class=.gauge", report.to_html().partition("<body>")[2])
    assert "not to be trusted" in text_of(report)
    assert "tried and dropped: a gain of 11.0%" in str(verdict)
    assert "keep_rows=True" in text_of(report)
    assert "--keep-rows" in text_of(report.about(file="t.csv"))
    assert "keep_rows" not in text_of(report.about(parameters={"keep_rows": True}))
    for model in ("lightgbm", "linear"):
        page = text_of(report.about(parameters={"model": model}))
        assert ('model="linear"' in page) == (model == "lightgbm")


def test_the_steps_name_the_columns_and_the_number_that_lfe_select_takes():
    X, y = product_table()
    X = X.assign(**{"paid late": y, "at": pd.date_range("2024-01-01", periods=len(X))})
    features = [Feature(kind, (i,)) for kind in (t.Square, t.Tanh) for i in range(3)]
    report = report_of(X, y, features)  # The first adds least, so its card comes last.
    page = text_of(report.about(file="t.csv"))
    assert re.findall(r"Number (\d) in the recipe, named (\S+)\.", page)[::5] == [
        ("6", "tanh(c)"), ("1", "square(a)")
    ]  # fmt: skip
    for words in ("--drop 1 ", "--ignore 'paid late'", "--time at"):
        assert words in page
    assert "X.drop(columns=['paid late'])" in text_of(report) and "time='at'" in text_of(report)


def test_words_are_explained_as_the_formulas_write_them():
    def words(names, *formulas):
        return [word for word, _ in glossary.entries(names, formulas, has_classes=False)]

    assert words({"ratio"}, "a / b") == []
    assert words({"group_mean", "target_rate"}, "mean(a by b)") == [
        "mean(a by b)", "label_mean", "Key"
    ]  # fmt: skip
    form = 'mean(signed(result, "H", "A") by home or away over 30 rows)'
    assert words({"history"}, form) == ["History", "over …", "by a or b", "signed", "Key"]


def test_a_plots_figures_all_have_commas_or_none():
    def figures(reach):
        return [Means(-reach, 0, reach, True).figure([value]) for value in (-reach, 2_000)]

    assert figures(22_000) == ["−22,000", "+2,000"]
    assert figures(9_000) == ["−9000", "+2000"]


def test_a_score_over_words_lists_the_words_that_count():
    random = np.random.default_rng(0)
    words = random.choice(["senior", "junior", *(f"team{i}" for i in range(40))], (2_000, 4))
    y = (words == "senior").sum(1) - (words == "junior").sum(1) + random.normal(0, 0.2, 2_000)
    X = pd.DataFrame({"title": list(map(" ".join, words))})
    score = Feature(t.TRANSFORMATIONS["word_score"], (0,), variant=0)
    report = report_of(X, y, [score], SQUARED, task="regression")
    assert "Raised most by “senior”. Lowered most by “junior”." in text_of(report)


MEASURE = """[...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
  page.querySelectorAll("details").forEach(part => part.open = true);
  const all = selector => [...page.querySelectorAll(selector)];
  const style = element => getComputedStyle(element);
  return {
    text: page.body.innerText,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    cut: all("main :not(svg, svg *)").filter(e => e.scrollWidth > e.clientWidth + 1 &&
      !e.querySelector("svg")).map(e => e.textContent),
    foreign: all("script, img, link, [src], [href]").length,
    formulas: all("article h3").map(h => h.textContent),
    operands: all("article h3 bdi").map(name => name.getBoundingClientRect().left),
    narrowest: Math.min(...all(".plot svg").map(s => s.clientWidth)),
    bars: all("article:last-child .new .plot svg").map(
      svg => (svg.querySelector(".c0")?.getBBox().width ?? 0) / svg.clientWidth),
    legends: all(".legend").map(legend => [...legend.querySelectorAll("rect")].map(
      key => [key.closest("span").textContent, style(key).fill])),
    card: style(page.querySelector(".card")).backgroundColor,
    inks: [...new Set(all("h1, p, dd, li, bdi, b").map(e => style(e).color))],
  };
})"""


def measured(browser, reports, widths, *options):
    frames = "".join(
        f'<iframe width={width} srcdoc="{html.escape(report.to_html())}"></iframe>'
        for width in widths
        for report in reports
    )
    return browser(frames, MEASURE, *options)


def amounts_report():
    """Large numbers, a curve, and names that run from right to left."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.lognormal(17, 1, (800, 2)), columns=["חוב", "הכנסה שנתית"])
    bend = {"knots": (1e7, 3e7, 9e7), "heights": (-2e8, 0.0, 5e8), "missing": 0.0, "label": 0}
    features = [Feature(t.Curve, (0,), tuple(bend.items())), Feature(t.Ratio, (0, 1))]
    y = 1e9 * np.log(X["חוב"] / X["הכנסה שנתית"])
    return report_of(X, y, features, SQUARED, task="regression")


def test_pages_in_a_browser_at_desktop_and_phone_widths(browser):
    X, y = product_table()
    good = report_of(X, y, [Feature(t.Product, (0, 1)), Feature(t.Sum, (0, 2))])
    nothing = report_of(X, y, [], REJECTED, [Pick("a / c", "ratio", ("a", "c"), 1.0, "no gain")])
    awkward = awkward_report()
    pages = measured(browser, (good, nothing, awkward, amounts_report()), (1280, 360))
    assert [(page["overflow"], page["cut"], page["foreign"]) for page in pages] == [(0, [], 0)] * 8
    assert min(page["narrowest"] for page in pages) >= 40
    shares = plotted(good, "a*b", "True" if y.mean() <= 0.5 else "False")["share"].tolist()
    for page in pages[0::4]:
        assert page["formulas"] == ["a + c", "a * b"]  # The larger contribution comes first.
        assert page["bars"] == pytest.approx(shares, abs=0.01)
        for words in ("2 features added", "cut the model's log loss by 20.0%", "15.0% to 25.0%"):
            assert words in page["text"]
    for page in pages[1::4]:
        for words in ("No features added", "raised the model's log loss by 2.0%", "a / c", "1,234"):
            assert words in page["text"]
    for page in pages[2::4]:
        assert page["formulas"][::-1] == [feature.formula for feature in awkward.facts.features]
        assert f"{MARKUP} predicts the label" in page["text"]
        first, *others = page["legends"]
        assert len({colour for _, colour in first}) == 6 and others == [first] * 3
    for page in pages[3::4]:
        assert re.search(r"from \d\d,\d00,000", page["text"])
        assert page["operands"][0] < page["operands"][1]


def contrast(*colours):
    channels = np.array([re.findall(r"\d+", colour) for colour in colours], float) / 255
    light = ((channels + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722] + 0.05
    return light.max() / light.min()


@pytest.mark.parametrize("is_dark", [False, True])
def test_all_text_can_be_read_in_either_theme(browser, is_dark):
    option = f"--blink-settings=preferredColorScheme={int(not is_dark)}"
    (page,) = measured(browser, [awkward_report()], [800], option)
    assert (contrast(page["card"], "rgb(0, 0, 0)") < 2) == is_dark
    assert min(contrast(page["card"], ink) for ink in page["inks"]) > 4.5


def test_a_print_without_backgrounds_keeps_the_legends_colours_and_dark_ink(chromium, tmp_path):
    X, _ = product_table()
    report = report_of(X, np.digitize(X["a"] * X["b"], [-0.3, 0.3]), [Feature(t.Product, (0, 1))])
    # Unlike the print dialog, --print-to-pdf keeps backgrounds.
    bare = "<style>* { background: none !important } .plot svg { display: none !important }</style>"
    dark, pdf = "--blink-settings=preferredColorScheme=0", tmp_path / "report.pdf"
    chromium(report.to_html() + bare, dark, f"--print-to-pdf={pdf}")
    fills = set()
    for stream in re.findall(rb"stream\n(x.*?)\nendstream", pdf.read_bytes(), re.DOTALL):
        for colour in re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) rg", zlib.decompress(stream)):
            fills.add(bytes(round(255 * float(channel)) for channel in colour).hex())
    assert {"2b76cf", "e69f00", "009e73", "1a2230"} <= fills
    assert not {"e6e9ee", "2b313b", "f5f6f8"} & fills  # The dark ink and track; the background.


def test_report_leaves_a_notebooks_page_alone(browser):
    page = f"<body><h1>Before</h1>{awkward_report()._repr_html_()}<p>After</p>"
    probe = """[[...document.body.children].map(child => child.tagName), top.ran ?? 0,
        getComputedStyle(document.querySelector("h1")).fontSize,
        document.querySelector("iframe").srcdoc]"""
    assert browser(page, probe) == [["H1", "IFRAME", "P"], 0, "32px", awkward_report().to_html()]
