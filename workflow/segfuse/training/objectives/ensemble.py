"""EnD and EnD², the paper's baselines, which learn from all the teachers' softmax maps."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from segfuse.arrays import Floats
from segfuse.networks.segmenter import Segmenter
from segfuse.teachers.teacher import StoredPredictions
from segfuse.training.course import Course
from segfuse.training.crops import Crop, Pixels
from segfuse.training.objectives.objective import Batch, Loss, Objective

SMOOTHING, EPSILON = 1e-3, 1e-8
LARGEST_LOGIT = 10.0  # beyond it, the lgamma terms cancel in float32
TINY = np.finfo(np.float32).tiny


class Ensemble(Objective):
    """The teachers enter only through the mean of some function of their probabilities."""

    def __init__(self, course: Course, teachers: Iterable[StoredPredictions], temperature: float):
        super().__init__(course)
        self.teachers, self.temperature = list(teachers), temperature
        self.has_class = np.array([teacher.has_class for teacher in self.teachers])

    @abstractmethod
    def statistic(self, probabilities: Floats) -> Floats: ...

    @abstractmethod
    def pixel_losses(self, logits: Tensor, mean: Tensor) -> Tensor: ...

    def sample(self, crop: Crop) -> tuple[Pixels, Floats, Floats]:
        shape = crop.image.shape[:2]
        total = np.zeros((self.has_class.shape[1], *shape), np.float32)
        voices = np.zeros(shape, np.float32)
        for probabilities in self._probabilities(crop):
            # None has a say on padding, or where all its belief is in classes that were dropped.
            has_say = probabilities.any(axis=0)
            total += has_say * self.statistic(probabilities)
            voices += has_say
        return crop.image, total / voices.clip(min=1), voices.clip(max=1)

    def loss(self, segmenter: Segmenter, part: Batch) -> Loss:
        images, mean, weights = part
        losses = self.pixel_losses(segmenter(images) / self.temperature, mean)
        return Loss(self.temperature**2 * (losses * weights).sum(), weights.sum())

    def _probabilities(self, crop: Crop) -> Iterator[Floats]:
        """Each teacher's. For a class that it lacks, it takes the mean of those that have it."""
        maps = np.array([_cut(teacher, crop) for teacher in self.teachers])
        owners = self.has_class.sum(axis=0, dtype=np.float32).clip(min=1)
        for own, has_class in zip(maps, self.has_class, strict=True):
            values, lacks = own.astype(np.float32), ~has_class
            values[lacks] = maps[:, lacks].sum(axis=0) / owners[lacks, None, None]
            if self.temperature != 1:
                values = (values / values.max(axis=0).clip(min=TINY)) ** (1 / self.temperature)
            yield values / values.sum(axis=0).clip(min=TINY)


class EnD(Ensemble):
    """Cross-entropy against the teachers' mean."""

    def statistic(self, probabilities: Floats) -> Floats:
        return probabilities

    def pixel_losses(self, logits: Tensor, mean: Tensor) -> Tensor:
        return -(mean * logits.log_softmax(1)).sum(1)


class EnD2(Ensemble):
    """How unlikely the teachers are as draws from a Dirichlet with alpha = exp(logits)."""

    def statistic(self, probabilities: Floats) -> Floats:
        smoothed = (1 - SMOOTHING) * probabilities + SMOOTHING / len(probabilities)
        return np.log(smoothed + EPSILON)

    def pixel_losses(self, logits: Tensor, mean: Tensor) -> Tensor:
        # A shift bounds the precision, which agreeing teachers drive up, and keeps the prediction.
        alphas = (logits - (logits.amax(1, keepdim=True) - LARGEST_LOGIT).relu()).exp()
        terms = torch.lgamma(alphas + EPSILON) - (alphas - 1) * mean
        return terms.sum(1) - torch.lgamma(alphas.sum(1) + EPSILON)


ENSEMBLES: dict[str, type[EnD | EnD2]] = {"end": EnD, "end2": EnD2}


def _cut(teacher: StoredPredictions, crop: Crop) -> list[Pixels]:
    channels = map(Image.fromarray, teacher.softmax(crop.frame))
    return [crop.window.cut(channel, Image.Resampling.BILINEAR, 0) for channel in channels]
