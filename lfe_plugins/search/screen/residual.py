"""What the guide leaves unexplained, in the form that the screen reads."""

from __future__ import annotations

from copy import copy

import numpy as np

from lfe_plugins.search.screen import kernels
from lfe_plugins.target import Target

MAX_STEP = 2.0
MOST_LEFT_IN = 1.0  # Of a number's signal, in typical errors. More would drown the errors.


class Residual:
    """Scores for each goal, which picks then improve. Arrays are (goals, rows).

    A class's scores are its logits against the rest. A number's are in units of the typical error.
    """

    def __init__(
        self,
        predictions: np.ndarray,
        target: Target,
        trust: float = 1.0,
        goals: np.ndarray | None = None,
        counted: np.ndarray | None = None,
    ) -> None:
        """`predictions` is NaN where the guide made none. Those rows have no say, and nor do any
        but the `counted`.

        A `trust` below 1 pulls predictions towards the prior, which leaves part of the guide's own
        signal in the residual: a feature that says it more simply helps too.
        """
        self.labels = target.goals() if goals is None else goals
        self.is_logistic = bool(target.classes)
        truth = np.array([target.truth(label) for label in self.labels], float)
        self.sides = np.array([target.side(label) for label in self.labels], np.float32)
        self.all_weights = target.weights
        self.weights = np.where(np.isnan(predictions[:, 0]), 0, target.weights)
        if counted is not None:
            self.weights = self.weights * np.bincount(counted, minlength=len(target))
        self.guided = predictions[:, 0]
        predictions = np.where(np.isnan(predictions), target.means(), predictions)
        prior = target.to_scores(target.means()[self.labels])[:, None]
        guided = target.to_scores(predictions.T[self.labels])
        if self.is_logistic:
            self.logits = prior + trust * (guided - prior)
        else:
            truth, self.logits = _in_errors(target.to_scores(truth), guided, prior, trust)
        self.truth = truth.astype(np.float32)
        self.gradients = np.empty_like(self.logits)
        self.packed = np.empty(self.logits.shape, np.int64)
        self.units = np.empty((len(self.labels), 2))
        for goal in range(len(self.labels)):
            self._pack(goal)
        # Bin edges come from rows drawn by the size of their error, so bins lie where it matters.
        errors = np.cumsum(np.abs(self.gradients).sum(axis=0))
        marks = (np.arange(kernels.PROBES) + 0.5) / kernels.PROBES
        self.probes = np.searchsorted(errors, marks * errors[-1])

    @classmethod
    def of_prior(cls, target: Target) -> Residual:
        return cls(target.blind(), target)

    def bins(self, values: np.ndarray) -> np.ndarray:
        bins = np.empty(len(values), np.uint8)
        with np.errstate(over="ignore", invalid="ignore"):
            # Centred first, so that large values with small differences survive float32.
            sample = values[self.probes]
            sample = sample[~np.isnan(sample)]
            far = len(sample) and sample.min() > 1e3 * np.ptp(sample)
            narrow = (values - sample.min() if far else values).astype(np.float32)
        kernels.bin_values(narrow, self.probes, bins)
        return bins

    def gains(self, bins: np.ndarray, goals: np.ndarray | None = None) -> np.ndarray:
        if goals is None:
            goals = np.full(len(bins), kernels.ANY_GOAL)
        return kernels.gains_of(bins, goals, self.packed, self.units)

    def noise(self) -> float:
        """The scale of gains that chance alone produces."""
        return float(self.units[:, 1].mean())

    def loss(self, rows: np.ndarray | None = None) -> float:
        """Of the rows that have a say, or of any others."""
        weights = self.weights if rows is None else self.all_weights[rows]
        some = slice(None) if rows is None else rows
        if not self.is_logistic:
            errors = np.abs(self.truth[0, some] - self.logits[0, some])
            near = np.minimum(errors, kernels.FAR)
            return float(near * (errors - near / 2) @ weights)
        margins = self.logits[:, some] * (1 - 2 * self.truth[:, some])
        return float((np.logaddexp(0, margins) @ weights).sum())

    def absorb(self, bins: np.ndarray, goal: int = kernels.ANY_GOAL) -> np.ndarray:
        """Take the Newton step along these bins. Return each goal's gain."""
        gains, rising = np.zeros(len(self.labels)), goal != kernels.ANY_GOAL
        for each in [goal] if rising else range(len(self.labels)):
            steps = np.empty(kernels.BINS)
            gains[each] = kernels.goal_gain(
                bins, self.packed[each], self.units[each], rising, steps
            )
            if gains[each] > 0:
                self.logits[each] += steps.clip(-MAX_STEP, MAX_STEP).take(bins)
                self._pack(each)
        return gains

    def restart(self, guesses: np.ndarray) -> None:
        """Take a number's scores from guesses that are right but for their level and scale."""
        basis = np.column_stack([np.ones(len(guesses)), guesses / (guesses.std() or 1)])
        weighed = basis.T * self.weights
        self.logits[0] = (
            basis @ np.linalg.lstsq(weighed @ basis, weighed @ self.truth[0], rcond=None)[0]
        )
        self._pack(0)

    def copy(self) -> Residual:
        twin = object.__new__(Residual)
        twin.__dict__.update({name: copy(value) for name, value in vars(self).items()})
        return twin

    def _pack(self, goal: int) -> None:
        kernels.pack(
            self.logits[goal], self.truth[goal], self.weights, self.is_logistic,
            self.gradients[goal], self.packed[goal], self.units[goal],
        )  # fmt: skip


def _in_errors(
    truth: np.ndarray, guided: np.ndarray, prior: np.ndarray, trust: float
) -> tuple[np.ndarray, np.ndarray]:
    signal = guided - prior
    scores = guided - min(1 - trust, MOST_LEFT_IN * _size(truth - guided) / _size(signal)) * signal
    return truth / _size(truth - scores), scores / _size(truth - scores)


def _size(values: np.ndarray) -> float:
    return max(float(np.sqrt(np.mean(values**2))), 1e-6)
