"""The recommender's network, run with NumPy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_ROWS_PER_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class MLP:
    """Standardised inputs, one hidden layer of rectified linear units, and linear outputs."""

    input_mean: np.ndarray  # (inputs,)
    input_scale: np.ndarray  # (inputs,); multiplies, so 0 switches an input off
    hidden_weights: np.ndarray  # (inputs, hidden)
    hidden_bias: np.ndarray  # (hidden,)
    output_weights: np.ndarray  # (hidden, outputs)
    output_bias: np.ndarray  # (outputs,)

    def __post_init__(self) -> None:
        (inputs, hidden), outputs = self.hidden_weights.shape, self.n_outputs
        if (
            not self.input_mean.shape == self.input_scale.shape == (inputs,)
            or self.hidden_bias.shape != (hidden,)
            or self.output_weights.shape != (hidden, outputs)
        ):
            raise ValueError("the layers' shapes do not match")

    @property
    def n_inputs(self) -> int:
        return len(self.input_mean)

    @property
    def n_outputs(self) -> int:
        return len(self.output_bias)

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        """Map (samples, inputs) to float32 (samples, outputs), in blocks that bound memory."""
        logits = np.empty((len(inputs), self.n_outputs), np.float32)
        for start in range(0, len(inputs), _ROWS_PER_BLOCK):
            block = slice(start, start + _ROWS_PER_BLOCK)
            standard = np.subtract(inputs[block], self.input_mean, dtype=np.float32)
            standard *= self.input_scale
            hidden = standard @ self.hidden_weights
            hidden += self.hidden_bias
            logits[block] = np.maximum(hidden, 0, out=hidden) @ self.output_weights
        return logits + self.output_bias

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """The softmax of the logits."""
        logits = self.logits(inputs)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)
