"""From the evidence to the verdict."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from lfe_plugins.recommender import load_weights
from lfe_plugins.recommender.forecast import Forecast
from lfe_plugins.search import settings
from lfe_plugins.search.evidence import Evidence
from lfe_plugins.search.verify import INTERVAL
from lfe_plugins.verdict import Verdict

HELPED = "The features helped."
PROBABLY = "The features probably helped, though the interval includes no gain."
ONLY_NEARBY = "the best features helped only where a row's neighbours in the file were known"
UNUSED = "the model made no use of the new columns"

Forecaster = Callable[[Evidence], Forecast]


def learned_forecaster(model: str, weights: Any, task: str = "classification") -> Forecaster:
    """Weights that have none, as those of format 1, borrow the shipped one."""
    network = load_weights("verified", model, weights, task=task).forecaster
    network = network or load_weights("verified", model, task=task).forecaster
    return lambda evidence: evidence.forecast(network)


def measured_forecaster(evidence: Evidence) -> Forecast:
    """For the user's own estimator, whose gain needs no translation."""
    return evidence.forecast(None)


def decide(evidence: Evidence, forecaster: Forecaster, scoring: str = "") -> Verdict:
    loss, scores = evidence.loss, evidence.scores
    # Only sets that the guide gained from have taught the network anything.
    forecast = (forecaster if evidence.profile else measured_forecaster)(evidence)
    low, high = forecast.interval
    verdict = Verdict(
        False,
        "",
        rows=evidence.rows,
        loss_before=loss.before,
        loss_after=loss.before * (1 - loss.share),
        gain=loss.share,
        low=min(low, loss.share - loss.error / 2),
        high=min(max(high, loss.share + loss.error / 2), 1.0),
    )
    margin, is_sure = margin_of(forecast), verdict.low > 0
    if scores:
        rise = scores.after - scores.before
        verdict = replace(
            verdict, scoring=scoring, score_before=scores.before, score_after=scores.after,
            score_low=rise - INTERVAL * scores.error, score_high=rise + INTERVAL * scores.error,
        )  # fmt: skip
        margin, is_sure = rise - settings.KEEP_SCORE * scores.error, verdict.score_low > 0
    if objection := _objection(evidence, margin):
        if objection == ONLY_NEARBY and evidence.in_runs:  # Give the figures that decided.
            in_runs = replace(evidence, loss=evidence.in_runs, scores=None, profile=None)
            verdict = decide(in_runs, measured_forecaster)
        return replace(verdict, reason=f"Nothing helped: {objection}, so none was added.")
    return replace(verdict, helped=True, reason=HELPED if is_sure else PROBABLY)


def margin_of(forecast: Forecast) -> float:
    """Features are worth keeping if it is above 0."""
    return min(forecast.gain - settings.KEEP * forecast.spread, forecast.cut)


def _objection(evidence: Evidence, margin: float) -> str:
    loss, runs = evidence.loss, evidence.in_runs
    if loss.share == loss.error == 0:
        return UNUSED
    if not margin > 0 or (loss.share < settings.LEAST_GAIN and not evidence.scores):
        if loss.share > 0 and not evidence.scores:
            return "the gain of the best features is too slight or uncertain to count on"
        return "the best features found did not hold up"
    if not evidence.signal.share > settings.SIGNAL * evidence.signal.error:
        return "even with the best features, the model was not clearly better than guessing"
    if not evidence.profile:
        return "no one feature held up on its own"
    if runs and runs.share < settings.SURVIVING * loss.share:
        return ONLY_NEARBY
    return ""
