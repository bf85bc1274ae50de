"""Pixel-wise fusion: a majority vote."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segfuse.arrays import UNLABELLED, Labels, as_label_stack
from segfuse.compiling import compiled


def fuse_pixel(labels: ArrayLike) -> Labels:
    """The most frequent label at each pixel of (T, H, W), as (H, W) uint8.

    The lowest class id wins a tie. 255 is no vote, and a pixel without votes is 255.
    """
    stack = as_label_stack(labels)
    return _vote(stack, np.empty((2, stack.shape[2]), np.min_scalar_type(len(stack))))


@compiled
def _vote(labels: Labels, scratch: NDArray[np.unsignedinteger[Any]]) -> Labels:
    teachers, height, width = labels.shape
    fused = np.empty((height, width), np.uint8)
    votes, best = scratch[0], scratch[1]
    for y in range(height):
        winner = fused[y]
        winner[:], best[:] = UNLABELLED, 0
        for teacher in range(teachers):
            row = labels[teacher, y]
            # Later teachers suffice: the first to name a class sees all of its votes.
            votes[:] = 1
            for later in range(teacher + 1, teachers):
                other = labels[later, y]
                for x in range(width):
                    votes[x] += row[x] == other[x]
            for x in range(width):
                ahead = (votes[x] > best[x]) | ((votes[x] == best[x]) & (row[x] < winner[x]))
                wins = ahead & (row[x] != np.uint8(UNLABELLED))
                best[x] = votes[x] if wins else best[x]
                winner[x] = row[x] if wins else winner[x]
    return fused
