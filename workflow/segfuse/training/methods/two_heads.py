"""What the two stages of R-MRNet share."""

from functools import cache

import numpy as np
from numpy.random import Generator
from PIL.Image import Resampling
from torch import Tensor

from segfuse.arrays import UNLABELLED
from segfuse.data.images import Frame
from segfuse.training.crops import LabelledCrops, Window
from segfuse.training.methods.settings import TwoHeaded

FEW_CLASSES = 10


def divergence(logits: Tensor, others: Tensor) -> Tensor:
    """KL(softmax of logits ‖ softmax of others), per pixel."""
    logs = logits.log_softmax(1)
    return (logs.exp() * (logs - others.log_softmax(1))).sum(1)


class VariedCrops(LabelledCrops):
    """Tries again while a crop shows few classes."""

    recipe: TwoHeaded

    def choose(self, in_turn: Frame, random: Generator) -> tuple[Frame, Window]:
        whole_labels = cache(self.whole_labels)
        for _ in range(self.recipe.crop_tries - 1):
            frame, window = super().choose(in_turn, random)
            labels = window.cut(whole_labels(frame), Resampling.NEAREST, UNLABELLED)
            if np.count_nonzero(np.bincount(labels.ravel())) > FEW_CLASSES:
                return frame, window
        return super().choose(in_turn, random)
