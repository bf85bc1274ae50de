"""Correcting the belief by the truth of the calibration images."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from segfuse.arrays import UNLABELLED, Floats, Labels

PENALTY, STEPS = 0.002, 30


def calibrated(belief: Floats, known: Labels) -> Floats:
    """Fits a temperature, and a bias for each class, where the truth is known."""
    if not (is_known := known != UNLABELLED).any():
        return belief
    logits = torch.from_numpy(belief.T + 1e-4).log()
    inputs, targets = logits[is_known], torch.from_numpy(known[is_known]).long()
    slope, bias = torch.ones(1, requires_grad=True), torch.zeros(len(belief), requires_grad=True)
    optimiser = torch.optim.LBFGS([slope, bias], max_iter=STEPS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = functional.cross_entropy(slope * inputs + bias, targets)
        value = value + PENALTY * bias.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    corrected = (slope * logits + bias).detach().softmax(1)
    corrected[is_known] = functional.one_hot(targets, len(belief)).float()
    return np.ascontiguousarray(corrected.T.numpy())
