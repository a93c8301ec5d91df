"""What the model made of the searched rows before it had any feature, for the report."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lfe_plugins.target import Target


@dataclass(frozen=True)
class Guesses:
    rows: np.ndarray  # Their positions in the table.
    target: Target  # Their labels and weights, as the search saw them.
    predictions: np.ndarray  # Out of fold, and NaN for a row that no fold tested.
