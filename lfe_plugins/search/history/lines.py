"""A linear fit that adds one of many columns at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

MOST_TERMS = 6
LEAST_EVIDENCE = 15  # A term's least gain, in units of what a useless column gains on average.
PERIODS, LEAST_AGREEMENT = 16, 5.0  # If all the periods agree exactly, that makes 16.
FAR = 5  # Standard deviations at which values are clipped.


@dataclass(frozen=True)
class Lines:
    """Columns that are centred and of length 1 under the rows' weights, with 0 where missing."""

    units: np.ndarray
    roots: np.ndarray  # Of the weights.
    favours: np.ndarray  # What each column's gain is multiplied by when it is compared.

    @classmethod
    def of(cls, columns: Iterable[np.ndarray], weights: np.ndarray, favours: np.ndarray) -> Lines:
        roots = np.sqrt(weights).astype(np.float32)
        units = np.zeros((len(favours), len(weights)), np.float32)
        for unit, column in zip(units, columns):
            is_known = ~np.isnan(column)
            if is_known.any():
                some = column[is_known] - column[is_known].mean()
                some = (some / (some.std() or 1)).clip(-FAR, FAR)
                unit[is_known] = some - np.average(some, weights=weights[is_known])
                unit *= roots
                unit /= np.linalg.norm(unit) or 1
        return cls(units, roots, favours)

    def fit(
        self,
        truth: np.ndarray,
        least_share: float = 0.0,
        may_join: Callable[[list[int]], bool] = bool,
    ) -> tuple[dict[int, float], np.ndarray]:
        """Each term's gain, and the errors that are left.

        A term must remove `least_share` of the error or, without one, gain in many periods.
        """
        centred = truth - np.average(truth, weights=self.roots**2)
        errors, lengths = (centred * self.roots).astype(np.float32), np.ones(len(self.units))
        share = max(least_share, LEAST_EVIDENCE / len(truth))
        terms: dict[int, float] = {}
        axes: list[np.ndarray] = []
        while len(terms) < MOST_TERMS:
            gains = (self.units @ errors) ** 2 / np.maximum(lengths, 1e-3)
            ranked = np.argsort(-gains * self.favours, kind="stable")
            enough = (gains > share * (errors @ errors)) & (lengths > 1e-4)
            for best in ranked[enough[ranked]].tolist():
                axis = self.units[best] - sum((self.units[best] @ other) * other for other in axes)
                if may_join([*terms, best]) and (least_share or _lasts(axis * errors)):
                    break
            else:
                break
            axes.append(axis / np.linalg.norm(axis))
            errors -= (errors @ axes[-1]) * axes[-1]
            lengths -= (self.units @ axes[-1]) ** 2
            terms[best] = float(gains[best])
        return terms, errors / self.roots

    def likeness(self, column: int, others: list[int]) -> float:
        """The greatest correlation with any of the others."""
        return float(np.abs(self.units[others] @ self.units[column]).max(initial=0))


def _lasts(evidence: np.ndarray) -> bool:
    """Whether many periods agree. Rows of one day are not so many proofs of what that day had."""
    sums = np.array([part.sum() for part in np.array_split(evidence, PERIODS)])
    return bool(sums.sum() ** 2 > LEAST_AGREEMENT * (sums @ sums))
