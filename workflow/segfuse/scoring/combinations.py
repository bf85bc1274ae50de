"""Counting over several label maps at once, by the few combinations of labels that they hold."""

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import Labels, read_only
from segfuse.compiling import compiled

type Areas = NDArray[np.float64]
type Flags = NDArray[np.bool_]

SLOTS = 1 << 14


class Combinations:
    """`labels` is (maps, combinations), and stands in for the maps in the other calls."""

    def __init__(self, maps: Labels, classes: int):
        pixels = read_only(maps).reshape(len(maps), -1)
        places, self.sizes = _combine(pixels)
        self.labels, self.classes = pixels.take(places, axis=1), classes

    def share(self, is_counted: Flags) -> float:
        """In percent."""
        return float(100 * (self.sizes * is_counted).sum() / self.sizes.sum())

    def areas(self, labels: Labels, is_counted: Flags | bool = True) -> Areas:
        """Of each class, in several maps together."""
        sizes = self.sizes * is_counted
        return np.asarray(sum(np.bincount(own, sizes, 256)[: self.classes] for own in labels))

    def pairs(self, rows: Labels, columns: Labels) -> Areas:
        """The last row and column are unlabelled."""
        side = self.classes + 1
        cells = rows.clip(max=self.classes).astype(np.intp) * side + columns.clip(max=self.classes)
        return np.asarray(np.bincount(cells, self.sizes, side**2).reshape(side, side), float)


@compiled
def _combine(pixels: Labels) -> tuple[NDArray[np.intp], Areas]:
    """A pixel of each combination, and how many have it. Some may be listed more than once."""
    count, size = pixels.shape
    ends_a_run = np.zeros(size, np.bool_)
    ends_a_run[-1] = True
    for row in range(count):
        own, shifted = pixels[row], pixels[row, 1:]
        for x in range(size - 1):
            ends_a_run[x] |= own[x] != shifted[x]
    places, sizes, latest = np.empty(size, np.intp), np.empty(size), np.full(SLOTS, -1)
    found, previous = 0, -1
    for x in range(size):
        if ends_a_run[x]:
            slot = 0
            for row in range(count):
                slot = (slot * 37 + pixels[row, x]) & (SLOTS - 1)
            is_known = latest[slot] >= 0
            for row in range(count):
                is_known = is_known and pixels[row, places[latest[slot]]] == pixels[row, x]
            if not is_known:
                latest[slot], places[found], sizes[found] = found, x, 0
                found += 1
            sizes[latest[slot]] += x - previous
            previous = x
    return places[:found], sizes[:found]
