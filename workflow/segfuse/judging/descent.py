"""Minimising a penalised cross-entropy. Importing torch would take longer than all the fits."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from segfuse.arrays import Floats, Labels, softmax


def cross_entropy(logits: Floats, targets: Labels, weights: Floats) -> tuple[float, Floats]:
    """Its weighted mean over the columns of the logits (C, N), and the gradient for them."""
    gradient, hits = softmax(logits), (targets, np.arange(len(targets)))
    shares = weights / weights.sum()
    value = -float(shares @ np.log(gradient[hits] + 1e-30))
    gradient[hits] -= 1
    gradient *= shares
    return value, gradient


def descend(loss: Callable[[Floats], tuple[float, Floats]], start: Floats, steps: int) -> Floats:
    """L-BFGS on a loss that returns its value and its gradient."""

    def flat_loss(flat: Floats) -> tuple[float, Floats]:
        value, gradient = loss(flat.astype(np.float32).reshape(start.shape))
        return value, gradient.ravel()

    found = minimize(
        flat_loss, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": steps}
    )
    return np.asarray(found.x, np.float32).reshape(start.shape)
