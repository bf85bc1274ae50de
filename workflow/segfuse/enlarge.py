"""Bringing a map to the size of its image, as a whole or at some pixels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import Floats, read_only
from segfuse.compiling import compiled

type Taps = tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float32]]


class Spots(NamedTuple):
    """Pixels of an image of this shape."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    shape: tuple[int, int]


def enlarge(maps: NDArray[Any], shape: tuple[int, int]) -> NDArray[Any]:
    """(C, h, w) to (C, *shape), uint8 or float32: bilinear, as with `align_corners=False`."""
    if maps.shape[1:] == shape:
        return maps
    rounding = np.float32(0.5 if maps.dtype == np.uint8 else 0)
    rows, columns = (
        _taps(old, new, np.arange(new)) for old, new in zip(maps.shape[1:], shape, strict=True)
    )
    return _interpolate(read_only(maps), rows, columns, rounding)


def values_at(grid: NDArray[Any], spots: Spots) -> Floats:
    """(h, w, C) to (N, C): what the enlarged grid would hold at the N spots."""
    above, below, down = _taps(grid.shape[0], spots.shape[0], spots.rows)
    left, right, across = _taps(grid.shape[1], spots.shape[1], spots.columns)
    upper, lower = (
        grid[row, left] * (1 - across[:, None]) + grid[row, right] * across[:, None]
        for row in (above, below)
    )
    return np.asarray(upper + down[:, None] * (lower - upper), np.float32)


def _taps(old: int, new: int, pixels: NDArray[np.intp]) -> Taps:
    """For each of the new pixels: its two old neighbours, and the weight of the second."""
    centres = ((pixels + 0.5) * old / new - 0.5).clip(0, old - 1)
    first = centres.astype(np.uint32)
    return first, np.minimum(first + 1, old - 1), (centres - first).astype(np.float32)


@compiled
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
