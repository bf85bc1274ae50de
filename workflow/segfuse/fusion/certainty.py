"""How certain each fused label is, from 0 to 1. At a pixel without a label it has no meaning."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import UNLABELLED, Labels, Softmax

type Certainty = NDArray[np.float64]


def of_channel(fused: Labels, claims: Labels, channels: Softmax, kernel: int) -> Certainty:
    """The probability that the class's teacher gives it. `channels` has each class from that one.

    Where the window settled a pixel, it is the mean over the window, with zeros beyond the border.
    """
    certainty = _of_winner(channels, fused) / 255
    is_settled = (claims != UNLABELLED).sum(axis=0, dtype=np.uint8) != 1
    rows, columns = np.nonzero(is_settled & (fused != UNLABELLED))
    winners, reach = fused[rows, columns], kernel // 2
    for label in np.unique(winners):
        y, x = rows[winners == label], columns[winners == label]
        top, bottom = (y - reach).clip(0), (y + reach + 1).clip(max=fused.shape[0])
        left, right = (x - reach).clip(0), (x + reach + 1).clip(max=fused.shape[1])
        sums = np.pad(channels[label], (1, 0)).cumsum(axis=1, dtype=np.int64).cumsum(axis=0)
        window = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        certainty[y, x] = window / (255 * kernel**2)
    return certainty


def of_pixel(fused: Labels, labels: Labels) -> Certainty:
    """The winner's share of the votes."""
    return np.asarray((labels == fused).sum(axis=0) / (labels != UNLABELLED).sum(axis=0).clip(1))


def of_mean(fused: Labels, maps: Softmax, has_class: Sequence[Sequence[bool]]) -> Certainty:
    """The winner's mean probability."""
    teachers = np.sum(has_class, axis=0).clip(1).take(fused, mode="clip")
    return np.asarray(np.sum([_of_winner(own, fused) for own in maps], axis=0) / (255 * teachers))


def _of_winner(softmax: Softmax, fused: Labels) -> Labels:
    return np.asarray(np.take_along_axis(softmax, fused.clip(max=len(softmax) - 1)[None], 0)[0])
