import numpy as np
import pytest

from lfe_plugins.models.base import Outcome
from lfe_plugins.search.verify import verify
from lfe_plugins.target import to_target


def chances(logits):
    return Outcome.of(np.column_stack([1 / (1 + np.exp(logits)), 1 / (1 + np.exp(-logits))]))


def trial(rows, seed, copies=1):
    """One model knows half of the signal, and the other all of it."""
    random = np.random.default_rng(seed)
    a, b, noise = *random.normal(size=(2, rows)), random.logistic(size=rows)
    a, b, y = (np.repeat(v, copies) for v in (a, b, a + b > noise))
    clusters = np.repeat(np.arange(rows), copies)
    return chances(a), chances(a + b), to_target(y, len(y)), clusters


@pytest.mark.parametrize("copies", [1, 5])
def test_the_interval_covers_nine_times_in_ten(copies):
    truth = verify(*trial(300_000, 0)).gain
    verdicts = [verify(*trial(400, seed, copies)) for seed in range(1, 301)]
    assert np.mean([v.low <= truth <= v.high for v in verdicts]) == pytest.approx(0.9, abs=0.04)


def test_a_loss_is_reported_and_dropped():
    worse, better, target, clusters = trial(2_000, 0)
    verdict = verify(better, worse, target, clusters)
    assert not verdict.helped
    assert verdict.high < 0
    assert verdict.loss_after == pytest.approx(verdict.loss_before * (1 - verdict.gain))


def test_being_less_wrong_about_noise_is_no_help():
    random = np.random.default_rng(0)
    guesses, target = random.normal(size=1_000), to_target(random.random(1_000) < 0.5, 1_000)
    verdict = verify(chances(2 * guesses), chances(guesses / 10), target, np.arange(1_000))
    assert verdict.low > 0
    assert not verdict.helped


def test_better_calibration_does_not_excuse_worse_ranking():
    partial, full, target, clusters = trial(3_000, 0)
    overconfident = chances(8 * np.log(full.predictions[:, 1] / full.predictions[:, 0]))
    verdict = verify(overconfident, partial, target, clusters)
    assert verdict.low > 0
    assert not verdict.helped
