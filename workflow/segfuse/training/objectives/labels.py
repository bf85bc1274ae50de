"""Cross-entropy on label maps, whoever made them."""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import nn
from torch.nn import functional

from segfuse.arrays import UNLABELLED, Labels
from segfuse.networks.segmenter import Segmenter
from segfuse.training.census import Census
from segfuse.training.crops import Crop, Pixels
from segfuse.training.objectives.objective import Batch, Loss, Objective
from segfuse.training.recipe import Recipe
from segfuse.training.team import Team

# The class balance of the released code
BOOST, FEW_PIXELS_PER_IMAGE, MEMORY = 7.0, 64 * 64, 0.9


class CrossEntropy(Objective):
    def __init__(self, census: Census, recipe: Recipe):
        super().__init__()
        self.source, self.recipe = census.labels, recipe
        power = 0 if recipe.class_balance == "released" else recipe.class_balance
        self.weights = nn.Buffer(torch.tensor(census.rarity**power, dtype=torch.float32))
        self.absence = nn.Buffer(torch.ones_like(self.weights))

    def sample(self, crop: Crop) -> tuple[Pixels, Labels]:
        labels = Image.fromarray(self.source.labels(crop.frame))
        labels = labels.resize(crop.window.within, Image.Resampling.NEAREST)
        return crop.image, crop.window.cut(labels, Image.Resampling.NEAREST, UNLABELLED)

    def preview(self, parts: Sequence[Batch], team: Team) -> None:
        """The released code boosts a class that is small in this batch, or has been absent."""
        if self.recipe.class_balance == "released":
            labels = torch.cat([labels for _, labels in parts])
            counts = labels.flatten().bincount(minlength=256)[: len(self.weights)]
            team.add_up([counts])
            self.absence.lerp_(torch.where(counts == 0, BOOST, 1.0), 1 - MEMORY)
            is_small = counts < FEW_PIXELS_PER_IMAGE * self.recipe.batch
            self.weights.copy_(self.absence * torch.where(is_small, BOOST, 1.0))

    def loss(self, segmenter: Segmenter, part: Batch) -> Loss:
        images, labels = part[0], part[1].long()
        losses = functional.cross_entropy(
            segmenter(images), labels, self.weights, ignore_index=UNLABELLED, reduction="none"
        )
        weights = functional.pad(self.weights, [0, 256 - len(self.weights)])[labels]
        if self.recipe.hard_pixels < 1:
            easy = round((1 - self.recipe.hard_pixels) * losses.numel())
            is_hard = losses >= losses.detach().flatten().kthvalue(min(easy + 1, losses.numel()))[0]
            losses, weights = losses * is_hard, weights * is_hard
        return Loss(losses.sum(), weights.sum())
