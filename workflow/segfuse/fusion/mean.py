"""Fusion by the mean of the softmax maps."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segfuse.arrays import MAX_CLASSES, UNLABELLED, Labels, read_only
from segfuse.compiling import compiled, inlined
from segfuse.fusion.blend import blend

type Floats = NDArray[np.floating[Any]]

BLOCK = 4096  # pixels whose running sums fit the first-level cache
EXACT_IN_FLOAT32 = 128  # up to so many teachers, no two means of uint8 round to one float32


def fuse_mean(probabilities: ArrayLike, has_class: ArrayLike | None = None) -> Labels:
    """The argmax of the mean of (T, C, H, W) probabilities, as (H, W) uint8.

    Probabilities are floats or integers on any one scale. The lowest class id wins a tie.
    With `has_class`, (T, C) booleans, a class is averaged over the teachers that have it.
    """
    maps = np.asarray(probabilities)
    if maps.ndim != 4 or not len(maps) or not 1 <= maps.shape[1] <= MAX_CLASSES:
        raise ValueError(
            "probabilities must have the shape (teachers, classes, height, width), "
            f"with 1 to {MAX_CLASSES} classes, not {maps.shape}"
        )
    if maps.dtype.kind not in "biuf":
        raise ValueError(f"probabilities must be numbers, not {maps.dtype}")
    if maps.dtype not in (np.uint8, np.float32, np.float64):
        maps = maps.astype(np.promote_types(maps.dtype, np.float32))
    teachers, classes, height, width = maps.shape
    known = np.ones((teachers, classes), bool) if has_class is None else np.asarray(has_class, bool)
    if known.shape != (teachers, classes):
        raise ValueError(f"has_class must have the shape {(teachers, classes)}, not {known.shape}")

    narrow = maps.dtype == np.uint8 and teachers <= EXACT_IN_FLOAT32
    scratch = np.empty((2, BLOCK), np.float32 if narrow else np.float64)
    flat = read_only(maps).reshape(teachers, classes, height * width)
    return _argmax_of_mean(flat, read_only(known), scratch).reshape(height, width)


@compiled
def _argmax_of_mean(maps: NDArray[Any], has_class: NDArray[np.bool_], scratch: Floats) -> Labels:
    teachers, classes, pixels = maps.shape
    fused = np.full(pixels, UNLABELLED, np.uint8)
    for start in range(0, pixels, BLOCK):
        winner = fused[start : start + BLOCK]
        total, best = scratch[0, : len(winner)], scratch[1]
        best[:] = -np.inf
        for label in range(classes):
            total[:], count = 0, 0
            for teacher in range(teachers):
                if has_class[teacher, label]:
                    _add(total, maps[teacher, label, start:])
                    count += 1
            if count and _challenge(winner, best, total, np.float32(count), np.uint8(label)):
                raise ValueError("probabilities must not hold NaN")
    return fused


@inlined
def _add(total: Floats, values: NDArray[Any]) -> None:
    for x in range(len(total)):
        total[x] += values[x]


@compiled
def _challenge(
    winner: Labels, best: Floats, total: Floats, count: np.float32, label: np.uint8
) -> bool:
    """Give `label` the pixels where its mean beats the best so far. Returns whether one is NaN."""
    has_nan = False
    for x in range(len(winner)):
        mean = total[x] / count
        winner[x] = blend(mean > best[x], label, winner[x])
        best[x] = max(best[x], mean)
        has_nan |= mean != mean
    return has_nan
