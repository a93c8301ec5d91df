"""The network that turns a search's evidence into the gain that the real model will see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins.recommender.mlp import MLP

OUTPUTS = 2  # A shift of the measured gain, and the log of a spread, both in `unit`s.
FREEDOM = 5  # Of the Student's t that the real gain follows: surprises are common.
REACH = 2.015  # Its spreads each side of a 90% interval.


@dataclass(frozen=True)
class Forecast:
    gain: float
    spread: float

    @classmethod
    def of(cls, network: MLP | None, gain: float, error: float, inputs: np.ndarray) -> Forecast:
        """Without a network, the measured gain stands, with `unit` as its spread."""
        shift, stretch = (0, 0) if network is None else network.logits(inputs[None])[0].clip(-2, 2)
        scale = float(unit(gain, error))
        return cls(gain + scale * float(shift), scale * float(np.exp(stretch)))

    @property
    def interval(self) -> tuple[float, float]:
        return self.gain - REACH * self.spread, min(self.gain + REACH * self.spread, 1.0)


def unit(gain: float | np.ndarray, error: float | np.ndarray) -> np.ndarray:
    """Roughly how far a real gain lies from the measured one: by chance, and by the guide."""
    return np.sqrt(
        np.square(error) + 0.04 * np.square(gain) * (1 - np.abs(gain).clip(max=0.9)) + 1e-5
    )
