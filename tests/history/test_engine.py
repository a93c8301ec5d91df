import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from lfe_plugins.history.engine import NO_TIME, STATISTICS, Ranges, Spells, Timeline, loops
from lfe_plugins.history.engine import timeline as timelines


@pytest.fixture(params=["compiled", "interpreted"])
def both_forms(request, monkeypatch):
    monkeypatch.setattr(loops, "COMPILE_AFTER", 0 if request.param == "compiled" else np.inf)
    monkeypatch.setattr(timelines, "BLOCK", 8)


def table(seed, size, keys=3, stride=1):
    """Unsorted and tied, with gaps in every column."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "key": rng.integers(-1, keys, size) * stride,
            "time": rng.integers(0, 40, size).astype(float),
            "value": rng.normal(size=size).round(2),
        }
    )
    return rows.assign(**{c: rows[c].mask(rng.random(size) < 0.1) for c in ("time", "value")})


def timeline(rows):
    times = rows["time"].to_numpy()
    times = np.where(np.isnan(times), NO_TIME, np.nan_to_num(times).astype(np.int64))
    return Timeline.of(rows["key"].to_numpy(), times)


# How the engine narrows the past, and how pandas does, given the past's end.
NARROWINGS = {
    "all": (lambda r: r, lambda t, end: t),
    "window": (lambda r: r.within(9), lambda t, end: t[t >= end - 9]),
    "rows": (lambda r: r.last_rows(3), lambda t, *_: t.nlargest(3, keep="all")),
}


def statistics(values):
    return [getattr(values, {"variance": "var"}.get(name, name))() for name in STATISTICS]


def oracle(events, queries, narrow, delay):
    for key, time in zip(queries["key"], queries["time"]):
        if key < 0 or np.isnan(time):
            yield [np.nan] * (len(STATISTICS) + 3)
            continue
        times, end = events["time"][events["key"] == key], time - delay
        times = narrow(times[times < end], end)
        found = statistics(events["value"][times.index])
        yield [*found, len(times), time - times.min(), time - times.max()]


@pytest.mark.parametrize("narrowing", NARROWINGS)
@pytest.mark.parametrize(
    ("size", "stride", "delay"), [(400, 1, 0), (400, 10**12, 0), (60, 1, 4), (0, 1, 0)]
)
def test_pandas_agrees(both_forms, narrowing, size, stride, delay):
    events, queries = table(size, size, 3, stride), table(1, 30, 4, stride)
    ours, theirs = NARROWINGS[narrowing]
    ranges = ours(Ranges.before(timeline(events), timeline(queries), delay))
    found = ranges.aggregates(STATISTICS, events["value"].to_numpy())
    found = np.vstack([found, ranges.count(), ranges.since_first(), ranges.since_last()])
    expected = list(oracle(events, queries, theirs, delay))
    np.testing.assert_allclose(found.T, expected, rtol=1e-9, atol=1e-12)


def summed_up(events, queries, narrowing="window"):
    ranges = NARROWINGS[narrowing][0](Ranges.before(timeline(events), timeline(queries)))
    return ranges.aggregates(STATISTICS, events["value"].to_numpy())


@pytest.mark.parametrize("narrowing", NARROWINGS)
def test_no_bit_depends_on_later_rows_other_keys_or_other_queries(narrowing, monkeypatch):
    rows = table(2, 2_000)
    monkeypatch.setattr(loops, "COMPILE_AFTER", 0)
    together = summed_up(rows, rows, narrowing)
    monkeypatch.setattr(loops, "COMPILE_AFTER", np.inf)
    for at in range(25):
        past = rows[(rows["key"] == rows["key"][at]) & (rows["time"] < rows["time"][at])]
        alone = summed_up(past, rows.iloc[[at]], narrowing)
        np.testing.assert_array_equal(alone[:, 0], together[:, at])


@pytest.mark.parametrize("narrowing", NARROWINGS)
def test_row_order_changes_only_the_rounding(narrowing):
    rows = table(3, 500)
    shuffled = summed_up(rows.sample(frac=1, random_state=0), rows, narrowing)
    np.testing.assert_allclose(shuffled, summed_up(rows, rows, narrowing), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("huge", [1e300, np.inf])
def test_a_huge_value_touches_only_the_windows_that_hold_it(both_forms, huge):
    rows = table(4, 500)
    spoilt = rows.assign(value=rows["value"].mask((rows["key"] == 0) | (rows["time"] < 5), huge))
    queries = rows[(rows["key"] > 0) & (rows["time"] >= 14)]
    np.testing.assert_array_equal(summed_up(spoilt, queries), summed_up(rows, queries))


def whole(values, statistic):
    events = Timeline.of(np.zeros(len(values), int), np.arange(len(values)))
    later = Timeline.of(np.array([0]), np.array([len(values)]))
    return Ranges.before(events, later).aggregate(statistic, np.array(values))[0]


def test_sums_and_spreads_keep_their_digits(both_forms):
    assert whole([1e18, 1.5, -1e18], "sum") == 1.5
    assert whole([1.7e9, 1.7e9 + 1, 1.7e9 + 2], "std") == pytest.approx(1)
    assert [whole([0.1] * 3, name) for name in ("mean", "std", "skew")] == [0.1, 0, 0]
    assert whole([np.inf, 1], "mean") == np.inf


def test_nanoseconds_are_told_apart_and_a_long_window_does_not_wrap_round(both_forms):
    rows = Timeline.of(np.zeros(3, int), -1_700_000_000_000_000_000 + np.arange(3))
    past = Ranges.before(rows, rows)
    assert past.within(1).count().tolist() == [0, 1, 1]
    assert past.within(10**19).count().tolist() == [0, 1, 2]
    assert past.since_last()[1:].tolist() == [1, 1]


def test_one_row_against_its_past_does_not_import_numba():
    program = """
import sys, numpy as np
from lfe_plugins.history.engine import Ranges, Timeline
past, row = Timeline.of(np.zeros(500, int), np.arange(500)), Timeline.of(*np.array([[0], [400]]))
assert Ranges.before(past, row).within(100).aggregate("sum", np.ones(500)) == 100
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(("count", "size"), [(300, 37), (12, 30), (5, 1), (0, 4)])
def test_pandas_agrees_on_spells(both_forms, count, size):
    rng = np.random.default_rng(count)
    first = rng.integers(size, size=count)
    end, codes = rng.integers(first + 1, size + 1), rng.integers(-1, 6, count)
    values, kept = np.where(codes < 0, np.nan, codes), rng.random(count) < 0.8
    spells = Spells.of(first, end, size).where(kept)
    found = [*spells.aggregates(STATISTICS, values), spells.count(), spells.median(values)]
    found += [spells.distinct(codes), spells.mode(codes)]
    for query in range(size):
        own = pd.Series(values[kept & (first <= query) & (query < end)])
        expected = [*statistics(own), len(own), own.dropna().quantile(0.5)]
        expected += [own.nunique(), own.mode().get(0, -1)]
        np.testing.assert_allclose([each[query] for each in found], expected, atol=1e-12)
