"""The MLP in a form that can be trained. Nothing outside training imports torch."""

from __future__ import annotations

import numpy as np

from lfe_plugins.errors import LFEError
from lfe_plugins.recommender.mlp import MLP

try:
    import torch
except ImportError as error:
    raise LFEError("Training needs PyTorch: pip install '.[train]' in the source.") from error

# The share of the learning rate for going on from trained weights, which a small history would
# otherwise overwrite.
GENTLY = 0.1

__all__ = ["GENTLY", "Network", "new_mlp", "torch"]


def new_mlp(
    inputs: np.ndarray,
    hidden: int,
    outputs: int,
    random: np.random.Generator,
    least_spread: float = 1e-6,
) -> MLP:
    """Random weights, and the standardisation of `inputs`. Constant inputs are switched off."""
    width, spread = inputs.shape[1], inputs.std(axis=0, dtype=float)
    layers = (
        inputs.mean(axis=0, dtype=float),
        (spread > 1e-12) / np.maximum(spread, least_spread),
        random.uniform(-1, 1, (width, hidden)) / np.sqrt(width),
        np.zeros(hidden),
        random.uniform(-1, 1, (hidden, outputs)) / np.sqrt(hidden),
        np.zeros(outputs),
    )
    return MLP(*(layer.astype(np.float32) for layer in layers))


class Network:
    """A trainable copy of an MLP. Randomness comes from the caller, never from a global seed."""

    def __init__(self, start: MLP) -> None:
        self._mean, self._scale = start.input_mean, start.input_scale
        layers = (start.hidden_weights, start.hidden_bias, start.output_weights, start.output_bias)
        self.parameters = [torch.tensor(layer, requires_grad=True) for layer in layers]

    def standardise(self, inputs: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.subtract(inputs, self._mean, dtype=np.float32) * self._scale)

    def logits(self, standard: torch.Tensor, dropout: torch.Tensor | None = None) -> torch.Tensor:
        hidden_weights, hidden_bias, output_weights, output_bias = self.parameters
        hidden = torch.addmm(hidden_bias, standard, hidden_weights).relu()
        hidden = hidden if dropout is None else hidden * dropout
        return torch.addmm(output_bias, hidden, output_weights)

    def descend(self, optimiser: torch.optim.Optimizer, loss: torch.Tensor, rate: float) -> None:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    def to_mlp(self) -> MLP:
        return MLP(self._mean, self._scale, *(p.detach().numpy().copy() for p in self.parameters))
