"""The IoU that a policy's labels would reach, if the verdict's belief were the truth."""

import numpy as np
from numpy.typing import NDArray

from segfuse.arrays import UNLABELLED
from segfuse.judging.verdict import Verdict
from segfuse.scoring.iou import PerClass, class_mean

type Owners = NDArray[np.intp]
"""The row of each class's teacher, or -1."""

LEAST_GAIN = 1e-3  # points of mIoU


class Estimator:
    """Fuses channel-wise, on the pixels of the sample alone."""

    def __init__(self, verdict: Verdict):
        self.labels, self.belief = verdict.labels, verdict.findings.belief
        # Of the claims on a pixel, the highest rank wins: by support, and then the lowest class.
        self.ranks = verdict.support.astype(np.uint16) << 8 | UNLABELLED - self.labels
        self.named = [
            np.flatnonzero((self.labels == label).any(axis=0)) for label in range(len(self.belief))
        ]
        self.sizes = self.belief.sum(axis=1, dtype=float)
        self.sizes[[not pixels.size for pixels in self.named]] = np.nan

    def iou(self, owners: Owners) -> PerClass:
        return self._iou(self._tally(owners, np.arange(self.labels.shape[1])))

    def improve(self, start: Owners, has_class: NDArray[np.bool_]) -> Owners:
        """Hands one class at a time to the teacher that raises the mIoU most, until none does."""
        owners, before = start.copy(), np.empty(0, np.intp)
        total = self._tally(owners, np.arange(self.labels.shape[1]))
        while not np.array_equal(owners, before):
            before = owners.copy()
            for label, pixels in enumerate(self.named):
                elsewhere = total - self._tally(owners, pixels)
                for teacher in np.flatnonzero(has_class[:, label]):
                    neighbour = owners.copy()
                    neighbour[label] = teacher
                    trial = elsewhere + self._tally(neighbour, pixels)
                    if class_mean(self._iou(trial) - self._iou(total)) > LEAST_GAIN:
                        owners, total = neighbour, trial
        return owners

    def _tally(self, owners: Owners, pixels: NDArray[np.intp]) -> NDArray[np.float64]:
        """(2, C): how many of these pixels each class wins, and how many of them rightly."""
        classes, best = len(owners), np.zeros(len(pixels), np.uint16)
        for teacher in np.unique(owners[owners >= 0]):
            is_claim = np.pad(owners == teacher, (0, 256 - classes))
            claims = is_claim.take(self.labels[teacher].take(pixels))
            np.maximum(best, self.ranks[teacher].take(pixels) * claims, out=best)
        winners, won = UNLABELLED - (best[best > 0] & 255), pixels[best > 0]
        hits = np.bincount(winners, self.belief[winners, won], classes)
        return np.array([np.bincount(winners, minlength=classes), hits], float)

    def _iou(self, tally: NDArray[np.float64]) -> PerClass:
        won, hits = tally
        return np.asarray(100 * hits / (self.sizes + won - hits).clip(1e-9))
