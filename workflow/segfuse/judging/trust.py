"""From agreement with a reference to each teacher's weight in each class."""

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import Floats, Labels
from segfuse.judging.kinship import share_votes
from segfuse.scoring.confusion import confusion
from segfuse.scoring.iou import iou

STRICTNESS = 4


def agreement(labels: Labels, reference: Labels, classes: int) -> Floats:
    """(T, C): the IoU of each teacher against the reference, from 0 to 1."""
    table = [iou(confusion(own, reference, classes)) for own in labels]
    return np.asarray(np.nan_to_num(table) / 100, np.float32)


def overall(table: Floats, has_class: NDArray[np.bool_]) -> Floats:
    """(T,): the mean over those of a teacher's classes in which anyone agrees at all."""
    counted = has_class & table.any(axis=0)
    return np.asarray(table.sum(axis=1) / counted.sum(axis=1).clip(1), np.float32)


def earned_trust(table: Floats, has_class: NDArray[np.bool_], kin: Floats) -> Floats:
    """A teacher's record in all classes counts too: it is steadier than that in one."""
    merit = (table + 1e-3) * (overall(table, has_class)[:, None] + 1e-3) * has_class
    return share_votes((merit / (merit.max(axis=0) + 1e-30)) ** STRICTNESS, kin)
