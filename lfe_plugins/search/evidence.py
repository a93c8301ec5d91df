"""All that a search has measured of a set of features."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from lfe_plugins.models.base import Outcome
from lfe_plugins.models.estimator import UsersModel
from lfe_plugins.recommender.forecast import Forecast
from lfe_plugins.recommender.mlp import MLP
from lfe_plugins.recommender.quantile_sketch import quantile_sketch
from lfe_plugins.search import settings
from lfe_plugins.search.pooling import Pooled
from lfe_plugins.search.problem import Problem
from lfe_plugins.search.rotation import Refitter, Rotation
from lfe_plugins.search.scoring import Scores
from lfe_plugins.search.screen.greedy import Choice
from lfe_plugins.search.select import Selection
from lfe_plugins.search.verify import Gain, independent, ranking_gain
from lfe_plugins.table.frames import own_rows
from lfe_plugins.transformations import KEYED, NeighbourRate


@dataclass(frozen=True)
class Profile:
    features: int
    lookups: float  # Their share of the features.
    neighbours: float
    recurrence: float  # The mean, weighted by the features' gains.
    held_out: float  # The sum.
    columns: int
    classes: int
    levels: int  # Of the category that has most.
    capped: float  # The share of the label's variance that lies beyond its caps.
    sketch: np.ndarray  # The Quantile Sketch Array of the strongest feature.

    @classmethod
    def of(cls, problem: Problem, pooled: Pooled) -> Profile:
        picks, target, design = pooled.kept, problem.splits.target, problem.design
        kinds = [pick.candidate.transformation for pick in picks]
        support, gains = [pooled.support[pick.feature] for pick in picks], [p.gain for p in picks]
        strongest = picks[int(np.argmax(gains))]
        truth = target.side(target.goals()[np.argmax(strongest.gains)])
        return cls(
            len(picks),
            float(np.mean([kind in KEYED for kind in kinds])),
            float(np.mean([kind is NeighbourRate for kind in kinds])),
            float(np.average([each.recurrence for each in support], weights=np.add(gains, 1e-9))),
            sum(each.held_out for each in set(support)),
            max(len(problem.importances), 1),
            len(target.means()),
            int(design.matrix[:, design.categorical].max(initial=0)) + 1,
            target.capped_share(),
            np.sqrt(quantile_sketch(strongest.candidate.bins[:, None], truth, bins=4)).ravel(),
        )


@dataclass(frozen=True)
class Evidence:
    rows: int  # Those that were held out.
    loss: Gain
    by_rotation: tuple[float, ...]  # Each one's share of the loss removed.
    ranking: Gain
    signal: Gain  # Of the model with the features, over guessing.
    headroom: float  # The model's loss without them, as a share of guessing's.
    scores: Scores | None = None  # By the user's own measure.
    in_runs: Gain | None = None  # Where whole runs of neighbouring rows are held out.
    profile: Profile | None = None  # Of the features that would be added, if there are any.
    thinning: float = 1.0  # The table's rows for each one that was searched.

    def forecast(self, network: MLP | None) -> Forecast:
        inputs = np.zeros(0) if network is None else self.inputs()
        forecast = Forecast.of(network, *self.measured(), inputs)
        # The network has only seen searches of whole tables.
        doubt = settings.SAMPLE_DOUBT * np.log(self.thinning) * np.sqrt(abs(self.loss.share))
        return replace(forecast, spread=float(np.hypot(forecast.spread, doubt)))

    def measured(self) -> tuple[np.ndarray, np.ndarray]:
        """The gain and the cut, and their errors."""
        both = self.loss, self.ranking
        return np.array([each.share for each in both]), np.array([each.error for each in both])

    def inputs(self) -> np.ndarray:
        """What the forecaster reads. Changing it needs new weights."""
        assert self.profile
        loss, ranking, profile = self.loss, self.ranking, self.profile
        sizes = [
            loss.share / (loss.error + 1e-4),
            loss.share * 20,
            np.std(self.by_rotation) / (loss.error + 1e-4),
            ranking.share / ranking.error,
            (ranking.share - loss.share) * 10,
            profile.held_out * 20,
        ]
        counts = [loss.error + 1e-4, self.headroom, self.rows, profile.features, profile.columns]
        counts += [profile.classes, profile.levels]
        shares = [profile.recurrence, profile.lookups, profile.neighbours, np.sqrt(profile.capped)]
        return np.r_[np.arcsinh(sizes), np.log(counts), shares, profile.sketch].astype(np.float32)


def gather(problem: Problem, selection: Selection, names: list[str], rows: np.ndarray) -> Evidence:
    """For these families. `rows` are the problem's table's positions in the user's."""
    request, tested, scoring = problem.request, selection.tested, problem.request.scoring
    target, units = problem.splits.target.take(tested), problem.splits.units[tested]
    if request.estimator is None:
        before, after = (Outcome.of(selection.predictions(some), target) for some in ([], names))
    else:
        before, after = _users_outcomes(problem, selection.rotations, names, rows)
    old, new = before.predictions, after.predictions
    loss, signal = (Gain.of(start, new, target, units) for start in (old, target.blind()))
    ends = np.cumsum([len(rotation.pair[1]) for rotation in selection.rotations])
    parts = np.split(np.arange(len(tested)), ends[:-1])
    return Evidence(
        len(tested),
        loss,
        tuple(Gain.of(old[p], new[p], target.take(p), p).share for p in parts),
        ranking_gain(old, new, target),
        signal,
        loss.before / max(signal.before, 1e-100),
        scoring.compare(before, after, target, independent(units)) if scoring else None,
        thinning=max(len(rows) / max(len(problem.rows), settings.MAX_ROWS), 1),
    )


def check_on_runs(problem: Problem, picks: list[Choice], evidence: Evidence) -> Evidence:
    """Try the same features where no row has its neighbours in the file to learn from."""
    splits, rows, old, new = problem.splits, [], [], []
    for pair in splits.runs:
        refitter, strata = Refitter(problem, pair), splits.target.strata()
        learnable = np.isin(strata[pair[1]], strata[pair[0]])
        rows.append(pair[1][learnable])
        old.append(refitter.predict([])[learnable])
        new.append(refitter.predict(picks)[learnable])
        tested = np.concatenate(rows)
        if not len(tested):
            continue
        runs = tested * settings.RUNS // len(strata)
        gain = Gain.of(np.vstack(old), np.vstack(new), splits.target.take(tested), runs)
        evidence = replace(evidence, in_runs=gain)
        if gain.share - settings.CLEAR * gain.error > settings.SURVIVING * evidence.loss.share:
            break
    return evidence


def _users_outcomes(
    problem: Problem, rotations: list[Rotation], names: list[str], rows: np.ndarray
) -> list[Outcome]:
    """What the user's estimator says of the tested rows, without and with the features."""
    request, target = problem.request, problem.splits.target
    own = own_rows(request.X, rows[problem.splits.positions])
    model, sides = UsersModel(request.estimator, request.model, request.seed), []
    for rotation in rotations:
        recipe = rotation.builder.recipe(rotation.features(rotation.picks(names)), request.fills)
        new = recipe.compute(dict(enumerate(problem.rows.values)), len(target))
        added: tuple[dict, dict] = {}, dict(zip(recipe.names, new.T))
        sides.append([model.outcome(own, problem.design, a, target, *rotation.pair) for a in added])
    return [
        Outcome(np.vstack([o.predictions for o in side]), np.concatenate([o.answers for o in side]))
        for side in zip(*sides)
    ]
