"""The measure of Algorithm S1."""

from collections.abc import Iterable

import numpy as np

from segfuse.arrays import Floats
from segfuse.scoring.iou import PerClass


def mean_certainty(maps: Iterable[Floats], classes: int) -> PerClass:
    """For each class, its mean softmax over the pixels that it wins, in all maps together."""
    totals, counts = np.zeros((2, classes))
    for softmax in maps:
        labels = softmax.argmax(axis=0).ravel()
        totals += np.bincount(labels, softmax.max(axis=0).ravel(), classes)
        counts += np.bincount(labels, minlength=classes)
    return np.asarray(totals / np.where(counts, counts, np.nan))
