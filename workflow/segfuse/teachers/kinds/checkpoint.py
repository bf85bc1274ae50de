"""`checkpoint:`, the weights of one of segfuse's networks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, model_validator

from segfuse.data.classes import Classes
from segfuse.errors import SegfuseError, listed
from segfuse.networks.card import Card, checkpoint_in, read_card
from segfuse.networks.catalogue import NETWORKS, NetworkName, require_heads
from segfuse.networks.procedure import Inference, Procedure
from segfuse.settings import Location, existing_file
from segfuse.storage.hashing import file_digest
from segfuse.teachers.kinds.common import GivenNetwork

if TYPE_CHECKING:
    from segfuse.inference.model import Model


def _checkpoint_file(path: Path) -> Path:
    return existing_file(checkpoint_in(path))


class CheckpointSettings(GivenNetwork, Inference):
    checkpoint: Annotated[Location, AfterValidator(_checkpoint_file)]
    """A state dict or a safetensors file, or the `student` folder of another run."""
    network: NetworkName | None = None
    """One of the [networks](teachers.md#networks). A file from segfuse knows its own."""

    @model_validator(mode="after")
    def _suits_the_network(self) -> Self:
        name = self.network_name
        if self.network not in (None, name):
            raise SegfuseError(f"{self.checkpoint} holds a {name}. Correct or remove `network:`.")
        require_heads(self, name)
        return self

    @property
    def network_name(self) -> str:
        if card := read_card(self.checkpoint):
            return card.network
        if not self.network:  # the keys would not do: those of crst and dacs are the same
            raise SegfuseError(
                f"{self.checkpoint} is not a whole checkpoint from segfuse, so give its "
                f"`network:`. Choose from: {listed(NETWORKS, 30)}."
            )
        return self.network

    @property
    def own_classes(self) -> Classes | None:
        card = read_card(self.checkpoint)
        return self.classes or (card.classes if card else None)

    @property
    def inputs(self) -> list[Path]:
        return [self.checkpoint]

    @property
    def procedure(self) -> Procedure:
        card = read_card(self.checkpoint)
        return self.over(card.procedure if card else NETWORKS[self.network_name].released)

    def identity(self) -> object:
        return file_digest(self.checkpoint), self.network_name, self.alpha, self.beta

    def load(self, classes: Classes) -> Model:
        from segfuse.inference.model import Model
        from segfuse.inference.standalone import TorchModule
        from segfuse.networks.parts import fold_batch_norms
        from segfuse.networks.segmenter import Segmenter

        card = read_card(self.checkpoint)
        beta = card.beta if card else None
        segmenter = Segmenter(Card(network=self.network_name, classes=classes, beta=beta))
        segmenter.load(self.checkpoint)
        for name, weight in self.head_weights.items():
            setattr(segmenter.network, name, weight)
        fold_batch_norms(segmenter.network.eval())
        return Model(TorchModule(segmenter.network).forward, self.procedure)
