"""What the methods share in which a discriminator watches each head's softmax maps."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from torch import nn
from torch.optim import Adam, Optimizer

from segfuse.networks.segmenter import Segmenter
from segfuse.training.course import Course
from segfuse.training.crops import Crop
from segfuse.training.methods.settings import Adversarial
from segfuse.training.methods.source_only import BothDomains
from segfuse.training.objectives.objective import Sample
from segfuse.training.team import Team

SLOPE = 0.2  # of every LeakyReLU


class Game(BothDomains):
    """One loss holds both players' terms. Each player's gradient comes only from its own."""

    recipe: Adversarial

    def __init__(self, course: Course, discriminators: Iterable[nn.Module]):
        super().__init__(course)
        self.discriminators = nn.ModuleList(discriminators)

    def optimisers(self) -> list[Optimizer]:
        rate = self.recipe.discriminator_rate
        return [Adam(self.discriminators.parameters(), rate, betas=(0.9, 0.99))]

    def begin_round(self, number: int, segmenter: Segmenter, team: Team) -> None:
        super().begin_round(number, segmenter, team)
        self.crops.may_pad = self.targets.may_pad = False  # padding could give the domain away

    def sample(self, crop: Crop) -> Sample:
        return *super().sample(crop), self.targets[crop.position].image

    @contextmanager
    def frozen_discriminators(self) -> Iterator[None]:
        self.discriminators.requires_grad_(False)
        yield
        self.discriminators.requires_grad_(True)
