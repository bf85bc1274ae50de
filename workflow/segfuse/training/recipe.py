"""The settings of a training run."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from segfuse.data.images import Frame
from segfuse.errors import SegfuseError
from segfuse.names import find_name
from segfuse.networks.catalogue import NETWORKS, NetworkName
from segfuse.networks.hub import is_hub_name
from segfuse.settings import Settings, locate
from segfuse.storage.hashing import digest

VERSION = 1  # raise it when the same recipe and data would give other weights


def _weights(typed: object) -> object:
    if typed is None or (isinstance(typed, str) and find_name(typed, ["imagenet"])):
        return typed and "imagenet"
    if is_hub_name(typed):
        return str(typed)
    if not (path := locate(typed)).is_file():
        raise SegfuseError(f"there is no file {path}. Give 'imagenet', a hub name, a file or null.")
    return path


Share = Annotated[float, Field(ge=0, le=1)]
Zoom = Annotated[float, Field(ge=0.1, le=10)]


class Recipe(Settings):
    network: NetworkName = "deeplabv3plus-mobilenetv2"
    weights: Annotated[str | Path | None, BeforeValidator(_weights)] = "imagenet"
    epochs: PositiveInt = 35
    batch: int = Field(default=8, ge=2)  # batch norm needs two
    crop: int = Field(default=512, ge=32)
    learning_rate: PositiveFloat = 2e-3
    weight_decay: NonNegativeFloat = 0.01
    zoom: tuple[Zoom, Zoom] = (0.8, 1.25)
    colour_jitter: Share = 0.2
    class_balance: Share = 0.5
    seed: NonNegativeInt = 0

    @property
    def repository(self) -> str | None:
        """Where on the hub the first weights are, if they come from there."""
        if self.weights == "imagenet":
            return NETWORKS[self.network].backbone.repository
        return self.weights if isinstance(self.weights, str) else None

    @model_validator(mode="after")
    def _weights_exist(self) -> Self:
        if self.weights == "imagenet" and not self.repository:
            raise SegfuseError(
                "the hub has no ImageNet weights for DRN. Get drn_d_54-0e0534ff.pth through "
                "github.com/fyu/drn, and give its path as `weights:`."
            )
        return self


class ProbeRecipe(Recipe):
    """Shorter than the student's, and on a sample, since there is one probe per teacher."""

    epochs: PositiveInt = 5
    batch: int = Field(default=4, ge=2)
    crop: int = Field(default=320, ge=32)
    images: int = Field(default=500, ge=2)

    def split(self, frames: Sequence[Frame]) -> tuple[list[Frame], list[Frame]]:
        """Four fifths of a sample to learn from, and a fifth to hold back. Copies count once."""
        distinct = {frame.digest: frame for frame in frames}
        if len(distinct) < 2:
            raise SegfuseError(
                "the policy 'certainty' holds images back, so it needs at least two. "
                "Add images, or name a teacher as the policy."
            )
        order = sorted(distinct, key=lambda content: digest(self.seed, content))
        sample = [distinct[content] for content in order[: self.images]]
        held_back = ceil(len(sample) / 5)
        return sample[held_back:], sample[:held_back]
