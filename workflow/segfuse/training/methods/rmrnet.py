"""R-MRNet (Zheng and Yang, 2021): learn from own labels, but less where the heads disagree."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from segfuse.data.images import Frame
from segfuse.networks.segmenter import Segmenter
from segfuse.training.census import Census
from segfuse.training.methods.self_training import SelfTaught, confident
from segfuse.training.methods.settings import RMrNetSettings
from segfuse.training.methods.two_heads import VariedCrops, divergence
from segfuse.training.objectives.objective import Batch, Loss
from segfuse.training.team import Team


class RMrNet(SelfTaught):
    recipe: RMrNetSettings

    def begin_round(self, number: int, segmenter: Segmenter, team: Team) -> None:
        labels = self.own_labels(number, segmenter, team)
        census = Census(self.course.unlabelled, labels, len(self.course.classes))
        self.crops = VariedCrops(census, self.recipe, self.recipe.size)

    def label(
        self, frames: Sequence[Frame], number: int, segmenter: Segmenter, team: Team
    ) -> Iterator[Tensor]:
        for softmax in self.predict(frames, segmenter):
            yield confident(softmax, self.recipe.min_certainty)

    def loss(self, segmenter: Segmenter, part: Batch) -> Loss:
        images, labels = part
        main, auxiliary = segmenter.heads(images)
        mean = self._rectified(main, auxiliary, labels)
        mean += self.recipe.auxiliary * self._rectified(auxiliary, main, labels)
        return Loss.of_images(mean, len(images))

    def _rectified(self, logits: Tensor, others: Tensor, labels: Tensor) -> Tensor:
        variance = divergence(others, logits)
        return (torch.exp(-variance) * self.pixel_losses(logits, labels) + variance).mean()
