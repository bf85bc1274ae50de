"""What the training loop asks of a way to train."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim import Optimizer

from segfuse.networks.segmenter import Segmenter
from segfuse.training.census import Census
from segfuse.training.course import Course
from segfuse.training.crops import Crop, LabelledCrops
from segfuse.training.team import Team

type Batch = Sequence[Tensor]
"""What `sample` returns, stacked and on the network's device."""
type Sample = tuple[NDArray[Any], ...]


class Loss(NamedTuple):
    """Sums, so that the parts of a batch add up. The whole batch's loss is their ratio."""

    total: Tensor
    weight: Tensor

    @property
    def mean(self) -> Tensor:
        return self.total / self.weight.where(self.weight > 0, 1)

    @classmethod
    def of_images(cls, mean: Tensor, count: int) -> Loss:
        """For terms whose means run over different things. A part counts by its images."""
        return cls(mean * count, mean.new_tensor(count))


class Objective(nn.Module, ABC):
    """Turns crops into a loss. Its own weights and buffers are saved, for a resumed run."""

    crops: LabelledCrops
    """Those of the current round."""

    def __init__(self, course: Course):
        super().__init__()
        self.course, self.recipe = course, course.recipe
        self.step = 0
        """How many are done. The loop keeps count."""

    @property
    def epoch(self) -> int:
        """In crops."""
        return len(self.course.taught)

    def epochs(self) -> float:
        return self.step * self.recipe.batch / self.epoch

    def rounds(self) -> list[range]:
        """The steps of each. A round has crops of its own, and begins without momentum."""
        return [range(self.recipe.steps_for(self.epoch))]

    def begin_round(self, number: int, segmenter: Segmenter, team: Team) -> None:
        """Also called when a run resumes within the round."""
        self.crops = LabelledCrops(self.census(), self.recipe, self.recipe.size)

    def census(self) -> Census:
        return Census(self.course.taught, self.course.labels, len(self.course.classes))

    def crop(self, position: int) -> Crop:
        return self.crops[position]

    @abstractmethod
    def sample(self, crop: Crop) -> Sample:
        """Called ahead of time, on other threads."""

    def preview(self, parts: Sequence[Batch], team: Team) -> None:
        """Sees this process's parts of a batch before any of them goes through the network."""

    @abstractmethod
    def loss(self, segmenter: Segmenter, part: Batch) -> Loss: ...

    def optimisers(self) -> list[Optimizer]:
        """For its own weights, which get their gradient from the same loss."""
        return []

    def after_step(self, segmenter: Segmenter) -> None:
        """Called once the optimisers have changed the weights."""
