"""MRNet (Zheng and Yang, 2020), the first stage of R-MRNet: two heads that hold each other."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from segfuse.networks.segmenter import Segmenter
from segfuse.training.course import Course
from segfuse.training.crops import Crops, LabelledCrops
from segfuse.training.methods.adversarial import SLOPE, Game
from segfuse.training.methods.settings import MrNetSettings
from segfuse.training.methods.two_heads import VariedCrops, divergence
from segfuse.training.objectives.objective import Batch, Loss
from segfuse.training.recipe import Recipe

SCALES, PENALTY = 3, 0.01


class Residual(nn.Sequential):
    def __init__(self, width: int):
        first, second = (nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        super().__init__(first, nn.LeakyReLU(SLOPE), second)

    def forward(self, features: Tensor) -> Tensor:
        change: Tensor = super().forward(features)  # type: ignore[no-untyped-call]
        return features + change


class Discriminator(nn.Module):
    """A network for each scale. They give 1 for the source, and 0 for the target."""

    def __init__(self, classes: int, width: int):
        super().__init__()
        self.scales = nn.ModuleList(self._network(classes, width) for _ in range(SCALES))

    @staticmethod
    def _network(inputs: int, width: int) -> nn.Module:
        layers: list[nn.Module] = []
        for outputs, stride in zip([width] * 4 + [2 * width], [2, 1, 2, 1, 2], strict=True):
            layers += [nn.Conv2d(inputs, outputs, 3, stride, 1), nn.LeakyReLU(SLOPE)]
            inputs = outputs
        return nn.Sequential(*layers, *map(Residual, [inputs] * 4), nn.Conv2d(inputs, 1, 1))

    def forward(self, maps: Tensor) -> list[Tensor]:
        verdicts = []
        for network in self.scales:
            verdicts.append(network(maps).float())
            maps = functional.avg_pool2d(maps, 3, 2, 1, count_include_pad=False)
        return verdicts


class MrNet(Game):
    recipe: MrNetSettings

    def __init__(self, course: Course):
        recipe = course.recipe
        assert isinstance(recipe, MrNetSettings)
        classes, width = len(course.classes), recipe.discriminator_width
        super().__init__(course, [Discriminator(classes, width) for _ in range(2)])

    def source_crops(self) -> LabelledCrops:
        return VariedCrops(self.census(), self.recipe, self.source_size)

    def target_crops(self, recipe: Recipe) -> Crops:
        return super().target_crops(recipe.model_copy(update={"zoom": (1, 1)}))

    def loss(self, segmenter: Segmenter, part: Batch) -> Loss:
        (source, labels, target), recipe = part, self.recipe
        sources, targets = segmenter.heads(source), segmenter.heads(target)
        real = _together(*sources).softmax(1).requires_grad_()
        terms = []
        for level, judge in enumerate(self.discriminators):
            fake = targets[level].softmax(1)
            with self.frozen_discriminators():
                deception = 2 * _miss(judge(fake), 1)
            on_real = judge(real)
            terms += [
                (1, recipe.auxiliary)[level] * self.cross_entropy(sources[level], labels).mean,
                recipe.adversarial[level] * deception,
                _miss(judge(fake.detach()), 0) + _miss(on_real, 1),
                *(PENALTY * _steepness(verdict, real) for verdict in on_real),
            ]
        if self.step >= recipe.consistency_from * self.rounds()[-1].stop:
            shared = _together(*targets)
            terms += [recipe.consistency * divergence(shared, head).mean() for head in targets]
        return Loss.of_images(torch.stack(terms).sum(), len(source))


def _together(main: Tensor, auxiliary: Tensor) -> Tensor:
    return (main + MrNetSettings.beta * auxiliary).detach()


def _miss(verdicts: list[Tensor], wanted: float) -> Tensor:
    return torch.stack([(verdict - wanted).square().mean() for verdict in verdicts]).sum()


def _steepness(verdict: Tensor, maps: Tensor) -> Tensor:
    (gradient,) = torch.autograd.grad(verdict.sum(), maps, create_graph=True)
    return gradient.square().sum() / len(maps)
