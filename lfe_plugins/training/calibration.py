"""Puts the paper's classifiers on one scale: the chance that the transformation is useful.

Each classifier is trained on balanced batches, so on its own scale a transformation that is almost
never useful scores as high as one that often is, and would win as many columns.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from lfe_plugins.recommender.mlp import MLP

# A classifier is never turned upside down or flat, and never made more confident than it was.
LEAST_SLOPE, MOST_SLOPE = 0.05, 1.0


class Calibration(NamedTuple):
    """A line from a network's log odds to the true ones."""

    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def of(cls, useful: np.ndarray, scores: np.ndarray) -> Calibration:
        """Platt's scaling, from held-out scores."""
        # One more sample of each kind keeps the line finite if a kind is missing.
        odds = np.append(logit(np.clip(scores, 1e-6, 1 - 1e-6)), [0, 0])
        line = LogisticRegression().fit(odds[:, None], np.append(useful, [False, True]))
        slope = np.clip(line.coef_[0, 0], LEAST_SLOPE, MOST_SLOPE)
        offset = line.intercept_[0] + (line.coef_[0, 0] - slope) * odds.mean()
        return cls(round(float(slope), 4), round(float(offset), 4))

    def inverse(self) -> Calibration:
        return Calibration(1 / self.slope, -self.offset / self.slope)

    def applied(self, network: MLP) -> MLP:
        """The line becomes part of the output layer, so using the weights takes no extra step."""
        bias = network.output_bias * self.slope + np.array([0, self.offset], np.float32)
        return replace(
            network, output_weights=network.output_weights * self.slope, output_bias=bias
        )
