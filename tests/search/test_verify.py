from dataclasses import replace

import numpy as np
import pytest

from lfe_plugins.recommender.forecast import Forecast
from lfe_plugins.search.decide import decide, learned_forecaster, measured_forecaster
from lfe_plugins.search.evidence import Evidence, Profile
from lfe_plugins.search.verify import INTERVAL, Gain, ranking_gain
from lfe_plugins.target import to_target

PROFILE = Profile(5, 0.2, 0.0, 0.8, 0.1, 12, 2, 1, 0.0, np.full(8, 0.5))
EVIDENCE = Evidence(
    6_000, Gain(0.1, 0.01, 0.4), (0.09, 0.1, 0.11), Gain(0.15, 0.02, 0.1), Gain(0.4, 0.01, 0.6),
    0.67, profile=PROFILE,
)  # fmt: skip


def chances(logits):
    return np.column_stack([1 / (1 + np.exp(logits)), 1 / (1 + np.exp(-logits))])


def trial(rows, seed, copies=1):
    """One model knows half of the signal, and the other all of it."""
    random = np.random.default_rng(seed)
    a, b, noise = *random.normal(size=(2, rows)), random.logistic(size=rows)
    a, b, y = (np.repeat(v, copies) for v in (a, b, a + b > noise))
    return chances(a), chances(a + b), to_target(y, len(y)), np.repeat(np.arange(rows), copies)


@pytest.mark.parametrize("copies", [1, 5])
def test_a_gains_error_covers_it_nine_times_in_ten(copies):
    truth = Gain.of(*trial(300_000, 0)).share
    gains = [Gain.of(*trial(400, seed, copies)) for seed in range(1, 301)]
    covered = [abs(gain.share - truth) <= INTERVAL * gain.error for gain in gains]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)


def test_better_calibration_is_no_gain_in_ranking():
    partial, full, target, units = trial(3_000, 0)
    overconfident = chances(8 * np.log(full[:, 1] / full[:, 0]))
    assert Gain.of(overconfident, partial, target, units).share > 0.3
    assert ranking_gain(overconfident, partial, target).share < -0.3


def test_a_clear_gain_is_kept_and_reported():
    verdict = decide(EVIDENCE, measured_forecaster)
    assert verdict.helped and 0 < verdict.low < verdict.gain == 0.1 < verdict.high
    assert verdict.loss_after == pytest.approx(0.36)


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        ({"loss": Gain(-0.1, 0.01, 0.4)}, "did not hold up"),
        ({"loss": Gain(0.002, 0.01, 0.4)}, "too slight or uncertain"),
        ({"signal": Gain(0.01, 0.01, 0.6)}, "not clearly better than guessing"),
        ({"in_runs": Gain(0.005, 0.02, 0.5)}, "neighbours in the file"),
        ({"profile": None}, "no one feature"),
    ],
)
def test_each_objection_is_named(change, objection):
    verdict = decide(replace(EVIDENCE, **change), measured_forecaster)
    assert not verdict.helped and objection in verdict.reason


def test_the_forecast_decides():
    assert not decide(EVIDENCE, lambda _: Forecast(-0.02, 0.03, 0.1)).helped
    assert not decide(EVIDENCE, lambda _: Forecast(0.1, 0.01, -0.02)).helped
    assert decide(EVIDENCE, lambda _: Forecast(0.05, 0.05, 0.1)).low == pytest.approx(
        -0.05, abs=0.002
    )


def test_a_gain_on_a_small_sample_of_the_rows_is_less_sure():
    whole, thin = (measured_forecaster(replace(EVIDENCE, thinning=t)) for t in (1, 100))
    assert thin.gain == whole.gain and thin.spread > 1.2 * whole.spread


@pytest.mark.parametrize("model", ["lightgbm", "random_forest", "linear"])
def test_the_shipped_forecaster_reads_the_evidence(model):
    forecaster = learned_forecaster(model, None)
    worse_ranking = replace(EVIDENCE, ranking=Gain(-0.1, 0.02, 0.1), by_rotation=(0.3, 0, 0))
    assert forecaster(EVIDENCE) != measured_forecaster(EVIDENCE)
    assert forecaster(EVIDENCE) != forecaster(worse_ranking)
    assert forecaster(EVIDENCE).gain == pytest.approx(0.1, abs=0.04)
