"""Where in an image each class tends to be in the source."""

from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from segfuse.data.images import Frame, shuffled
from segfuse.parallel import parallel_map
from segfuse.training.course import Course

GRID, CELL = 16, 8  # cells along each side, and the pixels that are looked at along a cell's
MOST_IMAGES = 2000


class SpatialPrior:
    def __init__(self, course: Course):
        self.course = course

    def weigh(self, softmax: Tensor) -> Tensor:
        prior = self._maps.to(softmax.device)[None]
        return softmax * functional.interpolate(prior, softmax.shape[1:], mode="bilinear")[0]

    @cached_property
    def _maps(self) -> Tensor:
        """Each adds up to 1, so a common class gains nothing over a rare one."""
        counts = torch.ones(len(self.course.classes), GRID, GRID)  # no place is ruled out
        for ids in parallel_map(self._small_labels, shuffled(self.course.frames, 0)[:MOST_IMAGES]):
            is_class = ids == torch.arange(len(counts))[:, None, None]
            counts += functional.avg_pool2d(is_class.float(), CELL, divisor_override=1)
        return counts / counts.sum((1, 2), keepdim=True)

    def _small_labels(self, frame: Frame) -> Tensor:
        labels = Image.fromarray(self.course.labels.labels(frame))
        return torch.tensor(np.array(labels.resize((GRID * CELL,) * 2, Image.Resampling.NEAREST)))
