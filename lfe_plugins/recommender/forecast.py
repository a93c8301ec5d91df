"""The network that turns a search's evidence into the gain that the real model will see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins.recommender.mlp import MLP

# For the gain, and then for the cut: a shift of what was measured, and the log of a spread. Both
# are in `unit`s.
OUTPUTS = 4
# The least and the most of each shift and log. Beyond these the network is guessing, as it does for
# evidence that is unlike any that it saw.
BOUNDS = (-1, -2), (1, 0.35)
FREEDOM = 5  # Of the Student's t that the real gain follows: surprises are common.
REACH = 2.015  # Its spreads each side of a 90% interval.


@dataclass(frozen=True)
class Forecast:
    gain: float
    spread: float
    # The share of 1 - AUC, or of RMSE, removed. A forest's log loss can fall while its AUC does.
    cut: float

    @classmethod
    def of(
        cls, network: MLP | None, measured: np.ndarray, errors: np.ndarray, inputs: np.ndarray
    ) -> Forecast:
        """From the `measured` gain and cut. Without a network the gain stands for both."""
        units = unit(measured, errors)
        if network is None:
            return cls(float(measured[0]), float(units[0]), float(measured[0]))
        shifts, stretches = network.logits(inputs[None]).reshape(2, 2).clip(*BOUNDS).T
        gain, cut = measured + units * shifts
        return cls(float(gain), float(units[0] * np.exp(stretches[0])), float(cut))

    @property
    def interval(self) -> tuple[float, float]:
        return self.gain - REACH * self.spread, min(self.gain + REACH * self.spread, 1.0)


def unit(gain: float | np.ndarray, error: float | np.ndarray) -> np.ndarray:
    """Roughly how far a real gain lies from the measured one: by chance, and by the guide."""
    return np.sqrt(
        np.square(error) + 0.04 * np.square(gain) * (1 - np.abs(gain).clip(max=0.9)) + 1e-5
    )
