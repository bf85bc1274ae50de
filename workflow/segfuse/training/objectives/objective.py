"""What the training loop asks of a way to train."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray
from torch import Tensor, nn

from segfuse.networks.segmenter import Segmenter
from segfuse.training.crops import Crop
from segfuse.training.team import Team

type Batch = Sequence[Tensor]
"""What `sample` returns, stacked and on the network's device."""


class Loss(NamedTuple):
    """Sums, so that the parts of a batch add up. The whole batch's loss is their ratio."""

    total: Tensor
    weight: Tensor


class Objective(nn.Module, ABC):
    """Turns crops into a loss. Its buffers are saved with the network's, for a resumed run."""

    @abstractmethod
    def sample(self, crop: Crop) -> tuple[NDArray[Any], ...]:
        """Called ahead of time, on other threads."""

    def preview(self, parts: Sequence[Batch], team: Team) -> None:
        """Sees this process's parts of a batch before any of them goes through the network."""

    @abstractmethod
    def loss(self, segmenter: Segmenter, part: Batch) -> Loss: ...
