"""Fusion by the mean of the softmax maps."""

from math import lcm
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from segfuse.arrays import MAX_CLASSES, UNLABELLED, Labels, read_only
from segfuse.compiling import compiled, inlined
from segfuse.fusion.blend import blend

type Sums = NDArray[Any]

BLOCK = 16384  # pixels whose running sums fit the cache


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

    # Whole factors in place of a division, so that bytes add up exactly, and in narrow lanes.
    counts = known.sum(axis=0).tolist()
    common = lcm(*filter(None, counts))
    is_narrow = maps.dtype == np.uint8 and common < 2**24
    sums = np.min_scalar_type(256 * common) if is_narrow else np.float64
    factors = np.array([count and common // count for count in counts], sums)
    flat = read_only(maps).reshape(teachers, classes, height * width)
    return _argmax_of_mean(flat, read_only(known), factors).reshape(height, width)


@compiled
def _argmax_of_mean(maps: NDArray[Any], has_class: NDArray[np.bool_], factors: Sums) -> Labels:
    pixels = maps.shape[2]
    fused = np.full(pixels, UNLABELLED, np.uint8)
    scratch, labels = np.empty((2, BLOCK), factors.dtype), np.flatnonzero(factors)
    for start in range(0, pixels, BLOCK):
        winner = fused[start : start + BLOCK]
        total, best = scratch[0, : len(winner)], scratch[1]
        for label in labels:
            total[:] = 0
            for teacher in range(len(maps)):
                if has_class[teacher, label]:
                    _add(total, maps[teacher, label, start:])
            if _challenge(winner, best, total, factors[label], np.uint8(label), label == labels[0]):
                raise ValueError("probabilities must not hold NaN")
    return fused


@inlined
def _add(total: Sums, values: NDArray[Any]) -> None:
    for x in range(len(total)):
        total[x] += values[x]


@compiled
def _challenge(
    winner: Labels, best: Sums, total: Sums, factor: Any, label: np.uint8, is_first: bool
) -> bool:
    """Give `label` the pixels where its mean beats the best so far. Returns whether one is NaN."""
    has_nan = False
    for x in range(len(winner)):
        offer = best.dtype.type(total[x] * factor)
        wins = is_first | (offer > best[x])
        winner[x] = blend(wins, label, winner[x])
        best[x] = offer if is_first else max(best[x], offer)
        has_nan |= offer != offer
    return has_nan
