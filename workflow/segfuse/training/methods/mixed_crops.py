"""The crops of a round of CBST: all the target's images, shuffled with some of the source's."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from segfuse.arrays import Labels
from segfuse.data.images import Frame
from segfuse.data.masks import LabelSource
from segfuse.networks.procedure import Size
from segfuse.training.census import Census, spot_of
from segfuse.training.course import Course
from segfuse.training.crops import LabelledCrops, Window


class MixedLabels(dict[Frame, LabelSource]):
    def key(self, frame: Frame) -> str:
        return self[frame].key(frame)

    def labels(self, frame: Frame) -> Labels:
        return self[frame].labels(frame)


class MixedCrops(LabelledCrops):
    off_centre = 0

    def __init__(
        self,
        course: Course,
        own_labels: LabelSource,
        source: Sequence[Frame],
        source_size: Size | None,
        rare_classes: NDArray[np.intp],
        stream: int,
    ):
        self.source, self._source_size, self._rare = set(source), source_size, rare_classes
        labels = MixedLabels.fromkeys(course.unlabelled, own_labels)
        labels = MixedLabels(labels | dict.fromkeys(source, course.labels))
        census = Census(list(labels), labels, len(course.classes))
        super().__init__(census, course.recipe, course.recipe.size, stream)

    def within(self, frame: Frame) -> Size:
        return (frame in self.source and self._source_size) or super().within(frame)

    def choose(self, in_turn: Frame, random: Generator) -> tuple[Frame, Window]:
        """A target crop may be centred on a rare class of that image."""
        spot, is_target = None, in_turn not in self.source
        if is_target and self._rare.size and random.random() < self.recipe.rare_crops:
            labels = self.census.labels.labels(in_turn)
            if present := [index for index in self._rare if index in labels]:
                spot = spot_of(labels == random.choice(present), random)
        return in_turn, self.window(in_turn, spot, random)
