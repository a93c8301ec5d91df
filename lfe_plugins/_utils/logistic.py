"""Small ridge-penalised logistic fits by Newton's method."""

from __future__ import annotations

import numpy as np

TOLERANCE = 0.05  # Nats of total loss: far below what any decision here turns on.


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def fit_logistic(
    design: np.ndarray, hits: np.ndarray, weights: np.ndarray, penalty: float | np.ndarray
) -> np.ndarray:
    """The intercept, then the coefficients. `penalty` is a ridge strength or a matrix of them."""
    design = np.column_stack([np.ones(len(design), design.dtype), design])
    ridge = np.diag(np.full(design.shape[1], 1e-6))
    ridge[1:, 1:] += penalty if np.ndim(penalty) else penalty * np.eye(design.shape[1] - 1)
    share = (weights @ hits + 0.5) / (weights.sum() + 1)
    coefficients = np.zeros(design.shape[1])
    coefficients[0] = np.log(share / (1 - share))

    def evaluate(trial: np.ndarray) -> tuple[np.ndarray, float]:
        logits = (design @ trial.astype(design.dtype)).astype(float)
        losses = np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - hits * logits
        return logits, float(weights @ losses + trial @ ridge @ trial / 2)

    logits, loss = evaluate(coefficients)
    for _ in range(30):
        chance = sigmoid(logits)
        gradient = (weights * (hits - chance)).astype(design.dtype) @ design - ridge @ coefficients
        scaled = design * np.sqrt(weights * chance * (1 - chance)).astype(design.dtype)[:, None]
        step = np.linalg.solve(scaled.T @ scaled + ridge, gradient)
        if gradient @ step < 2 * TOLERANCE:
            break
        for shrink in (1, 0.5, 0.2, 0.05, 0.01):
            logits, new_loss = evaluate(coefficients + shrink * step)
            if new_loss < loss:
                break
        else:
            break
        coefficients, loss = coefficients + shrink * step, new_loss
    return coefficients
