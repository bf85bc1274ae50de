"""Cross-entropy on label maps, whoever made them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from segfuse.arrays import UNLABELLED
from segfuse.networks.segmenter import Segmenter
from segfuse.training.course import Course
from segfuse.training.crops import Crop
from segfuse.training.objectives.objective import Batch, Loss, Objective, Sample
from segfuse.training.team import Team

# The class balance of the released code
BOOST, FEW_PIXELS_PER_IMAGE, MEMORY = 7.0, 64 * 64, 0.9


class CrossEntropy(Objective):
    """A sample begins with the image and its labels."""

    def __init__(self, course: Course):
        super().__init__(course)
        self.weights = nn.Buffer(torch.ones(len(course.classes)))
        self.absence = nn.Buffer(torch.ones_like(self.weights))

    def sample(self, crop: Crop) -> Sample:
        return crop.image, self.crops.labels(crop.frame, crop.window)

    def preview(self, parts: Sequence[Batch], team: Team) -> None:
        if self.recipe.class_balance != "released":
            self.weights.copy_(torch.tensor(self.crops.census.rarity**self.recipe.class_balance))
            return
        # The released code boosts a class that is small in this batch, or has been absent.
        labels = torch.cat([part[1] for part in parts])
        counts = labels.flatten().bincount(minlength=256)[: len(self.weights)]
        team.add_up([counts])
        self.absence.lerp_(torch.where(counts == 0, BOOST, 1.0), 1 - MEMORY)
        is_small = counts < FEW_PIXELS_PER_IMAGE * self.recipe.batch
        self.weights.copy_(self.absence * torch.where(is_small, BOOST, 1.0))

    def loss(self, segmenter: Segmenter, part: Batch) -> Loss:
        return self.cross_entropy(segmenter(part[0]), part[1])

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Loss:
        losses, weights = self._hard(self.pixel_losses(logits, labels), self.pixel_weights(labels))
        return Loss(losses.sum(), weights.sum())

    def pixel_weights(self, labels: Tensor) -> Tensor:
        return functional.pad(self.weights, [0, 256 - len(self.weights)])[labels.long()]

    def pixel_losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Times the weight of the class, and 0 where there is no label."""
        return functional.cross_entropy(
            logits, labels.long(), self.weights, ignore_index=UNLABELLED, reduction="none"
        )

    def _hard(self, losses: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        if self.recipe.hard_pixels == 1:
            return losses, weights
        easy = round((1 - self.recipe.hard_pixels) * losses.numel())
        is_hard = losses >= losses.detach().flatten().kthvalue(min(easy + 1, losses.numel()))[0]
        return losses * is_hard, weights * is_hard
