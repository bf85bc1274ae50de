"""Which classes are rare in the labels, and where to find them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from segfuse.data.images import Frame, by_content
from segfuse.data.masks import LabelSource
from segfuse.errors import SegfuseError
from segfuse.parallel import parallel_map
from segfuse.progress import with_progress

RAREST_SHARE = 1e-3  # bounds the weight of a class that hardly occurs
SPECK_SHARE = 1e-4  # a class below it may be a teacher's slip, which is not worth seeking out

type Spot = NDArray[np.float64]
"""x and y, as shares of the sides."""


class Census:
    def __init__(self, frames: Sequence[Frame], labels: LabelSource, classes: int):
        self.frames, self.labels = by_content(frames), labels
        histograms = parallel_map(
            lambda frame: np.bincount(labels.labels(frame).ravel(), minlength=256)[:classes],
            self.frames,
        )
        counts = np.array(list(with_progress(histograms, len(frames), "label maps counted")))
        if not counts.any():
            raise SegfuseError(
                "there is no labelled pixel to train on. Check the classes, the policy, and any "
                "`min_certainty:`."
            )
        shares = counts.sum(axis=0) / counts.sum()
        self.rarity: NDArray[np.float64] = 1 / (shares + RAREST_SHARE)
        self._class_odds = self.rarity * shares / (shares + SPECK_SHARE)
        self._frame_odds = np.sqrt(counts.T)

    def rare_spot(self, random: np.random.Generator) -> tuple[Frame, Spot]:
        """A pixel of a class that is drawn by its rarity."""
        wanted = _draw(self._class_odds, random)
        frame = self.frames[_draw(self._frame_odds[wanted], random)]
        return frame, spot_of(self.labels.labels(frame) == wanted, random)


def spot_of(mask: NDArray[np.bool_], random: np.random.Generator) -> Spot:
    row, column = divmod(random.choice(np.flatnonzero(mask)), mask.shape[1])
    return np.array([(column + 0.5) / mask.shape[1], (row + 0.5) / mask.shape[0]])


def _draw(odds: NDArray[np.float64], random: np.random.Generator) -> int:
    return random.choice(len(odds), p=odds / odds.sum())
