"""The measure of Algorithm S1."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from segfuse.scoring.iou import PerClass


def mean_certainty(maps: Iterable[Tensor], classes: int) -> PerClass:
    """For each class, its mean softmax over the pixels that it wins, in all maps together."""
    totals, counts = torch.zeros(2, classes, dtype=torch.float64)
    for softmax in maps:
        certainties, labels = (values.cpu() for values in softmax.flatten(1).max(0))
        totals += labels.bincount(certainties.double(), minlength=classes)
        counts += labels.bincount(minlength=classes)
    return np.asarray((totals / counts).numpy())
