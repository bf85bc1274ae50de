"""What the two stages of R-MRNet share."""

import numpy as np
from numpy.random import Generator
from torch import Tensor

from segfuse.data.images import Frame
from segfuse.training.crops import LabelledCrops, Window
from segfuse.training.methods.settings import TwoHeaded

BETA = 0.5  # the weight of the auxiliary head's logits in a prediction
FEW_CLASSES = 10


def divergence(logits: Tensor, others: Tensor) -> Tensor:
    """KL(softmax of logits ‖ softmax of others), per pixel."""
    logs = logits.log_softmax(1)
    return (logs.exp() * (logs - others.log_softmax(1))).sum(1)


class VariedCrops(LabelledCrops):
    """Tries again while a crop shows few classes."""

    recipe: TwoHeaded

    def choose(self, in_turn: Frame, random: Generator) -> tuple[Frame, Window]:
        for _ in range(self.recipe.crop_tries - 1):
            choice = super().choose(in_turn, random)
            if np.count_nonzero(np.bincount(self.labels(*choice).ravel())) > FEW_CLASSES:
                return choice
        return super().choose(in_turn, random)
