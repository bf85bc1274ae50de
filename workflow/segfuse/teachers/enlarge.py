"""Bringing a softmax map to the size of its image."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from segfuse.arrays import read_only

Taps = tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float32]]


def enlarge(maps: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    """(C, h, w) to (C, *shape), uint8 or float32: bilinear, as with `align_corners=False`."""
    if maps.shape[1:] == shape:
        return maps
    rounding = np.float32(0.5 if maps.dtype == np.uint8 else 0)
    rows, columns = _taps(maps.shape[1], shape[0]), _taps(maps.shape[2], shape[1])
    return _interpolate(read_only(maps), rows, columns, rounding)


def _taps(old: int, new: int) -> Taps:
    """For each new pixel: its two old neighbours, and the weight of the second."""
    centres = ((np.arange(new) + 0.5) * old / new - 0.5).clip(0, old - 1)
    first = centres.astype(np.uint32)
    return first, np.minimum(first + 1, old - 1), (centres - first).astype(np.float32)


@njit(cache=True, nogil=True)
def _interpolate(
    maps: NDArray[Any], rows: Taps, columns: Taps, rounding: np.float32
) -> NDArray[Any]:
    (above, below, down), (left, right, across) = rows, columns
    enlarged = np.empty((len(maps), len(down), len(across)), maps.dtype)
    widened = np.empty((maps.shape[1], len(across)), np.float32)
    for channel in range(len(maps)):
        for y in range(len(widened)):
            old, new = maps[channel, y], widened[y]
            for x in range(len(new)):
                start = np.float32(old[left[x]])
                new[x] = start + across[x] * (np.float32(old[right[x]]) - start)
        for y in range(len(down)):
            upper, lower, weight = widened[above[y]], widened[below[y]], down[y]
            new = enlarged[channel, y]
            for x in range(len(upper)):
                new[x] = upper[x] + weight * (lower[x] - upper[x]) + rounding
    return enlarged
