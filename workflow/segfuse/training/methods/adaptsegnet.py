"""AdaptSegNet (Tsai et al., 2018): make the target's softmax maps pass for the source's.

Equations S1 and S2 give the discriminator two channels that add up to 1. One logit says the same:
its sigmoid is the certainty that a map is from the target.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from segfuse.networks.catalogue import NETWORKS
from segfuse.networks.segmenter import Segmenter
from segfuse.training.course import Course
from segfuse.training.methods.adversarial import SLOPE, Game
from segfuse.training.methods.settings import AdaptSegNetSettings
from segfuse.training.objectives.objective import Batch, Loss

SOURCE, TARGET = 0.0, 1.0


def discriminator(classes: int, width: int) -> nn.Module:
    layers = []
    for inputs, outputs in pairwise([classes, width, 2 * width, 4 * width, 8 * width, 1]):
        layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(SLOPE, inplace=True)]
    return nn.Sequential(*layers[:-1])


class AdaptSegNet(Game):
    recipe: AdaptSegNetSettings

    def __init__(self, course: Course):
        recipe = course.recipe
        assert isinstance(recipe, AdaptSegNetSettings)
        levels = 2 if NETWORKS[recipe.network].has_two_heads and recipe.auxiliary else 1
        classes, width = len(course.classes), recipe.discriminator_width
        super().__init__(course, [discriminator(classes, width) for _ in range(levels)])

    def loss(self, segmenter: Segmenter, part: Batch) -> Loss:
        source, labels, target = part
        sources, targets = segmenter.heads(source), segmenter.heads(target)
        terms = []
        for level, judge in enumerate(self.discriminators):
            supervised = self.cross_entropy(sources[level], labels).mean
            of_source, of_target = sources[level].softmax(1), targets[level].softmax(1)
            with self.frozen_discriminators():
                deception = self._miss(judge(of_target), SOURCE)  # Equation S1
            terms += [
                (1, self.recipe.auxiliary)[level] * supervised,
                self.recipe.adversarial[level] * deception,
                self._miss(judge(of_source.detach()), SOURCE) / 2,  # Equation S2
                self._miss(judge(of_target.detach()), TARGET) / 2,
            ]
        return Loss.of_images(torch.stack(terms).sum(), len(source))

    def _miss(self, logits: Tensor, domain: float) -> Tensor:
        if self.recipe.gan == "least_squares":
            return (logits.float() - domain).square().mean()
        wanted = torch.full_like(logits, domain)
        return functional.binary_cross_entropy_with_logits(logits.float(), wanted.float())
