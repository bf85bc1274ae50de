"""The fitted judge: from an image's features to its opinion of each pixel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import Floats, Softmax, softmax
from segfuse.enlarge import enlarge

DOUBT = 0.02  # added to each probability, so that the judge can rule nothing out
NO_OPINION = 0.5
DETAIL = 4  # logits are enlarged so many times before the softmax, which keeps edges sharp


class Judge(NamedTuple):
    weights: Floats
    """(C, D)"""
    bias: Floats
    """(C,)"""
    knows: NDArray[np.bool_]
    """(C,): whether the sample had enough of the class."""
    say: float
    """From 0 to 1: the power to which its opinion is raised."""

    def opinion(self, grid: NDArray[np.uint8], shape: tuple[int, int]) -> Softmax:
        logits = np.einsum("cd,yxd->cyx", self.weights, grid.astype(np.float32), optimize=True)
        rows, columns = np.minimum(shape, np.multiply(DETAIL, grid.shape[:2])).tolist()
        finer = enlarge(logits + self.bias[:, None, None], (rows, columns))
        return enlarge(opinion_of(finer, self.knows, self.say), shape)


def opinion_of(logits: Floats, knows: NDArray[np.bool_], say: float) -> Softmax:
    """For each class and pixel, the factor on the teachers' vote."""
    probabilities = np.full_like(logits, NO_OPINION)
    if knows.any():
        probabilities[knows] = softmax(logits[knows])
    factors = ((probabilities + DOUBT) / (1 + DOUBT)) ** np.float32(say)
    return np.asarray((255 * factors).round(), np.uint8)
