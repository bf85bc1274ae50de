"""MRKLD (Zou et al., 2019): CBST, with a pull to the uniform distribution on its own labels."""

import numpy as np

from segfuse.arrays import UNLABELLED
from segfuse.networks.segmenter import Segmenter
from segfuse.training.crops import Crop
from segfuse.training.methods.cbst import Cbst
from segfuse.training.methods.settings import MrkldSettings
from segfuse.training.objectives.objective import Batch, Loss, Sample


class Mrkld(Cbst):
    recipe: MrkldSettings

    def sample(self, crop: Crop) -> Sample:
        return *super().sample(crop), np.array(crop.frame not in self.crops.source)

    def loss(self, segmenter: Segmenter, part: Batch) -> Loss:
        images, labels, is_target = part
        logits = segmenter(images)
        is_own = (labels != UNLABELLED) & is_target[:, None, None]
        pull = Loss(-(logits.log_softmax(1).mean(1) * is_own).sum(), is_own.sum()).mean
        total, weight = self.cross_entropy(logits, labels)
        return Loss(total + weight * self.recipe.regulariser * pull, weight)
