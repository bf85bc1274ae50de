"""Correcting the belief by the truth of the calibration images."""

import numpy as np

from segfuse.arrays import UNLABELLED, Floats, Labels, softmax
from segfuse.judging.descent import cross_entropy, descend

PENALTY, STEPS = 0.004, 30


def calibrated(belief: Floats, known: Labels) -> Floats:
    """Fits a temperature, and a bias for each class, where the truth is known."""
    if not (is_known := known != UNLABELLED).any():
        return belief
    logits = np.log(belief + 1e-4)
    inputs, targets = logits[:, is_known], known[is_known]
    alike = np.ones(len(targets), np.float32)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        slope, bias = parameters[0], parameters[1:]
        value, gradient = cross_entropy(slope * inputs + bias[:, None], targets, alike)
        gradients = np.r_[(gradient * inputs).sum(), gradient.sum(axis=1) + PENALTY * bias]
        return value + PENALTY * float(bias @ bias) / 2, gradients

    fitted = descend(loss, np.r_[1, np.zeros(len(belief))], STEPS)
    corrected = softmax(fitted[0] * logits + fitted[1:, None])
    corrected[:, is_known] = targets == np.arange(len(belief))[:, None]
    return corrected
