"""From agreement with a reference to each teacher's weight in each class."""

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import Floats, Labels
from segfuse.judging.kinship import share_votes
from segfuse.scoring.confusion import confusion
from segfuse.scoring.iou import iou

STRICTNESS = 4
FEWEST_PIXELS = 10  # of a class in the sample, to have an opinion of it


def agreement(labels: Labels, reference: Labels, classes: int) -> Floats:
    """(T, C): the IoU of each teacher against the reference, from 0 to 1."""
    table = [iou(confusion(own, reference, classes)) for own in labels]
    return np.asarray(np.nan_to_num(table) / 100, np.float32)


def overall(table: Floats, has_class: NDArray[np.bool_]) -> Floats:
    """(T,): the mean over those of a teacher's classes in which anyone agrees at all."""
    counted = has_class & table.any(axis=0)
    return np.asarray(table.sum(axis=1) / counted.sum(axis=1).clip(1), np.float32)


def keenness(labels: Labels, classes: int) -> Floats:
    """(T, C): 1 for the teacher that names a class most, down to a third for never."""
    counts = np.array([np.bincount(own, minlength=classes)[:classes] for own in labels])
    return np.asarray((1 + 2 * counts / counts.max(axis=0).clip(1)) / 3, np.float32)


def earned_trust(
    labels: Labels, reference: Labels, has_class: NDArray[np.bool_], kin: Floats
) -> Floats:
    """A teacher's record in all classes counts too: it is steadier than that in one.

    A class that the reference lacks may be one that a single teacher can see and was outvoted on.
    """
    classes = has_class.shape[1]
    table = agreement(labels, reference, classes)
    is_known = np.bincount(reference, minlength=classes)[:classes] >= FEWEST_PIXELS
    in_class = np.where(is_known, table + 1e-3, keenness(labels, classes))
    merit = in_class * (overall(table, has_class)[:, None] + 1e-3) * has_class
    return share_votes((merit / (merit.max(axis=0) + 1e-30)) ** STRICTNESS, kin)
