"""What the guide leaves unexplained, in the form that the screen reads."""

from __future__ import annotations

import numpy as np

from lfe_plugins.search import kernels
from lfe_plugins.target import Target

MAX_STEP = 2.0


def tasks_of(target: Target) -> np.ndarray:
    """The classes that are each told from the rest: only the rarer one, if there are two."""
    shares = target.shares()
    return (
        np.array([1 if shares[1] <= shares[0] else 0])
        if len(shares) == 2
        else np.arange(len(shares))
    )


class Residual:
    """One-against-rest logits for each task, which picks then improve. Arrays are (tasks, rows)."""

    def __init__(self, chances: np.ndarray, target: Target, trust: float = 1.0) -> None:
        """`chances` is (rows, classes), NaN where the guide made no prediction.

        A `trust` below 1 pulls them towards the prior, which leaves part of the guide's own signal
        in the residual: a feature that says it more simply helps too.
        """
        self.labels = tasks_of(target)
        self.hits = (target.labels == self.labels[:, None]).astype(np.float32)
        self.weights = np.where(np.isnan(chances[:, 0]), 0, target.weights)
        prior = _logit(target.shares()[self.labels])[:, None]
        guided = _logit(np.nan_to_num(chances.T[self.labels], nan=0.5))
        self.logits = prior + trust * (guided - prior)
        self.gradients = np.empty_like(self.logits)
        self.packed = np.empty(self.logits.shape, np.int64)
        self.units = np.empty((len(self.labels), 2))
        for task in range(len(self.labels)):
            self._pack(task)
        # Bin edges come from rows drawn by the size of their error, so bins lie where it matters.
        errors = np.cumsum(np.abs(self.gradients).sum(axis=0))
        marks = (np.arange(kernels.PROBES) + 0.5) / kernels.PROBES
        self.probes = np.searchsorted(errors, marks * errors[-1])

    @classmethod
    def of_prior(cls, target: Target) -> Residual:
        return cls(np.tile(target.shares(), (len(target), 1)), target)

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

    def gains(self, bins: np.ndarray, tasks: np.ndarray | None = None) -> np.ndarray:
        if tasks is None:
            tasks = np.full(len(bins), kernels.ANY_TASK)
        return kernels.gains_of(bins, tasks, self.packed, self.units)

    def noise(self) -> float:
        """The scale of gains that chance alone produces."""
        return float(self.units[:, 1].mean())

    def loss(self) -> float:
        return float((np.logaddexp(0, self.logits * (1 - 2 * self.hits)) @ self.weights).sum())

    def absorb(self, bins: np.ndarray, task: int = kernels.ANY_TASK) -> np.ndarray:
        """Take the Newton step along these bins. Return each task's gain."""
        gains, rising = np.zeros(len(self.labels)), task != kernels.ANY_TASK
        for each in [task] if rising else range(len(self.labels)):
            packed, units = self.packed[each], self.units[each]
            gains[each] = kernels.task_gain(bins, packed, units, rising)
            if gains[each] > 0:
                gradients, hessians, heads = kernels.bin_totals(bins, packed, units[0], rising)
                steps = np.clip(gradients / (hessians + kernels.RIDGE), -MAX_STEP, MAX_STEP)
                self.logits[each] += steps[heads.astype(int)].take(bins)
                self._pack(each)
        return gains

    def copy(self) -> Residual:
        twin = object.__new__(Residual)
        twin.__dict__.update({name: array.copy() for name, array in vars(self).items()})
        return twin

    def _pack(self, task: int) -> None:
        kernels.pack(
            self.logits[task], self.hits[task], self.weights,
            self.gradients[task], self.packed[task], self.units[task],
        )  # fmt: skip


def _logit(chances: np.ndarray) -> np.ndarray:
    chances = np.clip(chances, 1e-5, 1 - 1e-5)
    return np.log(chances / (1 - chances))
