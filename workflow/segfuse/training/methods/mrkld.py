"""MRKLD (Zou et al., 2019): CBST, with a pull to the uniform distribution on its own labels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from segfuse.arrays import UNLABELLED
from segfuse.networks.segmenter import Segmenter
from segfuse.training.crops import Crop
from segfuse.training.methods.cbst import Cbst
from segfuse.training.methods.settings import MrkldSettings
from segfuse.training.objectives.objective import Batch, Loss, Sample
from segfuse.training.team import Team


class Mrkld(Cbst):
    recipe: MrkldSettings

    def sample(self, crop: Crop) -> Sample:
        return *super().sample(crop), np.array(crop.frame not in self.crops.source)

    def preview(self, parts: Sequence[Batch], team: Team) -> None:
        """The loop divides by the weight of all labels, but the pull is a mean over its own."""
        super().preview(parts, team)
        weight = sum(self.pixel_weights(part[1]).sum() for part in parts)
        sums = torch.tensor(
            [weight, sum(_is_own(part).sum() for part in parts)], device=self.weights.device
        )
        team.add_up([sums])
        self._pull = self.recipe.regulariser * Loss(*sums).mean

    def loss(self, segmenter: Segmenter, part: Batch) -> Loss:
        logits = segmenter(part[0])
        total, weight = self.cross_entropy(logits, part[1])
        unevenness = -logits.log_softmax(1).mean(1)
        return Loss(total + self._pull * (unevenness * _is_own(part)).sum(), weight)


def _is_own(part: Batch) -> Tensor:
    _, labels, is_target = part
    return (labels != UNLABELLED) & is_target[:, None, None]
